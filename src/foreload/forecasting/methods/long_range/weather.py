"""The drivers over a horizon: their forecast while it lasts, then their course in earlier years."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.units import driver_kind, per_degree
from foreload.errors import InputError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.config.what_if_case import Case
from foreload.forecasting.methods.long_range.analogues import analogues
from foreload.forecasting.methods.long_range.normals import Normals, middle_day
from foreload.forecasting.numerics.extrapolation import unfamiliarity
from foreload.notes import Note

# Each year's weather is also tried up to so many days early and late, moved to the season at hand.
# More averages out the few years' chance spells; fewer keeps the season's own kind of weather.
SHIFT_DAYS = 35
# The last known departure from a scenario is taken over about so many hours, and lingers for days.
DEPARTURE_HOURS, FADE_DAYS = 6.0, 2.0
# A rare season is judged on so many past ones, each with this share of the fullest one's values.
SEASON_DAYS, LEAST_SEASONS, SEASON_COVERAGE = 91, 3, 0.6
# Scenarios come from days that have every driver, unless less than this share of days is left.
SHARED_COVERAGE = 0.3


@dataclass(frozen=True, eq=False)
class WeatherScenarios:
    """For each input, its standardised `paths`: members × window."""

    paths: list[Floats]
    familiarity: Floats  # For each interval, 1 falling toward 0 as paths leave the range seen.
    notes: list[Note]
    source: Ints | None  # The past positions that the paths come from.


@dataclass(frozen=True, eq=False)
class LoadPaths:
    """Equally likely `paths` of the load in that `weather`: paths × intervals from the cutoff."""

    paths: Floats
    weather: WeatherScenarios
    growth: float  # The trend that was carried on, as a share of the load a year.


def in_turn(effects: np.ndarray, count: int) -> np.ndarray:
    """`count` rows that take the weather scenarios' effects equally often."""
    return effects[np.arange(count) * len(effects) // count]


def weather_scenarios(
    inputs: tuple[DriverTerm, ...],
    asof: AsOfData,
    issue: IssueTimes,
    members: int,
    climate: Case | None = None,
) -> WeatherScenarios:
    """Up to `members` different paths from the cutoff of a single `issue` to its horizon's end."""
    cutoff = int(issue.cutoff[0])
    window = np.arange(cutoff, int(issue.stop[0]))
    observed = [term.observed(asof) for term in inputs]
    past = np.arange(asof.stop) < cutoff
    paths: list[Floats] = []
    ending: dict[int, list[str]] = {}  # The inputs by the position at which their values run out.
    outside = np.zeros(len(window))
    for term, (values, real) in zip(inputs, observed, strict=True):
        if not paths:  # All inputs share their days, as sun and warmth go together.
            shared = np.logical_and.reduce([past, *(real for _, real in observed)])
            usable = shared if shared.sum() > SHARED_COVERAGE * (past & real).sum() else past & real
            usable = usable if usable.any() else past
            source, years = analogues(asof, usable, window, members, SHIFT_DAYS)
            source = source[np.sort(np.unique(source[:, :: 1 + len(window) // 8], True, axis=0)[1])]
        run_up, scenarios = _scenarios(term, asof, values, past & real, source, window)
        given = _given(term, asof, issue, window)
        if climate is not None and _degree(term):
            seen = np.where(past & real, values, np.nan)
            for sign, period in ((-1, climate.cold_winter), (1, climate.hot_summer)):
                if period is not None:
                    open_ = window >= cutoff + len(given)
                    change = _rare_season(asof, sign * seen, source, window, open_, period)
                    scenarios += sign * change
        _join(scenarios, np.r_[values[cutoff - asof.per_day : cutoff], given], run_up, asof)
        if climate is not None:
            scenarios += (climate.warmer or 0) * _degree(term)
        outside += unfamiliarity(scenarios, term.low, term.high).mean(axis=0)
        paths.append(scenarios)
        if len(given) < len(window):
            ending.setdefault(cutoff + len(given), []).append(term.name)
    notes = [_note(asof, names, since, years) for since, names in ending.items()]
    return WeatherScenarios(paths, 1 / (1 + outside), notes, source if paths else None)


def require_temperature(inputs: tuple[DriverTerm, ...], name: str) -> None:
    """Refuse another climate for a model with these `inputs`, if it would change nothing."""
    if not any(map(_degree, inputs)):
        raise InputError(
            f"The model of {name} uses no temperature, so it cannot be changed. "
            "Fit it on data with a column named temperature that helps to explain the load."
        )


def _scenarios(
    term: DriverTerm, asof: AsOfData, values: Floats, seen: Bools, source: Ints, window: Ints
) -> tuple[Floats, Floats]:
    """The input at `source`, moved to the season of `window`: the day before it, and the window."""
    day_before = np.arange(-asof.per_day, 0)
    source = np.hstack([np.maximum(source[:, :1] + day_before, asof.origin), source])
    if term.label is None and driver_kind(term.name):
        target = np.r_[window[0] + day_before, window]
        paths = Normals.fit(asof, values, seen).moved(values, source, target)
        if not _degree(term):  # Rain and sunshine stop at zero.
            paths = np.maximum(paths, values[seen].min(initial=term.low))
    else:
        paths = values[source]
    return paths[:, : asof.per_day], paths[:, asof.per_day :]


def _note(asof: AsOfData, names: list[str], since: int, years: int) -> Note:
    day = asof.series.grid.wall([since])[0].date()
    origin = f"{years} earlier year{'s' * (years > 1)}" if years else "the weeks seen so far"
    drivers = list(dict.fromkeys(names))
    text = (
        f"No forecast of {', '.join(drivers)} from {day} on: scenarios from {origin} "
        "stand in, and the intervals include their spread."
    )
    return Note("weather-scenarios", text, drivers=drivers, since=str(day), years=int(years))


def _degree(term: DriverTerm) -> float:
    """What one degree more adds to the standardised input; 0 unless it is a temperature."""
    temperatures = (name for name in term.weights if driver_kind(name) == "temperature")
    share = sum(term.weights[name] * per_degree(name) for name in temperatures)
    return share / term.spread * (term.label is None)


def _given(term: DriverTerm, asof: AsOfData, issue: IssueTimes, window: Ints) -> Floats:
    """The input from the cutoff for as far as the issue has values of it."""
    values, real = (rows[0] for rows in term.seen(asof, window[None], issue))
    series = asof.series
    has_vintages = series.vintages is not None and term.name in series.vintages.values
    if not has_vintages and term.name in series.drivers and window[0] < series.end:
        # A replay sees no farther ahead than the file's own weather forecast does.
        ahead = np.flatnonzero(~np.isnan(series.drivers[term.name][series.end :]))
        if len(ahead):
            real[ahead[-1] + 1 :] = False
    return values[: np.flatnonzero(real).max(initial=-1) + 1]


def _join(scenarios: Floats, known: Floats, run_up: Floats, asof: AsOfData) -> None:
    """Lay the `known` values over the scenarios, and ease out of them.

    They begin a day before the window; `run_up` holds that day of each scenario.
    """
    day = asof.per_day
    given = len(known) - day
    apart = known[-day:] - np.hstack([run_up, scenarios[:, :given]])[:, -day:]
    weights = np.exp(np.arange(day) * 24 / day / DEPARTURE_HOURS)
    departure = np.average(apart, axis=1, weights=weights)
    steps = np.arange(1, scenarios.shape[1] - given + 1)
    days = steps * asof.series.grid.step.minutes / MINUTES_PER_DAY
    scenarios[:, given:] += departure[:, None] * np.exp(-days / FADE_DAYS)
    scenarios[:, :given] = known[day:]


def _rare_season(
    asof: AsOfData, seen: Floats, source: Ints, window: Ints, open_: Bools, period: float
) -> Floats:
    """What to add to the scenarios so that the season in which `seen` is highest has a mean that
    is passed once in `period` years. The seasons' means are taken to be normal.

    Some of the season must fall where the weather is still `open_`.
    """
    span = np.arange(asof.origin, asof.stop)
    day = middle_day(asof, span)
    values = pd.Series(seen[span])
    angle = 2 * np.pi * day / YEAR_DAYS
    height = np.angle(((values - values.mean()) * np.exp(1j * angle)).sum()) / (2 * np.pi)
    year, into = np.divmod(day - height * YEAR_DAYS + SEASON_DAYS / 2, YEAR_DAYS)
    inside = into < SEASON_DAYS
    seasons = values[inside].groupby(year[inside]).agg(["mean", "count"])
    means = seasons["mean"][seasons["count"] > SEASON_COVERAGE * seasons["count"].max()]
    if len(means) < LEAST_SEASONS:
        raise InputError(
            f"Judging a rare winter or summer takes {LEAST_SEASONS} of them in the history, and "
            f"{asof.series.name} has {len(means)}. Add earlier temperatures, or use `warmer`."
        )
    wanted = means.mean() + NormalDist().inv_cdf(1 - 1 / period) * means.std()
    coming = inside[window - asof.origin]
    if not (coming & open_).any():
        raise InputError(
            "That season lies outside the horizon, or its weather is already given. "
            "Forecast with a longer `horizon`, or use `warmer`."
        )
    own = means.reindex(year).fillna(means.mean()).to_numpy()
    return coming * (wanted - own.take(source - asof.origin, mode="clip"))
