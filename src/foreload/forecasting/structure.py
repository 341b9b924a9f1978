"""The structural model: the load that weather and calendar alone lead one to expect."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.calendar_terms import (
    RARE_TERMS,
    SLOW_TERMS,
    YEAR_DAYS,
    CalendarTerms,
)
from foreload.forecasting.inputs import Input
from foreload.forecasting.interactions import Interactions
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.scaling import Scale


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
