"""A what-if case, and a backtest, from a saved model to the files in a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from foreload.data.units import parse_unit
from foreload.errors import InputError
from foreload.forecasting.backtest import backtest_fleet
from foreload.forecasting.config.events import TRANSFERS
from foreload.forecasting.evaluation.backtest import Day
from foreload.forecasting.forecaster import load
from foreload.forecasting.results.forecast import Forecast
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.places import open_model
from foreload.forecasting.what_if import Case, WhatIf, what_if
from foreload.jobs.forecasting import MOST_DIGESTS
from foreload.jobs.outputs import Content, check_writable, write_together
from foreload.jobs.results import BACKTEST, BACKTEST_ACCURACY, SCORES
from foreload.notes import Note
from foreload.report.digest import Digest, backtest_digest
from foreload.report.fleet import Run, SeriesStatus, accuracy_table, ranked
from foreload.report.peaks import PEAK_PATHS

CASES, TOTALS, REPORT = "whatif.csv", "whatif_totals.csv", "whatif.html"
SUMMARY, BACKTEST_REPORT = "whatif_summary.csv", "backtest.html"


@dataclass(frozen=True, eq=False)
class Comparison:
    """`overall` is the summary of both cases over the whole horizon, `periods` by period."""

    result: WhatIf
    overall: pd.DataFrame
    periods: pd.DataFrame
    written: list[Path]


@dataclass(frozen=True, eq=False)
class Replayed:
    """Each series' digest and scores; those that most need attention come first."""

    series: list[tuple[Digest, pd.DataFrame]]
    failures: dict[str, Note]


def run_what_if(
    model_file: Location,
    case: Case,
    out: Path,
    *,
    series: Sequence[str] = (),
    weather: Any = None,
    by: str | None = None,
    unit: str | None = None,
    report: bool = True,
) -> Comparison:
    """Write both cases by interval, their totals and peaks `by` period, and the page."""
    check_writable([out / name for name in (CASES, TOTALS, SUMMARY, REPORT)], [model_file, weather])
    forecaster = load(model_file, series=series)
    result = what_if(forecaster, case, weather=weather)
    result.failures.update(forecaster.failures)
    noted = tuple(replace(one, notes=(*one.notes, *_peak_unit(one, unit))) for one in result.case)
    result = replace(result, case=replace(result.case, series=noted))
    # The paths of the forecast's own report, which draws each series of a hierarchy on its own.
    apart = replace(result, base=_without_parts(result.base), case=_without_parts(result.case))
    periods = apart.summary(by or result.base.usual_period, unit=unit, n=PEAK_PATHS)
    overall = apart.summary("horizon", unit=unit, n=PEAK_PATHS)
    files: dict[Path, Content] = {out / CASES: result.to_frame(), out / TOTALS: periods}
    if report:
        from foreload.report.what_if import changes_table, what_if_page

        files[out / SUMMARY] = changes_table(result, overall)
        files[out / REPORT] = what_if_page(result, overall, periods, [CASES, TOTALS, SUMMARY])
    return Comparison(result, overall, periods, write_together(files))


def run_saved_backtest(
    model: Location, out: Path, first: Day = None, last: Day = None, series: Sequence[str] = ()
) -> Replayed:
    """Write the files of a backtest on the readings and under the options that a model holds."""
    from foreload.report.forecast import forecast_page

    with open_model(model, None) as saved:
        settings, wanted = saved.header.settings, set(saved.chosen(series))
    linked = settings.hierarchy or any(event.action in TRANSFERS for event in settings.events)
    forecaster = load(model, series=() if linked else series)
    made = backtest_fleet(forecaster, first, last)
    failures = {n: why for n, why in (forecaster.failures | made.failures).items() if n in wanted}
    replays = {name: one for name, one in made.series.items() if name in wanted}
    if not replays:
        raise InputError(next(iter(failures.values())))
    scores = {name: one.scores() for name, one in replays.items()}
    digests = {name: backtest_digest(one, scores[name]) for name, one in replays.items()}
    statuses = ranked([SeriesStatus.of(one.model, digests[n]) for n, one in replays.items()])
    ordered = [digests[status.series] for status in statuses]
    run = Run(statuses, ordered[:MOST_DIGESTS], [], (), failures)
    write_together(
        {
            out / BACKTEST: pd.concat([one.to_frame() for one in replays.values()]),
            out / SCORES: pd.concat(scores.values()),
            out / BACKTEST_ACCURACY: accuracy_table(statuses),
            out / BACKTEST_REPORT: forecast_page(run, forecaster.__getitem__),
        }
    )
    return Replayed([(digest, scores[digest.name]) for digest in ordered], failures)


def _without_parts(forecast: Forecast) -> Forecast:
    return replace(forecast, series=tuple(replace(one, parts=()) for one in forecast))


def _peak_unit(forecast: SeriesForecast, unit: str | None) -> list[Note]:
    """Why the base peak is another number than in the forecast's report, if it is."""
    unit, step = forecast.unit or unit, forecast.grid.step
    if not unit or not (known := parse_unit(unit)).is_amount:
        return []
    if known.to_rate(1, step.minutes / 60) == 1:
        return []
    text = (
        f"The peaks here are rates, in {known.rate_name}. The forecast's report gives its peak as "
        f"the {known.name} in one interval of {step}."
    )
    return [Note("peak-unit", text)]
