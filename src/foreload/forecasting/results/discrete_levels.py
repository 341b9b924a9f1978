"""Finding a target's levels, and putting a forecast on them."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Floats
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.series import LoadSeries
from foreload.forecasting.results.distribution import GRID_SCORES, on_support
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

MOST_LEVELS = 10  # With more, ordinary quantiles serve as well.
# The levels are those of the last year, and there must be this many readings for each.
LOOK_BACK_DAYS, READINGS_PER_LEVEL = 365, 25
# A value is a level once it has come so often, and the other values may be this share at most.
LEAST_COUNT, MOST_STRAYS = 3, 0.003
# The last so many readings are looked at first, which rules out most series at once.
_GLANCE = 200


def find_support(series: LoadSeries, cutoff: int) -> Floats | None:
    """The rising levels that the readings before `cutoff` keep to, if they keep to a few."""
    if series.grid.step.minutes > MINUTES_PER_DAY or cutoff <= 0:
        return None
    since = max(cutoff - LOOK_BACK_DAYS * series.grid.step.per_day, 0)
    if len(np.unique(series.readings[max(cutoff - _GLANCE, 0) : cutoff])) > 3 * MOST_LEVELS:
        return None
    load = series.measured[since:cutoff]
    load = load[~np.isnan(load)]
    values, counts = np.unique(load, return_counts=True)
    common = counts >= LEAST_COUNT
    few = 2 <= common.sum() <= min(MOST_LEVELS, len(load) // READINGS_PER_LEVEL)
    return values[common] if few and counts[~common].sum() <= MOST_STRAYS * len(load) else None


def on_levels(forecast: SeriesForecast, support: Floats, probabilities: Floats) -> SeriesForecast:
    """`forecast` with this distribution: `probabilities` is intervals × `support`."""
    levels = np.tile(forecast.bounded(support), (len(probabilities), 1))
    note = Note(
        "discrete-levels",
        f"The target keeps to {len(support)} levels ({', '.join(f'{v:g}' for v in support)}), "
        "and so do its quantiles; the mean lies between them.",
        levels=support.tolist(),
    )
    return replace(
        forecast,
        mean=(levels * probabilities).sum(axis=1),
        quantile_grid=on_support(levels, probabilities, GRID_SCORES),
        support=levels,
        probabilities=probabilities,
        notes=(note, *forecast.notes),
    )


def snapped(forecast: SeriesForecast, support: Floats) -> SeriesForecast:
    """Each level gets the probability of the values that are nearest to it."""
    from scipy.special import ndtr

    borders = (support[1:] + support[:-1]) / 2
    below = ndtr(
        [np.interp(borders, row, GRID_SCORES, -np.inf, np.inf) for row in forecast.quantile_grid]
    )
    return on_levels(forecast, support, np.diff(below, prepend=0, append=1))
