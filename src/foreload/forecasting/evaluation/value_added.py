"""Whether adjustments by hand have helped: their errors beside the model's, on the same rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.data.timing.instants import as_index
from foreload.forecasting.evaluation.out_of_sample import sound_series
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.manual_adjustments import ManualAdjustment, Signature
from foreload.wording import Displayed, counted

_SCORES = ["intervals", "own_mae", "adjusted_mae", "gain"]
_LISTED = ["number", "series", "start", "end", "change", "reason", "by", "made"]
_LISTED += ["withdrawn_by", "withdrawn", "unit", *_SCORES]
_ROWS = ["number", "series", "time", "own", "adjusted", "actual", "scored"]


@dataclass(frozen=True, eq=False, repr=False)
class ValueAdded(Displayed):
    """A model's adjustments by hand, and what they did to its errors.

    An interval is scored if it began while the adjustment held, and has a sound reading. Both
    versions are those of the last forecast before it. `gain` is the share of the model's own mean
    absolute error that was taken away: below zero, adjusting did harm.

    Attributes:
        listing: A row for each adjustment, with who made it, why, and its scores.
        scores: A row for each adjusted series, with all its adjustments together.
        rows: Both versions of the mean forecast beside the reading, by adjustment and interval.
    """

    listing: pd.DataFrame
    scores: pd.DataFrame
    rows: pd.DataFrame

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return counted(len(self.listing), "adjustment"), self.listing


def value_added(models: Iterable[SeriesModel]) -> ValueAdded:
    """The adjustments that were made to these series by name."""
    listed, scores, frames = [], [], []
    for model in models:
        named = [one for one in model.manual_adjustments if one.series == model.name]
        if not named:
            continue
        actual = _sound_readings(model)
        for one in named:
            frames.append(rows := _rows(model, [one], actual).assign(number=one.number))
            listed.append(_described(model, one) | _scores(rows))
        together = _scores(_rows(model, named, actual))
        scores.append({"series": model.name, "unit": model.series.unit} | together)
    return ValueAdded(
        pd.DataFrame(listed, columns=_LISTED).sort_values("number", ignore_index=True),
        pd.DataFrame(scores, columns=["series", "unit", *_SCORES]),
        pd.concat(frames, ignore_index=True)[_ROWS] if frames else pd.DataFrame(columns=_ROWS),
    )


def _sound_readings(model: SeriesModel) -> pd.Series:
    """By time, without faults and periods to ignore."""
    readings = sound_series(model).measured
    positions = np.arange(len(readings))
    readings = np.where(model.adjustments.at(positions)[2], np.nan, readings)
    return pd.Series(readings, model.series.grid.times(positions).asi8)


def _rows(
    model: SeriesModel, adjustments: list[ManualAdjustment], actual: pd.Series
) -> pd.DataFrame:
    """Where several overlap, those that were in force add up."""
    cells = pd.concat(
        pd.DataFrame({"own": one.own, "shift": one.remaining, "scored": one.in_force}, one.times)
        for one in adjustments
    )
    if len(adjustments) > 1:
        how = {"own": "last", "shift": "sum", "scored": "any"}
        cells = cells[cells["scored"]].groupby(level=0).agg(how)
    moved, readings = (cells["own"] + cells["shift"]).to_numpy(), actual.reindex(cells.index)
    return pd.DataFrame(
        {
            "series": model.name,
            "time": model.series.grid.shown(as_index(cells.index.to_numpy(np.int64))),
            "own": cells["own"].to_numpy(),
            "adjusted": model.latest.bounded(moved) if model.latest else moved,
            "actual": readings.to_numpy(),
            "scored": (cells["scored"] & readings.notna()).to_numpy(bool),
        }
    )


def _scores(rows: pd.DataFrame) -> dict[str, float]:
    scored = rows[rows["scored"]]
    own, adjusted = ((scored[name] - scored["actual"]).abs().mean() for name in ("own", "adjusted"))
    gain = 1 - adjusted / own if own > 0 else np.nan
    return dict(zip(_SCORES, (len(scored), own, adjusted, gain), strict=True))


def _described(model: SeriesModel, one: ManualAdjustment) -> dict[str, object]:
    grid = model.series.grid

    def when(signature: Signature | None) -> pd.Timestamp | None:
        return None if signature is None else signature.time.tz_convert(grid.zone)

    start, end = grid.stamps(grid.locate(as_index(one.times[[0, -1]])) + np.array([0, 1]))
    return {
        "number": one.number,
        "series": one.series,
        "start": start,
        "end": end,
        "change": one.change,
        "reason": one.reason,
        "by": one.made.by,
        "made": when(one.made),
        "withdrawn_by": one.withdrawn and one.withdrawn.by,
        "withdrawn": when(one.withdrawn),
        "unit": model.series.unit,
    }
