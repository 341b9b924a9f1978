"""A net load taken apart: the gross load, and the solar and wind behind the meter."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.errors import UnsuitableError
from foreload.explain.history import History, Subject, history_of
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.generation.attribution import attributed
from foreload.forecasting.generation.dull_days import solar_by_dull_days
from foreload.forecasting.generation.panels import bearing
from foreload.forecasting.generation.rating import rating_unit
from foreload.forecasting.model.latest_baseline import coming_output
from foreload.forecasting.model.series_model import SeriesModel
from foreload.threads import one_thread

_ALL_DAYS = 1_000_000
_INSTALLED = ["source", "since", "capacity", "tilt", "azimuth", "clips"]


@dataclass(frozen=True, eq=False)
class SplitLoad:
    """One series' load taken apart.

    Attributes:
        installed: A row for each `source` and each time `since` which it has had a `capacity`.
            Solar also has its `tilt`, its `azimuth` (degrees east of north), and the output at
            which it `clips`, if it does. Empty if the readings show no generation.
        rating_unit: That of the capacities: the load's, or kW for readings in kWh.
        components: The rows of `components`.
        forecast_from: The time of the first of them that is forecast, if any is.
    """

    installed: pd.DataFrame
    rating_unit: str | None
    components: pd.DataFrame
    forecast_from: pd.Timestamp | None


def components(model: Forecaster | SeriesModel) -> pd.DataFrame:
    """Net load as gross load less solar and wind, for the history and the latest forecast.

    Args:
        model: A fitted `Forecaster`, or one series of it.

    Returns:
        `series`, `time`, `net`, `gross`, `solar` and `wind`. `net` is the reading, or the
        forecast's mean. A source that the readings do not show is zero.

    Examples:
        >>> components(model)[["time", "gross", "solar"]]
    """
    models = list(model) if isinstance(model, Forecaster) else [model]
    return pd.concat([split_load(one).components for one in models], ignore_index=True)


@one_thread()
def split_load(model: Subject) -> SplitLoad:
    """The solar and wind that are installed behind one meter, and the load's components.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        What is installed, and the components.

    Examples:
        >>> split_load(model).installed
    """
    model = model[None] if isinstance(model, Forecaster) else model
    own = model.model if isinstance(model, History) else model
    latest, ahead = own.latest, _forecast_positions(own)
    past = np.arange(min(own.series.end, latest.cutoff) if latest else own.series.end)
    installed, output = pd.DataFrame(columns=_INSTALLED), np.zeros((2, 1))
    with suppress(UnsuitableError):  # Too coarse or too short for a baseline.
        history = history_of(model, _ALL_DAYS)
        if history.baseline.model.generation:
            past, installed = np.arange(history.start, history.end), _installed(history)
            output = np.hstack([_past(history, past), _coming(history, ahead)])
            output = output * _as_metered(history, np.r_[past, ahead])
    unit, first = rating_unit(own.series)[0], latest.times[0] if latest else None
    return SplitLoad(installed, unit, _table(own, past, output), first)


def behind_the_meter(history: History) -> SplitLoad:
    """`split_load` as a topic of an explanation."""
    if not history.baseline.model.generation:
        raise UnsuitableError("the readings show no solar or wind", code="no-generation")
    return split_load(history)


def _forecast_positions(model: SeriesModel) -> Ints:
    return model.latest.positions if model.latest else np.empty(0, int)


def _table(model: SeriesModel, past: Ints, output: Floats) -> pd.DataFrame:
    net = np.r_[model.series.readings[past], model.latest.mean if model.latest else []]
    solar, wind = np.broadcast_to(output, (2, len(net))) + 0.0
    times = model.series.grid.stamps(np.r_[past, _forecast_positions(model)])
    columns = {"net": net, "gross": net + solar + wind, "solar": solar, "wind": wind}
    return pd.DataFrame({"series": model.name, "time": times} | columns)


def _past(history: History, positions: Ints) -> Floats:
    """Solar and wind × positions: the likeliest output, given the weather and the reading."""
    baseline, scale = history.baseline, history.baseline.model.scale
    output = baseline.generated([own[:, positions] for own in baseline.smoothed], positions)
    load = history.load(positions)
    errors = np.where(np.isnan(load), np.nan, scale.spread * baseline.residuals[positions])
    clock = history.clock
    found = attributed(errors, output, clock.slot(positions), clock.day(positions), clock.slots)
    if (solar := baseline.model.generation.solar) and solar.irradiance is None:
        read = ~np.isnan(load)
        windless, clear = (scale.change.inverse(load) + found[1])[read], output.clear_sky[read]
        found[0, read] = solar_by_dull_days(history.asof, positions[read], windless, clear)
    return found


def _coming(history: History, positions: Ints) -> Floats:
    if not len(positions):
        return np.empty((2, 0))
    output = coming_output(history.model, history.baseline.model).output
    return np.array([output.solar, output.wind])


def _as_metered(history: History, positions: Ints) -> Floats:
    """The factor from the load that the baseline learned to the one at the meter."""
    ones = np.full(len(positions), history.baseline.model.scale.change.factor)
    return history.as_metered(ones, positions) - history.as_metered(0 * ones, positions)


def _installed(history: History) -> pd.DataFrame:
    generation, grid = history.baseline.model.generation, history.series.grid
    factor, rows = float(_as_metered(history, np.array([history.end - 1]))[0]), []
    began = grid.times([history.start])[0]  # Its day in UTC starts before the readings.
    for name, source in (("solar", generation.solar), ("wind", generation.wind)):
        if source is not None:
            since = pd.to_datetime(list(source.capacity.days), unit="D", utc=True)
            since = since.where(since > began, began)
            sizes = factor * np.abs(source.capacity.sizes) / rating_unit(history.model.series)[1]
            rows.append(
                pd.DataFrame({"source": name, "since": grid.shown(since), "capacity": sizes})
            )
    if generation.solar is not None:
        panels, first = generation.solar.panels, rows[0]
        first["tilt"], first["azimuth"] = panels.tilt, bearing(panels.point, panels.turn)
        first["clips"] = first["capacity"] * (panels.limit if panels.limit < 1 else np.nan)
    return pd.concat(rows, ignore_index=True).reindex(columns=_INSTALLED)
