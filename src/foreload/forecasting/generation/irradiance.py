"""Solar with an irradiance: the load's answer to bright and dull hours shows the panels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation import placing
from foreload.forecasting.generation.capacity import LEAST_RISE, capacity_steps
from foreload.forecasting.generation.model import Feed, Irradiance, Panels, Solar
from foreload.forecasting.generation.panels import Sun, middles
from foreload.forecasting.generation.responses import Response
from foreload.forecasting.generation.sample import Sample
from foreload.weather.locations import Point

# The irradiance gets at least this share of the output's variation. Lower takes a load that is
# merely busier by day for more panels.
LEAST_BELIEF = 0.6
# Added panels also change the usual day, so their size and angles take so many rounds.
ROUNDS = 3
MEAN_DAYS = 365  # Of which the mean clear-sky index is taken.


def fit_with_irradiance(
    sample: Sample, rows: Ints, response: Response, load: Floats, place: Point | None
) -> Solar:
    """`load` is that of the sample, without any wind; `rows` are all that were read.

    Clouds at the panels differ from those in the feed, so the load's slope on the feed falls short
    of the capacity. The rest shows as errors that grow with the sun, and is added as if the feed
    were one place among the panels' (a regression with errors in its variable).
    """
    asof, days, sign = sample.asof, sample.days, -np.sign(response.slope)
    source = fit_irradiance(asof, rows, response.feed, place)
    place = place if place and source.agrees_with(place) else None
    clear_sky = source.clear_sky(asof.series.grid, sample.rows)
    index, drop = source.index(response.values, clear_sky), -sign * sample.unexplained(load)
    sizes: Floats = np.ones(len(days))

    def misfit(panels: Panels) -> Floats:
        lit = sample.unexplained(sizes * panels.outputs(days, (index,))[0])
        return drop - lit * _slope(lit, drop)

    delay = sum(lag * weight for lag, weight in response.feed.lags) / asof.per_day
    start = replace(source.point, longitude=source.point.longitude - 360 * delay)
    for _ in range(ROUNDS):
        panels = placing.best_panels(misfit, [start], place, level=False)
        panels = placing.with_clipping(misfit, panels, days)
        output, clear = panels.outputs(days, (index, 1.0))
        lit, whole = sample.unexplained(np.array([output, sizes * output]))
        slopes = capacity_steps(days, lit, misfit(panels) + sizes * lit * _slope(whole, drop))
        if np.ptp(sizes := slopes.at(days)) < LEAST_RISE * sizes.max():
            break
    errors = drop - sample.unexplained(sizes * output)
    # Bright hours are compared with dark ones of their own day: some days are erratic throughout.
    most = pd.Series((sizes * clear) ** 2)
    apart = most - most.groupby(sample.day).transform("mean")
    unseen = max(_slope(apart.to_numpy(), errors**2), 0) * (clear @ clear) / (lit @ lit)
    belief = max(float(1 / (1 + unseen)), LEAST_BELIEF)
    capacity = slopes.times(sign / belief)
    return Solar(panels, capacity, float(output.sum() / clear.sum()), source, belief)


def fit_irradiance(asof: AsOfData, rows: Ints, feed: Feed, place: Point | None) -> Irradiance:
    """The feed's unit and its sun's course, from its clearest days among the `rows`."""
    values, real = asof.observed(feed.name)
    rows = rows[real[rows]]
    times, brightest = placing.clearest(asof, rows, values[rows])

    def unit(point: Point) -> tuple[float, Floats]:
        clear_sky = Sun(point, times).clear_sky
        return _slope(clear_sky, brightest), clear_sky

    def misfit(ground: Panels) -> Floats:
        return brightest - np.multiply(*unit(ground.point))

    place = placing.believed(place, misfit, times, brightest, level=True)
    starts = placing.starting_points(times, brightest, place)
    point = placing.best_panels(misfit, starts, place, level=True).point
    scale, recent = max(unit(point)[0], 1e-300), rows[-MEAN_DAYS * asof.per_day :]
    clear_sky = Sun(point, middles(asof.series.grid, recent)).clear_sky
    mean_index = float(values[recent].sum() / scale / clear_sky.sum())
    return Irradiance(feed, point, scale, mean_index, float(values[rows].max()))


def _slope(signal: Floats, values: Floats) -> float:
    return float(signal @ values / (signal @ signal + 1e-300))
