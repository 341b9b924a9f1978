"""The structural model: the load that weather and calendar alone lead one to expect."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import weekdays
from foreload.forecasting.anniversaries import Anniversaries
from foreload.forecasting.calendar_terms import (
    DAYS_FOR_SEASONS,
    RARE_TERMS,
    SLOW_TERMS,
    YEAR_DAYS,
    CalendarTerms,
)
from foreload.forecasting.inputs import Input
from foreload.forecasting.interactions import LEAST_DAYS, Interactions
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.scaling import Scale
from foreload.forecasting.selection import select_inputs
from foreload.forecasting.slot_ridge import huber_weights, solve_slots

# Penalties for a model that leaves a tenth of the variance; they grow with what it leaves.
LEVELS = ((np.inf, 0.05), (2.5, 0.35), (0.0, 1.5))
# A short history fits its own weather spells too well for its errors to show the noise. Penalties
# double at this many days, and grow with the square of the shortfall up to a limit.
SHORT_DAYS, SHORT_FACTOR = 500, 40
# Older days count less, since equipment and habits change.
HALF_LIFE_DAYS = 1100
# The level may wander on this time scale without being blamed on the weather.
DRIFT_DAYS = 25


@dataclass(frozen=True, eq=False)
class Structure:
    """A ridge regression for each slot, on the scaled load. Calendar terms come first."""

    scale: Scale
    calendar: CalendarTerms
    inputs: tuple[Input, ...]
    echoes: tuple[Input, ...]
    reasons: dict[str, str]
    profile: Floats
    coefficients: Floats
    low: float  # The range of the scaled load in training.
    high: float
    never_negative: bool  # Nor is there generation behind the meter that could make it so.
    labels_seen: dict[str, int]  # For each text driver, how many of its labels training saw.
    interactions: Interactions | None = None

    @classmethod
    def fit(cls, knowledge: Knowledge, start: int, cut: int) -> "Structure":
        """Learn from the readings from `start` on that are known at `cut`."""
        clock, span = knowledge.clock, np.arange(start, cut)
        load = knowledge.load(span, cut)
        rows = span[~np.isnan(load)]
        load, scale = load[rows - start], Scale.of(load)
        selection = select_inputs(knowledge, rows, scale.forward(load))
        if selection.generation:  # It subtracts from the load, and can take it below zero.
            scale = Scale.of(load, logarithmic=False)
        scaled = scale.forward(load)
        first_day, last_day = clock.days[clock.day(rows[[0, -1]])].tolist()
        counts = np.bincount(clock.slot(rows), minlength=clock.slots)
        profile = np.bincount(clock.slot(rows), scaled, clock.slots) / np.maximum(counts, 1)
        openness, rest_drop = _weekly_pattern(clock.days[clock.day(rows)], scaled)
        model = cls(
            scale,
            CalendarTerms(first_day, last_day, openness),
            selection.inputs,
            selection.echoes,
            selection.reasons,
            profile,
            np.empty(0),
            float(scaled.min()),
            float(scaled.max()),
            bool(load.min() >= 0) and not selection.generation,
            {
                name: int(np.nan_to_num(knowledge.observed(name)[0][rows]).max()) + 1
                for name in knowledge.series.categories
            },
        )
        return _Fit(model, knowledge, rows, scaled).solved(rest_drop)


class Baseline:
    """A structure laid over a knowledge's positions, with the observed drivers."""

    def __init__(self, structure: Structure, knowledge: Knowledge) -> None:
        self.structure, self.knowledge = structure, knowledge
        self.day_columns = structure.calendar.columns(knowledge)
        self.day_terms = np.array(list(self.day_columns.values()), np.float32).T

    @cached_property
    def traces(self) -> list[Floats]:
        """For each input, traces × positions."""
        return [item.history(self.knowledge) for item in self.structure.inputs]

    @cached_property
    def working(self) -> Floats:
        """For each day, 1 for an ordinary working day down to 0 for a rest day or holiday."""
        openness = self.structure.calendar.open_share(self.knowledge.clock.days)
        return (openness * (1 - self.day_columns["holiday"])).astype(np.float32)

    @cached_property
    def unusual(self) -> Floats:
        """For each day, up to 1 for a holiday or another day whose load is hard to foresee."""
        total = sum(np.abs(self.day_columns[name]) for name in RARE_TERMS)
        return np.minimum(total, 1, dtype=np.float32)

    @cached_property
    def usual(self) -> Floats:
        """Days × slots: the daily profile with season and trend."""
        return self.structure.profile + self._calendar_part(slow=True)

    @cached_property
    def day_effect(self) -> Floats:
        """Days × slots: what weekday and holidays add."""
        return self._calendar_part(slow=False)

    @cached_property
    def weather(self) -> Floats:
        """For each position, what the observed drivers add."""
        effect = np.zeros(self.knowledge.stop, np.float32)
        span = np.arange(self.knowledge.origin, self.knowledge.stop)
        effect[span] = self.weather_effect([traces[:, span] for traces in self.traces], span)
        return effect

    @cached_property
    def residuals(self) -> Floats:
        """For each position, the scaled reading less the structure, whether visible or not."""
        residuals = np.full(self.knowledge.stop, np.nan, np.float32)
        span = np.arange(self.knowledge.origin, self.knowledge.stop)
        scaled = self.structure.scale.forward(self.knowledge.readings[span])
        residuals[span] = scaled - self.calendar_effect(span) - self.weather[span]
        return residuals

    def calendar_effect(self, positions: Ints) -> Floats:
        return self._calendar.take(positions - self.knowledge.clock.origin, mode="clip")

    @cached_property
    def _calendar(self) -> Floats:
        clock = self.knowledge.clock
        span = np.arange(clock.origin, self.knowledge.stop)
        return (self.usual + self.day_effect)[clock.day(span), clock.slot(span)].astype(np.float32)

    def weather_terms(self, traces: list[Floats], positions: Ints) -> Floats:
        """Terms × the shape of `positions`, from each input's traces at those positions."""
        inputs = self.structure.inputs
        terms = [t for item, own in zip(inputs, traces, strict=True) for t in item.terms(own)]
        if inputs:  # Offices heat and cool on working days only.
            resting = 0.5 * (1 - self.working[self.knowledge.clock.day(positions)])
            main = traces[0][min(1, len(traces[0]) - 1)]
            terms += [resting * np.maximum(main, 0), resting * np.minimum(main, 0)]
        return np.array(terms, np.float32).reshape(-1, *positions.shape)

    def weather_effect(self, traces: list[Floats], positions: Ints) -> Floats:
        """What the drivers add at `positions`, given each input's traces there."""
        terms = self.weather_terms(traces, positions)
        slot, effect = self.knowledge.clock.slot(positions), np.zeros(terms.shape[1:], np.float32)
        by_term = self.structure.coefficients.T[len(self.day_columns) :].astype(np.float32)
        for term, coefficients in zip(terms, by_term, strict=True):
            effect += term * coefficients[slot]
        if self.structure.interactions is not None:
            effect += self.structure.interactions.effect(self.network_inputs(traces, positions))
        return effect

    def response(self, traces: list[Floats]) -> Floats:
        """What the drivers would add, averaged over the day, if they stayed as they are."""
        steady = [np.broadcast_to(own[0], own.shape) for own in traces]
        inputs = zip(self.structure.inputs, steady, strict=True)
        slopes = self.structure.coefficients[:, len(self.day_columns) :].mean(axis=0).tolist()
        terms = (term for item, own in inputs for term in item.terms(own))
        return sum((slope * term for slope, term in zip(slopes, terms, strict=False)), np.zeros(1))

    def network_inputs(self, traces: list[Floats], positions: Ints) -> Floats:
        clock = self.knowledge.clock
        day = clock.day(positions)
        hour = (2 * np.pi / clock.slots * clock.slot(positions)).astype(np.float32)
        year = (2 * np.pi / YEAR_DAYS * clock.days).astype(np.float32)
        columns = [*traces[0], *(own[0] for own in traces[1:4])] if traces else []
        columns += [np.sin(hour), np.cos(hour), np.sin(2 * hour), np.cos(2 * hour)]
        columns += [np.sin(year)[day], np.cos(year)[day], self.working[day]]
        columns += [self.knowledge.clock.summer_time[day]]
        return np.stack(columns, axis=-1, dtype=np.float32)

    def _calendar_part(self, slow: bool) -> Floats:
        chosen = np.flatnonzero([name.startswith(SLOW_TERMS) == slow for name in self.day_columns])
        return self.day_terms[:, chosen] @ self.structure.coefficients[:, chosen].T


class _Fit:
    """The training table, slots × days × [terms, load], and the passes over it."""

    def __init__(self, model: Structure, knowledge: Knowledge, rows: Ints, scaled: Floats) -> None:
        clock, baseline = knowledge.clock, Baseline(model, knowledge)
        self.model, self.knowledge = model, knowledge
        self.days = np.arange(clock.day(rows[0]), clock.day(rows[-1]) + 1)
        positions = clock.at(self.days, np.arange(clock.slots)[:, None])
        load = np.full(knowledge.stop, np.nan)
        load[rows] = scaled
        self.load = load.take(positions, mode="clip") - model.profile[:, None]
        self.usable: Bools = ~np.isnan(self.load)
        for item in model.inputs:  # A bridged driver value is no measurement to learn from.
            complete = self.usable & item.observed(knowledge)[1].take(positions, mode="clip")
            if complete.sum() > 0.5 * len(rows):
                self.usable = complete
        self.load[~self.usable] = 0
        traces = [own.take(positions, axis=1, mode="clip") for own in baseline.traces]
        weather = baseline.weather_terms(traces, positions)
        self.traces, self.positions = traces, positions
        self.recency = 0.5 ** ((self.days[-1] - self.days) / HALF_LIFE_DAYS)
        self.width = len(baseline.day_columns)
        self.table = np.empty((*positions.shape, self.width + len(weather) + 1), np.float32)
        self.table[..., self.width : -1] = np.moveaxis(weather, 0, -1)
        self.robust, self.drift, self.noise = (
            np.ones(positions.shape),
            np.zeros(len(self.days)),
            1.0,
        )

    def solved(self, rest_drop: float) -> Structure:
        calendar = self.model.calendar
        dates = self.knowledge.clock.days[self.days]
        coefficients, daily = self._pass(calendar)
        if len(self.days) > DAYS_FOR_SEASONS:
            kept = (calendar.open_share(dates) > 0.6) & ~np.isnan(daily)
            if self.knowledge.settings.country is None and kept.any():
                depth = max(rest_drop, 6 * float(np.median(np.abs(daily[kept]))), 1e-6)
                found = Anniversaries(dates[kept], drops=-daily[kept] / depth)
                calendar = replace(calendar, anniversaries=found)
                daily = self._pass(calendar)[1]
            if kept.any():
                typical = 1.48 * np.median(np.abs(daily[kept])) + 1e-6
                departures = np.clip(daily[kept] / typical, -20, 20)
                found = replace(calendar.anniversaries, days=dates[kept], departures=departures)
                calendar = replace(calendar, anniversaries=found)
        coefficients, _ = self._pass(calendar)
        model = replace(self.model, calendar=calendar, coefficients=coefficients)
        if self.knowledge.settings.effort == "fast" or self.usable.sum() < LEAST_DAYS * len(
            self.load
        ):
            return model
        X = Baseline(model, self.knowledge).network_inputs(self.traces, self.positions)[self.usable]
        chances = np.broadcast_to(self.recency, self.load.shape)[self.usable]
        rng = np.random.default_rng(0)
        return replace(
            model, interactions=Interactions.fit(X, self.left[self.usable], chances, rng)
        )

    def _pass(self, calendar: CalendarTerms) -> tuple[Floats, Floats]:
        """Solve, then renew drift and weights. Also returns each day's departure from its weeks."""
        table = self.table
        terms = np.array(list(calendar.columns(self.knowledge).values())).T
        table[..., : self.width], table[..., -1] = terms[self.days], self.load - self.drift
        weighted = table * np.sqrt(self.usable * self.robust * self.recency)[..., None]
        caution = min(1 + (SHORT_DAYS / self.usable.any(axis=0).sum()) ** 2, SHORT_FACTOR)
        levels = tuple((width, penalty * self.noise * caution) for width, penalty in LEVELS)
        coefficients = solve_slots(weighted.transpose(0, 2, 1) @ weighted, levels)
        errors = self.load - (table[..., :-1] @ coefficients[..., None].astype(np.float32))[..., 0]
        with np.errstate(invalid="ignore"):
            daily = pd.Series((errors * self.usable).sum(axis=0) / self.usable.sum(axis=0))
        slow = daily.rolling(DRIFT_DAYS, center=True, min_periods=1).median()
        self.drift = slow.fillna(0).to_numpy()
        self.left = errors = errors - self.drift
        typical = float(np.abs(errors[self.usable]).mean())
        self.robust = huber_weights(errors, typical, 2.5)
        self.noise = float(np.clip(1.57 * typical**2 / 0.1, 0.01, 10))
        departures = daily - daily.rolling(15, center=True, min_periods=1).median()
        return coefficients, departures.to_numpy()


def _weekly_pattern(days: Ints, scaled: Floats) -> tuple[tuple[float, ...], float]:
    """Each weekday's openness, and how far the most different one lies from an ordinary one."""
    daily = pd.Series(scaled).groupby(days).mean()
    local = daily - daily.rolling(7, center=True, min_periods=1).median()
    by_weekday = local.groupby(weekdays(daily.index.to_numpy())).median()
    apart = (by_weekday - by_weekday.median()).reindex(range(7), fill_value=0.0).to_numpy()
    widest = apart[np.abs(apart).argmax()]
    if len(daily) < 14 or abs(widest) <= 4 * local.std() / np.sqrt(len(daily) / 7):
        return CalendarTerms.openness, 0.0
    return tuple(np.clip(1 - apart / widest, 0, 1).tolist()), max(0.0, -float(widest))
