"""A store as a Markov decision process, solved by Bellman recursion.

The state at the start of an interval is the level, how far the last interval's load lay from its
forecast, and the month's highest draw so far. The rate is set before the load is seen. The
forecast error moves between a few quantiles as a first-order autoregression (Rouwenhorst's chain,
which keeps its variance and correlation on any number of states).
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.decisions.stores import Bill, Run, Store, simulate

# The grid. Time grows with the product; the saving lost to it falls with each one's spacing.
ERROR_STATES = 9
LEVELS, LEVELS_WITH_PEAK, PEAKS = 161, 33, 21
ERROR_SCORES = np.linspace(-1, 1, ERROR_STATES) * (ERROR_STATES - 1) ** 0.5
# Each unit below the minimum level for an interval, and each one lacking at the end, costs so
# many times the dearest way of putting it in.
LACK_PENALTY, END_PENALTY = 10.0, 2.0
# Running at full rate counts as dearer by this share of the usual price. Among hours of one price
# that gives a steady rate in place of starts and stops; more would give up real savings.
STEADINESS = 0.003


@dataclass(frozen=True, eq=False)
class LoadChain:
    """The load of each error state (intervals × states), and each interval's correlation with
    the one before."""

    loads: Floats
    correlations: Floats

    @classmethod
    def certain(cls, load: Floats) -> "LoadChain":
        return cls(load[:, None], np.zeros(len(load)))

    @classmethod
    def of(cls, loads: Floats, paths: Floats) -> "LoadChain":
        """From the quantiles at `ERROR_SCORES`, with the correlations of sample paths."""
        states = cls(loads, np.empty(0)).states(paths)
        states -= states.mean(axis=0)
        spread = np.maximum(states.std(axis=0), 1e-9)
        joint = (states[:, 1:] * states[:, :-1]).mean(axis=0)
        return cls(loads, np.r_[0, np.clip(joint / (spread[1:] * spread[:-1]), 0, 1)])

    def states(self, paths: Floats) -> Floats:
        """Where each load of paths × intervals lies among the states, as a fraction."""
        index = np.arange(self.loads.shape[1])
        pairs = zip(paths.T, self.loads, strict=False)
        return np.column_stack([np.interp(load, nodes, index) for load, nodes in pairs])

    def transitions(self, at: int) -> Floats:
        """Chances from each state of the interval before `at` to each state of `at`."""
        # A state counts how many of several coins show heads; each keeps its side with `keep`.
        keep, coins = (1 + self.correlations[at]) / 2, self.loads.shape[1] - 1
        kept = [
            [comb(count, k) * keep**k * (1 - keep) ** (count - k) for k in range(count + 1)]
            for count in range(coins + 1)
        ]
        return np.array([np.convolve(kept[n], kept[coins - n][::-1]) for n in range(coins + 1)])


@dataclass(frozen=True, eq=False)
class Policy:
    """The share of the full rate to set: intervals × error states × levels × peaks."""

    store: Store
    chain: LoadChain
    months: Ints  # Of each interval.
    peaks: Floats  # Months × the grid of peaks.
    actions: Floats

    def action(self, at: int, state: Floats, level: Floats, peak: Floats) -> Floats:
        """The action between the grid's points, for arrays of one shape."""
        from scipy.ndimage import map_coordinates  # Only storage should pay for the import.

        table, peaks = self.actions[at], self.peaks[self.months[at]]
        height = _place(level, self.store.lowest[at], self.store.capacity, table.shape[1])
        reach = _place(peak, peaks[0], peaks[-1], len(peaks))
        return map_coordinates(table, [state, height, reach], float, order=1, mode="nearest")

    def follow(self, loads: Floats, level: float, store: Store | None = None) -> Run:
        """Act on paths × intervals of load, each time seeing only the intervals before."""
        store, count = store or self.store, len(loads)
        states = np.column_stack([np.zeros(count), self.chain.states(loads)])
        reached = self.peaks[:, :1].repeat(count, axis=1)  # Each month's peak so far.

        def control(at: int, levels: Floats, draws: Floats) -> Floats:
            if at:
                peak = reached[self.months[at - 1]]
                np.maximum(peak, draws[:, -1] / store.hours[at - 1], out=peak)
            return self.action(at, states[:, at], levels, reached[self.months[at]])

        return simulate(store, level, loads, control)


def solve(store: Store, chain: LoadChain, bill: Bill, peak_so_far: float = 0.0) -> Policy:
    """The policy of least expected cost."""
    count, states = chain.loads.shape
    grids, month = _peak_grids(store, chain, bill, peak_so_far), -1
    height = LEVELS_WITH_PEAK if bill.peak_charge else LEVELS
    dearest, actions = _dearest(store, bill), store.actions
    usual_price = store.energy * np.abs(bill.prices).mean() or 1e-3 * dearest
    effort = STEADINESS * usual_price * store.rate * actions[:, None, None] ** 2

    levels = np.linspace(store.lowest[count], store.capacity, height)
    lacking = END_PENALTY * dearest * np.maximum(store.end_level - levels, 0)
    value = np.tile(lacking[:, None], (states, 1, 1))
    table = np.empty((count, states, height, grids.shape[1]), np.float32)
    for at in reversed(range(count)):
        if bill.months[at] != month:  # Its peak is paid for, and the next month starts afresh.
            month = bill.months[at]
            peaks = grids[month]
            value = value[..., :1] + bill.peak_charge * (peaks - peaks[0])
        levels = np.linspace(store.lowest[at], store.capacity, height)
        # Axes: the state that the interval turns out to have, action, level, and then peak.
        move = store.move(at, levels, actions[:, None], chain.loads[at][:, None, None])
        place = _place(move.level, store.lowest[at + 1], store.capacity, height)
        later = _at_levels(value, place)
        if bill.peak_charge:
            reached = _at_peak(later, move.draw / store.hours[at], peaks, bill.peak_charge)
            # The value rises with the peak, so that of the higher peak is the higher value.
            np.maximum(later, reached[..., None], out=later)
        later += (bill.energy_cost(at, move.draw) + LACK_PENALTY * dearest * move.lack)[..., None]
        expected = (chain.transitions(at) @ later.reshape(states, -1)).reshape(later.shape)
        expected += effort * store.hours[at]
        best = expected.argmin(axis=1)
        table[at], value = actions[best], np.take_along_axis(expected, best[:, None], 1)[:, 0]
    return Policy(store, chain, bill.months, grids, table)


def _place(values: Floats, low: float, high: float, points: int) -> Floats:
    """Where values lie on an even grid, as a fractional index within it."""
    if high <= low:
        return np.zeros(np.shape(values))
    return np.clip((values - low) / (high - low), 0, 1) * (points - 1)


def _at_levels(value: Floats, place: Floats) -> Floats:
    """States × levels × peaks, read at the fractional levels (states ×) actions × levels."""
    states, height, peaks = value.shape
    below = np.minimum(place.astype(int), height - 2)
    rows, flat = below + height * np.arange(states)[:, None, None], value.reshape(-1, peaks)
    rises = np.diff(flat, axis=0).take(rows, axis=0)
    rises *= (place - below)[..., None]
    rises += flat.take(rows, axis=0)
    return rises


def _at_peak(value: Floats, draw: Floats, peaks: Floats, charge: float) -> Floats:
    """`value`, whose last axis is the peak grid, at a peak of `draw`."""
    place = _place(draw, peaks[0], peaks[-1], len(peaks))
    below = np.minimum(place.astype(int), len(peaks) - 2)
    index = below + len(peaks) * np.arange(below.size).reshape(below.shape)
    low, high = value.take(index), value.take(index + 1)
    return low + (place - below) * (high - low) + charge * np.maximum(draw - peaks[-1], 0)


def _peak_grids(store: Store, chain: LoadChain, bill: Bill, so_far: float) -> Floats:
    """For each month, from the lowest peak that can be reached to the highest that can occur."""
    if not bill.peak_charge:
        return np.zeros((len(bill.turns), 1))
    draws = store.extreme_draws(chain.loads[:, 0], chain.loads[:, -1])
    low, high = bill.peaks(np.array(draws), so_far)
    points = PEAKS if (high > low).any() else 2
    return np.linspace(low, np.maximum(high, low + 1e-9 * np.maximum(low, 1)), points, axis=1)


def _dearest(store: Store, bill: Bill) -> float:
    """The most that putting one more unit into the store can cost."""
    price = max(np.abs(bill.prices).max(), np.abs(bill.export_prices).max())
    return store.energy * float(price + bill.peak_charge / store.hours.min()) or 1.0
