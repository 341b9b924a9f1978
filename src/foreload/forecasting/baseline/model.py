"""The baseline model: the load that weather and calendar alone lead one to expect."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.units import driver_kind
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import (
    RARE_TERMS,
    REST_WEIGHT,
    SLOW_TERMS,
    WEEKDAY_NAMES,
    YEAR_DAYS,
    CalendarTerms,
)
from foreload.forecasting.baseline.driver_terms import MAIN_DRIVERS, DriverTerm
from foreload.forecasting.baseline.interactions import Interactions
from foreload.forecasting.generation.model import Generation
from foreload.forecasting.generation.output import Generators, Output
from foreload.forecasting.generation.spread import Spread
from foreload.forecasting.numerics.target_transform import Scale

# In heat the baseline levels off this share of its range above the record load, as air conditioners
# run flat out. Lower misses real records.
HEAT_HEADROOM = 0.06


@dataclass(frozen=True, eq=False)
class BaselineModel:
    """A ridge regression for each slot, on the scaled load. Calendar terms come first."""

    scale: Scale
    calendar: CalendarTerms
    inputs: tuple[DriverTerm, ...]  # The selected drivers, strongest first.
    past_covariates: tuple[DriverTerm, ...]
    reasons: dict[str, str]  # For people: why each driver is in or out.
    profile: Floats  # The mean of each slot.
    coefficients: Floats
    low: float  # The range of the scaled load in training.
    high: float
    never_negative: bool  # Nor is there generation behind the meter that could make it so.
    labels_seen: dict[str, int]  # For each text driver, how many of its labels training saw.
    interactions: Interactions | None = None
    generation: Generation = field(default_factory=Generation)  # Its feeds are among the inputs.
    spread: Spread | None = None  # Of the errors, if there is generation.

    @property
    def knows_extremes(self) -> bool:
        """Whether it has seen a year of temperatures, and so what the load can reach."""
        thermal = bool(self.inputs) and driver_kind(self.inputs[0].name) == "temperature"
        return thermal and self.calendar.has_seasons


def levelled_off(excess: Floats, headroom: Floats | float) -> Floats:
    """What to take off an `excess` over the record, so that it stays within the `headroom`."""
    excess = excess.clip(0)
    return excess - headroom * np.tanh(excess / (headroom + 1e-30))


class BaselineComponents:
    """A baseline model's parts at each position of `asof`, from the observed drivers."""

    def __init__(self, model: BaselineModel, asof: AsOfData) -> None:
        self.model, self.asof = model, asof
        self.generators = Generators(model.generation, asof)
        self.day_columns = model.calendar.columns(asof)
        self.day_terms = np.array(list(self.day_columns.values()), np.float32).T

    @cached_property
    def smoothed(self) -> list[Floats]:
        """For each driver, moving averages × positions."""
        return [item.history(self.asof) for item in self.model.inputs]

    @cached_property
    def working(self) -> Floats:
        """For each day, 1 for an ordinary working day down to 0 for a rest day or holiday."""
        workday_weights = self.model.calendar.working(self.asof)
        return (workday_weights * (1 - self.day_columns["holiday"])).astype(np.float32)

    @cached_property
    def unusual(self) -> Floats:
        """For each day, up to 1 for a holiday or another day whose load is hard to foresee."""
        total = sum(np.abs(self.day_columns[name]) for name in RARE_TERMS)
        return np.minimum(total, 1, dtype=np.float32)

    @cached_property
    def usual(self) -> Floats:
        """Days × slots: the daily profile with season and trend."""
        return self.model.profile + self._calendar_part(slow=True)

    @cached_property
    def day_effect(self) -> Floats:
        """Days × slots: what weekday and holidays add."""
        return self._calendar_part(slow=False)

    @cached_property
    def weekly_variance(self) -> float:
        """How much the weekdays' effects differ, averaged over the day."""
        columns = [list(self.day_columns).index(name) for name in WEEKDAY_NAMES]
        return float(self.model.coefficients[:, columns].var(axis=1).mean())

    @cached_property
    def weather(self) -> Floats:
        """For each position, what the observed drivers add."""
        effect = np.zeros(self.asof.stop, np.float32)
        span = np.arange(self.asof.origin, self.asof.stop)
        effect[span] = self.weather_effect([smoothed[:, span] for smoothed in self.smoothed], span)
        return effect

    @cached_property
    def residuals(self) -> Floats:
        """For each position, the scaled reading less the baseline, whether visible or not."""
        residuals = np.full(self.asof.stop, np.nan, np.float32)
        span = np.arange(self.asof.origin, self.asof.stop)
        scaled = self.model.scale.forward(self.asof.readings[span])
        residuals[span] = scaled - self.calendar_effect(span) - self.weather[span]
        return residuals

    @cached_property
    def output(self) -> Output:
        """For each position, the output of solar and wind under the observed drivers."""
        return self.generated(self.smoothed, np.arange(self.asof.stop))

    @cached_property
    def generation(self) -> Floats:
        """Their sum, on the scale of the residuals."""
        return self.output.total / self.model.scale.spread

    @cached_property
    def deviations(self) -> Floats:
        """3 × positions: the standard deviations of the gross load, of solar and of wind."""
        assert self.model.spread is not None
        slot = self.asof.clock.slot(np.arange(self.asof.stop))
        return np.sqrt(self.model.spread.variances(self.output, slot))

    def calendar_effect(self, positions: Ints) -> Floats:
        return self._calendar.take(positions - self.asof.clock.origin, mode="clip")

    @cached_property
    def _calendar(self) -> Floats:
        clock = self.asof.clock
        span = np.arange(clock.origin, self.asof.stop)
        return (self.usual + self.day_effect)[clock.day(span), clock.slot(span)].astype(np.float32)

    def weather_terms(self, smoothed: list[Floats], positions: Ints) -> Floats:
        """Terms × the shape of `positions`, from each driver's moving averages there."""
        inputs = self.model.inputs
        terms = list(self._driver_terms(smoothed))
        if self.model.generation:
            output, spread = self.generated(smoothed, positions), self.model.scale.spread
            terms += [own / spread for own in (output.solar, output.clear_sky, output.wind)]
        if inputs and not inputs[0].lags:  # Offices heat and cool on working days only.
            resting = REST_WEIGHT * (1 - self.working[self.asof.clock.day(positions)])
            main = smoothed[0][min(1, len(smoothed[0]) - 1)]
            terms += [resting * np.maximum(main, 0), resting * np.minimum(main, 0)]
        return np.array(terms, np.float32).reshape(len(terms), *positions.shape)

    def generated(self, smoothed: list[Floats], positions: Ints) -> Output:
        """The output of solar and wind at `positions`, given each driver's moving averages."""
        inputs = zip(self.model.inputs, smoothed, strict=True)
        feeds = {item.name: item.centre + item.spread * own[0] for item, own in inputs if item.lags}
        return self.generators.output(feeds, positions)

    def weather_effect(self, smoothed: list[Floats], positions: Ints) -> Floats:
        """What the drivers add at `positions`, given each driver's moving averages there."""
        terms = self.weather_terms(smoothed, positions)
        slot, effect = self.asof.clock.slot(positions), np.zeros(terms.shape[1:], np.float32)
        by_term = self.model.coefficients.T[len(self.day_columns) :].astype(np.float32)
        for term, coefficients in zip(terms, by_term, strict=True):
            effect += term * coefficients[slot]
        if self.model.generation:
            effect -= self.generated(smoothed, positions).total / self.model.scale.spread
        if self.model.interactions is not None:
            effect += self.model.interactions.effect(self.network_inputs(smoothed, positions))
        if self.model.knows_extremes:
            excess = self.calendar_effect(positions) + effect - self.model.high
            if (excess > 0).any():
                hot = self.model.inputs[0].extremes(smoothed[0])[1]
                headroom = HEAT_HEADROOM * (self.model.high - self.model.low)
                effect -= (hot * levelled_off(excess, headroom)).astype(np.float32)
        return effect

    def response(self, smoothed: list[Floats]) -> Floats:
        """What the drivers would add, averaged over the day, if they stayed as they are."""
        steady = [np.broadcast_to(own[0], own.shape) for own in smoothed]
        slopes = self.model.coefficients[:, len(self.day_columns) :].mean(axis=0).tolist()
        terms = self._driver_terms(steady)
        nothing = np.zeros(smoothed[0].shape[1:])
        return sum((slope * term for slope, term in zip(slopes, terms, strict=False)), nothing)

    def network_inputs(self, smoothed: list[Floats], positions: Ints) -> Floats:
        clock = self.asof.clock
        day = clock.day(positions)
        hour = (2 * np.pi / clock.slots * clock.slot(positions)).astype(np.float32)
        year = (2 * np.pi / YEAR_DAYS * clock.days).astype(np.float32)
        columns = [*smoothed[0], *(own[0] for own in smoothed[1:MAIN_DRIVERS])] if smoothed else []
        columns += [np.sin(hour), np.cos(hour), np.sin(2 * hour), np.cos(2 * hour)]
        columns += [np.sin(year)[day], np.cos(year)[day], self.working[day]]
        columns += [self.asof.clock.summer_time[day]]
        return np.stack(columns, axis=-1, dtype=np.float32)

    def _driver_terms(self, smoothed: list[Floats]) -> Iterator[Floats]:
        """What sun and wind do besides generating, it takes a year to tell."""
        for item, own in zip(self.model.inputs, smoothed, strict=True):
            if not item.lags or self.model.calendar.has_seasons:
                yield from item.terms(own)

    def _calendar_part(self, slow: bool) -> Floats:
        chosen = np.flatnonzero([(name in SLOW_TERMS) == slow for name in self.day_columns])
        return self.day_terms[:, chosen] @ self.model.coefficients[:, chosen].T
