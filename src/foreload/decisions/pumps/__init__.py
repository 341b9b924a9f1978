"""Fixed-speed pumps that fill a tank: when to switch each on and off."""
