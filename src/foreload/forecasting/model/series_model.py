"""The model of one series: its readings, and the forecasts that it issues from them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd

from foreload.data.cleaning import all_driver_repairs
from foreload.data.deliveries import DeliveryLog, State
from foreload.data.merging import merge
from foreload.data.repairs import Change, Repair
from foreload.data.series import LoadSeries
from foreload.errors import LimitError, ShortHistoryError
from foreload.forecasting.asof.event_adjustments import Adjustments
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.asof.known_drivers import known_ahead
from foreload.forecasting.asof.provisional import Revisions
from foreload.forecasting.asof.relatives import Relatives
from foreload.forecasting.config.durations import Duration
from foreload.forecasting.config.events import Event
from foreload.forecasting.config.schedule import IssueSchedule, IssueTimes
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.experts import registry
from foreload.forecasting.experts.narx_fleet.departures import SEARCHED_FROM_DAYS, days_departed
from foreload.forecasting.experts.narx_fleet.fitted import NAME as NARX_FLEET
from foreload.forecasting.experts.narx_fleet.fitted import FleetNetwork, FleetSeries
from foreload.forecasting.experts.narx_fleet.training import Source, train
from foreload.forecasting.methods.base import Method
from foreload.forecasting.methods.registry import METHODS, is_network_alone, suited_method
from foreload.forecasting.methods.versions import Version
from foreload.forecasting.model.contradictions import with_contradictions
from foreload.forecasting.model.learned_past import LearnedPast
from foreload.forecasting.model.new_meters import ALONE_DAYS, days_read, with_fleet
from foreload.forecasting.model.other_cases import with_other_cases
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.discrete_levels import find_support, snapped
from foreload.forecasting.results.manual_adjustments import (
    ManualAdjustment,
    adjusted,
    brought_up_to_date,
)
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.threads import one_thread
from foreload.weather.drivers import PREFIX, fetched_names, with_weather, without_weather
from foreload.weather.records import FetchedWeather

Time = str | datetime | None

# Memory grows with the span from the readings to the forecast, so a mistyped year is refused.
MAX_YEARS_LATE = 50
MAX_REPLAYED_ROWS = 5_000_000
# When so many more hours of past weather arrive, as after an outage, a model learns afresh.
LATE_WEATHER_HOURS = 7 * 24


class SeriesModel:
    """One series with its settings and its issued forecasts.

    Those are durable. `method` holds what was learned from them, and can always be learned again.
    """

    def __init__(
        self, series: LoadSeries, settings: Settings, regressors: Mapping[str, Any] | None = None
    ) -> None:
        self.series, self.settings, self.regressors = series, settings, regressors or {}
        self.known = known_ahead(series, settings)
        self.schedule = IssueSchedule.around(series.grid, settings)
        self.issued = IssuedForecasts()  # As the model made them.
        self.manual_adjustments: tuple[ManualAdjustment, ...] = ()
        self.latest: SeriesForecast | None = None  # With those adjustments.
        self.method: Method | None = None
        self.method_name = ""
        self.summed = False  # Whether the readings are the sum of other series'.
        self.network: FleetNetwork | None = None  # Its fleet's, while it has a use for it.
        self.deliveries = DeliveryLog()
        self.weather: FetchedWeather | None = None  # `series` has it among its drivers.
        self.past_versions: tuple[Version, ...] = ()  # As of the last forecast that was recorded.
        self.revisions = Revisions()
        self.giver_loads: dict[str, LoadSeries] = {}  # Of the series that it has a share of.
        self.relatives = Relatives()
        self.learned_past: LearnedPast | None = None  # What `method` has learned from.
        self.faults_only = False  # Whether `judged` is no more than `screened`.
        self._judged: dict[bool, tuple[LoadSeries, object, JudgedSeries]] = {}

    def __repr__(self) -> str:
        state = f"issued {self.latest.issued}" if self.latest else "unfitted"
        grid = self.series.grid
        return f"<SeriesModel: {self.name}, {self.series.end:,} intervals of {grid.step}, {state}>"

    @property
    def name(self) -> str:
        return self.series.name

    @property
    def is_withdrawn(self) -> bool:
        """Whether all its readings came with deliveries that are undone. It is only kept."""
        if State.UNDONE not in self.deliveries.entries.state:
            return False
        return not (len(self.series.read_positions) or self.series.latest_rows)

    @property
    def adjustments(self) -> Adjustments:
        """This series' events and its count of customers."""
        return Adjustments.of(self.settings, self.series, self.giver_loads, self.relatives)

    @property
    def judged(self) -> JudgedSeries:
        """The series without its adjustments, with provisional readings corrected, and with the
        verdicts on its odd readings. The method learns from `judged.at_level_of(cutoff)`."""
        return self._with_verdicts(self.faults_only)

    @property
    def screened(self) -> JudgedSeries:
        """The same with no search for events and steps, which takes most of the time."""
        return self._with_verdicts(faults_only=True)

    def _with_verdicts(self, faults_only: bool) -> JudgedSeries:
        series, options = self.series, (self.settings, self.known)
        key = options, self.relatives, list(self.giver_loads.values())
        last = self._judged.get(faults_only)
        if last is None or last[0] is not series or last[1] != key:
            adjustments = self.adjustments
            usual = adjustments.removed(self.revisions.corrected(series))
            spans = adjustments.explained(series.grid), adjustments.overruled(series.grid)
            last = series, key, JudgedSeries.of(usual, *options, *spans, faults_only)
            self._judged = self._judged | {faults_only: last}  # A copy of the model has the old.
        return last[2]

    def is_searched_at(self, cutoff: int) -> bool:
        """Whether a forecast knows of events and steps. With the network alone, few do."""
        is_alone = is_network_alone(self.settings) and not self.schedule.is_long
        return not is_alone or days_departed(self.screened, cutoff) >= SEARCHED_FROM_DAYS

    def learned_from(self, cutoff: int) -> JudgedSeries:
        """The series as its method sees it."""
        return self.judged if self.is_searched_at(cutoff) else self.screened

    @property
    def versions(self) -> tuple[Version, ...]:
        """The history of its fits, which outlasts what they learned."""
        return self.method.versions.after(self.past_versions) if self.method else self.past_versions

    def default_time(self) -> pd.Timestamp:
        """The end of the last reading plus the latency."""
        if not self.series.end:
            raise ShortHistoryError(f"{self.name} has no readings. Check `target`.")
        return self.schedule.arrival(self.series.end)

    def fit(
        self,
        now: Time = None,
        start: Time = None,
        *,
        record: bool = True,
        networks: Sequence[FleetNetwork] = (),
    ) -> Self:
        """Learn for the schedule that `now` and `start` imply, and issue the first forecast."""
        time, first = self._instants(now, start)
        self.schedule = IssueSchedule.around(self.series.grid, self.settings, time, first)
        self.method = None
        self.issue(time, first, record=record, networks=networks)
        return self

    def take_in(self, new: LoadSeries) -> int:
        """Add new readings and drivers. Returns how many stored readings were revised."""
        old = self.series
        self.series, revised = merge(old, new)
        if self.series.grid != old.grid:
            self.method = None
            self.schedule = replace(self.schedule, grid=self.series.grid)
        else:
            self.revisions = self.revisions.after(old, self.series)
        return revised

    def set_events(self, events: tuple[Event, ...]) -> None:
        """Replace the events. What was learned is kept unless they change the past materially."""
        self.settings = replace(self.settings, events=events)
        self.schedule = replace(self.schedule, settings=self.settings)

    def set_manual_adjustments(self, adjustments: tuple[ManualAdjustment, ...]) -> None:
        """Replace the adjustments by hand, also in the latest forecast. Nothing learns of them."""
        self.manual_adjustments = adjustments
        self.latest = self.latest and adjusted(self.latest, adjustments)

    def take_weather(self, weather: FetchedWeather | None) -> None:
        """Use this fetched weather in place of any earlier. It is always known ahead."""
        old, self.weather, series = self.weather, weather, self.series
        self.series = with_weather(series, weather) if weather else without_weather(series)
        known = (*(n for n in self.known if not n.startswith(PREFIX)), *fetched_names(self.series))
        if set(known) != set(self.known):
            self.known, self.method = known, None
        elif weather and old and self.latest:
            gained = weather.hours_before(self.latest.issued) - old.hours_before(self.latest.issued)
            moved = [p.point for p in weather.points] != [p.point for p in old.points]
            if moved or gained > LATE_WEATHER_HOURS:
                self.method = None

    def issue(
        self,
        now: Time = None,
        start: Time = None,
        *,
        record: bool = True,
        networks: Sequence[FleetNetwork] = (),
    ) -> SeriesForecast:
        """Forecast as of `now`, and record the forecast.

        Of its fleet's `networks`, it takes the last that was trained by then.
        """
        time, first = self._instants(now, start)
        if time <= self.schedule.arrival(0):
            raise ShortHistoryError(
                f"{self.name} has no readings before the issue time. Give a later `now`."
            )
        if self.latest is not None and time < self.latest.issued:
            self.method = None  # It has learned from readings that were not known then.
        self._forget_network_after(time)
        [self.latest] = self.run(self.schedule.issue(time, first), networks)
        if self.weather:
            self.latest = replace(self.latest, notes=(*self.latest.notes, *self.weather.notes))
        if self.network and not self._has_use_for(self.network, self.latest.cutoff):
            self.network = None
        if record:
            self.record()
        return self.latest

    def record(
        self,
        reconciled: SeriesForecast | None = None,
        leaders: Mapping[int, ManualAdjustment] | None = None,
    ) -> None:
        """Record the latest forecast as issued, or the one that takes its place in a hierarchy,
        whose adjustments by hand then follow the `leaders`."""
        forecast = reconciled or self.latest
        assert forecast is not None
        self.latest = own = forecast.without_adjustments()
        self.issued, self.past_versions = self.issued.including(own), self.versions
        self.set_manual_adjustments(brought_up_to_date(self.manual_adjustments, own, leaders))
        if keep := self.settings.keep_issued:
            span = pd.Timedelta(minutes=Duration.parse(keep, "keep_issued").minutes)
            self.issued = self.issued.since(own.issued - span)

    def branch(self) -> Self:
        """A copy that can take in data and issue forecasts without changing this model."""
        branched = copy(self)
        branched.method = deepcopy(self.method)
        return branched

    def replay(
        self, first: int, stop: int, networks: Sequence[FleetNetwork] = ()
    ) -> list[SeriesForecast]:
        """The routine forecasts of positions `first` up to `stop`, as if live. Changes nothing."""
        branched = copy(self)
        branched.method, branched.issued = None, IssuedForecasts()
        issues = self.schedule.covering(first, stop)
        if (issues.stop - issues.first).sum() > MAX_REPLAYED_ROWS:
            raise LimitError(
                f"{len(issues):,} forecasts for {self.schedule.horizon} are past the limit of "
                f"{MAX_REPLAYED_ROWS:,} rows. Give a longer `every`, or a shorter period."
            )
        if len(issues):
            branched._forget_network_after(issues.time[0])
        return branched.run(issues, networks)

    def run(
        self, issues: IssueTimes, networks: Sequence[FleetNetwork] = ()
    ) -> list[SeriesForecast]:
        """Advance the method through `issues`, and return its forecasts with events put in."""
        if len(issues) and issues.cutoff[0] <= 0:
            raise ShortHistoryError(f"{self.name} has no readings before the issue time.")
        # Weather that merely went on while the readings stalled is no forecast.
        ahead = known_ahead(self.series, self.settings, int(issues.first.max(initial=0)))
        if gained := [name for name in ahead if name not in self.known]:
            self.known, self.method = (*self.known, *gained), None
        trained = np.searchsorted([n.training.time for n in networks], issues.micros, "right")
        epochs = [
            (
                judged := self.learned_from(at),
                judged.turning_points.searchsorted(at, "right"),
                count,
            )
            for at, count in zip(issues.cutoff.tolist(), trained.tolist(), strict=True)
        ]
        forecasts: list[SeriesForecast] = []
        for (judged, _, count), rows in groupby(range(len(issues)), epochs.__getitem__):
            if count:
                self.network = networks[count - 1]
            forecasts += self._run(judged, issues[np.fromiter(rows, np.int64)])
        return list(map(self.adjustments.applied, forecasts))

    def _run(self, judged: JudgedSeries, issues: IssueTimes) -> Iterator[SeriesForecast]:
        """Forecast issues that all know of the same steps, with the method that suits each."""
        if self.network is None and NARX_FLEET in self.settings.models:
            self._train_on_itself(issues.time[0])
        adjustments = self.adjustments
        series = FleetSeries.having(judged.at_level_of(int(issues.cutoff[0])), self.network)
        supports = [find_support(series, cutoff) for cutoff in issues.cutoff.tolist()]
        own = bool(self.regressors)
        kinds = [suited_method(self.schedule, levels is not None, own) for levels in supports]
        for kind, group in groupby(range(len(issues)), kinds.__getitem__):
            rows = np.fromiter(group, np.int64)
            method = self._method_at(kind, int(issues.cutoff[rows[0]]))
            with one_thread():
                forecasts = method.issue(series, issues[rows])
                for row, forecast in zip(rows, forecasts, strict=True):
                    forecast = self._with_fleet(forecast, series, issues[row : row + 1])
                    if (levels := supports[row]) is not None and forecast.support is None:
                        forecast = snapped(forecast, levels)
                    forecast = with_other_cases(forecast, series, self.settings)
                    yield with_contradictions(forecast, series, adjustments)
            self.method, self.learned_past = method, None
            if kind != NARX_FLEET:
                self.learned_past = LearnedPast.of(judged, int(issues.cutoff[rows[-1]]))

    def _method_at(self, kind: str, cutoff: int) -> Method:
        """The method at the load's present level, or a new one if its past is no longer true."""
        # It leaves the model, so that a run that fails midway leaves no half-changed state.
        method, past, self.method = self.method, self.learned_past, None
        if method and past and kind == self.method_name:
            now = LearnedPast.of(self.judged, cutoff)
            step = past.carried_to(now, self.series.grid.step.per_day)
            if step is None or (step != Change() and not method.follow(step)):
                return self.new_method(with_record=False)
            if not method.is_stale(self.judged, cutoff):
                return method
        self.method_name = kind
        return self.new_method()

    def latest_issue(self) -> IssueTimes:
        """The issue of the latest forecast."""
        latest = self.latest
        if latest is None:
            return self.schedule.issues(pd.DatetimeIndex([self.default_time()]))
        stop = latest.first + len(latest.mean)
        return IssueTimes.of(latest.issued, latest.cutoff, latest.first, stop)

    def learned(self) -> Method:
        """The method, learned again as of the latest issue if the file's state was outdated."""
        if self.method is None:
            self.run(self.latest_issue())
        assert self.method is not None
        return self.method

    def repairs(self) -> list[Repair]:
        """The verdicts on the load and on each driver, by start."""
        found = (
            all_driver_repairs(self.judged) if self.settings.clean and not self.faults_only else []
        )
        return sorted([*self.judged.repairs, *found], key=lambda repair: repair.start)

    def _with_fleet(
        self, forecast: SeriesForecast, series: FleetSeries, issue: IssueTimes
    ) -> SeriesForecast:
        """A new meter's forecast, mixed with the network's. Experts that the user chose are not."""
        if not self.network or self.settings.models or self.regressors or self.schedule.is_long:
            return forecast
        if (days := days_read(series, forecast.cutoff)) >= ALONE_DAYS:
            return forecast
        method = METHODS[NARX_FLEET](self.name, self.schedule, self.known, {})
        with suppress(ShortHistoryError):
            return with_fleet(forecast, method.issue(series, issue)[0], days)
        return forecast

    def _train_on_itself(self, time: pd.Timestamp) -> None:
        """For a model that is run apart from its fleet, and has no network from before `time`."""
        if not self.schedule.is_long:
            self.network = train([lambda: Source(self.screened, self.schedule, self.known)], time)

    def _has_use_for(self, network: FleetNetwork, cutoff: int) -> bool:
        racing = registry.challengers(self.settings, ()) if network.races else ()
        is_new = days_read(self.series, cutoff) < ALONE_DAYS
        return is_new or NARX_FLEET in (*self.settings.models, *racing)

    def _forget_network_after(self, time: pd.Timestamp) -> None:
        if self.network and self.network.training.time > time.value // 1000:
            self.network = None

    def new_method(self, with_record: bool = True) -> Method:
        """An unfitted method of the kind `method_name`."""
        method = METHODS[self.method_name](self.name, self.schedule, self.known, self.regressors)
        method.versions.first_number += max((old.number for old in self.past_versions), default=0)
        # Counts, events and reconciling change a forecast after the method has made it.
        if with_record and not (self.settings.per or self.settings.hierarchy):
            method.record = self.adjustments.untouched(self.issued)
        return method

    def _instants(self, now: Time, start: Time) -> tuple[pd.Timestamp, pd.Timestamp | None]:
        grid = self.series.grid
        time = self.default_time() if now is None else grid.instant(now)
        first = None if start is None else grid.instant(start)
        last = grid.wall([max(self.series.end - 1, 0)])[0]
        for option, given in (("now", time), ("start", first)):
            if given is not None and given.year - last.year > MAX_YEARS_LATE:
                raise LimitError(
                    f"`{option}` is over {MAX_YEARS_LATE} years past the last "
                    f"reading, {last.date()}. Check the year."
                )
        return time, first
