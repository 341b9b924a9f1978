"""Types of day: mined from the load's daily shapes, and predicted for the days to come."""

from foreload.forecasting.features.day_types.classifier import TypeClassifier
from foreload.forecasting.features.day_types.mining import DayTypes

__all__ = ["DayTypes", "TypeClassifier"]
