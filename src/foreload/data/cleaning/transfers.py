"""Transfers that nobody announced: two series take opposite steps of one size at one time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.data.repairs import STEPS, Repair
from foreload.data.series import LoadSeries
from foreload.notes import Note
from foreload.wording import number, quoted

SAME_TIME = pd.Timedelta(hours=2)  # An onset is found to about a reading.
SAME_SIZE = 1.4  # The ratio within which two steps are of one size.


@dataclass(frozen=True)
class Step:
    """Of one series. `size` is what it added to the mean of the day before it."""

    series: str
    time: pd.Timestamp
    size: float
    unit: str | None


def steps_of(series: LoadSeries, repairs: Iterable[Repair]) -> Iterator[Step]:
    for repair in repairs:
        if repair.kind in STEPS and repair.change is not None:
            day = series.measured[max(repair.start - series.grid.step.per_day, 0) : repair.start]
            if not np.isnan(day).all():
                size, time = (
                    np.nanmean(repair.change(day) - day),
                    series.grid.stamps([repair.start])[0],
                )
                yield Step(series.name, time, float(size), series.unit)


def find_transfers(steps: Iterable[Step]) -> Iterator[Note]:
    """A note for each fall that a rise mirrors. Its fields name the `giver` and the `receiver`."""
    steps = sorted(steps, key=lambda step: step.time.value)
    times, taken = [step.time.value for step in steps], set[Step]()
    for fall in (step for step in steps if step.size < 0):
        reach = fall.time.value + np.array([-1, 1]) * SAME_TIME.value
        near = steps[np.searchsorted(times, reach[0]) : np.searchsorted(times, reach[1], "right")]
        rises = [r for r in near if r.size > 0 and r.unit == fall.unit and r not in taken]
        rise = min(rises, key=lambda rise: abs(rise.size + fall.size), default=None)
        if rise and abs(np.log(-rise.size / fall.size)) <= np.log(SAME_SIZE):
            taken.add(rise)
            amount = (rise.size - fall.size) / 2
            text = (
                f"At {fall.time:%Y-%m-%d %H:%M} about {number(amount, fall.unit, 3)} moved from "
                f"{quoted(fall.series)} to {quoted(rise.series)}. Both forecasts follow it."
            )
            names = {"giver": fall.series, "receiver": rise.series}
            yield Note("transfer", text, **names, time=fall.time.isoformat(), amount=amount)
