"""What experts forecast from: batches of issue times, lags and day types."""
