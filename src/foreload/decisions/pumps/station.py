"""Pumps, their tank and their bill over a run of periods, at whose edges they may switch.

A *schedule* is pumps × periods, true where the pump is on. Volumes are in the load's amount.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.decisions.profiles import Profiles
from foreload.decisions.pumps.pump import Pump
from foreload.decisions.settings import StorageSettings
from foreload.decisions.site import Site
from foreload.decisions.stores import Run, Tank, simulate
from foreload.decisions.telemetry import pumps_at
from foreload.decisions.window import Window, hours_between


@dataclass(frozen=True, eq=False)
class Station:
    """The tank of `site` has the flow of all pumps together, and their mean use of energy."""

    pumps: Sequence[Pump]
    site: Site
    edges: pd.DatetimeIndex  # On the load's clock.
    peak_so_far: float = 0.0

    @classmethod
    def over(
        cls, window: Window, edges: pd.DatetimeIndex, settings: StorageSettings, profiles: Profiles
    ) -> "Station":
        """In its state at the first of the UTC `edges`."""
        site = Site.over(window, edges, settings, profiles)
        pumps = pumps_at(window, edges[0], settings, profiles)
        return cls(pumps, site, window.grid.shown(edges), settings.peak_so_far or 0.0)

    @property
    def tank(self) -> Tank:
        assert isinstance(self.site.store, Tank)
        return self.site.store

    @cached_property
    def flows(self) -> Floats:
        """What each pump delivers in an hour."""
        return np.array([pump.flow for pump in self.pumps]) * self.site.rate.factor

    @cached_property
    def powers(self) -> Floats:
        return np.array([pump.power for pump in self.pumps])

    @cached_property
    def elapsed(self) -> Floats:
        """Hours from the first edge to each."""
        return np.r_[0, np.cumsum(self.tank.hours)]

    @cached_property
    def days(self) -> Ints:
        """The local day of each edge, counted from 0."""
        return pd.factorize(self.edges.tz_localize(None).normalize())[0]

    def part(self, periods: slice) -> "Station":
        """Some periods, which begin in the station's present state."""
        edges = self.edges[periods.start : periods.stop + 1]
        return replace(self, site=self.site.part(periods), edges=edges)

    def run(self, schedule: Bools, demand: Floats) -> Run:
        """On paths × periods of demand. A high-level switch holds the pumps at a full tank."""
        shares = self.flows @ schedule / self.tank.rate
        run = simulate(self.tank, self.site.level, demand, lambda at, *_: shares[at])
        flow = np.where(shares > 0, self.flows @ schedule, 1)
        return run._replace(draw=run.flow * (self.powers @ schedule) / flow)

    def held_back(self, schedule: Bools, run: Run) -> Bools:
        """Where the tank was full while a pump was to run."""
        planned = self.flows @ schedule * self.tank.hours
        return run.flow < planned - 1e-9 * self.tank.capacity

    def starts(self, schedule: Bools) -> Bools:
        running = np.array([[pump.on_for is not None] for pump in self.pumps])
        return schedule & ~np.hstack([running, schedule[:, :-1]])

    def left_on(self, schedule: Bools, since: int) -> Bools:
        """The schedule with each pump on to the end, from period `since` or before.

        Where its limits allow neither, it is on from as soon after as they do.
        """
        result, starts = schedule.copy(), self.starts(schedule)
        days, remaining = self.days[:-1], self.elapsed[-1] - self.elapsed[:-1]
        for pump, on, own, new in zip(self.pumps, schedule, starts, result, strict=True):
            before = np.cumsum(own) - own
            used = before - before[days.searchsorted(days)] + pump.starts * (days == 0)
            may_start = (used < pump.max_starts) & (remaining >= pump.min_run - 1e-9)
            possible = np.flatnonzero(may_start | np.r_[pump.on_for is not None, on[:-1]])
            if len(possible):
                new[possible[possible <= since].max(initial=possible[0]) :] = True
        return result

    @cached_property
    def safest(self) -> Bools:
        """The schedule that pumps all that the limits allow."""
        return self.left_on(np.zeros((len(self.pumps), len(self.tank.hours)), bool), 0)

    def after(self, schedule: Bools, run: Run) -> "Station":
        """The station in its state at the end of a schedule for its first periods, on one path."""
        count, pumps = schedule.shape[1], []
        today = self.days[:count] == self.days[count]
        for pump, on, starts in zip(self.pumps, schedule, self.starts(schedule), strict=True):
            began = self.elapsed[:count][starts][-1] if starts.any() else -(pump.on_for or 0)
            used = int(starts[today].sum()) + pump.starts * int(self.days[count] == 0)
            on_for = float(self.elapsed[count] - began) if on[-1] else None
            pumps.append(replace(pump, on_for=on_for, starts=used))
        months = self.site.bill.months
        month = months[min(count, len(months) - 1)]
        draws = (run.draw[0] / self.tank.hours[:count])[months[:count] == month]
        peak = float(draws.max(initial=self.peak_so_far * (month == 0)))
        return Station(pumps, replace(self.site, level=float(run.level[0, -1])), self.edges, peak)

    def runs(self, schedule: Bools) -> pd.DataFrame:
        """A row for each run of a pump, in the order of switching on."""
        rows, hours, unit = [], self.tank.hours, self.site.rate.amount_name
        for pump, flow, on in zip(self.pumps, self.flows, schedule, strict=True):
            for begin, end in np.flatnonzero(np.diff(np.r_[False, on, False])).reshape(-1, 2):
                length = hours[begin:end].sum()
                cost = pump.power * hours[begin:end] @ self.site.bill.prices[begin:end]
                running = bool(begin == 0 and pump.on_for is not None)
                times = self.edges[begin], self.edges[end]
                amounts = flow * length, unit, pump.power * length, cost
                rows.append((pump.name, *times, length, running, *amounts))
        names = ["pump", "on", "off", "hours", "already_on", "volume", "unit", "kwh", "cost"]
        return pd.DataFrame(rows, columns=names).sort_values("on", kind="stable", ignore_index=True)


def volumes(window: Window, values: Floats, edges: pd.DatetimeIndex) -> Floats:
    """Paths × intervals of the load as paths × periods of volume, even within each interval."""
    amounts = window.known_unit("Storage").to_amount(values, window.hours)
    totals = np.cumsum(np.pad(amounts, ((0, 0), (1, 0))), axis=1)
    asked = hours_between(window.edges[:1].append(edges)).cumsum()
    at = np.interp(asked, np.r_[0, window.hours.cumsum()], np.arange(len(window.edges)))
    whole = np.minimum(at.astype(int), amounts.shape[1] - 1)
    return np.diff(totals[:, whole] + (at - whole) * amounts[:, whole], axis=1)
