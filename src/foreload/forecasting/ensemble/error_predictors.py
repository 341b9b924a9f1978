"""Signs, known at the issue time, of how large a forecast's error will be."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.forecasting.asof.feed_notes import feed_notes
from foreload.forecasting.ensemble.extremes import beyond_range, extrapolation_error, unseen_season
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.extrapolation import unfamiliarity
from foreload.notes import Note

# Errors grow about as this power of the lead; it widens intervals when the feed stalls.
LEAD_POWER = 0.25
# The factor on the width where no like day has a reading: no past error shows how wrong that is.
UNSEEN_WIDENING = 3.0
# A shorter history than this gets a warning, and less credibility.
FULL_HISTORY_DAYS = 28
# The main driver counts up to so many standard deviations: more extrapolates its effect further.
DRIVER_LIMIT = 3
# The share of the horizon's mean volatility added at each lead, so that none looks certain.
VOLATILITY_FLOOR = 0.1
# The day after an unusual one counts as this much of one.
DAY_AFTER_SHARE = 0.4
# Credibility halves where the experts disagree so many times more than usual.
HALVING_DISAGREEMENT = 3
# A driver gets a warning this share of its range beyond it. Lower warns of every small record.
NOTED_BEYOND = 0.02
GENERATION_DAYS = 10  # The spread of generation is compared with that of so many days.
_STEP = 0.01  # For the slope of the target's transform.


@dataclass(frozen=True, eq=False)
class UncertaintyInputs:
    """Issues × leads."""

    predictors: dict[str, Floats]  # Those of `calibration.PREDICTORS` that need no past errors.
    widening: Floats  # Factor for a stalled feed, and for times without a precedent.
    unseen: Bools  # Where a time that is forecast has no precedent.
    guessed: list[tuple[str, Bools]]  # Where each known driver had no value, the main one first.
    weather_error: Floats  # The mean error that this and unseen weather add, in the load's unit.
    beyond: dict[str, Floats]  # The share of its range by which each driver lies beyond it.
    new_season: Bools  # For each issue, whether its season is yet to be learned.
    familiarity: Floats  # 1 where the inputs are like those seen in training, falling toward 0.

    def notes(self, batch: ForecastBatch, issue: int) -> list[Note]:
        """A warning for each thing that makes one issue's forecast less sure than usual."""
        step, notes = batch.schedule.grid.step, []
        if late := int(batch.issues.cutoff[issue] - batch.last_observed[issue]):
            text = (
                f"The last {late:,} reading(s), {late * step.minutes / 60:,.10g} hours, are "
                "missing or unusable, so the intervals are wider."
            )
            notes.append(Note("late-readings", text, "warning", readings=late))
        if count := int(self.unseen[issue].sum()):
            notes.append(no_similar_day(count))
        used = [name for term in batch.drivers for name in term.weights]
        notes += feed_notes(batch.asof, batch.issues[issue : issue + 1], used)
        for name, shares in self.beyond.items():
            if count := int(((shares[issue] > NOTED_BEYOND) & batch.wanted[issue]).sum()):
                notes.append(driver_extreme(name, count))
        for name, absent in self.guessed:
            if count := int(absent[issue].sum()):
                notes.append(driver_missing(name, count))
        if self.new_season[issue]:
            text = (
                "The readings have a long gap, and few or none are of this season, so the "
                "intervals are much wider."
            )
            notes.append(Note("unseen-season", text, "warning"))
        if (days := _days_learned(batch)) < FULL_HISTORY_DAYS:
            notes.append(short_history(days))
        return notes


def no_similar_day(count: int) -> Note:
    text = (
        f"For {count} of the intervals forecast, no like day of the last weeks has a "
        "reading at that time, so the intervals there are much wider."
    )
    return Note("no-similar-day", text, "warning", intervals=count)


def driver_extreme(name: str, count: int) -> Note:
    text = (
        f"{name} is outside the range that was learned from for {count} of the "
        "intervals forecast. Its effect there is a guess, so the intervals are wider."
    )
    return Note("driver-extreme", text, "warning", driver=name, intervals=count)


def driver_missing(name: str, count: int) -> Note:
    text = (
        f"{name} is missing for {count} of the intervals forecast; it was carried "
        "forward from recent days, and the intervals there are wider."
    )
    return Note("driver-missing", text, "warning", driver=name, intervals=count)


def short_history(days: int) -> Note:
    text = f"Short history: a rough fallback learned from only {days} days."
    return Note("short-history", text, "warning", days=days)


def uncertainty_inputs(batch: ForecastBatch) -> UncertaintyInputs:
    baseline, features, clock = batch.baseline, batch.features, batch.asof.clock
    scale, day = baseline.model.scale, clock.day(batch.targets)
    anchor = np.clip(features.anchor, baseline.model.low, baseline.model.high)
    unit = (scale.inverse(anchor + _STEP) - scale.inverse(anchor)) / _STEP
    angle = 2 * np.pi * clock.slot(batch.targets) / clock.slots
    driver = np.clip(features.weather.get("driver0", 0 * anchor), -DRIVER_LIMIT, DRIVER_LIMIT)
    typical = np.average(features.volatility, axis=1, weights=batch.wanted, keepdims=True)
    volatility = features.volatility + VOLATILITY_FLOOR * typical + 1e-9
    change = np.abs(features.weather.get("weather_vs_like_days", 0 * anchor))
    lead = batch.targets - batch.issues.cutoff[:, None] + 1
    predictors = {
        "volatility": np.log(volatility * unit),
        "lead": np.log(lead),
        "generation": _generation(batch),
        "level": anchor,
        "unusual_day": baseline.unusual[day] + DAY_AFTER_SHARE * baseline.unusual[day - 1],
        "working": baseline.working[day],
        "weather_change": np.log1p(change / volatility),
        "driver": driver,
        "driver_squared": driver**2 / 2,
        "hour_sin": np.sin(angle),
        "hour_cos": np.cos(angle),
        "half_day_sin": np.sin(2 * angle),
        "half_day_cos": np.cos(2 * angle),
    }
    widening = (batch.leads / lead) ** LEAD_POWER
    widening *= np.where(features.unseen, UNSEEN_WIDENING, 1)
    guessed, familiarity = _drivers(batch)
    familiarity *= min(1, _days_learned(batch) / FULL_HISTORY_DAYS) ** 0.5
    weather_error = np.zeros(anchor.shape)
    for rank, (_, absent) in enumerate(guessed):
        weather_error = np.maximum(weather_error, absent * features.weather_swing / (1 + rank))
    weather_error = np.hypot(weather_error * unit, extrapolation_error(batch, unit))
    unseen = features.unseen & batch.wanted
    return UncertaintyInputs(
        predictors,
        widening,
        unseen,
        guessed,
        weather_error,
        beyond_range(batch),
        unseen_season(batch) > 0,
        familiarity,
    )


def _generation(batch: ForecastBatch) -> Floats:
    """The logarithm of how much less sure solar and wind make each target than its whole day
    has been of late; zero without them."""
    if (spread := batch.baseline.model.spread) is None:
        return np.zeros(batch.targets.shape)
    variance = spread.variances(batch.generated, batch.clock.slot(batch.targets)).sum(axis=0)
    past = batch.last_observed[:, None] - 1 - np.arange(GENERATION_DAYS * batch.per_day)
    usual = (batch.baseline.deviations**2).sum(axis=0).take(past, mode="clip").mean(axis=1)
    return np.log(variance / usual[:, None]) / 2


def _days_learned(batch: ForecastBatch) -> int:
    calendar = batch.baseline.model.calendar
    return int(calendar.last_day - calendar.first_day + 1)


def _drivers(batch: ForecastBatch) -> tuple[list[tuple[str, Bools]], Floats]:
    """Where known drivers are missing, and how familiar the drivers' values are."""
    asof, guessed = batch.asof, []
    outside = np.zeros(batch.targets.shape)
    for rank, term in enumerate(batch.baseline.model.inputs):
        values, real = batch.driver(rank, batch.targets)
        outside += unfamiliarity(values, term.low, term.high)
        if term.name in asof.known:
            guessed.append((term.name, ~real & batch.wanted))
    for name, count in batch.baseline.model.labels_seen.items():
        outside += asof.driver(name, batch.targets, batch.issues)[0] >= count
    return guessed, 1 / (1 + outside)


def credibility(
    familiarity: Floats, disagreement: Floats, usual_disagreement: float, widening: Floats
) -> Floats:
    """From 0 to 1: low for unfamiliar inputs, missing ones, and experts unusually far apart."""
    excess = disagreement / (HALVING_DISAGREEMENT * usual_disagreement + 1e-300)
    return np.round(familiarity / (1 + np.minimum(excess, 1e3) ** 2) / widening, 3)
