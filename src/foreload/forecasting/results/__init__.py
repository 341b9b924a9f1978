"""Forecasts as users get them: distributions, sample paths and totals."""
