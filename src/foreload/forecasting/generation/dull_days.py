"""Solar without an irradiance: dull days show the gross load, and clear ones the panels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation import placing
from foreload.forecasting.generation.attribution import bounded_mean
from foreload.forecasting.generation.capacity import capacity_steps
from foreload.forecasting.generation.model import HIGHEST_INDEX, Capacity, Panels, Solar
from foreload.forecasting.generation.panels import middles
from foreload.forecasting.generation.sample import rests
from foreload.weather.locations import Point

# Signs of solar are sought in the last so many days, and need so many of them.
SIGN_DAYS, LEAST_DAYS = 180, 10
# Midday is so many hours either side of noon, and night from so many on.
MIDDAY_HOURS, NIGHT_HOURS = 2, 9
# On this share of days the midday load lies under the night's lowest by so many times the change
# from night to night, and by this share of the night's load. Lower takes a lunch break for solar.
DIP_DAYS, DIP_SIZES, DIP_SHARE = 0.15, 3, 0.25
# Clouds change the midday load from day to day so many times more than the night's changes.
CLOUD_RATIO = 2
# Unless the meter exports, the dip lies within so many hours of noon by the place or the clock.
NOON_HOURS = 2.5
DULL_LEVEL = 0.9  # The first guess of the gross load is this quantile at each time of day.
NIGHT_DAYS = 15  # The gross load's level follows that of so many nights.
ROUNDS = 15  # Of expectation maximisation. More changes little.
LOWEST_INDEX = 0.03  # Even a very dull day has some light.
BRIGHT_SHARE = 0.5  # A day's output is judged where the clear sky gives this share of its most.


def solar_noon(asof: AsOfData, rows: Ints, load: Floats, place: Point | None) -> float | None:
    """The hour (UTC) of a dip in the load that only solar explains; None if there is none.

    Street lights and night storage also draw less by day, but alike on every day.
    """
    recent = rows > rows[-1] - SIGN_DAYS * asof.per_day
    hours, load = 24 * middles(asof.series.grid, rows[recent]), load[recent]
    hour, first = np.floor(hours).astype(int), int(hours[0]) // 24 * 24
    size = (hour[-1] - first) // 24 * 24 + 24
    counts = np.bincount(hour - first, minlength=size)
    hourly = np.bincount(hour - first, load, size) / np.where(counts, counts, np.nan)
    hourly = pd.Series(hourly).ffill(limit=1).to_numpy()  # A grid of two hours skips every other.
    profile = pd.DataFrame(hourly.reshape(-1, 24)).quantile(DIP_DAYS).to_numpy()
    window = range(-MIDDAY_HOURS, MIDDAY_HOURS + 1)
    noon = int(np.argmin(np.sum([np.roll(profile, n) for n in window], axis=0)))
    days = pd.DataFrame(np.roll(hourly, 12 - noon).reshape(-1, 24)).dropna().to_numpy()
    if len(days) < LEAST_DAYS:
        return None
    apart = np.abs(np.arange(24) - 12)
    midday, night = days[:, apart <= MIDDAY_HOURS], days[:, apart >= NIGHT_HOURS]
    means = midday.mean(axis=1), night.min(axis=1), night.mean(axis=1)
    by_day, floor_change, by_night = (np.median(np.abs(np.diff(own))) for own in means)
    dip = np.quantile(means[1] - means[0], 1 - DIP_DAYS)
    weekly = np.median(np.abs(means[0][7:] - means[0][:-7]))
    exports = np.quantile(means[0], DIP_DAYS) < 0 <= np.median(means[1])
    if place is not None and asof.series.grid.zone is not None:
        usual = 12 - place.longitude / 15
    else:
        usual = 12 + hours[-1] - asof.clock.slot(rows[-1:])[0] / asof.per_hour
    timely = abs((noon + 0.5 - usual + 12) % 24 - 12) <= NOON_HOURS
    deep = dip > max(DIP_SIZES * floor_change, DIP_SHARE * abs(np.median(means[1])))
    cloudy = min(by_day, weekly) > CLOUD_RATIO * (floor_change if exports else by_night)
    return noon + 0.5 if deep and cloudy and (exports or timely) else None


def fit_without_irradiance(
    asof: AsOfData, rows: Ints, load: Floats, noon: float, place: Point | None
) -> Solar | None:
    days = middles(asof.series.grid, rows)
    night = np.abs((24 * days - noon + 12) % 24 - 12) >= NIGHT_HOURS
    implied = _dull_load(asof, rows, load, night) - load
    times, clear = placing.clearest(asof, rows, implied)
    growth = Capacity((0.0,), (1.0,))

    def misfit(panels: Panels) -> Floats:
        unit = growth.at(times) * panels.outputs(times, (1.0,))[0]
        return clear - unit * (unit @ clear) / (unit @ unit + 1e-300)

    place = placing.believed(place, misfit, times, clear, level=False)
    starts = placing.starting_points(times, clear, place)
    panels = placing.best_panels(misfit, starts, place, level=False)
    # Again with the capacity's steps, so that panels which were added do not pass for a season.
    growth = _capacity(days, panels.outputs(days, (1.0,))[0], implied)
    panels = placing.best_panels(misfit, [panels.point], place, level=False)
    panels = placing.with_clipping(misfit, panels, times)
    unit = panels.outputs(days, (1.0,))[0]
    growth = _capacity(days, unit, implied)
    output = solar_by_dull_days(asof, rows, load, growth.at(days) * unit)
    factor = clear_day_factor(asof, rows, output, panels, growth)
    capacity = growth.times(factor)
    if not capacity.sizes[-1] > 0:
        return None
    return Solar(panels, capacity, float(output.sum() / (capacity.at(days) @ unit)))


def clear_day_factor(
    asof: AsOfData, rows: Ints, output: Floats, panels: Panels, capacity: Capacity
) -> float:
    """The factor on the `capacity` with which the panels give the `output` of clear days."""
    times, clear = placing.clearest(asof, rows, output)
    modelled = capacity.at(times) * panels.outputs(times, (1.0,))[0]
    return float(modelled @ clear / (modelled @ modelled + 1e-300))


def solar_by_dull_days(asof: AsOfData, rows: Ints, load: Floats, clear: Floats) -> Floats:
    """The likeliest output, if it is anywhere between nothing and that of the `clear` sky, and the
    gross load is its nights' level plus a normal amount for each hour and kind of day."""
    level = _night_level(asof, rows, load, clear == 0)
    above, groups = load - level, _groups(asof, rows)
    counts = np.maximum(np.bincount(groups), 1)
    gross = _dull_load(asof, rows, load, clear == 0) - level
    spread = np.full(len(rows), np.std(above[clear == 0]) if (clear == 0).any() else above.std())
    least, room = LOWEST_INDEX * clear, (HIGHEST_INDEX - LOWEST_INDEX) * clear
    for _ in range(ROUNDS):
        output, variance = bounded_mean(gross - above - least, spread + 1e-9, room)
        output += least
        gross = (np.bincount(groups, above + output) / counts)[groups]
        squares = (above + output - gross) ** 2 + variance
        spread = np.sqrt(np.bincount(groups, squares) / counts)[groups]
    return output


def with_clear_days(asof: AsOfData, rows: Ints, load: Floats, solar: Solar) -> Solar:
    """`solar` from an irradiance, with no more capacity than the load's clearest days show."""
    days = middles(asof.series.grid, rows)
    clear = solar.capacity.at(days) * solar.panels.outputs(days, (1.0,))[0]
    output = solar_by_dull_days(asof, rows, load, clear)
    factor = clear_day_factor(asof, rows, output, solar.panels, solar.capacity)
    factor = float(np.clip(factor, solar.belief, 1))
    return replace(solar, capacity=solar.capacity.times(factor), belief=solar.belief / factor)


def _capacity(days: Floats, unit: Floats, implied: Floats) -> Capacity:
    """From the best day of each week, which is seldom far from clear."""
    table = pd.DataFrame({"unit": unit, "output": implied}).groupby(np.floor(days))
    bright = unit > BRIGHT_SHARE * table["unit"].transform("max").to_numpy()
    ratios = pd.Series(implied[bright] / unit[bright]).groupby(np.floor(days[bright])).quantile(0.9)
    best = ratios.groupby(ratios.index // 7).transform("max")
    weights = table["unit"].max()[best.index].to_numpy()
    return capacity_steps(best.index.to_numpy(), weights, weights * best.to_numpy(), lasting=7)


def _dull_load(asof: AsOfData, rows: Ints, load: Floats, night: Bools) -> Floats:
    level = _night_level(asof, rows, load, night)
    above, groups = pd.Series(load - level), _groups(asof, rows)
    dull = above.groupby(groups).transform("quantile", DULL_LEVEL).to_numpy()
    return level + dull - (np.quantile(above[night], DULL_LEVEL) if night.any() else 0)


def _night_level(asof: AsOfData, rows: Ints, load: Floats, night: Bools) -> Floats:
    if not night.any():
        return np.zeros(len(rows))
    day = asof.clock.day(rows)
    nights = pd.Series(load[night]).groupby(day[night]).median()
    level = nights.rolling(NIGHT_DAYS, center=True, min_periods=1).median()
    return np.interp(day, level.index, level)


def _groups(asof: AsOfData, rows: Ints) -> Ints:
    clock = asof.clock
    return 2 * (clock.slot(rows) * min(48, clock.slots) // clock.slots) + rests(asof, rows)
