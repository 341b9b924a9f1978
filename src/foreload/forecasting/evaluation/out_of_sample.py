"""A model's past out-of-sample forecasts, beside the readings that they are scored on."""

from contextlib import suppress
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.data.cleaning import standing
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.repairs import FAULTS
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import as_index
from foreload.errors import ShortHistoryError
from foreload.forecasting.evaluation.scores import with_readings, without_faults
from foreload.forecasting.model.series_model import SeriesModel

# For a method that keeps no past forecasts: the days to replay, and how many issues among them.
# More issues give steadier scores, and each costs a fit.
SHORT_REPLAYS, LONG_REPLAYS, COARSE_REPLAYS = (42, 42), (365, 4), (1096, 12)
_BAND = {"q0.1": 0.1, "q0.5": 0.5, "q0.9": 0.9}


def out_of_sample(
    model: SeriesModel, *, with_later_readings: bool = False, hindsight: bool = True
) -> pd.DataFrame:
    """Recent out-of-sample forecasts with a reading, as `scores.score_table` takes them."""
    rows, grid = model.learned().out_of_sample(), model.series.grid
    rows = _replayed(model) if rows is None else _as_they_were(model, rows)
    positions = rows.pop("position").to_numpy()
    rows["issued"] = grid.shown(as_index(rows["issued"].to_numpy()))
    rows.insert(1, "time", grid.stamps(positions))
    rows = scored_rows(model, rows, positions, hindsight=hindsight)
    known = with_later_readings or model.latest is None or positions < model.latest.cutoff
    return rows[known & rows["scored"]].reset_index(drop=True)


def scored_rows(
    model: SeriesModel, rows: pd.DataFrame, positions: Ints, *, hindsight: bool = True
) -> pd.DataFrame:
    """`scores.with_readings`, where faults and periods to ignore are not scored."""
    rows = with_readings(rows, sound_series(model, hindsight=hindsight))
    return rows.assign(scored=rows["scored"] & ~model.adjustments.at(positions)[2])


def sound_series(model: SeriesModel, *, hindsight: bool = True) -> LoadSeries:
    """The series as it is scored and drawn: its faulty readings do not count as measured.

    Errors that feed a forecast must do without `hindsight`. Only sentinels are then left out,
    as they are plain on arrival.
    """
    kinds = FAULTS if hindsight else ("sentinel",)
    faults = [repair for repair in standing(model.judged.repairs) if repair.kind in kinds]
    return without_faults(model.series, faults)


def _as_they_were(model: SeriesModel, rows: pd.DataFrame) -> pd.DataFrame:
    """A method's past forecasts at the level of their own time, with the adjustments put in.

    Those that a step overtook have since been moved to its level, and so are no test any more.
    """
    cutoff = int(model.latest_issue().cutoff[0])
    series = model.learned_from(cutoff).at_level_of(cutoff)
    for step in series.steps:
        known = model.schedule.arrival(step.known_at).value // 1000
        rows = rows[(rows["position"] < step.start) | (rows["issued"] >= known)]
    positions, values = rows["position"].to_numpy(), rows.columns.difference(["issued", "position"])
    factor, addition, _ = model.adjustments.at(positions)
    loads = series.as_it_was(rows[values].to_numpy(), positions).T * factor + addition
    return rows.assign(**dict(zip(values, loads, strict=True)))


def _replayed(model: SeriesModel) -> pd.DataFrame:
    """A few past issues forecast as if live, for a method that keeps no past forecasts."""
    latest, step = model.latest_issue(), model.series.grid.step
    read = np.flatnonzero(~np.isnan(model.series.measured[: int(latest.cutoff[0])]))
    days, count = LONG_REPLAYS if model.schedule.is_long else SHORT_REPLAYS
    if step.minutes > MINUTES_PER_DAY:
        days, count = COARSE_REPLAYS
    back = min(days * MINUTES_PER_DAY // step.minutes, len(read) // 2)
    past = model.schedule.training_issues(int(read[-back]), model.schedule.arrival(int(read[-1])))
    chosen = np.unique(np.arange(count) * len(past) // count)[: len(past)]
    past = replace(past, stop=np.clip(read[-1] + 1, past.first + 1, past.stop))
    unfitted, forecasts = copy(model), []
    unfitted.method = None
    with suppress(ShortHistoryError):
        forecasts = unfitted.run(past[chosen]) if len(past) else []
    frames = [
        pd.DataFrame(
            {"issued": f.issued.value // 1000, "position": f.positions, "mean": f.mean}
            | dict(zip(_BAND, f.quantiles(list(_BAND.values())).T, strict=True))
            | f.experts
        )
        for f in forecasts
    ]
    none = pd.DataFrame(columns=["issued", "position", "mean", *_BAND], dtype=np.int64)
    return pd.concat(frames, ignore_index=True).dropna(axis=1, how="all") if frames else none
