"""Why a model forecasts what it does, and what its history shows.

Each function takes a fitted `Forecaster` of one series, or one series of it (`model["name"]`). One
that cannot suit the model raises `UnsuitableError` with the reason; `explain` collects those.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foreload.explain.leaks import find_leaks as find_leaks
    from foreload.explain.leaks import is_water as is_water
    from foreload.explain.unusual import unusual_periods as unusual_periods

# Resolved on first use, so that a forecast's report loads only what it shows.
_HOMES = {
    "find_leaks": "leaks",
    "is_water": "leaks",
    "unusual_periods": "unusual",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
