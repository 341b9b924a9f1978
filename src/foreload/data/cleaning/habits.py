"""Habits: jumps of one size that keep coming back, at whatever times, as a large pump's runs do.

They are real load. The models learn the load between them, and forecasts get them as a chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.cleaning.readings import Readings
from foreload.data.repairs import Change, Repair

MEMORY_DAYS = 91
# A habit takes so many like jumps, which make up this share of all. Faults come in any size.
LEAST_JUMPS, LEAST_SHARE = 3, 0.55
# Jumps are alike within these ratios of their size. Lone readings are more often faults.
LIKE_SIZE, LIKE_SIZE_ALONE = 2.0, 1.3
LIKE_LENGTH = 3  # The same for their length.
LONGEST_HOURS = 18  # Anything longer is an event of its own.


@dataclass(frozen=True)
class Jump:
    """A spike or an event that is over, as known from cutoff `ended_at`."""

    repair: Repair
    ended_at: int
    size: float


def with_habits(repairs: list[Repair], jumps: list[Jump], readings: Readings) -> list[Repair]:
    """`repairs`, in which the `jumps` that recur become habits from the time that this shows."""
    longest, memory = readings.count(LONGEST_HOURS), MEMORY_DAYS * readings.step.per_day
    jumps = [jump for jump in jumps if jump.repair.stop - jump.repair.start <= longest]
    if len(jumps) < LEAST_JUMPS or readings.step.per_day == 1:
        return repairs
    jumps.sort(key=lambda jump: jump.ended_at)
    ends, sizes = np.array([(jump.ended_at, jump.size) for jump in jumps]).T
    lengths = np.array([jump.repair.stop - jump.repair.start for jump in jumps])

    def recent(cutoff: int) -> slice:
        return slice(*np.searchsorted(ends, [cutoff - memory, cutoff], "right").tolist())

    since = np.zeros(len(jumps), int)  # The cutoff from which each is a habit; 0 if it is not.
    for at, jump in enumerate(jumps):
        past = slice(recent(jump.ended_at).start, at + 1)
        ratio = LIKE_SIZE_ALONE if lengths[at] == 1 else LIKE_SIZE
        like = _within(sizes[past], jump.size, ratio)
        like &= _within(lengths[past], lengths[at], LIKE_LENGTH)
        if like.sum() >= max(LEAST_JUMPS, LEAST_SHARE * len(like)):
            since[past][like & (since[past] == 0)] = jump.ended_at
    recurring = {id(jump.repair): (jump, int(at)) for jump, at in zip(jumps, since, strict=True)}

    def relabelled(repair: Repair) -> Iterator[Repair]:
        if (found := recurring.get(id(repair))) and found[1]:
            jump, known_at = found
            detail, change = f"{Change(offset=jump.size)}, as often before", Change(1, jump.size)
            yield replace(repair, withdrawn_at=known_at)
            yield replace(repair, kind="habit", known_at=known_at, detail=detail, change=change)
        elif repair.kind == "under way" and repair.usual is not None:
            past, seen = recent(repair.known_at), min(repair.known_at, repair.stop) - repair.start
            size = largest(readings.at(repair.start, repair.start + seen) - repair.usual[:seen])
            like = _within(sizes[past], size, LIKE_SIZE)
            like &= (since[past] > 0) & (since[past] <= repair.known_at)
            overdue = repair.start + 2 * int(lengths[past][like].max(initial=0)) + 1
            until = min(max(overdue, repair.known_at), repair.withdrawn_at or overdue)
            yield replace(repair, kind="habit under way", withdrawn_at=until)
            yield replace(repair, known_at=max(until, repair.known_at))
        else:
            yield repair

    every = (new for repair in repairs for new in relabelled(repair))
    return [repair for repair in every if repair.holds_at(repair.known_at)]


def largest(departures: Floats) -> float:
    """The one that lies farthest from zero."""
    departures = np.nan_to_num(departures)
    return float(departures[np.abs(departures).argmax()])


def _within(values: np.ndarray, value: float, ratio: float) -> Bools:
    shares = values / (value or np.nan)
    return (shares <= ratio) & (shares >= 1 / ratio)
