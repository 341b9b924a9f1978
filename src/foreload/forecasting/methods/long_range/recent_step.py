"""A step that may not last.

A step is judged from a day or two, so holidays or a spell of weather can pass for one. That serves
the next days, but not the next months.
"""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.cleaning.sizes import UNIT_FACTOR
from foreload.data.repairs import Change, Repair
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.notes import Note
from foreload.wording import percent

# A step that has held for so many days is as likely to stay as to end. Fewer follows a true step
# sooner, and more is misled less by a false one.
EVEN_DAYS = 10
# From this age a step is taken as it is: the doubt that is left is not worth a second fit.
SETTLED_DAYS = 60


@dataclass(frozen=True, eq=False)
class RecentStep:
    """The latest `step` of the `series`, whose past has been moved by its `change`."""

    series: JudgedSeries
    step: Repair
    change: Change
    cutoff: int

    @classmethod
    def of(cls, series: JudgedSeries, cutoff: int) -> "RecentStep | None":
        """None for a step that has settled, a return to an earlier level, or a change of unit."""
        step = max(series.steps, key=lambda step: step.start, default=None)
        if step is None or step.kind != "step" or step.change is None:
            return None
        is_recent = cutoff - step.start < SETTLED_DAYS * series.grid.step.per_day
        is_load = 1 / UNIT_FACTOR < step.change.factor < UNIT_FACTOR
        return cls(series, step, step.change, cutoff) if is_recent and is_load else None

    def unmoved(self) -> JudgedSeries:
        """The series as if no step had been seen, so that the new level is a departure."""
        readings, start = self.series.readings.copy(), self.step.start
        readings[:start] = self.change.inverse(readings[:start])
        steps = tuple(step for step in self.series.steps if step is not self.step)
        return replace(self.series, readings=readings, steps=steps)

    def chance(self, positions: Ints) -> Floats:
        """That it still holds at each position."""
        even, start = EVEN_DAYS * self.series.grid.step.per_day, self.step.start
        return (1 + even / (positions + 1 - start)) / (1 + even / (self.cutoff - start))

    def mixed(self, held: Floats, ended: Floats, rng: np.random.Generator) -> Floats:
        """Paths × intervals from the cutoff. Each leaves `held` for `ended` once, or never."""
        draws = rng.permutation((np.arange(len(held)) + 0.5) / len(held))
        chance = self.chance(self.cutoff + np.arange(held.shape[1]))
        return np.where(draws[:, None] < chance, held, ended)

    def note(self, last: int) -> Note:
        """For a forecast whose last position is `last`."""
        since = f"{self.series.grid.stamps([self.step.start])[0]:%Y-%m-%d}"
        chance = float(self.chance(np.array([last]))[0])
        text = (
            f"The step of {since} is too recent to rely on. The forecast covers both cases: that "
            f"it holds to the end ({percent(chance)} likely) and that it passes. If you know that "
            "it will last, name it in `events`."
        )
        return Note("recent-step", text, since=since, chance=round(chance, 3))
