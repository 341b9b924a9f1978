"""One recursive LightGBM of mlforecast for a very large fleet: a fit, or the next day's update.

It learns from as many meters as Foreload's network, since all would not fit in memory. Each load is
divided by its mean, and gaps are filled from the week before. The deciles come from each meter's
errors in the weeks before the fit. Between runs it keeps only the last two weeks, in a pickle.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from day_ahead import COLUMNS, DECILES, Task
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from run_mlforecast_global import LAGS, STEPS, TREES

TEACHERS, AT_ONCE, EARLIER_WEEKS = 300, 500, 2
PAST = max(LAGS) + 1
HOUR = pd.Timedelta(hours=1)


def by_meter(rows, known):
    """The loads side by side, and the mean weather."""
    loads = rows.pivot(index="time", columns="series", values="load").asfreq("h")
    return loads, rows.groupby("time")[known].mean().reindex(loads.index).ffill()


def filled(loads):
    return loads.groupby(np.arange(len(loads)) % 168).ffill().ffill()


def table(loads, weather, country):
    times = loads.index
    work = Task(loads, [], country, HOUR, times).workdays()
    shared = weather.loc[times].assign(
        hour=times.hour, weekday=times.day_of_week, day=times.day_of_year, work=work
    )
    frame = shared.assign(ds=(times - pd.Timestamp(0, tz="UTC")) // HOUR)
    frame = frame.iloc[np.tile(np.arange(len(times)), loads.shape[1])].reset_index(drop=True)
    return frame.assign(
        unique_id=np.arange(loads.shape[1]).repeat(len(times)), y=loads.to_numpy().ravel("F")
    )


def predicted(model, scaled, weather, now, country):
    """The hours from `now` on, by meter."""
    past = filled(scaled[scaled.index < now]).tail(PAST).fillna(1)
    coming = scaled.reindex(pd.date_range(now, periods=STEPS, freq="h"))
    weather = weather.reindex(weather.index.union(coming.index)).ffill()
    future = table(coming, weather, country).drop(columns="y")
    made = model.predict(STEPS, new_df=table(past, weather, country), X_df=future)
    values = made["LGBMRegressor"].to_numpy().reshape(-1, STEPS).T
    return pd.DataFrame(values, coming.index, scaled.columns)


def fit(folder, now, known, country):
    def read(parts):
        rows = pd.concat(pd.read_parquet(p).assign(series=p.name.split("=")[1]) for p in parts)
        loads, weather = by_meter(rows, known)
        return loads / loads.mean(), loads.mean(), weather

    parts = sorted(folder.iterdir())
    cuts = [now - pd.Timedelta(weeks=week) for week in range(1, EARLIER_WEEKS + 1)]
    scaled, _, weather = read(parts[:: -(-len(parts) // TEACHERS)])
    models = []
    for end in (cuts[-1], now):
        model = MLForecast([LGBMRegressor(n_estimators=TREES, verbosity=-1, n_jobs=0)], 1, LAGS)
        rows = table(filled(scaled[scaled.index < end]), weather, country).dropna()
        models.append(model.fit(rows, static_features=[]))
    groups = []
    for at in range(0, len(parts), AT_ONCE):
        scaled, sizes, weather = read(parts[at : at + AT_ONCE])
        made = pd.concat(predicted(models[0], scaled, weather, cut, country) for cut in cuts)
        errors = (scaled.reindex(made.index) - made).fillna(0).to_numpy()
        offsets = np.quantile(np.concatenate([errors, -errors]), DECILES, axis=0)
        groups.append((filled(scaled[scaled.index < now]).tail(PAST), sizes, offsets))
    scaled, sizes, offsets = zip(*groups, strict=True)
    return models[1], pd.concat(scaled, axis=1), pd.concat(sizes), np.hstack(offsets), weather


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["forecast", "update"])
    for name in ("source", "state", "out"):
        parser.add_argument(name, type=Path)
    for name in ("known", "country", "zone", "now"):
        parser.add_argument(name)
    given = parser.parse_args()
    now, known = pd.Timestamp(given.now, tz=given.zone), given.known.split(",")
    if given.command == "forecast":
        model, scaled, sizes, offsets, weather = fit(given.source, now, known, given.country)
    else:
        model, scaled, sizes, offsets, weather = pickle.loads(given.state.read_bytes())
        loads, coming = by_meter(pd.read_parquet(given.source), known)
        new = loads[loads.index < now].reindex(columns=sizes.index) / sizes
        scaled, weather = filled(pd.concat([scaled, new])).tail(PAST), coming.combine_first(weather)
    given.state.write_bytes(pickle.dumps((model, scaled, sizes, offsets, weather)))
    frames = []
    for at in range(0, len(sizes), AT_ONCE):
        own = slice(at, at + AT_ONCE)
        made = predicted(model, scaled.iloc[:, own], weather, now, given.country)
        made = made[made.index.date == (now + pd.DateOffset(days=1)).date()]
        deciles = (made.to_numpy() + offsets[:, None, own]) * sizes.to_numpy()[own]
        index = pd.MultiIndex.from_product([made.index, made.columns], names=["time", "series"])
        frames.append(pd.DataFrame(deciles.clip(0).reshape(len(DECILES), -1).T, index, COLUMNS))
    pd.concat(frames).reset_index().to_csv(given.out, index=False)


if __name__ == "__main__":
    main()
