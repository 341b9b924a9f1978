"""Out-of-sample forecasts and their scores."""
