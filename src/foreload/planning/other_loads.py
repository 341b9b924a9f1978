"""The load of a part, or of a giver, along the weather years of the series that is planned."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints, values_at
from foreload.data.units import conversion
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.rates import Rates
from foreload.planning.weather_years import WeatherYears

WEEKS = 52
# A slope is that of about so many days to either side. More are steadier, and blur the seasons.
SLOPE_DAYS = 14
YEARS_SLOPE = 0.02  # The weight of the whole year's slope, which serves where readings are lacking.


@dataclass(frozen=True, eq=False)
class OtherLoad:
    """Over the weather's `window`, it is `slope` times the planned series' load, plus `rest`.

    Both are those of the same weekday and time in the last year of readings. So it keeps its own
    seasons, and takes its share of each path's weather.
    """

    slope: Floats
    rest: Floats

    @classmethod
    def of(
        cls, other: SeriesModel, model: SeriesModel, weather: WeatherYears, rates: Rates
    ) -> "OtherLoad":
        """`other` beside the planned `model`, in its `rates`."""
        from scipy.ndimage import gaussian_filter1d

        asof, stop = weather.baseline.asof, int(weather.usable[-1]) + 1
        past = np.arange(stop - 7 * WEEKS * asof.per_day, stop)
        own = rates.of_values(asof.load(past, stop) * model.adjustments.counts_at(past), past)
        own, theirs = (v.reshape(-1, asof.per_day) for v in (own, _read(other, model, rates, past)))
        moves = np.array([days - np.roll(days, 7, axis=0) for days in (own, theirs)])
        products = np.nan_to_num(moves * moves[0]) * np.isfinite(moves[1])
        near = gaussian_filter1d(products, SLOPE_DAYS, axis=1, mode="wrap")
        squares, both = near + YEARS_SLOPE * products.mean(axis=(1, 2), keepdims=True)
        slope = both / (squares + 1e-300)
        rest = pd.DataFrame((theirs - slope * own).reshape(WEEKS, -1)).ffill().bfill()
        rest = rest.T.ffill().bfill().T.fillna(0)
        at = (weather.window - past[0]) % len(past)
        return cls(slope.ravel()[at], rest.to_numpy().ravel()[at])

    def beside(self, paths: Floats, columns: Ints) -> Floats:
        """Given the planned series' `paths` at these `columns` of the window."""
        return self.slope[columns] * paths + self.rest[columns]


def _read(other: SeriesModel, model: SeriesModel, rates: Rates, positions: Ints) -> Floats:
    """Its usual load at today's level. In its outages, that is what `model` took it to be."""
    end, at = other.series.end, other.series.grid.locate(model.series.grid.times(positions))
    readings = values_at(other.judged.at_level_of(end).learnable(end), at)
    load = readings * other.adjustments.counts_at(at)
    if other.name in model.giver_loads:
        taken = model.adjustments.usual_load(other.name, positions, None)
        load = np.where(np.isnan(load) & (at >= 0), taken, load)
    theirs = Rates.of(other, None) if other.series.unit else Rates(other.series.grid, rates.unit)
    factor = theirs.name and rates.name and conversion(theirs.name, rates.name)
    return theirs.of_values(load, at) * (factor or 1)
