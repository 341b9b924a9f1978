"""What a view says about how far its forecasts can be trusted."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.extrapolation import unfamiliarity
from foreload.notes import Note

# Errors grow about as this power of the lead; it widens intervals when the feed stalls.
LEAD_POWER = 0.25
# The factor on the width where no like day has a reading: no past error shows how wrong that is.
UNSEEN_WIDENING = 3.0
FULL_HISTORY_DAYS = 28


@dataclass(frozen=True, eq=False)
class UncertaintyInputs:
    """Issues × leads."""

    predictors: dict[str, Floats]  # Those of `calibration.PREDICTORS` that need no past errors.
    widening: Floats  # Factor for a stalled feed, and for times without a precedent.
    unseen: Bools  # Where a time that is forecast has no precedent.
    guessed: dict[str, Bools]  # For each known driver, where it had no value.
    weather_error: Floats  # The mean error that this adds, in the load's unit.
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
            text = (
                f"For {count} of the intervals forecast, no like day of the last weeks has a "
                "reading at that time, so the intervals there are much wider."
            )
            notes.append(Note("no-similar-day", text, "warning", intervals=count))
        for name, absent in self.guessed.items():
            if count := int(absent[issue].sum()):
                text = (
                    f"{name} is missing for {count} of the intervals forecast; it was carried "
                    "forward from recent days, and the intervals there are wider."
                )
                notes.append(Note("driver-missing", text, "warning", driver=name, intervals=count))
        calendar = batch.baseline.model.calendar
        if (days := int(calendar.last_day - calendar.first_day + 1)) < FULL_HISTORY_DAYS:
            text = f"Short history: a rough fallback learned from only {days} days."
            notes.append(Note("short-history", text, "warning", days=days))
        return notes


def uncertainty_inputs(batch: ForecastBatch) -> UncertaintyInputs:
    baseline, features, clock = batch.baseline, batch.features, batch.asof.clock
    scale, day = baseline.model.scale, clock.day(batch.targets)
    anchor = np.clip(features.anchor, baseline.model.low, baseline.model.high)
    unit = (scale.inverse(anchor + 0.01) - scale.inverse(anchor)) / 0.01
    angle = 2 * np.pi * clock.slot(batch.targets) / clock.slots
    driver = np.clip(features.weather.get("driver0", 0 * anchor), -3, 3)
    typical = np.average(features.volatility, axis=1, weights=batch.wanted, keepdims=True)
    volatility = features.volatility + 0.1 * typical + 1e-9
    change = np.abs(features.weather.get("weather_vs_like_days", 0 * anchor))
    routine_lead = batch.targets - batch.issues.cutoff[:, None] + 1
    predictors = {
        "volatility": np.log(volatility * unit),
        "lead": np.log(routine_lead),
        "level": anchor,
        "unusual_day": baseline.unusual[day] + 0.4 * baseline.unusual[day - 1],
        "working": baseline.working[day],
        "weather_change": np.log1p(change / volatility),
        "driver": driver,
        "driver_squared": driver**2 / 2,
        "hour_sin": np.sin(angle),
        "hour_cos": np.cos(angle),
        "half_day_sin": np.sin(2 * angle),
        "half_day_cos": np.cos(2 * angle),
    }
    widening = (batch.leads / routine_lead) ** LEAD_POWER
    widening *= np.where(features.unseen, UNSEEN_WIDENING, 1)
    guessed, familiarity = _drivers(batch)
    structure_days = baseline.model.calendar.last_day - baseline.model.calendar.first_day
    familiarity *= min(1, (structure_days + 1) / FULL_HISTORY_DAYS) ** 0.5
    weather_error = np.zeros(anchor.shape)
    for rank, absent in enumerate(guessed.values()):
        weather_error = np.maximum(weather_error, absent * features.weather_swing / (1 + rank))
    unseen = features.unseen & batch.wanted
    return UncertaintyInputs(
        predictors, widening, unseen, guessed, weather_error * unit, familiarity
    )


def _drivers(batch: ForecastBatch) -> tuple[dict[str, Bools], Floats]:
    asof, guessed = batch.asof, {}
    outside = np.zeros(batch.targets.shape)
    for rank, item in enumerate(batch.baseline.model.inputs):
        values, real = batch.driver(rank, batch.targets)
        outside += unfamiliarity(values, item.low, item.high)
        if item.name in asof.known:
            guessed[item.name] = ~real & batch.wanted
    for name, count in batch.baseline.model.labels_seen.items():
        outside += asof.driver(name, batch.targets, batch.issues)[0] >= count
    return guessed, 1 / (1 + outside)


def credibility(
    familiarity: Floats, disagreement: Floats, usual_disagreement: float, widening: Floats
) -> Floats:
    """From 0 to 1: low for unfamiliar inputs, missing ones, and experts unusually far apart."""
    excess = disagreement / (3 * usual_disagreement + 1e-300)
    return np.round(familiarity / (1 + np.minimum(excess, 1e3) ** 2) / widening, 3)
