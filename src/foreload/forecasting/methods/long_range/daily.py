"""Paths for daily and finer data: the baseline model, a wandering level, and past residuals."""

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.methods.long_range.analogues import analogues
from foreload.forecasting.methods.long_range.gaussian_process import mirrored
from foreload.forecasting.methods.long_range.outlier_days import OutlierDays
from foreload.forecasting.methods.long_range.trend import Level, whole_load
from foreload.forecasting.methods.long_range.weather import LoadPaths, WeatherScenarios, in_turn

# Errors exceed the residuals of training by this share after one year of it, and by less later...
OUT_OF_SAMPLE = 0.25
# ...and by this share more in a season that lies so many days from any that was seen.
UNSEEN, UNSEEN_DAYS = 0.8, 60
# A change in the daily profile is taken from so many days, and forgotten over the second figure.
PROFILE_DAYS, PROFILE_MEMORY_DAYS = 21, 60
# Residuals come from up to so many days earlier or later in the year: more blurs the season.
SHIFT_DAYS = 21
# A time of day's change, or its residuals' size, is shrunk as if so many more days had shown none.
PROFILE_PRIOR_DAYS, SIZE_PRIOR_DAYS = 0.2 * PROFILE_DAYS, 5
# At most this share of a day's residual lasts into the next: what lasts longer is the level's.
MOST_PERSISTENCE = 0.95
# Residuals are clipped to these quantiles, so that one fault does not recur in the paths.
CLIPPED_LEVELS = (0.0005, 0.9995)
# A load has bursts if this quantile of its readings over their fit is at least the second figure.
# Lower would also bound loads whose errors do grow with them.
BURST_LEVEL, BURST = 0.995, 2.0
# Members × intervals whose weather terms are held at once.
BLOCK_CELLS = 100_000


def daily_ensemble(
    baseline: BaselineComponents,
    usable: Ints,
    window: Ints,
    weather: WeatherScenarios,
    count: int,
    rng: np.random.Generator,
    scatter: bool,
) -> LoadPaths:
    """`count` paths over `window`, which starts at the cutoff, from the `usable` readings.

    `scatter` adds past residuals.
    """
    model, asof = baseline.model, baseline.asof
    clock = asof.clock
    today = int(clock.day(usable[-1]))
    residuals = baseline.residuals[usable].astype(float)
    residuals = np.clip(residuals, *np.quantile(residuals, CLIPPED_LEVELS))
    # The baseline model keeps each day's shape. Season and trend are relearned with the level.
    usual = baseline.usual.mean(axis=1)
    past = clock.day(usable) - today
    unexplained = residuals + usual[past + today]
    load_size = whole_load(model.scale, asof.readings[usable[past > -YEAR_DAYS]])
    outlier_days = OutlierDays.find(residuals, past, load_size)
    calm = outlier_days.calm
    weekly = pd.DataFrame({"day": past, "value": unexplained})[calm].groupby(-past[calm] // 7)
    weeks = weekly.mean()[::-1]
    level = Level.fit(weeks["day"].to_numpy(), weeks["value"].to_numpy(), load_size)
    detrended = unexplained - level.mean(np.arange(past[0], 1.0))[past - past[0]]

    days, day = np.unique(clock.day(window) - today, return_inverse=True)
    kept, unforeseen = _persistence(detrended[calm], past[calm], days)
    anomaly = kept * detrended[-asof.per_day :].mean()
    expected = baseline.calendar_effect(window) + (anomaly - usual[days + today])[day]
    expected += _profile_change(baseline, usable[calm], residuals[calm], window)
    paths, sizes = _past_residuals(baseline, usable, detrended, window, weather, count)
    # What the fit has missed is a lasting error. More scatter in its place would lift the peaks.
    missed = np.sqrt(_widening(past, days) ** 2 - 1)[day] * sizes
    paths += mirrored(rng, count, 1).astype(np.float32) * missed.astype(np.float32)
    paths *= unforeseen[day] * scatter
    burst = _largest_burst(baseline, usable)
    scattered = 0.0 if burst is None else paths.copy()
    stepped = rng.permutation(count) < round(outlier_days.chance * count)
    paths[stepped] += (outlier_days.latest * (1 - kept))[day]
    paths += level.paths(1.0 * days, count, rng, noisy=False).astype(np.float32)[:, day]
    effects = expected.astype(np.float32) + _weather_effect(baseline, weather, window)
    paths += in_turn(effects, count)
    load = model.scale.inverse(paths)
    if burst is not None:
        np.minimum(load, model.scale.inverse(paths - scattered) + burst, out=load)
    return LoadPaths(load, weather, level.growth)


def _largest_burst(baseline: BaselineComponents, usable: Ints) -> float | None:
    """The most by which a reading has exceeded the fit, for a load with bursts on a log scale.

    A burst adds to the load. Its residual is a factor, which would grow with a higher load.
    """
    scale, readings = baseline.model.scale, baseline.asof.readings[usable]
    residuals = baseline.residuals[usable]
    if scale.knee is None or np.quantile(residuals, BURST_LEVEL) * scale.spread < np.log(BURST):
        return None
    return float((readings - scale.inverse(scale.forward(readings) - residuals)).max())


def _persistence(residuals: Floats, past: Ints, days: Ints) -> tuple[Floats, Floats]:
    """How much of the last day's residual is left on the coming `days`, and the share of a
    residual's size that this leaves open."""
    daily = pd.Series(residuals).groupby(past).mean().to_numpy()
    squares = daily @ daily + 1e-300
    kept = np.clip(daily[1:] @ daily[:-1] / squares, 0, MOST_PERSISTENCE) ** np.maximum(days, 0.5)
    foretold = kept**2 * min(squares / len(daily) / (np.mean(residuals**2) + 1e-300), 1)
    return kept, np.sqrt(1 - foretold)


def _widening(past: Ints, days: Ints) -> Floats:
    """By how much errors on the coming `days` exceed residuals on the `past` ones."""
    years = max(-past[0] / YEAR_DAYS, 1)
    unseen = np.minimum(days % YEAR_DAYS, past[0] + YEAR_DAYS - days % YEAR_DAYS)
    return 1 + OUT_OF_SAMPLE / years**0.5 + UNSEEN * np.clip(unseen / UNSEEN_DAYS, 0, 1)


def _profile_change(
    baseline: BaselineComponents, usable: Ints, residuals: Floats, window: Ints
) -> Floats:
    """How each time of day has lately lain from the rest of its day, fading with the lead."""
    clock = baseline.asof.clock
    age = clock.day(usable[-1]) - clock.day(usable)
    weights, slot = np.exp(-age / PROFILE_DAYS), clock.slot(usable)
    centred = residuals - np.average(residuals, weights=weights)
    totals = np.bincount(slot, weights, clock.slots) + PROFILE_PRIOR_DAYS
    change = np.bincount(slot, weights * centred, clock.slots) / totals
    lead = clock.day(window) - clock.day(usable[-1])
    return change[clock.slot(window)] * np.exp(-lead / PROFILE_MEMORY_DAYS)


def _past_residuals(
    baseline: BaselineComponents,
    usable: Ints,
    residuals: Floats,
    window: Ints,
    weather: WeatherScenarios,
    count: int,
) -> tuple[Floats, Floats]:
    """Past residuals of the same season, rescaled between working and rest days, and their size.

    Where it can, a path takes those of the days that its weather comes from: the hottest day's
    residual is not that of any other day.
    """
    asof = baseline.asof
    sizes = residual_sizes(baseline, usable, residuals, np.arange(asof.stop))
    standard, present = np.zeros(asof.stop, np.float32), np.zeros(asof.stop, bool)
    standard[usable], present[usable] = residuals / sizes[usable], True
    source = analogues(asof, present, window, count, SHIFT_DAYS)[0]
    source = source[np.random.default_rng(0).permutation(count)]  # The same for all series.
    if weather.source is not None:
        own = in_turn(weather.source, count)
        source = np.where(present[own], own, source)
    paths, size = standard[source], sizes[window].astype(np.float32)
    return (paths - np.median(paths, axis=0)) * size, size


def residual_sizes(
    baseline: BaselineComponents, usable: Ints, residuals: Floats, positions: Ints
) -> Floats:
    """The usual size of a residual at `positions`, by time of day on working and on rest days."""
    clock = baseline.asof.clock

    def kind(positions: Ints) -> Ints:
        return 2 * clock.slot(positions) + (baseline.working[clock.day(positions)] > 0.5)

    squares = np.bincount(kind(usable), residuals**2, 2 * clock.slots)
    counts = np.bincount(kind(usable), minlength=2 * clock.slots) + SIZE_PRIOR_DAYS
    return np.sqrt((squares + SIZE_PRIOR_DAYS * residuals.var()) / counts)[kind(positions)] + 1e-12


def _weather_effect(
    baseline: BaselineComponents, weather: WeatherScenarios, window: Ints
) -> Floats:
    if not weather.paths:
        return baseline.weather_effect([], window)[None]
    members = len(weather.paths[0])
    effect = np.zeros((members, len(window)), np.float32)
    block = max(1, BLOCK_CELLS // len(window))
    inputs = list(zip(baseline.model.inputs, baseline.smoothed, weather.paths, strict=True))
    for start in range(0, members, block):
        rows = slice(start, start + block)
        smoothed = [
            term.smoothed(baseline.asof, paths[rows], past[:, window[:1] - 1])
            for term, past, paths in inputs
        ]
        positions = np.broadcast_to(window, effect[rows].shape)
        effect[rows] = baseline.weather_effect(smoothed, positions)
    return effect
