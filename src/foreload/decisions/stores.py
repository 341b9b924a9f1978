"""What a battery and a tank do in one interval, and what the electricity for it costs.

Everything is an amount for each interval (MWh, m³), and every method broadcasts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from foreload.arrays import Floats, Ints

# Settings of the rate that the recursion tries in each direction. More are finer, and slower.
RATE_STEPS = 10


class Run(NamedTuple):
    """What a store did in one interval, or on paths × intervals."""

    level: Floats  # At the end of the interval.
    flow: Floats  # Taken from the grid or the pump into the store; negative when discharging.
    draw: Floats  # Electricity at the meter.
    lack: Floats  # How far below its minimum the store would end.


@dataclass(frozen=True, eq=False)
class Battery:
    """It keeps its limits under any action, and always leaves time to reach `end_level`."""

    capacity: float
    min_level: float
    end_level: float
    rate: float  # The most in or out in an hour, at the meter.
    efficiency: float  # One way.
    hours: Floats

    @property
    def energy(self) -> float:
        """Electricity for each unit put in."""
        return 1 / self.efficiency

    @property
    def actions(self) -> Floats:
        """The shares of the full rate to try."""
        return np.linspace(-1, 1, 2 * RATE_STEPS + 1)

    @cached_property
    def lowest(self) -> Floats:
        """The lowest level that can occur at the start of each interval, and at the end."""
        left = np.r_[np.cumsum(self.hours[::-1])[::-1], 0]
        return np.maximum(self.min_level, self.end_level - self.efficiency * self.rate * left)

    def move(self, at: int, level: Floats, action: Floats, load: Floats) -> Run:
        full, gain = self.rate * self.hours[at], self.efficiency
        wanted = level + full * np.where(action > 0, action * gain, action / gain)
        least = np.minimum(self.lowest[at + 1], level + full * gain)
        after = np.clip(wanted, least, self.capacity)
        flow = np.where(after > level, 1 / gain, gain) * (after - level)
        return Run(after, flow, load + flow, np.zeros(()))

    def extreme_draws(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Bounds on each interval's draw in an hour, for a load between `low` and `high`."""
        return low / self.hours - self.rate, high / self.hours + self.rate


@dataclass(frozen=True, eq=False)
class Tank:
    """The load drains it. The pump stops when it is full."""

    capacity: float
    min_level: float
    end_level: float
    rate: float  # The most pumped in an hour.
    energy: float  # Electricity for each unit pumped.
    hours: Floats

    @property
    def actions(self) -> Floats:
        return np.linspace(0, 1, 2 * RATE_STEPS + 1)

    @cached_property
    def lowest(self) -> Floats:
        return np.zeros(len(self.hours) + 1)

    def move(self, at: int, level: Floats, action: Floats, load: Floats) -> Run:
        room = np.maximum(self.capacity - level + load, 0)
        flow = np.minimum(action * self.rate * self.hours[at], room)
        after = level + flow - load
        lack = np.maximum(self.min_level - after, 0)
        return Run(np.clip(after, 0, self.capacity), flow, self.energy * flow, lack)

    def extreme_draws(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        return np.zeros(len(low)), np.full(len(high), self.energy * self.rate)


Store: TypeAlias = Battery | Tank


def simulate(
    store: Store, level: float, loads: Floats, control: Callable[[int, Floats, Floats], Floats]
) -> Run:
    """Run on paths × intervals of load.

    `control` gives the share of the full rate from the interval's number, the level at its start
    and the draws of the intervals before.
    """
    levels, run = np.full(len(loads), float(level)), Run(*np.empty((4, *loads.shape)))
    for at in range(loads.shape[1]):
        move = store.move(at, levels, control(at, levels, run.draw[:, :at]), loads[:, at])
        levels = move.level
        for table, values in zip(run, move, strict=True):
            table[:, at] = values
    return run


@dataclass(frozen=True, eq=False)
class Bill:
    """Prices by interval for drawing and feeding in, and a charge on each month's highest draw."""

    prices: Floats
    export_prices: Floats
    months: Ints  # Of each interval, counted from 0.
    peak_charge: float = 0.0

    @cached_property
    def turns(self) -> Ints:
        """The first interval of each month."""
        return np.flatnonzero(np.diff(self.months, prepend=-1))

    def part(self, intervals: slice) -> "Bill":
        prices, export_prices = self.prices[intervals], self.export_prices[intervals]
        months = self.months[intervals]
        return Bill(prices, export_prices, months - months[0], self.peak_charge)

    def openings(self, peak_so_far: float) -> Floats:
        """The peak with which each month starts."""
        return np.r_[peak_so_far, np.zeros(self.months[-1])]

    def peaks(self, draw: Floats, peak_so_far: float) -> Floats:
        """Each month's billed peak, from the draw in an hour; the intervals are the last axis."""
        highest = np.maximum.reduceat(draw, self.turns, axis=-1)
        return np.maximum(highest, self.openings(peak_so_far))

    def energy_cost(self, at: int | slice, draw: Floats) -> Floats:
        return draw * np.where(draw > 0, self.prices[at], self.export_prices[at])
