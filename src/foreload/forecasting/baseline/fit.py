"""Learning the baseline model from the readings known at a cutoff."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.rest_days import (
    USUAL_WORKDAY_WEIGHTS,
    is_rest_day,
)
from foreload.forecasting.baseline.calendar_terms import DAYS_FOR_SEASONS, CalendarTerms
from foreload.forecasting.baseline.driver_selection import select_inputs
from foreload.forecasting.baseline.driver_terms import with_real_drivers
from foreload.forecasting.baseline.interactions import LEAST_DAYS, Interactions
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.baseline.recurring_days import RecurringDays
from foreload.forecasting.generation.fit import fit_generation
from foreload.forecasting.generation.output import Generators
from foreload.forecasting.generation.spread import Spread
from foreload.forecasting.numerics.blocks import row_blocks
from foreload.forecasting.numerics.ridge import solve_slots
from foreload.forecasting.numerics.robust import (
    MAE_TO_VARIANCE,
    huber_weights,
    local_departures,
    local_median,
    robust_sigma,
)
from foreload.forecasting.numerics.target_transform import Scale

# Ridge penalties for a model that leaves this share of the variance. They grow with what it
# leaves, within these factors.
USUAL_NOISE, NOISE_FACTORS = 0.1, (0.01, 10)
LEVELS = ((np.inf, 0.05), (2.5, 0.35), (0.0, 1.5))
# A short history fits its own weather spells too well for its errors to show the noise. Penalties
# double at this many days, and grow with the square of the shortfall up to a limit.
SHORT_DAYS, SHORT_FACTOR = 500, 40
# Older days count less, since equipment and habits change.
HALF_LIFE_DAYS = 1100
# The level may wander on this time scale without being blamed on the weather.
DRIFT_DAYS = 25
# Errors beyond this many mean errors count less: lower resists outages, and learns peaks worse.
HUBER_LIMIT = 2.5
# A holiday's drop is measured against a rest day's, or so many median daily departures if more.
LEAST_HOLIDAY_DEPARTURES = 6
# A day's departure counts up to so many standard deviations toward a recurring effect.
DEPARTURE_LIMIT = 20
# The usual week holds until so many days show another, by so many standard errors.
WEEK_LEAST_DAYS, WEEK_STANDARD_ERRORS = 14, 4
# The spread of generation is learned from so many days, which count half after the second number.
SPREAD_DAYS, SPREAD_HALF_LIFE = 120, 30


def fit_baseline(asof: AsOfData, start: int, cutoff: int) -> BaselineModel:
    """Learn from the readings from `start` on that are known at `cutoff`."""
    clock, span = asof.clock, np.arange(start, cutoff)
    load = asof.load(span, cutoff)
    rows = span[~np.isnan(load)]
    load, scale = load[rows - start], Scale.of(load)
    generation, gross = fit_generation(asof, rows, load), load
    if generation:
        scale = Scale.of(load, logarithmic=False)
        gross = load + Generators(generation, asof).observed(rows).total
    selection = select_inputs(asof, rows, scale.forward(gross), generation.feeds)
    if selection.generation:  # It subtracts from the load, and can take it below zero.
        scale = Scale.of(load, logarithmic=False)
    scaled, net = scale.forward(gross), scale.forward(load)
    first_day, last_day = clock.days[clock.day(rows[[0, -1]])].tolist()
    counts = np.bincount(clock.slot(rows), minlength=clock.slots)
    profile = np.bincount(clock.slot(rows), scaled, clock.slots) / np.maximum(counts, 1)
    workday_weights, rest_drop = _weekly_pattern(clock.days[clock.day(rows)], scaled)
    model = BaselineModel(
        scale,
        CalendarTerms(first_day, last_day, workday_weights),
        selection.inputs,
        selection.past_covariates,
        selection.reasons,
        profile,
        np.empty(0),
        float(net.min()),
        float(net.max()),
        bool(load.min() >= 0) and not (selection.generation or generation),
        {
            name: int(np.nan_to_num(asof.observed(name)[0][rows]).max()) + 1
            for name in asof.series.categories
        },
        generation=generation,
    )
    model = _Fit(model, asof, rows, scaled).solved(rest_drop)
    return replace(model, spread=_spread(model, asof, rows)) if generation else model


def _spread(model: BaselineModel, asof: AsOfData, rows: Ints) -> Spread:
    rows = rows[-SPREAD_DAYS * asof.per_day :]
    baseline = BaselineComponents(model, asof)
    errors, clock = model.scale.spread * baseline.residuals[rows], asof.clock
    output = baseline.generated([smoothed[:, rows] for smoothed in baseline.smoothed], rows)
    return Spread.fit(
        errors, output, clock.slot(rows), clock.day(rows), clock.slots, SPREAD_HALF_LIFE
    )


class _Fit:
    """The training table, slots × days × [terms, load], and the passes over it."""

    def __init__(self, model: BaselineModel, asof: AsOfData, rows: Ints, scaled: Floats) -> None:
        clock, baseline = asof.clock, BaselineComponents(model, asof)
        self.model, self.asof = model, asof
        first, last = clock.day(rows[[0, -1]]).tolist()
        self.days = np.arange(first, last + 1)
        positions = clock.at(self.days, np.arange(clock.slots)[:, None])
        load = np.full(asof.stop, np.nan)
        load[rows] = scaled
        self.load = load.take(positions, mode="clip") - model.profile[:, None]
        self.usable = with_real_drivers(~np.isnan(self.load), model.inputs, asof, positions)
        self.load[~self.usable] = 0
        smoothed = [own.take(positions, axis=1, mode="clip") for own in baseline.smoothed]
        weather = baseline.weather_terms(smoothed, positions)
        self.smoothed, self.positions = smoothed, positions
        self.recency = 0.5 ** ((self.days[-1] - self.days) / HALF_LIFE_DAYS)
        self.width = len(baseline.day_columns)
        self.table = np.empty((*positions.shape, self.width + len(weather) + 1), np.float32)
        self.table[..., self.width : -1] = np.moveaxis(weather, 0, -1)
        self.robust: Floats = np.ones(positions.shape)
        self.drift, self.noise = np.zeros(len(self.days)), 1.0

    def solved(self, rest_drop: float) -> BaselineModel:
        calendar = self.model.calendar
        dates = self.asof.clock.days[self.days]
        coefficients, daily = self._pass(calendar)
        if len(self.days) > DAYS_FOR_SEASONS:
            kept = ~is_rest_day(calendar.workday_weight(dates)) & ~np.isnan(daily)
            if self.asof.settings.country is None and kept.any():
                least = LEAST_HOLIDAY_DEPARTURES * float(np.median(np.abs(daily[kept])))
                depth = max(rest_drop, least, 1e-6)
                found = RecurringDays(dates[kept], drops=-daily[kept] / depth)
                calendar = replace(calendar, recurring_days=found)
                daily = self._pass(calendar)[1]
            if kept.any():
                typical = robust_sigma(daily[kept]) + 1e-6
                departures = np.clip(daily[kept] / typical, -DEPARTURE_LIMIT, DEPARTURE_LIMIT)
                found = replace(calendar.recurring_days, days=dates[kept], departures=departures)
                calendar = replace(calendar, recurring_days=found)
        coefficients, _ = self._pass(calendar)
        model = replace(self.model, calendar=calendar, coefficients=coefficients)
        if self.asof.settings.effort == "fast" or self.usable.sum() < LEAST_DAYS * len(self.load):
            return model
        X = BaselineComponents(model, self.asof).network_inputs(self.smoothed, self.positions)
        chances = np.broadcast_to(self.recency, self.load.shape)[self.usable]
        X, residuals, rng = X[self.usable], self.residuals[self.usable], np.random.default_rng(0)
        return replace(model, interactions=Interactions.fit(X, residuals, chances, rng))

    def _pass(self, calendar: CalendarTerms) -> tuple[Floats, Floats]:
        """Solve, then renew drift and weights. Also returns each day's departure from its weeks."""
        table = self.table
        terms = np.array(list(calendar.columns(self.asof).values())).T
        table[..., : self.width], table[..., -1] = terms[self.days], self.load - self.drift
        roots = np.sqrt(self.usable * self.robust * self.recency)[..., None]
        gram = np.empty((len(table), table.shape[2], table.shape[2]))
        for slots in row_blocks(len(table), table[0].size):
            weighted = table[slots] * roots[slots]
            gram[slots] = weighted.mT @ weighted
        shrinkage = min(1 + (SHORT_DAYS / self.usable.any(axis=0).sum()) ** 2, SHORT_FACTOR)
        levels = tuple((width, penalty * self.noise * shrinkage) for width, penalty in LEVELS)
        coefficients = solve_slots(gram, levels)
        errors = self.load - (table[..., :-1] @ coefficients[..., None].astype(np.float32))[..., 0]
        with np.errstate(invalid="ignore"):
            daily = pd.Series((errors * self.usable).sum(axis=0) / self.usable.sum(axis=0))
        self.drift = local_median(daily, DRIFT_DAYS).fillna(0).to_numpy()
        self.residuals = errors = errors - self.drift
        typical = float(np.abs(errors[self.usable]).mean())
        self.robust = huber_weights(errors, typical, HUBER_LIMIT)
        self.noise = float(np.clip(MAE_TO_VARIANCE * typical**2 / USUAL_NOISE, *NOISE_FACTORS))
        return coefficients, local_departures(daily).to_numpy()


def _weekly_pattern(days: Ints, scaled: Floats) -> tuple[tuple[float, ...], float]:
    """Each weekday's workday weight, and how far the quietest lies below an ordinary one."""
    daily = pd.Series(scaled).groupby(days).mean()
    local = local_departures(daily, 7)
    by_weekday = local.groupby(weekdays(daily.index.to_numpy())).median()
    apart = (by_weekday - by_weekday.median()).reindex(range(7), fill_value=0.0).to_numpy()
    widest = apart[np.abs(apart).argmax()]
    chance = WEEK_STANDARD_ERRORS * local.std() / np.sqrt(len(daily) / 7)
    if len(daily) < WEEK_LEAST_DAYS or abs(widest) <= chance:
        return USUAL_WORKDAY_WEIGHTS, 0.0
    return tuple(np.clip(1 - apart / widest, 0, 1).tolist()), max(0.0, -float(widest))
