"""Which weather a run lacks, and getting it from the cache or the provider."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby

import numpy as np
import pandas as pd

from foreload import progress
from foreload.arrays import Ints
from foreload.data.timing.instants import DAY, HOUR, MINUTE, NO_TIME
from foreload.weather import clock
from foreload.weather.cache import Cache
from foreload.weather.locations import Point
from foreload.weather.provider import VARIABLES, Provider, WeatherError
from foreload.weather.records import PointWeather, rows_of, united

# A forecast is asked for again after this long. Sooner is fresher, and costs requests and space.
FRESH_FOR = 3 * HOUR
# A run that is at most this late for its issue time is live, and uses the present forecast.
LIVE_WITHIN = 15 * MINUTE
# A vintage is kept for so many days past the horizon, which is how long an outage it bridges.
SPARE_DAYS = 3
# Series that are updated at different times get the same vintages, if within so many days.
SHARED_DAYS = 2
# Older weather is asked for so many days at a time. More make fewer requests, and slower ones.
OLDER_DAYS = 3660

_PARTS = {
    "forecast": "the weather forecast",
    "history": "past weather",
    "archive": "past weather forecasts",
    "places": "the places' coordinates",
}
_GAPS = "its reply had gaps"
_NO_DAYS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class _Settled:
    """Rows that cannot change, and the days that they account for."""

    days: Ints = field(default_factory=_NO_DAYS.copy)
    rows: pd.DataFrame = field(default_factory=lambda: united([]))


class Fetcher:
    """The requests of a run that is issued at `now` (microseconds; None for the present).

    After a part has failed once, it is not asked for again.
    """

    def __init__(self, provider: Provider, cache: Cache, now: int | None) -> None:
        self.provider, self.cache, self._refusal = provider, cache, ""
        self.clock = clock.now().value // 1000 // MINUTE * MINUTE
        self.now = self.clock if now is None else min(now, self.clock)
        self.is_live = self.clock - self.now <= LIVE_WITHIN
        self.failures: dict[str, str] = {}

    def refuse(self, reason: str) -> None:
        """Make no request: each fails for this reason."""
        self._refusal = reason

    def find(self, name: str, country: str | None) -> tuple[Point, str] | None:
        found = self.cache.read(tuple[Point, str], "place", name, country)
        if found is None and "places" not in self.failures:
            with self._part("places"):
                found = self._asked().find(name, country)
                self.cache.write(found, "place", name, country)
        return found

    def fetch(
        self,
        since: Mapping[Point, int],
        days_ahead: int,
        held: Mapping[Point, PointWeather],
        fleet: Sequence[Point],
    ) -> dict[Point, PointWeather]:
        """Each point's `held` weather, with what it lacks from its time `since` on.

        The forecast is asked for all the points of the `fleet` at once, for their later runs.
        """
        today, stop = self.clock // DAY, self.now // DAY + days_ahead + 2
        recent_from = today - self.provider.history_delay
        recent = self._recent(list(since), fleet, days_ahead) if stop > recent_from else {}
        unobserved, unarchived = {}, {}
        for point, time in since.items():
            old, days = held.get(point), np.arange(time // DAY, stop)
            known = united([*([old.rows] if old else []), *recent.get(point, [])])
            observed = _whole_days(known[known["issued"] == NO_TIME], VARIABLES[:1])
            unobserved[point] = np.setdiff1d(days[days < recent_from], observed)
            first, last = old.archived if old else (0, 0)
            # A live model gathers its own vintages, and needs the archive only for its history.
            later = (days >= last) & (not self.is_live or not last)
            unarchived[point] = days[(days < first) | later]
        history = self._settled("history", unobserved)
        archive = self._settled("archive", unarchived, days_ahead)
        fetched = {}
        for point, time in since.items():
            rows = united([*history[point], *recent.get(point, []), *archive[point]])
            rows = rows[(rows["time"] >= time // DAY * DAY) & (rows["issued"] <= self.clock)]
            answered = len(unarchived[point]) and "archive" not in self.failures
            archived = (time // DAY, min(stop, today)) if answered else (0, 0)
            fetched[point] = PointWeather(point, rows, archived).after(held.get(point))
        return fetched

    def older(self, point: Point, days: Ints) -> tuple[pd.DataFrame, str]:
        """The observations of `days`, and why any are lacking. The latest are asked for first."""
        tables, reason = [], ""
        for stop in range(len(days), 0, -OLDER_DAYS):
            tables += self._settled("history", {point: days[:stop][-OLDER_DAYS:]})[point]
            reason = self.failures.pop("history", reason)
            if reason not in ("", _GAPS):
                self.refuse(reason)
        return united(tables), reason

    def failures_by_reason(self) -> dict[str, list[str]]:
        """What could not be had, in words."""
        found: dict[str, list[str]] = {}
        for part, reason in self.failures.items():
            found.setdefault(reason, []).append(_PARTS[part])
        return found

    def _recent(
        self, points: Sequence[Point], fleet: Sequence[Point], days_ahead: int
    ) -> dict[Point, list[pd.DataFrame]]:
        """The last days' observations and, for a live run, their forecasts."""

        def is_stale(point: Point) -> bool:
            rows = cached[point] = self.cache.read(pd.DataFrame, "forecast", point)
            return rows is None or not 0 <= self.clock - int(rows["issued"].max()) < FRESH_FOR

        cached: dict[Point, pd.DataFrame | None] = {}
        if sum(map(is_stale, points)):
            stale = list(filter(is_stale, dict.fromkeys([*points, *fleet])))
            with self._part("forecast"):
                for point, frame in zip(stale, self._asked().forecast(stale), strict=True):
                    cached[point] = self._with_vintage(point, rows_of(frame), cached[point])
        found = {}
        for point in points:
            if (rows := cached[point]) is not None:
                ahead = rows["time"] <= rows["issued"] + (days_ahead + SPARE_DAYS) * DAY
                found[point] = [rows[(rows["issued"] == NO_TIME) | (ahead & self.is_live)]]
        return found

    def _with_vintage(
        self, point: Point, rows: pd.DataFrame, old: pd.DataFrame | None
    ) -> pd.DataFrame:
        over = rows["time"] + HOUR <= self.clock
        if rows.loc[~over, VARIABLES[0]].isna().all():
            self.failures["forecast"] = "its reply had no values"
        # The last hours of today are in the vintage too, for the mean of a whole day.
        vintage = rows[(rows["time"] > self.clock - DAY) & (not over.all())]
        tables = [rows[over], vintage.assign(issued=self.now if self.is_live else self.clock)]
        if old is not None:
            tables.append(old[old["issued"] > self.clock - SHARED_DAYS * DAY])
        rows = united(tables)
        if len(rows) and not over.all():
            self.cache.write(rows, "forecast", point)
        return rows

    def _settled(
        self, part: str, wanted: Mapping[Point, Ints], *key: int
    ) -> dict[Point, list[pd.DataFrame]]:
        """The rows of each point's `wanted` days. Points that lack like spans share a request."""
        cached, lacking = {}, {}
        for point, days in wanted.items():
            if len(days):
                cached[point] = self.cache.read(_Settled, part, point, *key) or _Settled()
                if len(absent := np.setdiff1d(days, cached[point].days)):
                    lacking[point] = int(absent[0]), int(absent[-1])
        tables = {point: [cached[point].rows] if point in cached else [] for point in wanted}

        def length(point: Point) -> int:
            return (lacking[point][1] - lacking[point][0]).bit_length()

        with self._part(part):
            for _, group in groupby(sorted(lacking, key=length), length):
                points = list(group)
                first, last = min(lacking[p][0] for p in points), max(lacking[p][1] for p in points)
                ask = getattr(self._asked(), "history" if part == "history" else "past_forecasts")
                frames = ask(points, _date(first), _date(last), *key)
                for done, (point, frame) in enumerate(zip(points, frames, strict=False), 1):
                    progress.report("Weather", done / len(points))
                    rows = rows_of(frame)
                    tables[point].append(rows)
                    days, old = self._final_days(part, rows, first, last), cached[point]
                    rows = united([old.rows, rows[np.isin(rows["time"] // DAY, days)]])
                    self.cache.write(_Settled(np.union1d(old.days, days), rows), part, point, *key)
        return {
            point: [rows[np.isin(rows["time"] // DAY, wanted[point])] for rows in found]
            for point, found in tables.items()
        }

    def _final_days(self, part: str, rows: pd.DataFrame, first: int, last: int) -> Ints:
        """The days of a reply that will not change. Nulls may be a passing fault."""
        present = [name for name in VARIABLES if rows[name].notna().any()]
        days = _whole_days(rows, present if part == "archive" else VARIABLES)
        if part == "archive" and len(days):  # An archive has a beginning, for each variable.
            days = np.r_[first : days[0], days]
        elif part == "history" and last - first + 1 > len(_whole_days(rows, VARIABLES[:1])):
            self.failures[part] = _GAPS
        return days[(days >= first) & (days <= last) & (days < self.clock // DAY)]

    def _asked(self) -> Provider:
        if self._refusal:
            raise WeatherError(self._refusal)
        return self.provider

    @contextmanager
    def _part(self, part: str) -> Iterator[None]:
        try:
            yield
        except WeatherError as error:
            self.failures[part] = str(error)


def _whole_days(rows: pd.DataFrame, variables: Sequence[str]) -> Ints:
    hours = np.unique(rows.dropna(subset=list(variables))["time"].to_numpy() // HOUR)
    days, counts = np.unique(hours // 24, return_counts=True)
    return np.asarray(days[counts == 24])


def _date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(days=day)
