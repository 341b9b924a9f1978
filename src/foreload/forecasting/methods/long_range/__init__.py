"""Forecasts for weeks to years ahead, as an ensemble over the weather of earlier years."""
