"""Point-in-time data: what was known of a series at each issue time."""
