"""The job that every peer does: each day, forecast the deciles of the next local day."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import holidays
import numpy as np
import pandas as pd

DECILES = [level / 10 for level in range(1, 10)]
COLUMNS = [f"q{level:g}" for level in DECILES]
REFIT_DAYS = 92


@dataclass(frozen=True)
class Issue:
    """Rows before `cutoff` are known; rows from `start` up to `stop` are scored."""

    cutoff: int
    start: int
    stop: int


@dataclass(frozen=True)
class Task:
    """`frame` has a regular index of local times, `load`, and the `known` drivers."""

    frame: pd.DataFrame
    known: list[str]
    country: str
    issue_at: pd.Timedelta
    days: pd.DatetimeIndex

    @property
    def step(self) -> pd.Timedelta:
        return self.frame.index[1] - self.frame.index[0]

    def issues(self, days: pd.DatetimeIndex) -> list[Issue]:
        day = pd.Timedelta(days=1)
        edges = (days - day + self.issue_at, days, days + day)
        rows = [self.frame.index.searchsorted(e.tz_localize(self.frame.index.tz)) for e in edges]
        return [Issue(*map(int, row)) for row in zip(*rows, strict=True)]

    def blocks(self) -> Iterator[list[Issue]]:
        """The issues that share one fit."""
        for first in range(0, len(self.days), REFIT_DAYS):
            yield self.issues(self.days[first : first + REFIT_DAYS])

    def workdays(self) -> np.ndarray:
        times = self.frame.index
        code, _, region = self.country.partition("-")
        closed = holidays.country_holidays(code, region or None, years=times.year.unique())
        return ((times.day_of_week < 5) & ~pd.Index(times.date).isin(list(closed))).astype(float)


def pinball_percent(actual: pd.Series, deciles: pd.DataFrame) -> float:
    """Mean pinball loss in percent of the mean absolute load, over the rows of `deciles`."""
    actual = actual.reindex(deciles.index).dropna()
    error = actual.to_numpy()[:, None] - deciles.loc[actual.index, COLUMNS].to_numpy()
    return float(100 * (error * (DECILES - (error < 0) * 1.0)).mean() / actual.abs().mean())


def run(forecast: Callable[[Task], Iterator[np.ndarray]]) -> None:
    """Run a peer, which yields the scored rows × deciles of each issue, and print its loss."""
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    for option in ("--known", "--country", "--issue-at", "--from", "--to"):
        parser.add_argument(option, required=True)
    given = parser.parse_args()
    frame = pd.read_parquet(given.file).set_index("time")
    task = Task(
        frame.asfreq(frame.index.to_series().diff().median()),
        given.known.split(","),
        given.country,
        pd.Timedelta(f"{given.issue_at}:00"),
        pd.date_range(getattr(given, "from"), given.to),
    )
    issues = task.issues(task.days)
    times = task.frame.index[issues[0].start : issues[-1].stop]
    deciles = pd.DataFrame(np.concatenate(list(forecast(task))), times, COLUMNS)
    print(f"pinball {pinball_percent(task.frame['load'], deciles):.4f}")
