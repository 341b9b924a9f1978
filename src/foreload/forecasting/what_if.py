"""The latest forecast under other conditions, beside the base case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.reading import read_more
from foreload.data.series import LoadSeries, Vintages
from foreload.errors import InputError
from foreload.forecasting.config.hierarchy import totals_of
from foreload.forecasting.config.what_if_case import Case
from foreload.forecasting.fleet.runner import each
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.generation.rating import rating_unit
from foreload.forecasting.methods.long_range.method import LongRange
from foreload.forecasting.model.added_solar import with_growth, with_more_solar
from foreload.forecasting.model.blind_experts import with_unseen_effect
from foreload.forecasting.model.latest_baseline import latest_asof
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.numerics.extrapolation import unfamiliarity
from foreload.forecasting.results.discrete_levels import snapped
from foreload.forecasting.results.distribution import mean_of
from foreload.forecasting.results.doubts import cause_notes
from foreload.forecasting.results.forecast import SHOWN_SERIES, Forecast
from foreload.forecasting.results.manual_adjustments import adjusted
from foreload.forecasting.results.series_forecast import DEFAULT_PATHS, SeriesForecast
from foreload.notes import Note
from foreload.threads import one_thread
from foreload.wording import Displayed

# Credibility falls where a case takes the load outside these quantiles of the readings.
SEEN_LEVELS = (0.0005, 0.9995)


@dataclass(frozen=True, eq=False, repr=False)
class WhatIf(Displayed):
    """Two forecasts of the same series and intervals, and why any other series is left out."""

    description: str
    base: Forecast
    case: Forecast
    failures: dict[str, Note]

    def to_frame(self) -> pd.DataFrame:
        """The rows of both forecasts, told apart by `case`."""
        return _both(self.base.to_frame(), self.case.to_frame())

    def summary(
        self,
        by: str = "horizon",
        statistics: Sequence[str] | None = None,
        *,
        unit: str | None = None,
        n: int = DEFAULT_PATHS,
        seed: int = 0,
    ) -> pd.DataFrame:
        """`Forecast.summary` of both, told apart by `case`."""
        both = self.base, self.case
        return _both(*(f.summary(by, statistics, unit=unit, n=n, seed=seed) for f in both))

    def _overview(self) -> tuple[str, pd.DataFrame]:
        shown = (replace(f, series=f.series[:SHOWN_SERIES]) for f in (self.base, self.case))
        return self.description, _both(*(forecast.to_frame() for forecast in shown))


def what_if(
    forecaster: Forecaster,
    case: Case | None = None,
    *,
    weather: Any = None,
    warmer: float | None = None,
    growth: float | None = None,
    cold_winter: float | None = None,
    hot_summer: float | None = None,
    solar: float | None = None,
) -> WhatIf:
    """The latest forecast under other conditions. The changes combine, and the model stays as is.

    Args:
        forecaster: A fitted model.
        case: The five changes below as one object.
        weather: Other values of the drivers over the horizon, as a file or a frame.
        warmer: Degrees warmer, in the temperature's own unit; negative for colder.
        growth: Percent more gross load throughout; negative for less.
        cold_winter: A winter whose mean temperature is as low as one year in so many. The peak
            of one year in so many is another figure, which `foreload.plan` gives.
        hot_summer: The same for a summer's mean temperature.
        solar: More solar capacity behind the meter, in the load's unit (kW for readings in kWh).
            A total of a hierarchy gets that of all its parts.

    Returns:
        The forecast as it was (`base`), and under those conditions (`case`).

    Examples:
        >>> foreload.what_if(model, warmer=-3, growth=2).summary("day")
    """
    changes = {"warmer": warmer, "growth": growth, "solar": solar}
    changes |= {"cold_winter": cold_winter, "hot_summer": hot_summer}
    case = replace(case or Case(), **{name: v for name, v in changes.items() if v is not None})
    models = [model for model in forecaster if model.latest]
    units = {rating_unit(model.series)[0] for model in models}
    phrases = ["the weather given"] * (weather is not None)
    phrases += case.phrases(units.pop() if len(units) == 1 else None)
    if not phrases:
        raise InputError(
            "Name a case: `warmer`, `growth`, `solar`, `cold_winter`, `hot_summer` or `weather`."
        )
    given, totals = {}, totals_of(forecaster.settings.hierarchy)
    if weather is not None:
        like = [model.series for model in models]
        given = {s.name: s for s in read_more(None, like, forecaster.reading, weather=weather)}

    def changed(model: SeriesModel) -> SeriesForecast:
        base = model.latest
        if weather is not None:
            model = _with_weather(model, given.get(model.name))
        assert base is not None and model.latest is not None
        forecast = _in_climate(model, case) if case.changes_weather else model.latest
        if case.growth:
            forecast = with_growth(model, forecast, case.growth / 100)
        if case.solar:
            parts = totals.get(model.name, [model.name])
            forecast = with_more_solar(model, forecast, case.solar * len(parts))
        return _with_credibility(model, base, forecast)

    cases, failures = each(models, changed)
    cases |= {name: _as_sum(one, cases) for name, one in cases.items() if one.parts}
    levels = forecaster.settings.quantiles
    bases = (model.latest for model in models if model.name in cases and model.latest)
    base, other = Forecast(tuple(bases), levels), Forecast(tuple(cases.values()), levels)
    return WhatIf(" and ".join(phrases), base, other, failures)


def _as_sum(total: SeriesForecast, cases: Mapping[str, SeriesForecast]) -> SeriesForecast:
    """A total that was reconciled still adds up."""
    if not cases.keys() >= set(total.parts):
        return total
    parts = [cases[name] for name in total.parts]
    mean = np.sum([part.mean for part in parts], axis=0)
    if any(part.floor is None for part in parts):
        total = replace(total, floor=None)
    grid = total.bounded(total.quantile_grid + (mean - total.mean)[:, None])
    return replace(total, mean=mean, quantile_grid=grid)


def _with_weather(model: SeriesModel, given: LoadSeries | None) -> SeriesModel:
    """A copy whose latest forecast had `given` over its horizon. The past stays as it was."""
    latest, series = model.latest, model.series
    assert latest is not None
    drivers, stop = {}, int(latest.positions[-1]) + 1
    for name, (positions, values) in ({} if given is None else _columns(given, series)).items():
        inside = (positions >= latest.cutoff) & (positions < stop) & ~np.isnan(values)
        if inside.any() and name in (*series.drivers, *model.known):
            drivers[name] = np.full(stop, np.nan)
            drivers[name][positions[inside]] = values[inside]
    if not drivers or given is None:
        raise InputError(
            f"The weather has no value of {model.name}'s drivers ({', '.join(series.drivers)}) "
            f"from {latest.times[0]:%Y-%m-%d} to {latest.times[-1]:%Y-%m-%d}. Give it those "
            "column names, and times in that period."
        )
    branched = model.branch()
    labels = {name: given.categories[name] for name in drivers if name in given.categories}
    new = LoadSeries(model.name, series.grid, np.full(stop, np.nan), drivers, labels)
    branched.take_in(new)
    if unknown := [name for name in drivers if name not in branched.known]:
        branched.known, branched.method = (*branched.known, *unknown), None
    branched.learned()
    # As the newest vintage the values win over stored ones, and are not cleaned however odd.
    coming, now = np.arange(latest.cutoff, stop), latest.issued.value // 1000
    issued = {name: values[coming] for name, values in drivers.items() if name not in labels}
    for name in issued.keys() & model.known:  # A vintage would hide the stored forecast's rest.
        [stored], [real] = latest_asof(model).driver(name, coming[None], model.latest_issue())
        issued[name] = np.where(np.isnan(issued[name]) & real, stored, issued[name])
    branched.take_in(replace(new, vintages=Vintages(np.full(len(coming), now), coming, issued)))
    [branched.latest] = branched.run(model.latest_issue())
    branched.latest = adjusted(with_unseen_effect(model, branched), model.manual_adjustments)
    if latest.shift is not None:  # Or the case would differ from the base by the reconciling too.
        moved = branched.latest.rescaled(1.0, latest.shift)
        branched.latest = replace(
            moved,
            family=latest.family,
            parts=latest.parts,
            error_paths=latest.error_paths,
            error_keys=latest.error_keys,
        )
    return branched


def _columns(given: LoadSeries, series: LoadSeries) -> dict[str, tuple[Ints, Floats]]:
    """Each driver's positions on the grid of `series`, and its values; later vintages come last."""
    offset = int(series.grid.locate(given.grid.times([0]))[0])
    columns: dict[str, tuple[Ints, Floats]]
    columns = {name: (offset + np.arange(len(v)), v) for name, v in given.drivers.items()}
    if given.vintages:
        positions = offset + given.vintages.positions
        columns |= {name: (positions, values) for name, values in given.vintages.values.items()}
    return columns


def _in_climate(model: SeriesModel, climate: Case) -> SeriesForecast:
    """The forecast moved by what the climate changes in the long-range method, which can vary the
    weather whether or not there is a forecast of it."""
    latest = model.latest
    assert latest is not None
    method = model.branch().learned()
    events, issue = model.adjustments, model.latest_issue()
    series = model.judged.at_level_of(int(issue.cutoff[0]))
    with one_thread():
        pair = method.in_climate(series, issue, climate)
        if not pair:
            if method.baseline_model:  # Choosing among many drivers again would take the longest.
                used = {name for term in method.baseline_model.inputs for name in term.weights}
                drivers = {name: v for name, v in series.drivers.items() if name in used}
                series = replace(series, drivers=drivers)
            method = LongRange(model.name, model.schedule, model.known, {})
            pair = method.in_climate(series, issue, climate)
    base, case = map(events.applied, pair)
    shifted = latest.quantile_grid + case.quantile_grid - base.quantile_grid
    quantile_grid = latest.bounded(np.sort(shifted, axis=1))
    trust = np.minimum(case.credibility / np.maximum(base.credibility, 1e-3), 1)
    moved = replace(
        latest,
        mean=mean_of(quantile_grid),
        quantile_grid=quantile_grid,
        credibility=latest.credibility * trust,
        notes=(*latest.notes, *climate.notes),
    )
    if latest.support is None:
        return moved
    return snapped(replace(moved, support=None, probabilities=None), np.unique(latest.support))


def _with_credibility(
    model: SeriesModel, base: SeriesForecast, forecast: SeriesForecast
) -> SeriesForecast:
    """With less credibility where the case takes the load out of the range of the readings."""
    low, high = np.nanquantile(model.series.measured[: forecast.cutoff], SEEN_LEVELS)
    outside = unfamiliarity(forecast.mean, low, high) - unfamiliarity(base.mean, low, high)
    outside = np.maximum(outside, 0)
    credibility = np.round(forecast.credibility / (1 + outside), 3)
    text, kept = "The case leaves the range of the data.", credibility / base.credibility.clip(1e-3)
    notes = (*forecast.notes, *cause_notes(kept, credibility, "unfamiliar-case", text))
    return replace(forecast, credibility=credibility, notes=notes)


def _both(base: pd.DataFrame, case: pd.DataFrame) -> pd.DataFrame:
    base.insert(1, "case", "base")
    case.insert(1, "case", "what-if")
    return pd.concat([base, case], ignore_index=True)
