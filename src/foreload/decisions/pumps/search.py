"""The cheapest schedule whose pumped volume stays within bounds: dynamic programming with a beam.

Partial schedules grow by a period at a time, in every way that the pumps' limits allow. While they
are few all are kept, which is exact. After that, only the most promising are kept, and no two that
are alike in volume, pumps running, starts used, run time owed and peak. Promise is the cost so far
plus the least cost of the rest for pumps without limits, from a backward recursion.

A mixed-integer program finds schedules of much the same cost, but takes many times as long.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.decisions.pumps.station import Station

# Partial schedules kept, and the classes of volume that tell them apart. More are slower.
BEAM, VOLUME_CLASSES = 1500, 48
# Volumes at which the cost of the rest is worked out.
VOLUME_POINTS = 300
# Water outside the bounds costs so many times the dearest pumping. Too little is far the worse.
LACK_PENALTY, EXCESS_PENALTY = 300.0, 10.0
# Any miss counts for this many hours of all pumps more, so that no small one is worth its saving.
MISS_HOURS = 0.1
# A start costs this share of an hour's mean cost, so that of equal schedules the calmer wins.
START_COST = 0.01


class _Partial(NamedTuple):
    """Partial schedules, along the first axis."""

    cost: Floats
    volume: Floats
    choice: Ints  # The set of pumps that ran last, as bits.
    peak: Ints  # Which of `_Problem.peaks` the month has reached.
    free_at: Ints  # By pump, the period from which it may stop.
    starts: Ints  # By pump, so far today.


def cheapest_schedule(station: Station, least: Floats, most: Floats) -> Bools:
    """`least` and `most` bound the volume pumped by the end of each period.

    The pumps' own limits always hold. Where the bounds cannot, they are missed by little.
    """
    problem, trail = _Problem(station, least, most), []
    partial = problem.opening()
    for at in range(len(least)):
        parents, partial = problem.grown(at, partial)
        trail.append((parents.astype(np.int16), partial.choice.astype(np.int16)))
    best, choices = int(partial.cost.argmin()), []
    for parents, choice in reversed(trail):
        choices.append(choice[best])
        best = parents[best]
    return problem.sets[choices[::-1]].T


@dataclass(frozen=True, eq=False)
class _Problem:
    station: Station
    least: Floats
    most: Floats

    @cached_property
    def bits(self) -> Ints:
        return 1 << np.arange(len(self.station.pumps))

    @cached_property
    def sets(self) -> Bools:
        """Each set of pumps × whether a pump is in it."""
        return np.arange(2 * self.bits[-1])[:, None] & self.bits > 0

    @cached_property
    def flows(self) -> Floats:
        return self.sets @ self.station.flows

    @cached_property
    def powers(self) -> Floats:
        return self.sets @ self.station.powers

    @cached_property
    def peaks(self) -> Floats:
        """The draws that a month's peak can have. Without a charge they are all one."""
        if not self.station.site.bill.peak_charge:
            return np.zeros(1)
        return np.unique(np.r_[self.powers, self.station.peak_so_far])

    @cached_property
    def peak_of(self) -> Ints:
        """By set."""
        return self.peaks.searchsorted(self.powers, "right") - 1

    @cached_property
    def start_costs(self) -> Floats:
        """By the set that starts."""
        bill, hours = self.station.site.bill, self.station.elapsed[-1]
        return (
            START_COST * self.powers * (np.abs(bill.prices).mean() + bill.peak_charge / hours or 1)
        )

    @cached_property
    def dearest(self) -> float:
        """The most that a unit of water can cost to pump."""
        station, bill = self.station, self.station.site.bill
        price = np.abs(bill.prices).max() + bill.peak_charge / station.tank.hours.min()
        return float((price or 1) * (station.powers / station.flows).max())

    @cached_property
    def free_at(self) -> Ints:
        """Periods × pumps: when a run that starts in it may stop. Past the end, it cannot start."""
        elapsed = self.station.elapsed
        return elapsed.searchsorted(elapsed[:-1, None] + self.min_runs)

    @cached_property
    def min_runs(self) -> Floats:
        return np.array([pump.min_run for pump in self.station.pumps]) - 1e-9

    @cached_property
    def max_starts(self) -> Ints:
        return np.array([pump.max_starts for pump in self.station.pumps])

    def opening(self) -> _Partial:
        pumps = self.station.pumps
        ages = np.array([np.inf if pump.on_for is None else pump.on_for for pump in pumps])
        return _Partial(
            np.zeros(1),
            np.zeros(1),
            np.isfinite(ages)[None] @ self.bits,
            self.peaks.searchsorted([self.station.peak_so_far], "right") - 1,
            self.station.elapsed.searchsorted(self.min_runs - ages)[None],
            np.array([[pump.starts for pump in pumps]]),
        )

    def grown(self, at: int, old: _Partial) -> tuple[Ints, _Partial]:
        """The partial schedules kept after period `at`, and which of the `old` each continues."""
        station, bill, hours = self.station, self.station.site.bill, self.station.tank.hours[at]
        starts = old.starts * (at == 0 or station.days[at] == station.days[at - 1])
        owed = np.maximum(old.free_at - at, 0)
        spent = (starts >= self.max_starts) | (self.free_at[at] > len(self.least))
        must, cannot = ((owed > 0) @ self.bits)[:, None], (spent @ self.bits & ~old.choice)[:, None]
        sets = np.arange(len(self.sets))
        parent, choice = np.nonzero((must & ~sets | cannot & sets) == 0)

        started = choice & ~old.choice[parent]
        volume = old.volume[parent] + self.flows[choice] * hours
        before = old.peak[parent] * self._same_month(at)
        peak = np.maximum(before, self.peak_of[choice])
        cost = old.cost[parent] + self.powers[choice] * (hours * bill.prices[at])
        cost += self.start_costs[started] + self._penalty(at, volume, MISS_HOURS)
        cost += bill.peak_charge * (self.peaks[peak] - self.peaks[before])
        kept: Ints = np.arange(len(cost))
        if len(cost) > BEAM:
            promise = cost + self._rest(at + 1, peak, volume)
            share = (volume - volume.min()) / (np.ptp(volume) or 1)
            alike = _classes((share * VOLUME_CLASSES).astype(int), choice, peak)
            used = starts.sum(axis=1)[parent] + self.sets.sum(axis=1)[started]
            # Promise ignores the limits, so it would keep only those that have spent their starts.
            rough = _best_of_each(promise, _classes(alike, used))[: BEAM // 2]
            promise[rough] = -np.inf
            states = _classes(started, *(_classes(*part.T)[parent] for part in (starts, owed)))
            kept = _best_of_each(
                promise, _classes((share * VOLUME_POINTS).astype(int), alike, states)
            )[:BEAM]
        parent, new = parent[kept], self.sets[started[kept]]
        free_at = np.where(new, self.free_at[at], old.free_at[parent])
        return parent, _Partial(
            cost[kept], volume[kept], choice[kept], peak[kept], free_at, starts[parent] + new
        )

    def _same_month(self, at: int) -> bool:
        months = self.station.site.bill.months
        return bool(at == 0 or months[at] == months[at - 1])

    def _penalty(self, at: int, volume: Floats, miss_hours: float = 0) -> Floats:
        lack, excess = (
            (miss > 0) * (miss + miss_hours * self.station.tank.rate)
            for miss in (self.least[at] - volume, volume - self.most[at])
        )
        return self.dearest * (LACK_PENALTY * lack + EXCESS_PENALTY * excess)

    @cached_property
    def _points(self) -> tuple[Floats, Floats]:
        """At each edge, the first of the evenly spaced volumes and their spacing."""
        spare = 2 * self.station.tank.rate * self.station.tank.hours.max()
        least, most = np.r_[0, self.least], np.r_[0, self.most]
        low, high = np.maximum(np.minimum(least, most) - spare, 0), np.maximum(least, most) + spare
        high = np.clip(
            high, low + spare, low + spare + self.station.tank.rate * self.station.elapsed
        )
        return low, (high - low) / (VOLUME_POINTS - 1)

    @cached_property
    def _rests(self) -> Floats:
        """Edges × peaks × volumes: the least cost from there on, if pumps could switch freely."""
        bill, hours = self.station.site.bill, self.station.tank.hours
        rests = np.zeros((len(hours) + 1, len(self.peaks), VOLUME_POINTS))
        low, spacing = self._points
        for at in reversed(range(len(hours))):
            volume = (
                low[at] + spacing[at] * np.arange(VOLUME_POINTS) + self.flows[:, None] * hours[at]
            )
            cost = self.powers[:, None] * hours[at] * bill.prices[at] + self._penalty(at, volume)
            before = np.arange(len(self.peaks))[:, None, None] * self._same_month(at)
            peak = np.maximum(before, self.peak_of[:, None])
            rise = bill.peak_charge * (self.peaks[peak] - self.peaks[before])
            rest = _read_off(rests[at + 1], peak, (volume - low[at + 1]) / spacing[at + 1])
            rests[at] = (cost + rise + rest).min(axis=1)
        return rests

    def _rest(self, edge: int, peak: Ints, volume: Floats) -> Floats:
        low, spacing = self._points
        return _read_off(self._rests[edge], peak, (volume - low[edge]) / spacing[edge])


def _read_off(table: Floats, rows: Ints, columns: Floats) -> Floats:
    """Linearly between the table's columns, and level beyond them."""
    columns = np.clip(columns, 0, table.shape[1] - 1)
    left = np.minimum(columns.astype(int), table.shape[1] - 2)
    low = table[rows, left]
    return low + (columns - left) * (table[rows, left + 1] - low)


def _classes(*traits: Ints) -> Ints:
    """Numbers from 0 that are equal where all `traits` are."""
    classes = np.zeros(len(traits[0]), int)
    for trait in traits:
        classes = pd.factorize(classes * (trait.max() + 1) + trait)[0]
    return classes


def _best_of_each(promise: Floats, classes: Ints) -> Ints:
    """Where each class has its lowest `promise`, from the lowest up."""
    lowest, winner = np.full(classes.max() + 1, np.inf), np.zeros(classes.max() + 1, int)
    np.minimum.at(lowest, classes, promise)
    best = np.flatnonzero(promise == lowest[classes])
    np.maximum.at(winner, classes[best], best)
    return winner[np.argsort(lowest, kind="stable")]
