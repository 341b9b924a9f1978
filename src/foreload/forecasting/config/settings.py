"""What to forecast and how: declared once for the library, the command line and the server."""

import os
import re
from dataclasses import dataclass, replace
from datetime import timedelta
from math import inf, isnan
from numbers import Integral, Real
from typing import Any, Literal

from foreload.errors import InputError, LimitError
from foreload.forecasting.config.durations import CALENDAR_HORIZONS, Duration
from foreload.forecasting.config.events import Event, read_events
from foreload.forecasting.config.hierarchy import Link, read_hierarchy, totals_of
from foreload.notes import keyword
from foreload.options import duration_text, option
from foreload.weather.locations import SeriesLocation, places_of, read_locations

Effort = Literal["fast", "standard", "thorough"]

DEFAULT_QUANTILES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
MAX_YEARS_AHEAD = 10
MAX_QUANTILES = 999
MAX_EVENTS = 10_000


@dataclass(frozen=True)
class Settings:
    """The options of a forecasting model. All are saved with it.

    It holds values and opens no files: `Forecaster` and `read_settings` take the names of files.
    A duration is text such as `36h` or `7d`, where days follow the local calendar, or a
    `Timedelta`, which is elapsed time.

    Args:
        horizon: How far to forecast: a duration, `next-day`, `next-week` or `next-month`.
        issue_at: The local time (HH:MM) at which forecasts are routinely issued.
        every: The duration between routine forecasts.
        latency: How long after its interval ends a reading arrives.
        known: The drivers whose future values are available at the issue time.
        country: Whose public holidays apply, such as `ES` or `AU-VIC`.
        holidays: Your own special days, as ISO dates.
        day_labels: Entries such as `2025-08-04=shutdown`; a label spreads to days like it.
        events: `Event`s: periods to ignore, add to or scale.
        hierarchy: `Link`s that say which series sum to which.
        quantiles: The levels that tables of forecasts have.
        effort: `fast`, `standard` or `thorough`.
        models: The experts to blend, in place of those that `effort` chooses.
        min: The lowest possible load. Default: zero for a series that was never negative.
        max: The highest possible load.
        per: A column that the load is proportional to and that is known ahead, such as the
            number of customers. The load of one is forecast, and multiplied by it.
        clean: Whether to judge odd readings: faults, habits, events and lasting steps.
        seed: The seed of every random choice.
        keep_issued: The duration for which issued forecasts are kept. Default: for good.
        location: Where the series is: `LAT,LON` in degrees, or a name. Several make a region.
        locations: `SeriesLocation`s for a fleet. A series that has none is at `location`.
        weather_from: The service to fetch weather from, such as `open-meteo`; `none` stops it.

    Examples:
        >>> Settings(horizon=timedelta(hours=36), country="ES").horizon
        '36h'
    """

    horizon: str | None = option(
        "How far to forecast: a duration (36h, 7d, 1y), or next-day, next-week or next-month. "
        "Default: 48h; 14d for daily data; 1y for coarser data."
    )
    issue_at: str | None = option("Local time (HH:MM) at which forecasts are routinely issued.")
    every: str | None = option(
        "Time between routine forecasts. Default: 1d; 1w or 1mo for long horizons."
    )
    latency: str = option("How long after its interval ends a reading arrives.", "0h")
    known: tuple[str, ...] | None = option(
        "Drivers whose future values are available at the issue time. "
        "Default: those with values past the last reading."
    )
    country: str | None = option("Public holidays of a country or region: ES, AU-VIC.")
    holidays: tuple[str, ...] = option(
        "Your own special days: a file with a date on each row (in Python, also the dates).", ()
    )
    day_labels: tuple[str, ...] = option(
        "Label a day as DATE=LABEL (2025-08-04=shutdown); the label spreads to days like it.", ()
    )
    events: tuple[Event, ...] = option(
        "A file of periods to ignore, add to or scale: start, end, action, value.", ()
    )
    hierarchy: tuple[Link, ...] = option(
        "A file that says which series sum to which (series, total); forecasts then add up.", ()
    )
    quantiles: tuple[float, ...] = option("Levels between 0 and 1 to write.", DEFAULT_QUANTILES)
    effort: Effort = option("How much to compute.", "standard")
    models: tuple[str, ...] = option("Experts to blend, by name; see `foreload models`.", ())
    min: float | None = option(
        "Lowest possible load. Default: zero for a series that was never negative."
    )
    max: float | None = option("Highest possible load.")
    clean: bool = option("Judge odd readings: faults, habits, events and lasting steps.", True)
    seed: int = option("Seed of every random choice.", 0)
    per: str | None = option(
        "A column that the load is proportional to, such as the number of customers.",
        metavar="COLUMN",
    )
    keep_issued: str | None = option(
        "How long to keep issued forecasts, such as 90d. Default: for good.", metavar="DURATION"
    )
    location: tuple[str, ...] = option(
        "Where the series is: 52.09,5.12, or with `weather_from` a name. Repeat it for a region.",
        (),
        metavar="LAT,LON",
    )
    locations: tuple[SeriesLocation, ...] = option(
        "A file that says where each series is (series, latitude, longitude).", ()
    )
    weather_from: str | None = option(
        "Fetch weather for the location from this service: open-meteo.", metavar="SERVICE"
    )

    def __post_init__(self) -> None:
        for name in ("known", "holidays", "day_labels", "models"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, _listed(value, str, name))
            elif name != "known":  # There, none at all is not the same as those that are found.
                object.__setattr__(self, name, ())
        object.__setattr__(self, "quantiles", checked_levels(self.quantiles))
        for name in ("horizon", "every", "latency", "keep_issued"):
            value = getattr(self, name)
            if isinstance(value, timedelta):
                object.__setattr__(self, name, duration_text(value, name))
            elif not isinstance(value, str | int | None):
                raise InputError(
                    f"`{name}` takes text, such as 36h, or a Timedelta; not {value!r}."
                )
        object.__setattr__(self, "events", _distinct(self.events, Event, "events"))
        object.__setattr__(self, "hierarchy", _distinct(self.hierarchy, Link, "hierarchy"))
        object.__setattr__(self, "location", places_of(self.location))
        locations = _distinct(self.locations, SeriesLocation, "locations")
        object.__setattr__(self, "locations", locations)
        if len(self.events) > MAX_EVENTS:
            raise LimitError(f"`events` is past the limit of {MAX_EVENTS:,} events.")
        totals_of(self.hierarchy)
        self._check_schedule()
        if self.effort not in ("fast", "standard", "thorough"):
            raise InputError(f"`effort` {self.effort!r} is not fast, standard or thorough.")
        for bound in (self.min, self.max):
            if bound is not None and (not isinstance(bound, Real) or isnan(bound)):
                raise InputError(f"`min` and `max` take numbers, not {bound!r}.")
        if not isinstance(self.seed, Integral):
            raise InputError(f"`seed` takes a whole number, not {self.seed!r}.")
        if self.min is not None and self.max is not None and not self.min < self.max:
            raise InputError(f"`min` {self.min:g} must lie below `max` {self.max:g}.")

    def bounds(self, never_negative: bool) -> tuple[float, float]:
        """The lowest and highest load to forecast; infinite where there is no bound."""
        if self.per:  # They bound the load of all customers, and one is forecast.
            return 0.0 if never_negative and (self.min or 0) >= 0 else -inf, inf
        floor, ceiling = 0.0 if never_negative else -inf, inf if self.max is None else self.max
        return min(floor, ceiling) if self.min is None else self.min, ceiling

    def _check_schedule(self) -> None:
        spans = {"every": self.every or "1d", "latency": self.latency}
        spans["keep_issued"] = self.keep_issued or "1d"
        if self.horizon is not None:
            spans["horizon"] = CALENDAR_HORIZONS.get(self.horizon, self.horizon)
        for name, text in spans.items():
            minutes = Duration.parse(text, name).minutes
            if minutes == 0 and name != "latency":
                raise InputError(f"`{name}` must be longer than zero.")
            if minutes > Duration(MAX_YEARS_AHEAD, "y").minutes + 3 * 1440:
                raise LimitError(f"`{name}` {text} is past the limit of {MAX_YEARS_AHEAD} years.")
        if self.issue_at is not None and not re.fullmatch(
            r"([01]?\d|2[0-3]):[0-5]\d", str(self.issue_at)
        ):
            raise InputError(f"`issue_at` {self.issue_at!r} is not a time of day such as 10:00.")


def read_settings(base: Settings | None = None, /, **options: Any) -> Settings:
    """`base` with other options, where some may name files. `locations` adds to those it has."""
    if "locations" in options:
        given = options["locations"]
        given = given if isinstance(given, list | tuple) else [] if given is None else [given]
        options["locations"] = read_locations([*(base.locations if base else ()), *given])
    if "events" in options:
        options["events"] = read_events(options["events"])
    if "hierarchy" in options:
        options["hierarchy"] = read_hierarchy(options["hierarchy"])
    if (days := options.get("holidays", base.holidays if base else None)) is not None:
        from foreload.data.special_days import special_days

        # `Path.is_file` would raise on a list of dates that is too long for a file name.
        several = isinstance(days, str) and not os.path.isfile(days)  # noqa: PTH113
        options["holidays"] = special_days(_listed(days, str, "holidays") if several else days)
    return replace(base or Settings(), **options)


def checked_levels(levels: Any) -> tuple[float, ...]:
    """Quantile levels in rising order, each once."""
    ordered = tuple(sorted(set(_listed(levels, float, "quantiles"))))
    if not ordered or not all(0 < level < 1 for level in ordered):
        raise InputError("`quantiles` takes levels between 0 and 1, such as 0.1,0.5,0.9.")
    if len(ordered) > MAX_QUANTILES:
        raise LimitError(f"`quantiles` takes at most {MAX_QUANTILES} levels.")
    return ordered


def _distinct(items: Any, kind: type, name: str) -> tuple[Any, ...]:
    if not isinstance(items, list | tuple) or not all(isinstance(item, kind) for item in items):
        raise InputError(
            f"Settings takes `{name}` as a list of {kind.__name__} objects. "
            "Give a file, a frame or a dict to Forecaster."
        )
    return tuple(dict.fromkeys(items))


def _listed(value: Any, kind: type, name: str) -> tuple[Any, ...]:
    """A tuple from a sequence, a single value or comma-separated text."""
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",") if part.strip()]
    try:
        return tuple(map(kind, value if hasattr(value, "__iter__") else [value]))
    except (TypeError, ValueError):
        raise InputError(f"{keyword(name)} takes numbers separated by commas.") from None
