"""New load and solar, each with its own course through the day and the weather."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.units import DriverKind, driver_kind, per_degree
from foreload.errors import InputError
from foreload.forecasting.baseline.driver_terms import exponential_mean
from foreload.forecasting.generation.panels import panel_output
from foreload.notes import Note
from foreload.planning.weather_years import WeatherYears
from foreload.weather.locations import Point

KINDS = ("customer", "constant", "solar", "heat-pumps", "home-chargers", "work-chargers")

# Houses need heat below the first temperature in °C, as felt over so many hours. A heat pump loses
# this share of its efficiency with each degree colder.
HEATING_BELOW, HEATING_HOURS, EFFICIENCY_LOSS = 15.5, 6.0, 0.02
# The design temperature lies at least so far below that, so that mild places have a heating curve.
LEAST_DESIGN_DEGREES = 5.0
# No place has a mean temperature above these in °C, and in °F.
HIGHEST_CELSIUS, HIGHEST_FAHRENHEIT = 33, 150
# Uncontrolled charging, as a share of its peak, by the hour from midnight.
HOME_CHARGING = (
    (0, 3, 6, 9, 13, 16, 18, 19, 21, 24),
    (0.5, 0.2, 0.1, 0.15, 0.2, 0.45, 0.95, 1, 0.9, 0.5),
)
WORK_CHARGING = (0, 6, 8, 9, 11, 14, 18, 24), (0.02, 0.05, 0.75, 1, 0.85, 0.45, 0.08, 0.02)
WORK_AT_REST = 0.1
# The sunniest day within so many days is taken to be clear. The dullest gives this share of it.
CLEAR_DAYS, DULLEST = 15, 0.1


@dataclass(frozen=True)
class Addition:
    """From the start of `year` on. `size` is its own peak as a rate; for solar, its rating."""

    year: int
    kind: str
    size: float


@dataclass(frozen=True, eq=False)
class Shapes:
    """The load of one unit of each kind in the `weather`. `own` are the planner's hourly shapes."""

    weather: WeatherYears
    own: Mapping[str, Floats]
    place: Point | None
    notes: list[Note] = field(default_factory=list)

    def of(self, kind: str) -> Floats:
        """Paths × intervals, or one row for all paths."""
        if kind in self.own:
            return self._by_clock(lambda times: self._repeated(self.own[kind], times))
        return {
            "customer": self._customer,
            "constant": lambda: np.ones(len(self.weather.window)),
            "solar": self._solar,
            "heat-pumps": self._heat_pumps,
            "home-chargers": lambda: self._charging(HOME_CHARGING),
            "work-chargers": self._work_chargers,
        }[kind]()

    def _customer(self) -> Floats:
        """Like the load that is there, which is to say that it peaks at the same time."""
        load = self.weather.load(self.weather.window, held=True).clip(0)
        if (peak := np.median(load.max(axis=1))) <= 0:
            raise InputError("The series draws no load for a customer to be like. Use `shapes`.")
        return load / peak

    def _solar(self) -> Floats:
        place = self._place()
        clock, window = self.weather.baseline.asof.clock, self.weather.window
        _, starts, day = np.unique(clock.day(window), return_index=True, return_inverse=True)
        if name := self._driver("sun"):
            sums = np.add.reduceat(self.weather.weather(name), starts, axis=1)
            clear = pd.Series(sums.max(axis=0)).rolling(CLEAR_DAYS, 1, True).max().to_numpy()
            clearness = np.clip(sums / np.maximum(clear, 1e-9), 0, 1)
        else:
            size = len(self.weather.source), len(starts)
            clearness = np.random.default_rng(0).uniform(DULLEST, 1, size)
            text = "The data has no sunshine, so added solar has clear and dull days at random."
            self.notes.append(Note("solar-without-sunshine", text))
        return -clearness[:, day] * self._by_clock(lambda times: panel_output(times, place))

    def _place(self) -> Point:
        """By the load's clock. One without a zone is local, and has the sun highest at noon."""
        if self.place is not None:
            return self.place if self.weather.grid.zone else replace(self.place, longitude=0.0)
        if (found := self.weather.baseline.model.generation.solar) is None:
            raise InputError("Added solar needs to know where it stands. Give `location`.")
        return found.panels.point

    def _heat_pumps(self) -> Floats:
        """1 at the design temperature, which is the lowest of an ordinary year."""
        if (name := self._driver("temperature")) is None:
            raise InputError(
                "Added heat pumps follow the temperature, and the model has none. Fit it with a "
                "column named temperature, or give their course in `shapes`."
            )
        air = self.weather.weather(name) / per_degree(name)
        if air.mean() > HIGHEST_CELSIUS:
            air = air - 273.15 if air.mean() > HIGHEST_FAHRENHEIT else (air - 32) / 1.8
        steps = HEATING_HOURS * self.weather.baseline.asof.per_hour
        cold = (HEATING_BELOW - exponential_mean(air, steps, air[:, 0])).clip(0)
        design = max(np.median(cold.max(axis=1)), LEAST_DESIGN_DEGREES)
        return cold / design * np.exp(EFFICIENCY_LOSS * (cold - design))

    def _work_chargers(self) -> Floats:
        baseline = self.weather.baseline
        working = baseline.working[baseline.asof.clock.day(self.weather.window)]
        return self._charging(WORK_CHARGING) * np.maximum(working, WORK_AT_REST)

    def _charging(self, course: tuple[tuple[float, ...], ...]) -> Floats:
        hours, shares = course
        hourly = np.interp(np.arange(24), hours, shares)
        return self._by_clock(lambda times: self._repeated(hourly, times))

    def _repeated(self, hourly: Floats, times: pd.DatetimeIndex) -> Floats:
        """The values of a day, a week from Monday or a year, by the local clock."""
        local = self.weather.grid.shown(times)
        day = local.day_of_year - 1 if len(hourly) > 168 else local.day_of_week
        return hourly[(24 * day + local.hour) % len(hourly)]

    def _by_clock(self, course: Callable[[pd.DatetimeIndex], Floats]) -> Floats:
        """The mean of a function of UTC time over each interval."""
        grid = self.weather.grid
        starts, parts = grid.times(self.weather.window), -(-grid.step.minutes // 60)
        minutes = (np.arange(parts) + 0.5) * grid.step.minutes / parts
        return np.mean([course(starts + pd.Timedelta(minutes=m)) for m in minutes], axis=0)

    def _driver(self, kind: DriverKind) -> str | None:
        names = [*self.weather.drivers, *self.weather.baseline.asof.series.drivers]
        return next((name for name in names if driver_kind(name) == kind), None)
