"""One recursive LightGBM of mlforecast for a whole fleet, with conformal intervals for each meter.

Each load is divided by its mean, and its gaps are filled from the week before. As in
`run_mlforecast.py`, the intervals come from the errors, by lead, of the weeks before the period.
"""

import argparse

import numpy as np
import pandas as pd
from day_ahead import COLUMNS, DECILES, Task
from lightgbm import LGBMRegressor
from mlforecast import MLForecast

LAGS = [1, 2, 3, 24, 25, 48, 72, 168, 336]
TREES, EARLIER_DAYS, STEPS = 500, 28, 39


def main():
    parser = argparse.ArgumentParser()
    for name in ("file", "out", "known", "country", "issue_at", "first", "last"):
        parser.add_argument(name)
    given = parser.parse_args()
    rows, known = pd.read_parquet(given.file), given.known.split(",")
    loads = rows.pivot(index="time", columns="series", values="load").asfreq("h")
    days, times = pd.date_range(given.first, given.last), loads.index
    task = Task(loads, known, given.country, pd.Timedelta(f"{given.issue_at}:00"), days)
    earlier = task.issues(pd.date_range(end=days[0], periods=EARLIER_DAYS + 3)[:-3])
    shared = rows.groupby("time")[known].mean().reindex(times).ffill().reset_index(drop=True)
    shared = shared.assign(
        hour=times.hour, weekday=times.day_of_week, day=times.day_of_year, work=task.workdays()
    )
    sizes = loads.iloc[: earlier[0].cutoff].mean().to_numpy()
    filled = loads.groupby(np.arange(len(loads)) % 168).ffill().ffill().to_numpy() / sizes

    def table(cutoffs, offsets):
        """A series for each meter and cut."""
        at = np.minimum(np.add.outer(cutoffs, offsets), len(loads) - 1)
        values = filled[at].transpose(2, 0, 1)
        frame = shared.iloc[np.tile(at.ravel(), len(sizes))].reset_index(drop=True)
        return frame.assign(
            unique_id=np.arange(len(sizes) * len(cutoffs)).repeat(len(offsets)),
            ds=np.tile(np.add.outer(cutoffs, offsets).ravel(), len(sizes)),
            meter=np.arange(len(sizes)).repeat(at.size),
            y=values.ravel(),
        )

    def points(issues):
        cutoffs = [issue.cutoff for issue in issues]
        model = MLForecast(
            [LGBMRegressor(n_estimators=TREES, verbosity=-1, n_jobs=0)], freq=1, lags=LAGS
        )
        model.fit(table([0], np.arange(cutoffs[0])).dropna(), static_features=["meter"])
        past, future = (
            table(cutoffs, np.arange(-337, 0)).fillna(1),
            table(cutoffs, np.arange(STEPS)),
        )
        made = model.predict(STEPS, new_df=past, X_df=future.drop(columns=["y", "meter"]))
        shape = len(sizes), len(cutoffs), STEPS
        return made["LGBMRegressor"].to_numpy().reshape(shape), future["y"].to_numpy().reshape(
            shape
        )

    errors = np.subtract(*points(earlier))
    offsets = np.nanquantile(np.concatenate([errors, -errors], axis=1), DECILES, axis=1)
    issues, frames = task.issues(days), []
    deciles = (points(issues)[0] + offsets[:, :, None]) * sizes[:, None, None]
    for at, issue in enumerate(issues):
        values = deciles[:, :, at, issue.start - issue.cutoff : issue.stop - issue.cutoff]
        index = pd.MultiIndex.from_product([loads.columns, times[issue.start : issue.stop]])
        frames.append(pd.DataFrame(values.clip(0).reshape(len(DECILES), -1).T, index, COLUMNS))
    pd.concat(frames).reset_index().to_parquet(given.out)


if __name__ == "__main__":
    main()
