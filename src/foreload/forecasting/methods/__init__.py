"""The forecasting methods: short range, long range and discrete levels."""
