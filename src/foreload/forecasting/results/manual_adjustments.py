"""A forecaster's changes by hand. They lie on top of the model's own forecast, which is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.results.series_forecast import SeriesForecast, Unadjusted
from foreload.notes import Note
from foreload.wording import quoted


@dataclass(frozen=True)
class Signature:
    """Who did something, and when (UTC)."""

    by: str
    time: pd.Timestamp


@dataclass(frozen=True, eq=False)
class ManualAdjustment:
    """What one adjustment adds to the forecasts of one series, in the intervals at `times`.

    `own` is the model's own mean in the last forecast that was issued before each interval.
    """

    number: int
    series: str  # The one that was named. In a hierarchy, its totals and parts move with it.
    change: str  # As it was asked for, such as "+5%".
    reason: str
    made: Signature
    times: Ints  # Microseconds since 1970, UTC.
    shift: Floats
    own: Floats
    withdrawn: Signature | None = None

    @property
    def in_force(self) -> Bools:
        """The intervals that began while it held: only these can tell whether it helped."""
        until = np.inf if self.withdrawn is None else self.withdrawn.time.value // 1000
        return (self.times >= self.made.time.value // 1000) & (self.times < until)

    def matched(self, forecast: SeriesForecast) -> tuple[Ints, Ints]:
        """The intervals that both cover: their rows here, and their rows in `forecast`."""
        times = forecast.grid.times(forecast.positions).asi8
        return np.intersect1d(self.times, times, return_indices=True)[1:]

    def after(self, own: SeriesForecast) -> "ManualAdjustment":
        """Brought up to date with a forecast that the model has just issued."""
        here, there = self.matched(own)
        coming = self.times[here] >= own.issued.value // 1000
        if not coming.any():
            return self
        means = self.own.copy()
        means[here[coming]] = own.mean[there[coming]]
        return replace(self, own=means)


def adjusted(forecast: SeriesForecast, adjustments: Sequence[ManualAdjustment]) -> SeriesForecast:
    """The forecast with just these adjustments, less withdrawn ones. Ranges keep their width."""
    own, shift, notes = forecast.without_adjustments(), np.zeros(len(forecast.mean)), []
    for adjustment in (one for one in adjustments if one.withdrawn is None):
        here, there = adjustment.matched(own)
        if len(there):
            shift[there] += adjustment.shift[here]
            notes.append(_note(adjustment, own, there))
    if not notes:
        return own
    moved = own.rescaled(1.0, shift)
    return replace(
        moved,
        mean=own.bounded(own.mean + shift) if own.support is None else moved.mean,
        experts=own.experts,
        notes=(*notes, *own.notes),
        unadjusted=Unadjusted(own.mean, own.quantile_grid, own.support),
    )


def _note(adjustment: ManualAdjustment, forecast: SeriesForecast, rows: Ints) -> Note:
    start, end = forecast.grid.stamps(forecast.positions[rows[[0, -1]]] + [0, 1])
    whose = f"with {quoted(adjustment.series)}, " * (adjustment.series != forecast.name)
    who = f"{quoted(adjustment.made.by)}: " * bool(adjustment.made.by)
    text = (
        f"Adjusted by hand, {whose}{adjustment.change} from {start:%Y-%m-%d %H:%M} to "
        f"{end:%Y-%m-%d %H:%M} ({who}{quoted(adjustment.reason)})."
    )
    facts = {"number": adjustment.number, "by": adjustment.made.by, "reason": adjustment.reason}
    facts |= {"series": forecast.name, "start": start.isoformat(), "end": end.isoformat()}
    return Note(Unadjusted.NOTE, text, **facts)
