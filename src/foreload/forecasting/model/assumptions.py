"""What a run assumed and what it had to do without, in a few lines."""

import shlex

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.day_labels import parse_labels
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.units import driver_kind
from foreload.data.vocabulary import FORECAST
from foreload.errors import InputError
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.wording import joined

# A driver this close to the load is more likely a forecast of it than a cause.
LOOKALIKE_CORRELATION, LOOKALIKE_ERROR = 0.95, 0.1
# After this long without a reading, the past accuracy says little about the forecast.
STALE_DAYS = 30


def assumptions(model: SeriesModel) -> list[str]:
    """The lines for a model's latest forecast."""
    forecast, grid = model.latest, model.series.grid
    if forecast is None:
        raise InputError(f"{model.name} has no forecast yet. Give it more readings with update.")
    present = np.flatnonzero(~np.isnan(model.series.readings[: forecast.cutoff]))
    issued, last = (
        grid.shown(pd.DatetimeIndex([forecast.issued]))[0],
        grid.stamps(present[-1:] + 1)[0],
    )
    first, end = grid.stamps([forecast.first, forecast.positions[-1] + 1])
    past = grid.instant(end) < pd.Timestamp.now("UTC")
    return [
        f"Issued {_shown(issued)} ({grid.zone or 'a clock without changes'}), with readings up to "
        f"{_shown(last)} and a latency of {model.settings.latency}.",
        f"Covers {_shown(first)} to {_shown(end)} in steps of {grid.step}."
        + " This period is already past." * past,
        *_departures(model, forecast, int(present[-1]) + 1),
        *standing_assumptions(model, forecast),
        *forecast.notes,
    ]


def standing_assumptions(
    model: SeriesModel, forecast: SeriesForecast, *, replayed: bool = False
) -> list[str]:
    """The lines that hold for every forecast of the model."""
    series, settings, lines = model.series, model.settings, []
    issued = [n for n in model.known if series.vintages and n in series.vintages.values]
    perfect = [name for name in model.known if name not in issued]
    past_only = [name for name in series.drivers if name not in model.known]
    if issued:
        lines.append(f"Known ahead, from the latest vintage at each issue time: {joined(issued)}.")
    if perfect:
        lines.append(
            f"Known ahead: {joined(perfect)}. Past values were taken as perfect forecasts, so "
            "live errors may be larger; `weather` with an issued_at column tests real ones."
        )
    if past_only:
        why = "no future values are given" if settings.known is None else "`known` leaves them out"
        lines.append(f"Past-only, as {why}: {joined(past_only)}.")
    if not model.known and not model.schedule.is_long:
        weather = [name for name in past_only if driver_kind(name) or not FORECAST.within(name)]
        lines.append(f"No weather forecast: {_weather_remedy(weather, replayed)}")
    if settings.country is None and series.grid.step.minutes <= MINUTES_PER_DAY:
        lines.append("No public holidays, except those that recur in the data: give `country`.")
    if forecast.floor == 0 and settings.min is None:
        lines.append("The load was never negative, so forecasts stop at zero; `min` overrides.")
    if events := [str(event) for event in model.adjustments.events]:
        lines.append(f"Events, taken out of the past and put into the forecast: {joined(events)}.")
    elif settings.events:
        named = list(dict.fromkeys(str(event.series) for event in settings.events))
        lines.append(f"No event applies here: they name the series {joined(named)}.")
    if not settings.clean:
        lines.append("Cleaning is off: every reading was learned from.")
    return lines + _idle_labels(model, forecast.cutoff) + _suspicions(model, forecast.cutoff)


def _idle_labels(model: SeriesModel, cutoff: int) -> list[str]:
    if not (labels := parse_labels(model.settings.day_labels)):
        return []
    read = model.series.grid.wall(np.flatnonzero(~np.isnan(model.series.measured[:cutoff])))
    days = set(read.to_numpy().astype("datetime64[D]").astype(int).tolist())
    taught = {label for day, label in labels.items() if day in days}
    return [
        f"The day label {label!r} has no effect: none of its days has readings. Label a past day."
        for label in dict.fromkeys(labels.values())
        if label not in taught
    ]


def _weather_remedy(drivers: list[str], replayed: bool) -> str:
    if not drivers:
        return "give `weather`, or add a column such as temperature."
    if not replayed:
        return "add rows with its values after the last reading, or give `weather`."
    names = shlex.quote(",".join(drivers)) if len(drivers) <= 4 else "with the drivers' names"
    return (
        f"if you will have one, add `known` {names} to replay with the recorded values, "
        "or give `weather`."
    )


def _departures(model: SeriesModel, forecast: SeriesForecast, end: int) -> list[str]:
    """Where this issue differs from the routine that the model was tested for."""
    schedule, grid = model.schedule, model.series.grid
    lines: list[str] = []
    if schedule.is_long:
        return lines
    if (days := (forecast.cutoff - end) // grid.step.per_day) > STALE_DAYS:
        lines.append(
            f"The readings are {days:,} days out of date, so this is a rough guess whose accuracy "
            "is not known. Give newer readings, or an earlier `now`."
        )
    issued = forecast.issued.tz_convert(grid.zone or "UTC")
    apart = abs(60 * issued.hour + issued.minute - schedule.minute)
    at_most_daily = schedule.every.minutes >= MINUTES_PER_DAY
    if at_most_daily and min(apart, MINUTES_PER_DAY - apart) > max(grid.step.minutes, 60):
        lines.append(
            f"The model was tested and calibrated for issues at {schedule.issue_at}, not "
            f"{issued:%H:%M}; `issue_at` sets the routine, and `now` this issue."
        )
    return lines


def _suspicions(model: SeriesModel, cutoff: int) -> list[str]:
    load, lines = model.series.measured[:cutoff], []
    if np.nanmin(load) == np.nanmax(load):
        return [f"Every reading is {np.nanmin(load):g}, so that is the forecast."]
    for name, values in model.series.drivers.items():
        both = ~np.isnan(load + values[:cutoff])
        own, other = load[both], values[:cutoff][both]
        if len(own) > 1 and np.ptp(other) == 0:
            lines.append(f"{name} never changes, so it was left out.")
        elif (name in model.known or FORECAST.within(name)) and _looks_alike(own, other):
            lines.append(
                f"{name} nearly equals the load and is used as an input. If it is another "
                "forecast, score it with `compare` or leave it out with `ignore`."
                if name in model.known
                else f"{name} looks like another forecast of the load; `compare` scores it."
            )
    return lines


def _looks_alike(load: Floats, driver: Floats) -> bool:
    if len(load) < 2 or not np.ptp(load):
        return False
    close = np.abs(driver - load).mean() < LOOKALIKE_ERROR * np.abs(load).mean()
    return bool(close and np.corrcoef(load, driver)[0, 1] > LOOKALIKE_CORRELATION)


def _shown(time: pd.Timestamp) -> str:
    return time.strftime("%Y-%m-%d %H:%M")
