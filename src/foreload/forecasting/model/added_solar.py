"""The latest forecast with more solar behind the meter, or with more load under the same solar."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.errors import InputError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation.fit import LEAST_PER_DAY, new_solar
from foreload.forecasting.generation.model import Capacity, Generation
from foreload.forecasting.generation.output import Generators, Output
from foreload.forecasting.generation.rating import rating_unit
from foreload.forecasting.generation.spread import UNKNOWN_WEATHER
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.distribution import GRID_LEVELS, MASSES, mean_of
from foreload.forecasting.results.series_forecast import SeriesForecast

HISTORY_DAYS = 365  # Of the irradiance, which show its unit and its clear sky.
# New panels' variance under an irradiance, as a share of the most that their bounds allow.
KNOWN_WEATHER = 0.15


def expected_generation(model: SeriesModel) -> Floats | float:
    """What solar and wind give in each interval of the latest forecast."""
    baseline = model.learned().baseline_model
    if baseline is None or not baseline.generation:
        return 0.0
    output, _ = _foreseen(model, baseline.generation, _asof(model))
    return output.total * _to_meter(model)


def with_more_solar(model: SeriesModel, forecast: SeriesForecast, added: float) -> SeriesForecast:
    """`forecast` less the output of so much `added` capacity.

    New panels stand as the series' own do, and share their clouds. Where it has none, they face the
    equator, and their clouds are independent of the load's errors.
    """
    from scipy.special import betaincinv

    if forecast.grid.step.per_day < LEAST_PER_DAY:
        raise InputError("`solar` needs a reading every two hours, or more often.")
    asof, baseline = _asof(model), model.learned().baseline_model
    own = baseline.generation.solar if baseline else None
    solar = own or new_solar(asof, np.arange(asof.origin, forecast.cutoff))
    size = np.copysign(added * rating_unit(model.series)[1], solar.capacity.sizes[-1])
    new = replace(solar, capacity=Capacity((0.0,), (float(size),)))
    output, known = _foreseen(model, Generation(new), asof)
    lit = baseline.spread.solar if baseline and baseline.spread and own else KNOWN_WEATHER
    share = np.where(known | bool(own and not own.irradiance), lit, UNKNOWN_WEATHER)
    source, weight = output.solar_range, (1 / share - 1)[:, None]
    mean = source.share[:, None]
    outputs = source.highest[:, None] * betaincinv(weight * mean, weight * (1 - mean), GRID_LEVELS)
    outputs = np.sort(outputs)[:, ::-1]  # The lowest net load goes with the highest output.
    apart = outputs - (outputs @ MASSES)[:, None]
    # Quantiles add up only if errors go together, so these shrink to fit the sum's variance.
    old, more = _deviation(forecast.quantile_grid), _deviation(apart) + 1e-300
    shared = more * abs(solar.capacity.sizes[-1] * _to_meter(model) / (size or 1)) * bool(own)
    total = np.sqrt(old**2 + more**2 + 2 * more * np.minimum(shared, old))
    grid = forecast.quantile_grid - output.solar[:, None] - ((total - old) / more)[:, None] * apart
    unbounded = replace(forecast, floor=model.settings.min, support=None, probabilities=None)
    grid = unbounded.bounded(grid)
    moved = forecast.mean + mean_of(grid) - mean_of(forecast.quantile_grid)
    return replace(unbounded, mean=moved, quantile_grid=grid)


def _asof(model: SeriesModel) -> AsOfData:
    issue, per_day = model.latest_issue(), model.series.grid.step.per_day
    origin = int(issue.cutoff[0]) - HISTORY_DAYS * per_day
    return AsOfData(model.judged, model.settings, model.known, origin, int(issue.stop[0]) + per_day)


def _foreseen(model: SeriesModel, generation: Generation, asof: AsOfData) -> tuple[Output, Bools]:
    issue = model.latest_issue()
    return Generators(generation, asof).foreseen(issue, np.arange(issue.first[0], issue.stop[0]))


def _to_meter(model: SeriesModel) -> Floats:
    """The factor from the load that the baseline learned to the one at the meter."""
    baseline = model.learned().baseline_model
    assert model.latest is not None
    factor = model.adjustments.at(model.latest.positions)[0]
    return factor * (baseline.scale.change.factor if baseline else 1)


def _deviation(quantile_grid: Floats) -> Floats:
    return np.sqrt((quantile_grid - mean_of(quantile_grid)[:, None]) ** 2 @ MASSES)
