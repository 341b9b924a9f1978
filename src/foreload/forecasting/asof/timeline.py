"""What the events of one series do to its load, interval by interval."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import Grid
from foreload.forecasting.config.events import NO_STEP, Event, is_bare_date, same_name, spelling

Span = tuple[float, float]  # In positions, with their fractions.
_LONG_AGO = 1e9


class Terms(NamedTuple):
    """The load is `factor` times the usual, plus `addition`, plus the `shares` of other series'."""

    factor: Floats
    addition: Floats
    ignored: Bools
    shares: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Timeline:
    """The `events` of the series `name`. `scales` has those that scale each series that gives it
    a share, by the spelling of its name."""

    name: str
    events: list[tuple[Event, Span]]
    scales: Mapping[str, "Timeline"]

    def terms(self, positions: Ints) -> Terms:
        """Factors apply before additions, but an outage also stops what was added before it."""
        factor, addition = np.ones(len(positions)), np.zeros(len(positions))
        ignored = np.zeros(len(positions), bool)
        shares: dict[str, Floats] = defaultdict(lambda: np.zeros(len(positions)))
        in_order = sorted(self.events, key=lambda pair: (pair[1][0], not pair[0].is_outage))
        for event, (start, end) in in_order:
            inside = np.flatnonzero((positions > start - 1) & (positions < end))
            if event.action == NO_STEP or not len(inside):
                continue
            share = np.minimum(positions[inside] + 1, end) - np.maximum(positions[inside], start)
            gives = same_name(event.series or "", self.name)
            if event.action == "ignore" or event.value is None:
                ignored[inside] = True
            elif event.is_outage:
                for values in (factor, addition, *shares.values()):
                    values[inside] *= 1 - share
            elif event.action == "add":
                addition[inside] += event.value * share
            elif event.action == "scale":
                factor[inside] *= 1 + (event.value - 1) * share
            elif event.action == "transfer":
                addition[inside] += event.value * share * (-1 if gives else 1)
            elif gives:
                factor[inside] *= 1 - event.value * share
            else:
                giver = spelling(event.series or "")
                scaled = self._scale_of(giver, start, positions[inside])
                shares[giver][inside] += event.value * share * scaled
        return Terms(factor, addition, ignored, dict(shares))

    def lasting_at(self, cutoff: int) -> "Timeline":
        """With only the events that began before `cutoff` and go on, as if they always had."""
        events = [
            (event, (start - _LONG_AGO, end))
            for event, (start, end) in self.events
            if start < cutoff and end == np.inf
        ]
        scales = {name: own.lasting_at(cutoff) for name, own in self.scales.items()}
        return Timeline(self.name, events, scales)

    def _scale_of(self, giver: str, start: float, positions: Ints) -> Floats | float:
        """A share is of the giver's load as earlier events have scaled it."""
        if (own := self.scales.get(giver)) is None:
            return 1.0
        earlier = [(event, span) for event, span in own.events if span[0] < start]
        return replace(own, events=earlier).terms(positions).factor


def span_of(start: str | datetime | None, end: str | datetime | None, grid: Grid) -> Span:
    """A period in positions, with fractions. An `end` that is a bare date takes in its day."""
    if isinstance(end, str) and is_bare_date(end):
        grid.instant(end)  # Refuses what is no date.
        end = (min(date.fromisoformat(end), date(9998, 1, 1)) + timedelta(days=1)).isoformat()
    first = -np.inf if start is None else _position(grid, start)
    return first, np.inf if end is None else _position(grid, end)


def _position(grid: Grid, time: str | datetime) -> float:
    instant = pd.DatetimeIndex([grid.instant(time)])
    whole = grid.locate(instant)
    into = (instant - grid.times(whole)).total_seconds().to_numpy() / 3600
    return float((whole + into / grid.hours(whole))[0])
