"""The day-ahead tasks of `FORELOAD_DATA`, as models with the issues of their test period."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import foreload
from foreload.forecasting.model import SeriesModel
from foreload.forecasting.schedule import Issues

FOLDER = Path(os.environ["FORELOAD_DATA"])
TASKS = json.loads((FOLDER / "tasks.json").read_text())


def replays(task: str, last: str | None = None) -> Iterator[tuple[SeriesModel, Issues]]:
    """An unfitted model for each series, and the issues up to the one for the day `last`."""
    terms = TASKS[task] | ({"to": last} if last else {})
    days = pd.Timestamp(terms.pop("from")), pd.Timestamp(terms.pop("to")) + pd.Timedelta(days=1)
    frame = pd.read_parquet(FOLDER / "load" / f"{task}.parquet")
    frame = frame.filter(["time", "series", "load", *terms["known"]])
    frame = frame[frame["time"].dt.tz_localize(None) >= terms.pop("history_from", "1970")]
    options = foreload.Forecaster(horizon="next-day", target="load", **terms)
    for series in foreload.read(frame, options.reading):
        model, grid = SeriesModel(series, options.settings), series.grid
        first, stop = grid.locate(pd.DatetimeIndex([grid.instant(day) for day in days]))
        yield model, model.routine.covering(first, stop)
