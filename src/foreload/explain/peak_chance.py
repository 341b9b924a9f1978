"""How likely a peak is, given what is known about a day."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.errors import InputError, UnsuitableError
from foreload.explain.bayesian import BayesianNetwork
from foreload.explain.conditions import AFTER_PEAK, day_conditions, top_share
from foreload.explain.history import Subject, history_of
from foreload.threads import one_thread
from foreload.wording import Displayed

LEAST_DAYS, MOST_DAYS = 90, 1096
MOST_DRIVERS = 3
CHECKED_SHARE = 1 / 3
PEAK = "peak"
# A daily mean may lie this share of the range seen beyond it, and still count as the end level.
BEYOND = 0.25

Given = Mapping[str, str | float | bool]


@dataclass(frozen=True, eq=False, repr=False)
class PeakNetwork(Displayed):
    """A peak day is one whose highest load passes `limit`, as one day in ten does.

    `skill` is the share of the Brier score that a network learned on the earlier days saved on
    the last third, against always giving the usual chance. `days` holds what was learned from,
    and `ranges` each driver's lowest and highest daily mean there.
    """

    network: BayesianNetwork
    days: pd.DataFrame
    edges: dict[str, Floats]
    limit: float
    skill: float
    ranges: dict[str, tuple[float, float]]

    @property
    def conditions(self) -> dict[str, list[str]]:
        """What can be given, with the states of each."""
        return {name: states for name, states in self.network.states.items() if name != PEAK}

    def chance(self, given: Given | None = None, /, **more: str | float | bool) -> float:
        """The probability of a peak day. A driver takes a level's name, or a daily mean."""
        return float(self.network.posterior(PEAK, self.settled({**(given or {}), **more}))[1])

    def by_state(self) -> pd.DataFrame:
        """The `chance` given each single `condition` and `state`, and the `days` that had it."""
        rows = [
            (name, self.described(name, state), self.chance(given), self.like_days(given))
            for name, states in self.conditions.items()
            for state in states
            for given in [{name: state}]
        ]
        return pd.DataFrame(rows, columns=["condition", "state", "chance", "days"])

    def like_days(self, given: Given) -> int:
        """How many past days met the conditions: with few, the answer cannot be checked."""
        settled = self.settled(given)
        return int((self.days[list(settled)] == pd.Series(settled)).all(axis=1).sum())

    def settled(self, given: Given) -> dict[str, str]:
        """The conditions and states that `given` names, whatever its case and spacing."""
        names, settled = {_folded(name): name for name in self.conditions}, {}
        for key, value in given.items():
            if (name := names.get(_folded(key))) is None:
                offered = ", ".join(self.conditions)
                raise InputError(f"`given` names {key!r}. The conditions are: {offered}.")
            settled[name] = self._state(name, value)
        return settled

    def described(self, name: str, state: str) -> str:
        """A state, with its range if it is a driver's level: `low (2 to 6)`."""
        if name not in self.edges:
            return state
        index, edges = self.conditions[name].index(state), self.edges[name]
        if index in (0, len(edges)):
            return f"{state} (over {edges[-1]:,g})" if index else f"{state} (up to {edges[0]:,g})"
        return f"{state} ({edges[index - 1]:,g} to {edges[index]:,g})"

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"peaks above {self.limit:,.4g}, from {len(self.days):,} days", self.by_state()

    def _state(self, name: str, value: str | float | bool) -> str:
        states, text = self.conditions[name], _folded(value)
        spelled = {_folded(state): state for state in states}
        for spelling in (text, {"true": "yes", "false": "no"}.get(text, text)):
            if spelling in spelled:
                return spelled[spelling]
        number = np.nan
        with suppress(ValueError):
            number = float(str(value).replace("−", "-"))
        if name in self.edges and np.isfinite(number):
            return self._level(name, number)
        offered = ", ".join(states) + ", or a number such as 2.5" * (name in self.edges)
        raise InputError(f"`given`: no past day had {name} {value!r}. Choose from: {offered}.")

    def _level(self, name: str, mean: float) -> str:
        low, high = self.ranges[name]
        # A history of winter and spring would call a heat wave safe, as its warmest days were.
        if max(low - mean, mean - high) > BEYOND * (high - low):
            raise InputError(
                f"`given` {name} {mean:g} is far from the daily means seen, {low:,.4g} to "
                f"{high:,.4g}, so no chance can be given. Give a nearer value, or a level."
            )
        return self.conditions[name][np.searchsorted(self.edges[name], mean)]


@one_thread()
def peak_network(model: Subject) -> PeakNetwork:
    """Learn the chance of a peak day from the season, kind of day, drivers and the day before.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        A Bayesian network, whose `chance` takes the conditions as keywords.

    Examples:
        >>> peak_network(model).chance(temperature=-5, day="weekday")
    """
    history = history_of(model)
    history.require_days(LEAST_DAYS)
    conditions = day_conditions(history)
    peak, limit = top_share(conditions.peaks.tail(MOST_DAYS))
    calendar = [name for name in ("season", "day") if name in conditions.states]
    days = conditions.states.loc[peak.index, [*calendar, *conditions.drivers[:MOST_DRIVERS]]]
    for name, values in ((AFTER_PEAK, peak.shift()), (PEAK, peak)):
        days[name] = pd.Categorical.from_codes(values.fillna(-1).astype(int), ("no", "yes"))
    days = days.dropna()
    if len(days) < LEAST_DAYS / 2:
        raise UnsuitableError("too few days have the load and every driver", code="few-rows")
    if not (days[PEAK] == "yes").any():
        raise UnsuitableError("no day's peak stands above the others", code="no-peak-days")
    edges = {name: edges for name, edges in conditions.edges.items() if name in days}
    means = conditions.means.loc[days.index]
    ranges = {name: (float(means[name].min()), float(means[name].max())) for name in edges}
    return PeakNetwork(BayesianNetwork.learn(days), days, edges, limit, _skill(days), ranges)


def _skill(days: pd.DataFrame) -> float:
    split = int((1 - CHECKED_SHARE) * len(days))
    network, happened = BayesianNetwork.learn(days[:split]), (days[PEAK] == "yes").to_numpy()
    cells = tuple(days[name].cat.codes.to_numpy()[split:] for name in network.parents[PEAK])
    chances = network.tables[PEAK][cells][..., 1]
    usual = np.mean((happened[split:] - happened[:split].mean()) ** 2)
    return float(1 - np.mean((happened[split:] - chances) ** 2) / usual)


def _folded(text: object) -> str:
    return " ".join(str(text).casefold().replace("_", " ").replace("–", "-").split())
