"""The part of a forecast that a decision is about, in the units that decisions use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.units import Unit, parse_unit
from foreload.decisions import phrases
from foreload.decisions.settings import DecisionSettings
from foreload.errors import InputError
from foreload.forecasting.evaluation.backtest import SeriesBacktest
from foreload.forecasting.evaluation.readings import Readings
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note

# Sample paths for a bid or a peak. More give steadier tails, and take longer.
PATHS = 1000


@dataclass(frozen=True, eq=False)
class Window:
    """Positions `first` up to `stop` of a forecast. Arrays end in the intervals' axis."""

    forecast: SeriesForecast
    first: int
    stop: int
    superseded: int  # In a replay, the next forecast takes over here.
    unit: Unit | None
    history: Readings | None  # A bare forecast has none.
    seed: int
    now: pd.Timestamp | None = None  # When a decision on a period still running is taken.
    doubtful: bool = False  # If so, a decision calls nothing safe.

    @property
    def name(self) -> str:
        return self.forecast.name

    @property
    def grid(self) -> Grid:
        return self.forecast.grid

    @property
    def positions(self) -> Ints:
        return np.arange(self.first, self.stop)

    @cached_property
    def edges(self) -> pd.DatetimeIndex:
        """UTC start of each interval, and the end of the last."""
        return self.grid.times(np.arange(self.first, self.stop + 1))

    @cached_property
    def hours(self) -> Floats:
        return self.grid.hours(self.positions)

    @property
    def times(self) -> pd.DatetimeIndex:
        return self.grid.shown(self.edges[:-1])

    @property
    def issued(self) -> pd.Timestamp:
        return self.forecast.issued.tz_convert(self.grid.zone)

    @property
    def covered(self) -> str:
        return phrases.span(*self.grid.stamps([self.first, self.stop]))

    @property
    def day_period(self) -> str | None:
        """The period in which peaks are reported: a day, or None for the step of coarser data."""
        return "1d" if self.grid.step.minutes <= MINUTES_PER_DAY else None

    @property
    def mean(self) -> Floats:
        return self.forecast.mean[self._rows]

    def quantiles(self, levels: Sequence[float]) -> Floats:
        return self.forecast.quantiles(levels)[self._rows].T

    def at_scores(self, scores: Floats) -> Floats:
        return self.forecast.at_scores(scores)[self._rows].T

    def paths(self, count: int = PATHS) -> Floats:
        return self.forecast.scenarios(count, self.seed)[:, self._rows]

    def whole(self) -> "Window":
        """The window over all of the forecast."""
        first = self.forecast.first
        return replace(self, first=first, stop=first + len(self.forecast.mean))

    def actual(self) -> Floats:
        """What happened; NaN where there is no valid reading."""
        assert self.history is not None
        return self.history.load(self.positions)

    @property
    def rate_name(self) -> str | None:
        """The unit of `rates`."""
        if self.unit is None:
            return None
        return self.unit.rate_name if self._as_rate else self.unit.name

    def rates(self, values: Floats) -> Floats:
        """Amounts in intervals shorter than a day as rates (kWh as kW); anything else as it is."""
        return self.unit.to_rate(values, self.hours) if self.unit and self._as_rate else values

    def known_unit(self, purpose: str) -> Unit:
        if self.unit is None:
            raise InputError(
                f"{purpose} needs the load's unit, to tell a rate from an amount. "
                "Give `unit`, such as MW, kWh, L/s or m3.",
                {"unit": "MW"},
                code="no-unit",
            )
        return self.unit

    @property
    def _as_rate(self) -> bool:
        return bool(self.unit and self.unit.is_amount) and self.grid.step.minutes < MINUTES_PER_DAY

    @property
    def _rows(self) -> slice:
        return slice(self.first - self.forecast.first, self.stop - self.forecast.first)


def hours_between(edges: pd.DatetimeIndex) -> Floats:
    return (edges[1:] - edges[:-1]).total_seconds().to_numpy() / 3600


def readings_of(model: SeriesModel, stop: int) -> Readings:
    """All readings, with a calendar that reaches at least to position `stop`."""
    return Readings(model, model.series.end, max(stop, model.series.end), as_metered=True)


def live_window(
    forecast: SeriesForecast, history: Readings | None, settings: DecisionSettings
) -> tuple[Window, list[Note]]:
    """What is left of the forecast at `settings.now`, and any warning about its age.

    A period that has passed is kept whole.
    """
    grid, issued = forecast.grid, forecast.issued
    first, stop = forecast.first, forecast.first + len(forecast.mean)
    covered = phrases.span(*grid.stamps([first, stop]))
    if settings.start is not None:
        first = max(first, int(grid.locate_next(instant(grid, settings.start))[0]))
    if settings.end is not None:
        stop = min(stop, int(grid.locate(instant(grid, settings.end))[0]))
    if first >= stop:
        raise InputError(
            f"`start` and `end` leave nothing of the forecast, which covers {covered}."
        )
    now = pd.DatetimeIndex([issued]) if settings.now is None else instant(grid, settings.now)
    current, code, running = int(grid.locate(now)[0]), None, None
    text = f"The forecast was issued {wording.moment(issued.tz_convert(grid.zone))}"
    if current >= stop:
        code, ended = "period-passed", wording.moment(grid.stamps([stop])[0])
        text = f"The period has passed: it ended {ended}. Update the model for a new forecast."
    elif now[0] < issued:
        code = "issued-later"
        text += ", after the time of the decision. To decide on what was known then, use `replay`."
    else:
        first, running = max(first, current), None if settings.now is None else now[0]
        if now[0] - issued > pd.Timedelta(minutes=max(MINUTES_PER_DAY, grid.step.minutes)):
            code, text = "old-forecast", f"{text}. Update the model for a fresh one."
    unit = _unit(forecast, settings)
    window = Window(forecast, first, stop, stop, unit, history, settings.seed, running)
    return window, [Note(code, text, "warning", issued=issued.isoformat())] if code else []


def replay_windows(backtest: SeriesBacktest, settings: DecisionSettings) -> list[Window]:
    """A window for each forecast that was the latest one for some part of the period."""
    forecasts = backtest.forecasts
    reach = max((forecast.first + len(forecast.mean) for forecast in forecasts), default=0)
    history = readings_of(backtest.model, max(backtest.stop, reach))
    takeovers = [forecast.first for forecast in forecasts[1:]] + [backtest.stop]
    windows = []
    for forecast, takeover in zip(forecasts, takeovers, strict=True):
        first = max(forecast.first, backtest.first)
        stop = min(forecast.first + len(forecast.mean), backtest.stop)
        if first < min(stop, takeover):
            unit = _unit(forecast, settings)
            windows.append(
                Window(forecast, first, stop, min(stop, takeover), unit, history, settings.seed)
            )
    return windows


def instant(grid: Grid, time: str | datetime) -> pd.DatetimeIndex:
    """A time that the user gave, in UTC."""
    if grid.zone is None and isinstance(time, datetime):
        time = time.replace(tzinfo=None)  # Data with no time zone is on the caller's clock.
    return pd.DatetimeIndex([grid.instant(time)])


def _unit(forecast: SeriesForecast, settings: DecisionSettings) -> Unit | None:
    own, given = (parse_unit(text) if text else None for text in (forecast.unit, settings.unit))
    if own and given and own != given:
        raise InputError(
            f"`unit` {given.name} differs from the model's unit, {own.name}. Leave it out.",
            {"unit": None},
        )
    return own or given
