"""The model of one series, and how it is stored."""
