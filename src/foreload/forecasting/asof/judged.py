"""A series with the verdicts on its odd readings, as the methods learn from it."""

from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Self

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.cleaning import load_repairs, standing
from foreload.data.day_labels import parse_labels
from foreload.data.repairs import FAULTS, STEPS, Change, Repair
from foreload.data.series import LoadSeries
from foreload.forecasting.config.settings import Settings

# A verdict that comes this long after its first reading bears on what has already been learned.
LATE_DAYS = 8


@dataclass(frozen=True, eq=False)
class JudgedSeries(LoadSeries):
    """`repairs` are the verdicts on the load. Readings before each of the `steps` have been moved
    to the level after it, so that the whole history speaks of the load as it is now."""

    repairs: tuple[Repair, ...] = ()
    steps: tuple[Repair, ...] = ()

    @classmethod
    def of(
        cls,
        series: LoadSeries,
        settings: Settings,
        known: tuple[str, ...],
        explained: tuple[tuple[int, int], ...] = (),
        overruled: tuple[tuple[int, int], ...] = (),
        faults_only: bool = False,
    ) -> Self:
        """With no step taken out yet. The user's events have `explained` some spans, and
        `overruled` the steps that begin in others."""
        calendar = settings.country, (*settings.holidays, *_labelled_days(settings))
        options = *calendar, known, explained, faults_only
        repairs = load_repairs(series, *options) if settings.clean else []
        parts = {part.name: getattr(series, part.name) for part in fields(LoadSeries)}
        return cls(**parts, repairs=tuple(_without_steps(repairs, overruled)))

    @cached_property
    def turning_points(self) -> Ints:
        """The cutoffs, in order, from which the past looks otherwise than it did."""
        late = LATE_DAYS * self.grid.step.per_day
        turns = [
            (repair.known_at, repair.withdrawn_at or repair.known_at)
            for repair in self.repairs
            if repair.kind in STEPS or (repair.masks and repair.known_at - repair.start > late)
        ]
        return np.unique(np.array(turns, np.int64))

    def at_level_of(self, cutoff: int) -> Self:
        """With the steps taken out that are known at `cutoff`."""
        steps = tuple(r for r in self.repairs if r.kind in STEPS and r.holds_at(cutoff))
        if not steps:
            return self
        readings = self.readings.copy()
        for step in steps:
            assert step.change is not None
            readings[: step.start] = step.change(readings[: step.start])
        if not (self.readings[:cutoff] < 0).any():
            readings[: steps[-1].start] = readings[: steps[-1].start].clip(0)
        return replace(self, readings=readings, steps=steps)

    def with_real_load(self, cutoff: int) -> Self:
        """With only those verdicts that call a reading faulty at `cutoff`."""
        faults = [repair for repair in standing(self.repairs, cutoff) if repair.kind in FAULTS]
        return replace(self, repairs=tuple(faults))

    def learnable(self, cutoff: int) -> Floats:
        """The readings before `cutoff`, with NaN for those that are not learned from."""
        readings = self.measured[: max(cutoff, 0)].copy()
        for repair in self.repairs:
            if repair.masks and repair.holds_at(cutoff):
                readings[repair.start : repair.stop] = np.nan
        return readings

    def as_it_was(self, values: Floats, positions: Ints) -> Floats:
        """Loads at today's level (positions × any), at the level that each position had."""
        values = values.copy()
        for step in reversed(self.steps):
            assert step.change is not None
            values[positions < step.start] = step.change.inverse(values[positions < step.start])
        return values

    def at_present_level(self, values: Floats, positions: Ints) -> Floats:
        """The reverse of `as_it_was`."""
        values = values.copy()
        for step in self.steps:
            assert step.change is not None
            values[positions < step.start] = step.change(values[positions < step.start])
        return values

    @property
    def total_change(self) -> Change:
        """From the first level to the present one."""
        return reduce(Change.then, (step.change or Change() for step in self.steps), Change())


def _without_steps(repairs: list[Repair], spans: tuple[tuple[int, int], ...]) -> list[Repair]:
    """Without the steps that begin in `spans`, nor a return that only undoes one of them."""
    steps = [repair for repair in repairs if repair.kind in STEPS]
    gone = {s.start for s in steps if any(first <= s.start < stop for first, stop in spans)}
    for step, later in pairwise(steps):
        both = (step.change or Change()).then(later.change or Change())
        if step.start in gone and later.kind == "return" and np.allclose(astuple(both), (1, 0)):
            gone.add(later.start)
    return [repair for repair in repairs if repair.kind not in STEPS or repair.start not in gone]


def _labelled_days(settings: Settings) -> list[str]:
    return [str(np.datetime64(day, "D")) for day in parse_labels(settings.day_labels)]
