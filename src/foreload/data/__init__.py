"""Reading, calendars and cleaning: from a file to regular series."""
