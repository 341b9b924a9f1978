"""Load forecasting and decision support for electricity and water."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foreload.data.reading import read as read
    from foreload.forecasting.backtest import backtest as backtest
    from foreload.forecasting.events import Event as Event
    from foreload.forecasting.forecast import Forecast as Forecast
    from foreload.forecasting.forecaster import Forecaster as Forecaster
    from foreload.forecasting.forecaster import load as load
    from foreload.forecasting.what_if import what_if as what_if
    from foreload.forecasting.windows import sliding_window as sliding_window

__version__ = "0.1.0"

# Resolved on first use, so that `import foreload` and `foreload --help` load no heavy library.
_HOMES = {
    "read": "data.reading",
    "backtest": "forecasting.backtest",
    "Forecast": "forecasting.forecast",
    "Forecaster": "forecasting.forecaster",
    "load": "forecasting.forecaster",
    "what_if": "forecasting.what_if",
    "Event": "forecasting.events",
    "sliding_window": "forecasting.windows",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'foreload' has no attribute {name!r}")
    return getattr(import_module(f"foreload.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
