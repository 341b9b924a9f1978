"""Why a model forecasts what it does, and what its history shows.

Each function takes a fitted `Forecaster` of one series, or one series of it (`model["name"]`). One
that cannot suit the model raises `UnsuitableError` with the reason; `explain` collects those.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so that a daily check loads only what it calls.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
