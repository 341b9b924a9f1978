"""The latest forecast with more solar behind the meter, or with more load under the same solar."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Floats
from foreload.errors import InputError
from foreload.forecasting.baseline.model import BaselineModel
from foreload.forecasting.generation.fit import LEAST_PER_DAY, new_solar
from foreload.forecasting.generation.model import Generation
from foreload.forecasting.generation.output import Generators, Output
from foreload.forecasting.generation.rating import rating_unit
from foreload.forecasting.generation.spread import SHARES, UNKNOWN_WEATHER
from foreload.forecasting.model.latest_baseline import (
    coming_output,
    latest_asof,
    latest_baseline,
    to_meter,
)
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.distribution import GRID_LEVELS, MASSES, mean_of
from foreload.forecasting.results.series_forecast import SeriesForecast

# New panels' variance under an irradiance, as a share of the most that their bounds allow.
KNOWN_WEATHER = 0.15


def with_growth(model: SeriesModel, forecast: SeriesForecast, more: float) -> SeriesForecast:
    """`forecast` with this share `more` of gross load. Solar and wind stay as they are, and so does
    their uncertainty."""
    baseline = latest_baseline(model)
    if baseline is None or not baseline.generation:
        return forecast.rescaled(1 + more, 0.0)
    coming = coming_output(model, baseline)
    gross = forecast.mean + coming.output.total * to_meter(model, baseline)
    gross_share = coming.variances[0] / coming.variances.sum(axis=0)
    wider = np.sqrt(1 + ((1 + more) ** 2 - 1) * gross_share)
    return forecast.rescaled(wider, (1 - wider) * forecast.mean + more * gross)


def with_more_solar(model: SeriesModel, forecast: SeriesForecast, added: float) -> SeriesForecast:
    """`forecast` less the output of so much `added` capacity.

    New panels stand as the series' own do, and share their clouds. Where it has none, they face the
    equator, and their clouds are independent of the load's errors.
    """
    from scipy.special import betaincinv

    if forecast.grid.step.per_day < LEAST_PER_DAY:
        raise InputError("`solar` needs a reading every two hours, or more often.")
    baseline = latest_baseline(model)
    if baseline and baseline.generation.solar:
        unit, share, installed = _own_panels(model, baseline)
    else:
        (unit, share), installed = _new_panels(model), np.zeros(len(forecast.mean))
    connected = model.adjustments.at(forecast.positions)[0] > 0  # Not so in a planned outage.
    size = added * rating_unit(model.series)[1] * connected
    output = replace(unit, solar=size * unit.solar, clear_sky=size * unit.clear_sky)
    source, weight = output.solar_range, (1 / share - 1)[:, None]
    mean = source.share[:, None]
    outputs = source.highest[:, None] * betaincinv(weight * mean, weight * (1 - mean), GRID_LEVELS)
    outputs = np.sort(outputs)[:, ::-1]  # The lowest net load goes with the highest output.
    apart = outputs - (outputs @ MASSES)[:, None]
    # Quantiles add up only if errors go together, so these shrink to fit the sum's variance.
    old, more = _deviation(forecast.quantile_grid), _deviation(apart) + 1e-300
    shared = more * installed / np.where(size, size, 1)
    total = np.sqrt(old**2 + more**2 + 2 * more * np.minimum(shared, old))
    grid = forecast.quantile_grid - output.solar[:, None] - ((total - old) / more)[:, None] * apart
    unbounded = replace(forecast, floor=model.settings.min, support=None, probabilities=None)
    grid = unbounded.bounded(grid)
    moved = forecast.mean + mean_of(grid) - mean_of(forecast.quantile_grid)
    return replace(unbounded, mean=moved, quantile_grid=grid)


def _own_panels(model: SeriesModel, baseline: BaselineModel) -> tuple[Output, Floats, Floats]:
    """What one unit of the series' panels gives, its variance as a share of the most, and how many
    units there are."""
    assert baseline.generation.solar is not None
    coming, size = coming_output(model, baseline), abs(baseline.generation.solar.capacity.sizes[-1])
    output = coming.output
    share = coming.variances[1] / (output.solar_range.most_variance + 1e-300)
    unit = replace(output, solar=output.solar / size, clear_sky=output.clear_sky / size)
    return unit, share.clip(*SHARES), size * to_meter(model, baseline)


def _new_panels(model: SeriesModel) -> tuple[Output, Floats]:
    """The first two of those, for a series that has no panels."""
    asof, issue = latest_asof(model), model.latest_issue()
    solar = new_solar(asof, np.arange(asof.origin, issue.cutoff[0]))
    unit, lit = Generators(Generation(solar), asof).foreseen(issue, issue.targets()[0])
    return unit, np.where(lit, KNOWN_WEATHER, UNKNOWN_WEATHER)


def _deviation(quantile_grid: Floats) -> Floats:
    return np.sqrt((quantile_grid - mean_of(quantile_grid)[:, None]) ** 2 @ MASSES)
