"""Peaks for planning: how high the load goes in each coming year, and when it passes a rating."""
