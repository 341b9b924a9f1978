"""Accuracy over the next six hours, issued every hour, beside Chronos-2 and persistence.

    FORELOAD_DATA=... python benchmarks/next_hour.py [NAME...] [--chronos2 PYTHON] [--cache FOLDER]

`speed.py` says how to install Chronos-2. Its forecasts are kept in the cache, and are scored
whenever they are there.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from peers.day_ahead import COLUMNS, DECILES, pinball_percent
from tasks import given_columns, task_rows

import foreload

CASES = {
    "victoria": {"country": "AU-VIC", "known": ["temperature"], "from": "2014-03-01"},
    "great_britain": {
        "country": "GB-ENG",
        "known": ["temperature", "irradiance", "wind_speed"],
        "from": "2024-05-01",
    },
    "substations": {
        "series": ["pid_287"],
        "timezone": "Europe/Amsterdam",
        "country": "NL",
        "known": ["temperature", "radiation", "wind_speed_100m"],
        "from": "2021-01-01",
    },
    "aargau_pv": {"series": ["A"], "country": "CH-AG", "known": [], "from": "2019-09-01"},
}
HOUR, HORIZON, PERIOD = pd.Timedelta("1h"), pd.Timedelta("6h"), pd.Timedelta("28D")
# Every seventh issue is scored: in four weeks, that is each hour of the day four times.
SAMPLED = 7 * HOUR
# Persistence takes its quantiles from its errors of so long.
ERROR_MEMORY = pd.Timedelta("28D")
# Minutes from the issue to the end of the interval forecast.
LEAD_BANDS = {"15 min": 15, "30 min": 30, "1 h": 60, "2 h": 120, "3 h": 180, "6 h": 360}


class Case:
    """One series and period. A contender's forecasts are deciles, indexed by issue and time."""

    def __init__(self, name: str, task: dict) -> None:
        frame = given_columns(task_rows(name, task), task).drop(columns="series", errors="ignore")
        self.name, self.task, self.step = name, task, frame["time"].diff().median()
        self.first = pd.Timestamp(task["from"], tz=frame["time"].dt.tz)
        self.stop = self.first + PERIOD
        self.frame = frame.set_index("time").asfreq(self.step)[: self.stop + 2 * HORIZON]
        self.load, self.steps = self.frame["load"], HORIZON // self.step

    def cells(self, every: pd.Timedelta, earlier: pd.Timedelta = 0 * HOUR) -> pd.MultiIndex:
        issues = pd.date_range(self.first - earlier, self.stop - HOUR, freq=every)
        issued = issues.repeat(self.steps)
        times = issued + np.tile(np.arange(self.steps), len(issues)) * self.step
        return pd.MultiIndex.from_arrays([issued, times], names=["issued", "time"])

    def replayed(self, first: pd.Timestamp, **routine: str) -> pd.DataFrame:
        known, country = self.task["known"], self.task["country"]
        forecaster = foreload.Forecaster(target="load", known=known, country=country, **routine)
        days = {"start": first.date(), "end": self.stop.date()}
        return foreload.backtest(self.frame.reset_index(), forecaster, **days)[None].rows(DECILES)

    def ours(self) -> pd.DataFrame:
        rows = self.replayed(self.first, every="1h", horizon="6h")
        return rows.set_index(["issued", "time"])[COLUMNS]

    def persistence(self) -> pd.DataFrame:
        """The day-ahead median plus its last error, with the quantiles of that sum's own errors.

        A time on the next day takes the day-ahead forecast issued at 10:00, which is always known
        by then, as the horizon reaches midnight only from 18:00.
        """
        rows = self.replayed(self.first - ERROR_MEMORY - HOUR, horizon="next-day", issue_at="10:00")
        day_ahead = rows.set_index("time")["q0.5"]
        last_error = (self.load - day_ahead).ffill().shift()
        cells = self.cells(HOUR, ERROR_MEMORY)
        issued, times = map(cells.get_level_values, cells.names)
        point = day_ahead.reindex(times).to_numpy() + last_error.reindex(issued).to_numpy()
        errors = (self.load.reindex(times).to_numpy() - point).reshape(-1, self.steps)
        offsets = []
        for lead, own in enumerate(errors.T):
            known = pd.Series(own).shift(lead * self.step // HOUR + 1)
            recent = known.rolling(ERROR_MEMORY // HOUR, min_periods=1)
            offsets.append([recent.quantile(level) for level in DECILES])
        offsets = np.transpose(offsets, (2, 0, 1)).reshape(len(cells), -1)
        return pd.DataFrame(point[:, None] + offsets, cells, COLUMNS)

    def chronos2(self, python: str | None, cache: Path) -> pd.DataFrame | None:
        cells, kept = self.cells(SAMPLED), cache / f"chronos2-{self.name}-{self.task['from']}.npy"
        if python and not kept.exists():
            script = Path(__file__).with_name("peers") / "run_chronos2_next_hour.py"
            source = kept.with_suffix(".parquet")
            self.frame.assign(issue=self.frame.index.isin(cells.levels[0])).to_parquet(source)
            arguments = [source, self.task["country"], str(self.steps), kept]
            subprocess.run([python, script, *arguments], check=True)
        return pd.DataFrame(np.vstack(np.load(kept)), cells, COLUMNS) if kept.exists() else None

    def scores(self, deciles: pd.DataFrame, every: pd.Timedelta) -> pd.DataFrame:
        """Losses in percent of the mean absolute load, over all leads and by band of leads."""
        cells = self.cells(every)
        issued, times = map(cells.get_level_values, cells.names)
        actual = pd.Series(self.load.reindex(times).to_numpy())
        deciles = deciles.loc[cells].reset_index(drop=True)
        minutes = (times + self.step - issued) / pd.Timedelta("1min")
        bands = pd.cut(minutes, [0, *LEAD_BANDS.values()], labels=list(LEAD_BANDS))
        return pd.DataFrame(
            {
                band: _losses(actual, own)
                for band, own in [("all", deciles), *deciles.groupby(bands, observed=True)]
            }
        )


def _losses(actual: pd.Series, deciles: pd.DataFrame) -> dict[str, float]:
    actual = actual[deciles.index].dropna()
    low, median, high = (deciles.loc[actual.index, f"q{level}"] for level in (0.1, 0.5, 0.9))
    return {
        "pinball": pinball_percent(actual, deciles),
        "mae": 100 * foreload.metrics.mae(actual, median) / actual.abs().mean(),
        "cover80": 100 * foreload.metrics.coverage(actual, low, high),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--chronos2", metavar="PYTHON")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "next-hour")
    given = parser.parse_args()
    given.cache.mkdir(parents=True, exist_ok=True)
    for name in given.names:
        case = Case(name, CASES[name])
        made = {"foreload": case.ours(), "persistence": case.persistence()}
        scores = {f"{who}, every issue": case.scores(own, HOUR) for who, own in made.items()}
        made["chronos2"] = case.chronos2(given.chronos2, given.cache)
        scores |= {who: case.scores(own, SAMPLED) for who, own in made.items() if own is not None}
        table = pd.concat(scores).swaplevel().sort_index()
        print(f"\n{name}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
