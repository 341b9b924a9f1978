"""New meters: until it has weeks of history, a series leans on the network of its fleet."""

from dataclasses import replace

import numpy as np

from foreload.data.series import LoadSeries
from foreload.forecasting.results.distribution import MEDIAN, mean_of
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

ALONE_DAYS = 56  # With this many days of readings a series stands alone.
# The network's share of the forecast: whole until so many days, then fading to none.
NETWORK_SHARE, FADING_FROM_DAYS = 0.85, 21
ALONE = "alone"  # Among a new meter's experts, the median that the series has by itself.
NOTE = "cold-start"


def days_read(series: LoadSeries, cutoff: int) -> float:
    return np.count_nonzero(~np.isnan(series.measured[: max(cutoff, 0)])) / series.grid.step.per_day


def with_fleet(own: SeriesForecast, fleets: SeriesForecast, days: float) -> SeriesForecast:
    """The `own` forecast of a meter with so many `days` of readings, mixed with the network's."""
    if own.support is not None:
        return own
    share = NETWORK_SHARE * np.interp(days, [FADING_FROM_DAYS, ALONE_DAYS], [1, 0])
    quantile_grid = own.bounded(share * fleets.quantile_grid + (1 - share) * own.quantile_grid)
    text = (
        f"Until it has {ALONE_DAYS} days of readings, it borrows shape and weather response from "
        "the network of its fleet."
    )
    return replace(
        own,
        mean=mean_of(quantile_grid),
        quantile_grid=quantile_grid,
        experts=own.experts | {ALONE: own.quantile_grid[:, MEDIAN]},
        notes=(*own.notes, Note(NOTE, text)),
    )
