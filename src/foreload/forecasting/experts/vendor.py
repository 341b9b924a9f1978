"""Someone else's forecast of the load, followed one for one and corrected by its recent errors.

To the other experts it is a driver like the weather: smoothed, bent at knots and shrunk. On a
short history that loses much of what a good forecast knows.
"""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.units import driver_kind
from foreload.data.vocabulary import FORECAST
from foreload.errors import UnsuitableError
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.learners.ridge import solve_gram

# A known driver is a forecast of the load if, over the last so many days, its errors scatter by
# under this share of the load's own scatter, and their mean is under this share of the load.
JUDGED_DAYS, MOST_SCATTER, MOST_BIAS = 365, 0.6, 0.25
LEAST_READINGS = 14
# Its errors are averaged over each of these many days, in all and at the same time of day.
MEMORY_DAYS = (1, 7, 28)
FADING_HOURS = 6.0  # The latest error fades over so many hours.
# The ridge penalty, in days of errors. Lower corrects a bias sooner, and adds noise where none is.
PENALTY_DAYS = 3.0
ERROR_LIMIT = 4.0  # Errors count up to this many times their mean size.


class VendorForecast(Expert):
    """Follows the best of the known drivers that forecast the load; the others help correct it."""

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        found = _load_forecasts(batch.latest)
        self.names_, self.factors_ = list(found), np.array(list(found.values()))
        if not found:
            raise UnsuitableError("no known driver is a forecast of the load", code="no-vendor")
        errors = batch.outcomes - self._seen(batch, batch.targets)
        known = ~np.isnan(errors)
        if not known.any():
            raise UnsuitableError(f"{self.names_[0]} has never arrived before an issue time")
        self.limit_ = ERROR_LIMIT * float(np.abs(errors[known]).mean())
        rows = np.c_[self._terms(batch)[known], errors[known].clip(-self.limit_, self.limit_)]
        per_day = len(rows) / batch.day_count(batch.targets[known])
        penalty = PENALTY_DAYS * per_day * float(np.mean(rows[:, -1] ** 2))
        self.weights_ = solve_gram(rows.T @ rows, penalty + 1e-12)

    def predict(self, batch: ForecastBatch) -> Floats:
        """Where the vendor's forecast has not arrived, the baseline at its recent level."""
        corrected = self._seen(batch, batch.targets) + self._terms(batch) @ self.weights_
        return np.where(np.isnan(corrected), batch.features.anchor, corrected)

    def _seen(self, batch: ForecastBatch, positions: Ints, rank: int = 0) -> Floats:
        """A vendor's forecast as each issue knew it, on the scale of the outcomes; else NaN."""
        values, real = batch.asof.driver(self.names_[rank], positions, batch.issues)
        values = np.where(real, self.factors_[rank] * values, np.nan)
        # Readings before a step have been moved to the level after it, which is no error of theirs.
        values = batch.asof.judged.at_present_level(values, positions)
        return batch.baseline.model.scale.forward(values)

    def _terms(self, batch: ForecastBatch) -> Floats:
        """Issues × leads × terms: the recent errors, and how the other vendors differ."""
        per_day, targets, days = batch.per_day, batch.targets, max(MEMORY_DAYS)
        past = batch.last_observed[:, None] - days * per_day + np.arange(days * per_day)
        errors = (batch.load(past) - self._seen(batch, past)).clip(-self.limit_, self.limit_)
        slots = (batch.leads - 1) % per_day
        terms = [errors[:, -1:] * np.exp(-batch.leads / (FADING_HOURS * batch.asof.per_hour))]
        for count in MEMORY_DAYS:
            recent = errors[:, -count * per_day :]
            by_slot = _mean(recent.reshape(len(past), count, per_day))
            terms += [_mean(recent)[:, None], np.take_along_axis(by_slot, slots, axis=1)]
        best, *others = (self._seen(batch, targets, rank) for rank in range(len(self.names_)))
        terms += [other - best for other in others]
        return np.nan_to_num(np.stack(np.broadcast_arrays(*terms), axis=-1))


def _load_forecasts(latest: ForecastBatch) -> dict[str, float]:
    """The known drivers that forecast the load, best first, each with its factor to that unit.

    Only one that is named as a forecast may be in another unit.
    """
    asof, cutoff = latest.asof, int(latest.cutoffs[0])
    positions = np.arange(max(cutoff - JUDGED_DAYS * asof.per_day, asof.origin), cutoff)
    readings, found = asof.judged.as_it_was(asof.load(positions, cutoff), positions), []
    for name in asof.known:
        if driver_kind(name) or name in asof.series.categories:
            continue
        values, real = asof.driver(name, positions[None], latest.issues)
        both = real[0] & ~np.isnan(readings)
        load, values = readings[both], values[0, both]
        if len(load) < LEAST_READINGS or not values.any():
            continue
        size = np.abs(load).mean()
        ratio = float(size / np.abs(values).mean())
        for factor in (1.0, ratio) if FORECAST.within(name) else (1.0,):
            errors = load - factor * values
            unbiased = abs(errors.mean()) < MOST_BIAS * size
            if unbiased and _scatter(errors) < MOST_SCATTER * _scatter(load):
                found.append((_scatter(errors), name, factor))
                break
    return {name: factor for _, name, factor in sorted(found)}


def _scatter(values: Floats) -> float:
    return float(np.abs(values - np.median(values)).mean())


def _mean(values: Floats) -> Floats:
    """Along the second axis, of those that are known; 0 if none is."""
    return np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1).clip(1)
