"""What was read, before any repair: a summary and the tidy table."""

from typing import Any

import numpy as np
import pandas as pd

from foreload.data.series import Dataset, LoadSeries


def summary(data: Dataset) -> dict[str, Any]:
    """The content of `inspect --json`. Each series counts from its first reading to its last."""
    return {"series": [_coverage(series) for series in data], "notes": list(data.notes)}


def tidy_frame(data: Dataset) -> pd.DataFrame:
    """One row for each series and interval: `series`, `time`, `load` and the other columns."""
    return pd.concat([_rows(series) for series in data], ignore_index=True)


def _coverage(series: LoadSeries) -> dict[str, Any]:
    present = np.flatnonzero(~np.isnan(series.readings))
    intervals, first, last = 0, None, None
    if len(present):
        intervals = int(present[-1] - present[0]) + 1
        first, last = (stamp.isoformat() for stamp in series.grid.stamps(present[[0, -1]]))
    return {
        "name": series.name,
        "step_minutes": series.grid.step.minutes,
        "intervals": intervals,
        "first_start": first,
        "last_start": last,
        "missing": intervals - len(present),
        "sum": float(np.nansum(series.readings)),
        "estimated": 0 if series.estimated is None else int(series.estimated[present].sum()),
        "unit": series.unit,
        "timezone": series.grid.zone,
        "drivers": list(series.drivers),
    }


def _rows(series: LoadSeries) -> pd.DataFrame:
    times = series.grid.stamps(np.arange(len(series.readings)))
    columns: dict[str, Any] = {"series": series.name, "time": times, "load": series.readings}
    extras = [*series.drivers.items(), ("compare", series.compare), ("estimated", series.estimated)]
    for name, values in extras:
        if values is None:
            continue
        heading = name
        while heading in columns:
            heading += "_"
        columns[heading] = values
        if name in series.categories and values is series.drivers[name]:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            columns[heading] = pd.Categorical.from_codes(codes, series.categories[name])
    return pd.DataFrame(columns)
