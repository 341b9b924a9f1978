"""From regular series to calibrated forecasts."""
