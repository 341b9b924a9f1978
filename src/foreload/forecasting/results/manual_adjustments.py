"""A forecaster's changes by hand. They lie on top of the model's own forecast, which is kept."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.results.series_forecast import SeriesForecast, Unadjusted
from foreload.notes import Note
from foreload.wording import quoted

NOTED_SHARE = 0.9  # The note says so once less than this is left of an adjustment.


@dataclass(frozen=True)
class Signature:
    """Who did something, and when (UTC)."""

    by: str
    time: pd.Timestamp


@dataclass(frozen=True, eq=False)
class ManualAdjustment:
    """What one adjustment adds to the forecasts of one series, in the intervals at `times`.

    `own` is the model's own mean in the last forecast that was issued before each interval.
    `followed` is how far that mean has moved since the readings of the period began to come.
    """

    number: int
    series: str  # The one that was named. In a hierarchy, its totals and parts move with it.
    change: str  # As it was asked for, such as "+5%".
    reason: str
    made: Signature
    times: Ints  # Microseconds since 1970, UTC.
    shift: Floats
    own: Floats
    followed: Floats
    withdrawn: Signature | None = None

    @property
    def remaining(self) -> Floats:
        """The part of the shift that the model has not made itself, and would else count twice."""
        return (self.shift - self.followed).clip(self.shift.clip(max=0), self.shift.clip(min=0))

    def following(self, leader: "ManualAdjustment") -> "ManualAdjustment":
        """With the same share left as the `leader`, its counterpart in another series, has."""
        left = np.divide(
            leader.remaining, leader.shift, out=np.ones(len(self.shift)), where=leader.shift != 0
        )
        return replace(self, followed=self.shift * (1 - left))

    @property
    def in_force(self) -> Bools:
        """The intervals that began while it held: only these can tell whether it helped."""
        until = np.inf if self.withdrawn is None else self.withdrawn.time.value // 1000
        return (self.times >= self.made.time.value // 1000) & (self.times < until)

    def matched(self, forecast: SeriesForecast) -> tuple[Ints, Ints]:
        """The intervals that both cover: their rows here, and their rows in `forecast`."""
        times = forecast.grid.times(forecast.positions).asi8
        return np.intersect1d(self.times, times, return_indices=True)[1:]


def brought_up_to_date(
    adjustments: Sequence[ManualAdjustment],
    own: SeriesForecast,
    leaders: Mapping[int, ManualAdjustment] | None = None,
) -> tuple[ManualAdjustment, ...]:
    """The adjustments after a forecast that the model has just issued.

    Those that overlap share the model's move by their size. In a hierarchy each gives way as far as
    the one of its number among the `leaders` does, so that the forecasts still add up.
    """
    matches = [one.matched(own) for one in adjustments]
    sizes = np.full(len(own.mean), np.finfo(float).tiny)
    for one, (here, there) in zip(adjustments, matches, strict=True):
        sizes[there] += np.abs(one.shift[here]) * (one.withdrawn is None)
    read_until, updated = own.grid.times([own.cutoff]).asi8[0], []
    for one, (here, there) in zip(adjustments, matches, strict=True):
        coming = one.times[here] >= own.issued.value // 1000
        here, there = here[coming], there[coming]
        means, followed = one.own.copy(), one.followed.copy()
        means[here] = own.mean[there]
        leads = one.series == own.name or not own.family
        if leads and one.times[0] < read_until and one.withdrawn is None:
            followed[here] += (means - one.own)[here] * np.abs(one.shift[here]) / sizes[there]
        new, leader = replace(one, own=means, followed=followed), (leaders or {}).get(one.number)
        updated.append(new.following(leader) if leader and not leads else new)
    return tuple(updated)


def leading(
    family: Iterable[tuple[Sequence[ManualAdjustment], SeriesForecast]],
) -> dict[int, ManualAdjustment]:
    """Each adjustment by its number, as the new forecast of the series that it names leaves it."""
    return {
        one.number: one
        for adjustments, own in family
        for one in brought_up_to_date(adjustments, own)
        if one.series == own.name
    }


def adjusted(forecast: SeriesForecast, adjustments: Sequence[ManualAdjustment]) -> SeriesForecast:
    """The forecast with just these adjustments, less withdrawn ones. Ranges keep their width."""
    own, shift, notes = forecast.without_adjustments(), np.zeros(len(forecast.mean)), []
    for adjustment in (one for one in adjustments if one.withdrawn is None):
        here, there = adjustment.matched(own)
        if len(there):
            shift[there] += adjustment.remaining[here]
            notes.append(_note(adjustment, own, here, there))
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


def _note(adjustment: ManualAdjustment, forecast: SeriesForecast, here: Ints, there: Ints) -> Note:
    start, end = forecast.grid.stamps(forecast.positions[there[[0, -1]]] + [0, 1])
    whose = f"with {quoted(adjustment.series)}, " * (adjustment.series != forecast.name)
    who = f"{quoted(adjustment.made.by)}: " * bool(adjustment.made.by)
    text = (
        f"Adjusted by hand, {whose}{adjustment.change} from {start:%Y-%m-%d %H:%M} to "
        f"{end:%Y-%m-%d %H:%M} ({who}{quoted(adjustment.reason)})."
    )
    left, whole = (np.abs(part[here]).sum() for part in (adjustment.remaining, adjustment.shift))
    if left < NOTED_SHARE * whole:
        text += f" The model has followed the readings, so {left / whole:.0%} of it is still added."
    facts = {"number": adjustment.number, "by": adjustment.made.by, "reason": adjustment.reason}
    facts |= {"series": forecast.name, "start": start.isoformat(), "end": end.isoformat()}
    return Note(Unadjusted.NOTE, text, **facts)
