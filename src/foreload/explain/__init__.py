"""Why a model forecasts what it does, and what its history shows.

Each function takes a fitted `Forecaster` of one series, or one series of it (`model["name"]`). One
that cannot suit the model raises `UnsuitableError` with the reason; `explain` collects those.
"""

from typing import TYPE_CHECKING

from foreload import lazy

if TYPE_CHECKING:
    from foreload.explain.associations import error_rules as error_rules
    from foreload.explain.associations import peak_rules as peak_rules
    from foreload.explain.days import day_types as day_types
    from foreload.explain.days import similar_days as similar_days
    from foreload.explain.equation import load_equation as load_equation
    from foreload.explain.explanation import explain as explain
    from foreload.explain.leaks import find_leaks as find_leaks
    from foreload.explain.leaks import is_water as is_water
    from foreload.explain.parts import forecast_parts as forecast_parts
    from foreload.explain.peak_chance import peak_network as peak_network
    from foreload.explain.reliance import kept_inputs as kept_inputs
    from foreload.explain.reliance import network_reliance as network_reliance
    from foreload.explain.responses import driver_responses as driver_responses
    from foreload.explain.unusual import unusual_periods as unusual_periods

# Resolved on first use, so that a daily check loads only what it calls.
_HOMES = {
    "explain": "explanation",
    "forecast_parts": "parts",
    "driver_responses": "responses",
    "kept_inputs": "reliance",
    "network_reliance": "reliance",
    "load_equation": "equation",
    "day_types": "days",
    "similar_days": "days",
    "unusual_periods": "unusual",
    "find_leaks": "leaks",
    "is_water": "leaks",
    "peak_rules": "associations",
    "error_rules": "associations",
    "peak_network": "peak_chance",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy.exports(__name__, _HOMES)
