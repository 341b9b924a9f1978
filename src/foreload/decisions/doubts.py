"""The forecast that a decision rests on, held against the readings that have come since."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload import wording
from foreload.decisions.window import instant, readings_of
from foreload.errors import InputError
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.evaluation.incidents import incidents
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.doubts import doubts
from foreload.forecasting.results.manual_adjustments import adjusted
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

# Readings contradict a forecast if the last so many, or all if fewer have come, lie beyond this
# level on the same side. A lower level or fewer readings would often be met by chance.
LAST_READINGS, BEYOND = 3, 0.999


@dataclass(frozen=True)
class Basis:
    """A forecast to decide on, why it is doubtful if it is, and any note on how it was made."""

    forecast: SeriesForecast
    doubts: tuple[Note, ...]
    notes: tuple[Note, ...] = ()


def basis_of(model: SeriesModel, now: Time) -> Basis:
    """The latest forecast or, if the readings known at `now` contradict it, one that knows them.

    Without `now`, all readings count if they end within the forecast's period. If they outlast it,
    it was made for a past day, and only those known at its issue do. The model is not changed.
    """
    if (issued := model.latest) is None:
        raise InputError(f"{model.name} has no forecast yet. Update the model.", code="no-forecast")
    cutoff, stop = model.series.end, issued.first + len(issued.mean)
    if now is not None:
        cutoff = min(cutoff, stop, int(model.schedule.issues(instant(issued.grid, now)).cutoff[0]))
    elif cutoff >= stop:
        cutoff = issued.cutoff
    cutoff = max(cutoff, issued.cutoff)
    found = incidents(model, cutoff, since=issued.cutoff)
    odd = [one.note for one in found if one.is_open or one.kind != "event"]
    against = odd or _contradiction(model, issued, cutoff)
    forecast, notes = issued, []
    if against and (anew := _anew(model, issued, cutoff)):
        time = wording.moment(issued.issued.tz_convert(issued.grid.zone))
        text = (
            f"Later readings have overtaken the forecast issued {time}, so this rests on a new "
            "one, which is not recorded. Update the model."
        )
        forecast, notes = anew, [Note("forecast-anew", text, "warning")]
    own = doubts(forecast)
    said = {note.code for note in own}
    return Basis(forecast, (*own, *(n for n in against if n.code not in said)), tuple(notes))


def _contradiction(model: SeriesModel, forecast: SeriesForecast, cutoff: int) -> list[Note]:
    positions = forecast.positions[forecast.positions < cutoff]
    if not len(positions):
        return []
    load = readings_of(model, cutoff).load(positions, cutoff)
    rows = np.flatnonzero(~np.isnan(load))[-LAST_READINGS:]
    low, high = forecast.quantiles([1 - BEYOND, BEYOND])[rows].T
    sides = (load[rows] > high).all(), (load[rows] < low).all()
    if not len(rows) or not any(sides):
        return []
    actual, expected = float(load[rows].mean()), float(forecast.mean[rows].mean())
    text = (
        f"The last readings contradict the forecast: {wording.number(actual, forecast.unit, 3)}, "
        f"where {wording.number(expected, forecast.unit, 3)} was expected."
    )
    facts = {"actual": actual, "expected": expected, "unit": forecast.unit}
    return [Note("contradicted", text, "warning", **facts)]


def _anew(model: SeriesModel, forecast: SeriesForecast, cutoff: int) -> SeriesForecast | None:
    """What is left of the forecast's period, from the readings before `cutoff`."""
    time, stop = model.schedule.arrival(cutoff), forecast.first + len(forecast.mean)
    first = max(forecast.first, int(forecast.grid.locate(pd.DatetimeIndex([time]))[0]))
    if cutoff > forecast.cutoff and first < stop:
        with suppress(InputError):
            [own] = model.branch().run(IssueTimes.of(time, cutoff, first, stop))
            return adjusted(own, model.manual_adjustments)
    return None
