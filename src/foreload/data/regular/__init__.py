"""From stamped rows to regular series."""
