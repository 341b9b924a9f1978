"""The day-ahead tasks in the folder `FORELOAD_DATA`: `tasks.json` and `load/NAME.parquet`."""

import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd

import foreload
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.model.series_model import SeriesModel


def data() -> Path:
    if "FORELOAD_DATA" not in os.environ:
        sys.exit("Set FORELOAD_DATA to the folder of public data sets.")
    return Path(os.environ["FORELOAD_DATA"])


@cache
def tasks() -> dict:
    return json.loads((data() / "tasks.json").read_text())


def table(name: str) -> pd.DataFrame:
    """A whole data set, as published."""
    return pd.read_parquet(data() / "load" / f"{name}.parquet")


def task_rows(name: str, task: dict) -> pd.DataFrame:
    frame = table(name)
    frame["time"] = frame["time"].dt.tz_convert(task.get("timezone", frame["time"].dt.tz))
    return frame[frame["series"].isin(task["series"])] if "series" in task else frame


def given_columns(frame: pd.DataFrame, task: dict) -> pd.DataFrame:
    return frame.filter(["series", "time", "load", *task["known"]])


def task_inputs(
    name: str, effort: str = "standard", **options: object
) -> tuple[pd.DataFrame, foreload.Forecaster]:
    """A task's rows up to its last day, and a forecaster with its routine and `options`."""
    task, frame = tasks()[name], table(name)
    if "timezone" in task:
        frame["time"] = frame["time"].dt.tz_convert(task["timezone"])
    day = frame["time"].dt.tz_localize(None).dt.normalize()
    columns = [column for column in ("series", "time", "load", *task["known"]) if column in frame]
    frame = frame.loc[day.between(task.get("history_from", day.min()), task["to"]), columns]
    schedule = {option: task.get(option) for option in ("known", "issue_at", "country")}
    return frame, foreload.Forecaster(
        target="load", unit="MW", horizon="next-day", effort=effort, **schedule, **options
    )


def replays(name: str, last: str | None = None) -> Iterator[tuple[SeriesModel, IssueTimes]]:
    """An unfitted model for each series, and the issues up to the one for the day `last`."""
    task, (frame, forecaster) = tasks()[name], task_inputs(name)
    days = pd.Timestamp(task["from"]), pd.Timestamp(last or task["to"]) + pd.Timedelta(days=1)
    for series in foreload.read(frame, forecaster.reading):
        model, grid = SeriesModel(series, forecaster.settings), series.grid
        first, stop = grid.locate(pd.DatetimeIndex([grid.instant(day) for day in days]))
        yield model, model.schedule.covering(first, stop)
