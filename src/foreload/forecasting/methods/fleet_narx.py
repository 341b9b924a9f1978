"""The fleet's network as the only forecaster. Nothing is fitted or kept for a single series."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import as_index
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.feed_notes import feed_notes
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.ensemble.error_predictors import (
    FULL_HISTORY_DAYS,
    NOTED_BEYOND,
    UNSEEN_WIDENING,
    driver_extreme,
    driver_missing,
    no_similar_day,
    short_history,
)
from foreload.forecasting.experts.narx_fleet.departures import SEARCHED_FROM_DAYS, days_departed
from foreload.forecasting.experts.narx_fleet.fitted import (
    LEAD_POWER,
    FleetNetwork,
    FleetSeries,
    in_parts,
)
from foreload.forecasting.experts.narx_fleet.shared_weather import weather_of
from foreload.forecasting.experts.narx_fleet.windows import Conditions
from foreload.forecasting.methods.base import Method, late_readings
from foreload.forecasting.numerics.extrapolation import unfamiliarity
from foreload.forecasting.results.distribution import MEDIAN, within_reach
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

GUESSED_WIDENING = 1.2  # Where the main driver has no value.
UNFAMILIAR_POWER = 0.5  # Ranges widen as this power of how unfamiliar the weather is.
DEPARTED_CREDIBILITY = 0.5  # The factor while a new level is too young to be judged.
RANGE_DAYS = 365  # The readings of so many days bound the tails.


class FleetNarx(Method):
    """Each forecast depends only on the network, and on what is known at its issue time."""

    least_history = 3, 14, "several weeks"

    def issue(self, series: LoadSeries, issues: IssueTimes) -> list[SeriesForecast]:
        assert isinstance(series, FleetSeries) and series.network is not None
        settings, per_day, network = (
            self.schedule.settings,
            series.grid.step.per_day,
            series.network,
        )
        stop = int(issues.stop.max()) + 2 * per_day
        asof = AsOfData(series, settings, (), 0, stop)
        known = tuple(name for name in network.drivers.names if name in self.known)
        weather = weather_of(series, settings, known, stop)
        parts = in_parts(issues, per_day, self.schedule.steps)
        return [f for part in parts for f in self._forecasts(network, asof, weather, issues[part])]

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass

    def _forecasts(
        self, network: FleetNetwork, asof: AsOfData, weather: AsOfData, issues: IssueTimes
    ) -> Iterator[SeriesForecast]:
        assert isinstance(asof.series, FleetSeries)
        ends = asof.last_observed(issues.cutoff)
        columns = issues.micros, issues.cutoff, issues.first, issues.stop, ends
        conditions = _conditions(
            weather, network.drivers.names, *(c.astype(np.int64).tobytes() for c in columns)
        )
        windows = conditions.with_load(asof)
        naive = conditions.seasonal_naive(asof)
        grids, unseen = network.forecast(windows, issues.micros)
        for at, cutoff in enumerate(issues.cutoff.tolist()):
            issue, load = issues[at : at + 1], asof.series.learnable(cutoff)
            load = load[~np.isnan(load)]
            self.require_history(issue, len(load))
            count, late = int(issues.stop[at] - issues.first[at]), cutoff - int(ends[at])
            values, guessed = windows.coming_drivers[at, :, :count, 0], conditions.guessed[at]
            familiarity, notes = _drivers(network, values, guessed[:, :count])
            notes += feed_notes(weather, issue, weather.known)
            widening = np.where(guessed[:1, :count].any(axis=0), GUESSED_WIDENING, 1.0)
            widening /= familiarity**UNFAMILIAR_POWER
            median = grids[at, :count, MEDIAN, None]
            grid = median + (grids[at, :count] - median) * widening[:, None]
            # The network widens its own ranges for what follows, so only credibility falls.
            if late:
                lead = issues.first[at] - cutoff + 1 + np.arange(count)
                widening *= (1 + late / lead) ** LEAD_POWER
                notes.append(late_readings(late))
            if unseen[at, :count].any():
                widening *= np.where(unseen[at, :count], UNSEEN_WIDENING, 1)
                notes.append(no_similar_day(int(unseen[at, :count].sum())))
            if (days := len(load) // asof.per_day) < FULL_HISTORY_DAYS:
                familiarity *= (days / FULL_HISTORY_DAYS) ** 0.5
                notes.append(short_history(days))
            if 0 < (departed := days_departed(asof.series, cutoff)) < SEARCHED_FROM_DAYS:
                familiarity *= DEPARTED_CREDIBILITY
                notes.insert(0, _unusual_level(departed))
            recent = load[-RANGE_DAYS * asof.per_day :]
            if not np.ptp(recent):
                grid[:] = recent[0]
            yield self._assemble(
                asof.series,
                issue,
                0,
                within_reach(grid, recent),
                bool(load.min() >= 0),
                experts={"naive": naive[at, :count]},
                credibility=np.round(familiarity / widening, 3),
                notes=tuple(notes),
            )


def _unusual_level(days: int) -> Note:
    text = (
        f"For {days} day(s) the load has been far from its usual level. The forecast follows in "
        f"part; after {SEARCHED_FROM_DAYS} days it is judged whether that lasts."
    )
    return Note("unusual-level", text, "warning", days=days)


@lru_cache(maxsize=4)
def _conditions(weather: AsOfData, drivers: tuple[str, ...], *columns: bytes) -> Conditions:
    """Meters that have the same weather, and readings up to the same time, share them."""
    micros, cutoff, first, stop, ends = (np.frombuffer(column, np.int64) for column in columns)
    issues = IssueTimes(as_index(micros), cutoff, first, stop)
    return Conditions.of(weather, issues, ends, issues.targets(), drivers)


def _drivers(network: FleetNetwork, values: Floats, guessed: Bools) -> tuple[Floats, list[Note]]:
    """How familiar the drivers' values (drivers × leads) are, and what to say of them."""
    drivers, outside, notes = network.drivers, np.zeros(values.shape[1]), []
    for rank, name in enumerate(drivers.names):
        low, high = float(drivers.lows[rank]), float(drivers.highs[rank])
        own, margin = values[rank], NOTED_BEYOND * (high - low)
        if own.min() < low or own.max() > high:
            outside += unfamiliarity(own, low, high)
            if count := int(((own < low - margin) | (own > high + margin)).sum()):
                notes.append(driver_extreme(name, count))
        if count := int(guessed[rank].sum()):
            notes.append(driver_missing(name, count))
    return 1 / (1 + outside), notes
