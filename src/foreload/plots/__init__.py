"""Figures from plain frames."""
