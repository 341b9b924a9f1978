"""Load forecasting and decision support for electricity and water."""

from typing import TYPE_CHECKING

from foreload import lazy

if TYPE_CHECKING:
    from foreload.data.reading import read as read
    from foreload.forecasting.backtest import backtest as backtest
    from foreload.forecasting.config.events import Event as Event
    from foreload.forecasting.forecaster import Forecaster as Forecaster
    from foreload.forecasting.forecaster import load as load
    from foreload.forecasting.results.forecast import Forecast as Forecast
    from foreload.forecasting.sliding_window import sliding_window as sliding_window
    from foreload.forecasting.what_if import what_if as what_if
    from foreload.tables.learning import learn as learn

__version__ = "0.1.0"

# Resolved on first use, so that `import foreload` and `foreload --help` load no heavy library.
_HOMES = {
    "read": "data.reading",
    "backtest": "forecasting.backtest",
    "Forecast": "forecasting.results.forecast",
    "Forecaster": "forecasting.forecaster",
    "load": "forecasting.forecaster",
    "what_if": "forecasting.what_if",
    "Event": "forecasting.config.events",
    "sliding_window": "forecasting.sliding_window",
    "learn": "tables.learning",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy.exports(__name__, _HOMES)
