"""mlforecast's recursive LightGBM on nine lags and the calendar, with conformal intervals.

All the issues of one fit are predicted at once, each as a series of its own, which is the quickest
way to backtest with it. Intervals come from the errors, by lead, of the block before.
"""

import numpy as np
import pandas as pd
from day_ahead import DECILES, REFIT_DAYS, run
from lightgbm import LGBMRegressor
from mlforecast import MLForecast

LAG_DAYS = (1, 2, 3, 7, 14)
TREES = 500


def forecast(task):
    times, per_day = task.frame.index, pd.Timedelta(days=1) // task.step
    lags = [1, 2, 3, per_day + 1, *(days * per_day for days in LAG_DAYS)]
    earlier = task.issues(pd.date_range(end=task.days[0], periods=REFIT_DAYS + 2)[:-2])
    blocks = [earlier, *task.blocks()]
    steps = max(issue.stop - issue.cutoff for block in blocks for issue in block)
    table = task.frame.rename(columns={"load": "y"}).assign(
        slot=times.hour + times.minute / 60,
        weekday=times.day_of_week,
        day_of_year=times.day_of_year,
        workday=task.workdays(),
    )
    table = table.reset_index(drop=True).reindex(range(len(table) + steps)).ffill().bfill()
    table["ds"] = table.index

    def windows(block, offsets):
        rows = np.add.outer([issue.cutoff for issue in block], offsets)
        return table.iloc[rows.ravel()].assign(unique_id=np.arange(len(block)).repeat(len(offsets)))

    errors = None
    for block in blocks:
        trees = LGBMRegressor(n_estimators=TREES, verbosity=-1, n_jobs=0)  # OpenMP's default.
        model = MLForecast([trees], freq=1, lags=lags)
        model.fit(table.iloc[: block[0].cutoff].assign(unique_id=0), static_features=[])
        future = windows(block, np.arange(steps))
        past = windows(block, np.arange(-max(lags) - 1, 0))
        made = model.predict(steps, new_df=past, X_df=future.drop(columns="y"))
        points = made["LGBMRegressor"].to_numpy().reshape(-1, steps)
        if errors is not None:
            offsets = np.quantile(np.concatenate([errors, -errors]), DECILES, axis=0).T
            for issue, point in zip(block, points, strict=True):
                yield (point[:, None] + offsets)[
                    issue.start - issue.cutoff : issue.stop - issue.cutoff
                ]
        # The last issue's readings are not all in when the next block starts.
        errors = (future["y"].to_numpy().reshape(-1, steps) - points)[:-1]


if __name__ == "__main__":
    run(forecast)
