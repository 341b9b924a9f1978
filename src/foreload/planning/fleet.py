"""The plan of every series of a model: parts first, then the totals that they sum to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from foreload import progress
from foreload.forecasting.config.hierarchy import totals_of
from foreload.forecasting.fleet.older_weather import OlderWeather
from foreload.forecasting.fleet.runner import each
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.generation.place import place_of
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.assumptions import (
    Assumptions,
    additions_of,
    below,
    givers_of,
    members_of,
    ratings_of,
)
from foreload.planning.rates import Rates
from foreload.planning.results import Plan, SeriesPlan
from foreload.planning.series import cutoff_of, plan_series
from foreload.planning.settings import PlanSettings
from foreload.planning.tables import Tables, rows_for
from foreload.threads import one_thread

# The year of the last reading is planned too, as a whole, if so many of its days are left.
LEAST_DAYS_LEFT = 183


def plan(forecaster: Forecaster, settings: PlanSettings | None = None, **options: Any) -> Plan:
    """The peaks of the coming years, and when they pass a rating. The model stays as it is.

    A model with `weather_from` asks its provider for weather from before the readings.

    Args:
        forecaster: A fitted model of any horizon, with at least a year of readings.
        settings: The options as one object.
        **options: The fields of `PlanSettings`, which override it.

    Returns:
        The plan of each series. Those that cannot be planned are in its `failures`.

    Raises:
        InputError: If no series can be planned.

    Examples:
        >>> readings = foreload.simulate_feeder(days=731).frame
        >>> feeder = foreload.Forecaster(horizon="1mo", unit="MW", effort="fast").fit(readings)
        >>> foreload.plan(feeder, years=5, growth=2, rating=17).years()
    """
    settings = replace(settings or PlanSettings(), **options)
    models = {model.name: model for model in forecaster}
    totals = totals_of(forecaster.settings.hierarchy)
    units = {name: Rates.of(model, settings.unit).name for name, model in models.items()}
    # A series that was not fitted is not planned, so any unit serves for its rows.
    any_unit = next(iter(units.values()))
    tables = Tables.read(settings, dict.fromkeys(forecaster.failures, any_unit) | units)
    chosen = [forecaster[name].name for name in settings.series] or list(models)
    wanted = {*chosen, *(other for name in chosen for other in below(name, totals))}
    names = sorted((n for n in models if n in wanted), key=lambda name: len(totals.get(name, ())))
    first = _first_year(list(models.values()))
    older = OlderWeather(forecaster.header, forecaster.weather_url, settings.weather_years)
    planned: dict[str, SeriesPlan] = {}
    trends: dict[str, float] = {}  # Of those planned, unless growth comes on top of the total's.

    def planned_for(model: SeriesModel) -> None:
        name = model.name
        progress.report("Planning", names.index(name) / len(names))
        parts = [models[part] for part in totals.get(name, ()) if part in models]
        places = (place_of(forecaster.settings, one.name) for one in (model, *parts))
        members = members_of(name, tables, totals, models, trends)
        given = Assumptions(
            range(first, first + settings.years),
            {} if members else rows_for(tables.growth, name),
            ratings_of(name, tables, totals, first),
            additions_of(name, tables, totals),
            tables.shapes,
            next(filter(None, places), settings.place),
            tuple(part.name for part in parts),
            tuple(part.name for part in parts if part.name not in planned),
            members,
            givers_of(name, tables, totals, models),
        )
        planned[name] = plan_series(model, given, settings, older)
        trends[name] = 0.0 if settings.on_trend else planned[name].trend

    with one_thread():
        _, failures = each((models[name] for name in names), planned_for)
    progress.report("Planning", 1)
    damaged = {} if settings.series else forecaster.failures
    return Plan(tuple(planned.values()), settings, {**damaged, **failures})


def _first_year(models: Sequence[SeriesModel]) -> int:
    """One for all series, so that they can be ranked and summed."""
    last = max(model.series.grid.wall([cutoff_of(model)])[0] for model in models)
    return (last + pd.Timedelta(days=LEAST_DAYS_LEFT)).year
