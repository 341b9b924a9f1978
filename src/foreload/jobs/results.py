"""What the commands keep of each series: its rows of each CSV file, and what to tell of it."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass

import pandas as pd

from foreload.data.cleaning.listing import repair_columns
from foreload.data.writing import csv_chunks, small_csv
from foreload.forecasting.evaluation.backtest import SeriesBacktest
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import (
    forecast_columns,
    forecast_frame,
    level_frame,
)
from foreload.report.digest import Digest, backtest_digest, forecast_digest
from foreload.report.fleet import SeriesStatus
from foreload.report.peaks import Peak, peak_columns

FORECAST, REPAIRS, LEVELS = "forecast.csv", "repairs.csv", "levels.csv"
BACKTEST, SCORES, PEAKS = "backtest.csv", "scores.csv", "forecast_peaks.csv"
# What the report of a forecast, and of a backtest, says of past accuracy.
FORECAST_ACCURACY, BACKTEST_ACCURACY = "forecast_accuracy.csv", "backtest_accuracy.csv"


@dataclass(frozen=True, eq=False)
class Summary:
    """The part of a series' output that is held for the whole fleet at once."""

    status: SeriesStatus
    assumptions: Sequence[str]
    tables: list[str]


@dataclass(frozen=True, eq=False)
class SeriesOutput:
    summary: Summary
    digest: Digest | None  # None if it is worked out only for the series that are told of.
    tables: dict[str, bytes]

    def table(self, name: str) -> bytes:
        return self.tables[name]


def of_forecast(model: SeriesModel, report: bool) -> SeriesOutput:
    digest = forecast_digest(model, with_accuracy=report)
    assert model.latest is not None and digest.peaks is not None
    rows = forecast_frame([model.latest], model.settings.quantiles)
    tables = {FORECAST: rows, PEAKS: digest.peaks, REPAIRS: digest.repairs}
    if model.latest.support is not None:
        tables[LEVELS] = level_frame(model.latest)
    return _output(model, digest, tables, report)


def in_brief(model: SeriesModel) -> SeriesOutput:
    """As `of_forecast` without a report, for very many series."""
    model, latest = _as_forecast(model), model.latest
    assert latest is not None
    peaks = peak_columns(latest)
    tables = {
        FORECAST: small_csv(forecast_columns([latest], model.settings.quantiles)),
        PEAKS: small_csv(peaks),
        REPAIRS: small_csv(repair_columns(model.series, model.repairs())),
    }
    if latest.support is not None:
        tables[LEVELS] = b"".join(csv_chunks(level_frame(latest)))
    status = SeriesStatus.of_latest(model, Peak.of(peaks))
    return SeriesOutput(Summary(status, (), list(tables)), None, tables)


def brief_digest(model: SeriesModel) -> Digest:
    """The one that `in_brief` leaves out."""
    return forecast_digest(_as_forecast(model), with_accuracy=False)


def _as_forecast(model: SeriesModel) -> SeriesModel:
    """With only those verdicts that its latest forecast knew of."""
    model = copy(model)
    model.faults_only = not model.is_searched_at(int(model.latest_issue().cutoff[0]))
    return model


def of_backtest(replayed: SeriesBacktest, report: bool) -> SeriesOutput:
    tables = {BACKTEST: replayed.to_frame(), SCORES: replayed.scores()}
    digest = backtest_digest(replayed, tables[SCORES], with_repairs=report)
    return _output(replayed.model, digest, tables, report)


def _output(
    model: SeriesModel, digest: Digest, tables: dict[str, pd.DataFrame], report: bool
) -> SeriesOutput:
    summary = Summary(SeriesStatus.of(model, digest, report), digest.assumptions, list(tables))
    return SeriesOutput(summary, digest, {n: b"".join(csv_chunks(t)) for n, t in tables.items()})


def joined(outputs: list[SeriesOutput], name: str) -> Iterator[bytes]:
    """The content of one CSV file, series by series."""
    for number, output in enumerate(outputs):
        yield output.table(name).partition(b"\n")[2] if number else output.table(name)
