"""Horizons of up to 16 days: experts, an online blend and calibration."""
