"""Forecasts for weather at or past the end of the range that was learned from.

Each term of a model may be within its range while their sum is far above any load seen, as on a
record day after a record night. So the load itself is flattened above its record.
"""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.baseline.calendar_terms import NEW_SEASON_DAYS
from foreload.forecasting.baseline.model import levelled_off
from foreload.forecasting.features.batch import ForecastBatch

# The load levels off this share of its range above its record: in heat, when air conditioners run
# flat out, and in cold. Lower misses real records.
HEAT_HEADROOM, COLD_HEADROOM = 0.1, 0.5
RECORD_DAYS = 7  # The record includes the last days, which the fit may not have seen.
# The mean error of an effect that no data shows, as a share of it.
EXTRAPOLATION_ERROR = 0.5
# In a season never seen, the mean error is this share of the load's range. It fades over so many
# days of readings.
SEASON_ERROR, SEASON_SEEN_DAYS = 0.15, 7
# A season counts as another one over this stretch of departures, as shares of the ranges seen.
SEASON_SHIFT = (0.07, 0.12)


def flattened(batch: ForecastBatch, loads: Floats) -> Floats:
    """`loads` (issues × leads × any) levelled off above the record where the weather is extreme.

    Until the seasons have been seen, the record says nothing of what the load can reach.
    """
    model = batch.baseline.model
    low, record = model.scale.inverse(np.array([model.low, model.high]))
    if not model.knows_extremes or not (loads > record).any():
        return loads
    cold, hot = batch.drivers[0].extremes(batch.smoothed[0])
    headroom = np.where(hot > cold, HEAT_HEADROOM, COLD_HEADROOM)[..., None] * (record - low)
    cutoffs = batch.cutoffs[:, None]
    recent = batch.asof.load(cutoffs - 1 - np.arange(RECORD_DAYS * batch.per_day), cutoffs)
    excess = loads - np.fmax(np.fmax.reduce(recent, axis=1), record)[:, None, None]
    return loads - np.maximum(cold, hot)[..., None] * levelled_off(excess, headroom)


def extrapolation_error(batch: ForecastBatch, unit: Floats) -> Floats:
    """Issues × leads: the mean error that unseen weather or an unseen season adds.

    `unit` is the load that one unit of its scaled form stands for.
    """
    anchor = batch.baseline.model.scale.inverse(batch.features.anchor)[..., None]
    unseen = (anchor - flattened(batch, anchor))[..., 0] / 2
    held = [term.held(own) for term, own in zip(batch.drivers, batch.smoothed, strict=True)]
    if any((own != within).any() for own, within in zip(batch.smoothed, held, strict=True)):
        # As far again within the range, the effect is known: past it, it may be as steep.
        mirrored: list[Floats] = [
            2 * within - own for own, within in zip(batch.smoothed, held, strict=True)
        ]
        edge, inside = (
            batch.baseline.weather_effect(own, batch.targets) for own in (held, mirrored)
        )
        unseen = unseen + unit * np.maximum(np.abs(edge - inside), np.abs(batch.weather - edge))
    model = batch.baseline.model
    season = SEASON_ERROR * (model.high - model.low) * unseen_season(batch)[:, None] * unit
    return np.hypot(EXTRAPOLATION_ERROR * unseen, season)


def unseen_season(batch: ForecastBatch) -> Floats:
    """For each issue, 1 where a long gap has led into a season never seen, and 0 once it is."""
    model, cutoffs = batch.baseline.model, batch.cutoffs[:, None]
    if model.calendar.has_seasons:
        return np.zeros(len(cutoffs))
    positions = cutoffs - 1 - np.arange(0, NEW_SEASON_DAYS * batch.per_day, -(-batch.per_day // 24))
    departures = np.abs(batch.load(positions) - batch.baseline.calendar_effect(positions))
    read = ~np.isnan(departures)
    age = batch.clock.days[batch.clock.day(batch.cutoffs)] - model.calendar.first_day
    unseen = (1 - read.mean(axis=1) * NEW_SEASON_DAYS / SEASON_SEEN_DAYS).clip(0)
    # The season is no different if the readings since the gap, and the weather, are as before it.
    shift = (
        np.nansum(departures, axis=1) / read.sum(axis=1).clip(1) / (model.high - model.low + 1e-9)
    )
    for shares in beyond_range(batch).values():
        shift = shift + shares.max(axis=1, where=batch.wanted, initial=0)
    different = np.where(read.any(axis=1), np.interp(shift, SEASON_SHIFT, (0, 1)), 1)
    return unseen * different * (age > NEW_SEASON_DAYS)


def beyond_range(batch: ForecastBatch) -> dict[str, Floats]:
    """For each driver, issues × leads: by what share of its range it or its means lie beyond it."""
    return {
        term.name: np.abs(own - term.held(own)).max(axis=0) / (term.high - term.low + 1e-9)
        for term, own in zip(batch.drivers, batch.smoothed, strict=True)
        if term.label is None
    }
