"""Small synthetic fleets."""

import numpy as np
import pandas as pd
from loads import hourly


def meters(names="abc", days=40, **options):
    """Meters of rising size under one weather, with errors that they partly share."""
    base = hourly(days, noise=0, **options)
    rng = np.random.default_rng(1)
    shared = rng.normal(0, 1.5, days + 1).repeat(24)[: len(base)]
    loads = [
        size * (base["load"] + shared + rng.normal(0, 1, len(base)))
        for size in range(1, 999)[: len(names)]
    ]
    parts = [base.assign(series=name, load=load) for name, load in zip(names, loads, strict=True)]
    return pd.concat(parts, ignore_index=True)


def before(frame, time):
    """The rows as they stood at `time`: readings up to it, and the weather to the end."""
    return frame.assign(
        load=frame["load"].where(frame["time"] < pd.Timestamp(time, tz=frame["time"].dt.tz))
    )


def by_series(rows, column="mean"):
    return rows.pivot(index="time", columns="series", values=column)


def readings(model, name=None):
    """The readings that a forecaster holds of a series, by time."""
    series = model[name].series
    return pd.Series(series.readings, series.grid.stamps(range(len(series.readings)))).dropna()
