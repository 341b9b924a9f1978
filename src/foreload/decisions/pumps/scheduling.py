"""A schedule that keeps the tank within its limits on nearly all sample paths.

The level is the opening level, plus the volume pumped, less the demand so far. So two curves
between which that demand stays on enough whole paths bound the volume to pump.
"""

from bisect import bisect_left

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.decisions.pumps.search import cheapest_schedule
from foreload.decisions.pumps.station import Station

# A curve keeps its distance from the median in proportion to this quantile's.
SHAPE_LEVEL = 0.95
# Times that the minimum aimed at is raised, if a full tank has held back water that later lacks.
MARGIN_ROUNDS = 2


def reliable_schedule(station: Station, paths: Floats, reliability: float) -> Bools:
    """For paths × periods of demand. If the tank is too small for both, its minimum comes first."""
    tank, level = station.tank, station.site.level
    used = np.cumsum(paths, axis=1)
    allowed = int((1 - reliability) * len(paths) + 1e-9)
    least = _envelope(used, allowed) + tank.min_level - level
    most = tank.capacity - level - _envelope(-used, allowed)
    end = float(np.median(used[:, -1])) + tank.end_level - level

    def lacks(schedule: Bools) -> Floats:
        """On each path, from the worst down."""
        return -np.sort(-station.run(schedule, paths).lack.max(axis=1))

    allowed = max(allowed, int(np.count_nonzero(lacks(station.safest))))
    best = cheapest_schedule(station, *_reachable(station, least, most, end))
    if allowed >= len(paths):
        return best
    for _ in range(MARGIN_ROUNDS):
        if not (lack := lacks(best)[allowed]):
            return best
        least = least + 2 * lack
        safer = cheapest_schedule(station, *_reachable(station, least, most, end))
        best = min(best, safer, key=lambda schedule: np.count_nonzero(lacks(schedule)))
    if not lacks(best)[allowed]:
        return best
    # The last resort is to leave the pumps to the high-level switch, from as late as will do.
    periods = range(len(tank.hours))
    too_late = bisect_left(
        periods, True, key=lambda at: lacks(station.left_on(best, at))[allowed] > 0
    )
    return station.left_on(best, max(too_late - 1, 0))


def _envelope(used: Floats, allowed: int) -> Floats:
    """A curve that at most `allowed` of the paths pass at any time."""
    median, high = np.quantile(used, [0.5, SHAPE_LEVEL], axis=0)
    # A demand that is nearly always the same still needs a scale for its rare departures.
    spread = np.maximum(high - median, (used.max(axis=0) - median) / 10)
    scores = np.divide(used - median, spread, out=np.zeros_like(used), where=spread > 0)
    return median + spread * np.sort(scores.max(axis=1))[-1 - allowed]


def _reachable(station: Station, least: Floats, most: Floats, end: float) -> tuple[Floats, Floats]:
    """The bounds, with the `end` volume, at least a pump's shortest run apart."""
    tank = station.tank
    runs = np.maximum([pump.min_run for pump in station.pumps], tank.hours.max())
    room, rounding = (station.flows * runs).min(), 1e-9 * tank.rate
    least = np.r_[least[:-1], max(least[-1], min(end, most[-1] - room) - 2 * rounding)]
    least = np.minimum(least + rounding, tank.rate * station.elapsed[1:])
    return least, np.maximum(most - rounding, np.maximum.accumulate(least) + room)
