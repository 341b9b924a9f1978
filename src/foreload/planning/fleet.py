"""The plan of every series of a model: parts first, then the totals that they sum to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foreload import progress
from foreload.errors import InputError
from foreload.forecasting.config.hierarchy import totals_of
from foreload.forecasting.fleet.runner import each
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.generation.place import place_of
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.results import Plan, SeriesPlan
from foreload.planning.series import Assumptions, cutoff_of, plan_series
from foreload.planning.settings import PlanSettings
from foreload.planning.tables import Tables
from foreload.threads import one_thread
from foreload.weather.locations import point_of
from foreload.wording import quoted

# The year of the last reading is planned too, as a whole, if so many of its days are left.
LEAST_DAYS_LEFT = 183


def plan(forecaster: Forecaster, settings: PlanSettings | None = None, **options: Any) -> Plan:
    """The peaks of the coming years, and when they pass a rating. The model stays as it is.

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
    tables = Tables.read(settings, {*models, *forecaster.failures})
    place = settings.location and point_of(settings.location)
    if settings.location is not None and not place:
        raise InputError(f"`location` is LAT,LON in degrees, not {quoted(settings.location)}.")
    chosen = [forecaster[name].name for name in settings.series] or list(models)
    wanted = {*chosen, *(part for name in chosen for part in totals.get(name, ()))}
    names = sorted((name for name in models if name in wanted), key=lambda name: name in totals)
    first = _first_year(list(models.values()))
    planned: dict[str, SeriesPlan] = {}

    def planned_for(model: SeriesModel) -> None:
        progress.report("Planning", names.index(model.name) / len(names))
        name = model.name
        parts = [models[part] for part in totals.get(name, ()) if part in models]
        within = [n for n in totals if n != name and set(totals[n]) < set(totals.get(name, ()))]
        additions = [*tables.additions.get(name, ())]
        additions += [
            one for n in (*totals.get(name, ()), *within) for one in tables.additions.get(n, ())
        ]
        additions += [*tables.additions.get(None, ())] * max(len(parts), 1)
        growth = tables.growth.get(name) or tables.growth.get(None, {})
        if name not in tables.growth and any(part.name in tables.growth for part in parts):
            growth = _weighted_growth(
                [planned[p.name] for p in parts if p.name in planned], settings
            )
        places = (place_of(forecaster.settings, one.name) for one in (model, *parts))
        given = Assumptions(
            range(first, first + settings.years),
            growth,
            # One figure for a fleet is that of its parts, and would say nothing of their sum.
            tables.ratings.get(name) or ({} if parts else tables.ratings.get(None, {})),
            additions,
            tables.shapes,
            next(filter(None, places), place or None),
            parts,
        )
        planned[name] = plan_series(model, given, settings)

    with one_thread():
        _, failures = each((models[name] for name in names), planned_for)
    progress.report("Planning", 1)
    damaged = {} if settings.series else forecaster.failures
    return Plan(tuple(planned.values()), settings, {**damaged, **failures})


def _first_year(models: Sequence[SeriesModel]) -> int:
    """One for all series, so that they can be ranked and summed."""
    last = max(model.series.grid.wall([cutoff_of(model)])[0] for model in models)
    return (last + pd.Timedelta(days=LEAST_DAYS_LEFT)).year


def _weighted_growth(parts: Sequence[SeriesPlan], settings: PlanSettings) -> Mapping[int, float]:
    """The growth of a total, from that of its parts in proportion to their peaks."""
    if not parts:
        return {}
    weights = [abs(part.peaks["peak"].iloc[0]) + 1e-12 for part in parts]
    rates = [part.years["growth"] / 100 - settings.on_trend * part.trend for part in parts]
    return dict(zip(parts[0].years["year"], np.average(rates, 0, weights), strict=True))
