"""The forecasting models that are blended, behind one small interface."""
