"""Fetched weather as a model keeps it: by the hour for each point, whatever the series' grid."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from foreload.data.timing.instants import NO_TIME, as_micros, as_timestamp
from foreload.notes import Note
from foreload.weather.locations import Point
from foreload.weather.provider import VARIABLES

_KEYS = ["issued", "time"]


@dataclass(frozen=True, eq=False)
class PointWeather:
    """`rows` has `issued` (NO_TIME for an observation), `time` and each variable.

    Times are in microseconds since 1970, and `archived` is the range of days since then for which
    past forecasts have been asked and answered.
    """

    point: Point
    rows: pd.DataFrame
    archived: tuple[int, int] = (0, 0)

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.rows.to_numpy(float).tobytes()).digest()

    @cached_property
    def _unions(self) -> dict[object, Self]:
        return {}

    def after(self, old: Self | None) -> Self:
        """These rows added to the `old` ones, whose values stand."""
        if old is None:
            return self
        if (key := (old.digest, old.archived)) not in self._unions:  # Near series share the work.
            spans = [span for span in (old.archived, self.archived) if span[1]] or [(0, 0)]
            archived = min(first for first, _ in spans), max(last for _, last in spans)
            self._unions[key] = replace(self, rows=united([old.rows, self.rows]), archived=archived)
        return self._unions[key]


@dataclass(frozen=True, eq=False)
class FetchedWeather:
    """The weather of one series. It is the same for near ones, and is saved once for them all."""

    provider: str
    points: tuple[PointWeather, ...]
    notes: tuple[Note, ...] = ()  # The credit, and warnings on what the last fetch lacked.

    def after(self, old: Self) -> Self:
        """With what `old` holds of the same points, if it is of the same provider."""
        kept = {place.point: place for place in old.points if old.provider == self.provider}
        return replace(self, points=tuple(new.after(kept.get(new.point)) for new in self.points))

    def last_issued(self, now: int) -> pd.Timestamp | None:
        """The time of the latest vintage at `now`, in microseconds, that all its points have."""
        issues = (place.rows["issued"].to_numpy() for place in self.points)
        last = min((times[times <= now].max(initial=NO_TIME) for times in issues), default=NO_TIME)
        return None if last == NO_TIME else as_timestamp(last)

    def hours_before(self, time: pd.Timestamp) -> int:
        """How much it holds of the past: the rows of its poorest point."""
        counts = ((place.rows["time"] < time.value // 1000).sum() for place in self.points)
        return int(min(counts, default=0))


def rows_of(frame: pd.DataFrame) -> pd.DataFrame:
    """A provider's frame as rows. Those without a value are left out."""
    values = frame.reindex(columns=VARIABLES).to_numpy(float)
    rows = pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=VARIABLES)
    issued = as_micros(pd.DatetimeIndex(frame["issued_at"])) if "issued_at" in frame else NO_TIME
    rows = rows.assign(issued=np.int64(issued), time=as_micros(pd.DatetimeIndex(frame.index)))
    return rows.dropna(how="all", subset=VARIABLES)[[*_KEYS, *VARIABLES]]


def united(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all, in order. Where several have a value, the first one's stands."""
    rows = pd.concat([rows_of(pd.DataFrame()), *tables], ignore_index=True)
    return rows.groupby(_KEYS, as_index=False).first()
