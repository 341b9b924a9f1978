"""What a run assumed and what it had to do without, in a few lines."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from foreload.data.day_labels import parse_labels
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.units import driver_kind
from foreload.data.vocabulary import FORECAST
from foreload.errors import InputError
from foreload.forecasting.generation.place import place_notes
from foreload.forecasting.model.lookalikes import lookalike
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.doubts import doubts
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note
from foreload.wording import joined

# After this long without a reading, the past accuracy says little about the forecast.
STALE_DAYS = 30


def assumptions(model: SeriesModel) -> list[Note]:
    """What a model's latest forecast knew, assumed and had to do without. Doubts come first."""
    forecast, grid = model.latest, model.series.grid
    if forecast is None:
        raise InputError(f"{model.name} has no forecast yet. Give it more readings with update.")
    present = np.flatnonzero(~np.isnan(model.series.readings[: forecast.cutoff]))
    issued = _shown(grid.shown(pd.DatetimeIndex([forecast.issued]))[0])
    bounds = grid.stamps([present[-1] + 1, forecast.first, forecast.positions[-1] + 1])
    last, first, end = map(_shown, bounds)
    past = grid.instant(bounds[-1]) < pd.Timestamp.now("UTC")
    timing = (
        f"Issued {issued} ({grid.zone or 'no time zone given'}), with readings up to {last} and "
        f"a latency of {model.settings.latency}."
    )
    period = f"Covers {first} to {end} in steps of {grid.step}."
    period += " This period is already past." * past
    notes = [
        *doubts(forecast),
        Note("issued", timing, issued=issued, zone=grid.zone, readings_until=last),
        Note("period", period, start=first, end=end, past=past),
        *_departures(model, forecast, int(present[-1]) + 1),
        *model_assumptions(model, forecast),
        *forecast.notes,
    ]
    return list(dict.fromkeys(notes))


def model_assumptions(
    model: SeriesModel, forecast: SeriesForecast, *, replayed: bool = False
) -> list[Note]:
    """The notes that hold for every forecast of the model."""
    return [
        *_driver_notes(model, replayed),
        *(n for n in (model.weather.notes if model.weather else ()) if n.severity == "note"),
        *_setting_notes(model, forecast),
        *_place_notes(model),
        *_unused_labels(model, forecast.cutoff),
        *_odd_columns(model, forecast.cutoff),
    ]


def _driver_notes(model: SeriesModel, replayed: bool) -> Iterator[Note]:
    series = model.series
    issued = [n for n in model.known if series.vintages and n in series.vintages.values]
    perfect = [name for name in model.known if name not in issued]
    past_only = [name for name in series.drivers if name not in model.known]
    if issued:
        text = f"Known ahead, from the latest vintage at each issue time: {joined(issued)}."
        yield Note("vintage-drivers", text, drivers=issued)
    if perfect:
        text = (
            f"Known ahead: {joined(perfect)}. Past values were taken as perfect forecasts, so "
            "live errors may be larger; `weather` with an issued_at column tests real ones."
        )
        yield Note("perfect-drivers", text, drivers=perfect)
    if past_only:
        chosen = model.settings.known is not None
        why = "`known` leaves them out" if chosen else "no future values are given"
        text = f"Past-only, as {why}: {joined(past_only)}."
        yield Note("past-only-drivers", text, drivers=past_only)
    if not model.known and not model.schedule.is_long:
        weather = [name for name in past_only if driver_kind(name) or not FORECAST.within(name)]
        text = f"No weather forecast: {_weather_remedy(weather, replayed)}"
        if model.settings.location and not model.settings.weather_from:
            text += " The location alone fetches none: add `weather_from='open-meteo'`."
        yield Note("no-weather-forecast", text, drivers=weather)


def _place_notes(model: SeriesModel) -> Iterator[Note]:
    baseline = model.method.baseline_model if model.method else None
    if baseline and (solar := baseline.generation.solar):
        yield from place_notes(model.settings, model.series, solar.panels.point)


def _weather_remedy(drivers: list[str], replayed: bool) -> str:
    if not drivers:
        return (
            "give `weather` or `location` with `weather_from`, or add a column such as temperature."
        )
    if not replayed:
        return "add rows with its values after the last reading, or give `weather`."
    names = shlex.quote(",".join(drivers)) if len(drivers) <= 4 else "with the drivers' names"
    return (
        f"if you will have one, add `known` {names} to replay with the recorded values, "
        "or give `weather`."
    )


def _setting_notes(model: SeriesModel, forecast: SeriesForecast) -> Iterator[Note]:
    settings = model.settings
    if settings.country is None and model.series.grid.step.minutes <= MINUTES_PER_DAY:
        text = "No public holidays, except those that recur in the data: give `country`."
        yield Note("no-country", text)
    if forecast.floor == 0 and settings.min is None:
        text = "The load was never negative, so forecasts stop at zero; `min` overrides."
        yield Note("never-negative", text)
    related = model.relatives.events(model.name, settings.events)
    if events := [str(event) for event in dict.fromkeys([*model.adjustments.events, *related])]:
        text = f"Events, taken out of the past and put into the forecast: {joined(events)}."
        yield Note("events", text, events=events)
    elif settings.events:
        named = list(dict.fromkeys(str(event.series) for event in settings.events))
        text = f"No event applies here: they name the series {joined(named)}."
        yield Note("events-elsewhere", text, series=named)
    if settings.per:
        text = (
            f"The load is forecast for each of {settings.per}, and multiplied by its latest value."
        )
        yield Note("per", text, column=settings.per)
    if len(factors := model.revisions.factors(model.series)):
        hours = len(factors) * model.series.grid.step.minutes / 60
        text = (
            f"The readings of the last {hours:g} hours are regularly revised, and were taken as "
            f"{factors.mean():.3g} times what has arrived."
        )
        yield Note("provisional", text, hours=hours, factor=float(factors.mean()))
    if not settings.clean:
        yield Note("cleaning-off", "Cleaning is off: every reading was learned from.")


def _unused_labels(model: SeriesModel, cutoff: int) -> Iterator[Note]:
    if not (labels := parse_labels(model.settings.day_labels)):
        return
    read = model.series.grid.wall(np.flatnonzero(~np.isnan(model.series.measured[:cutoff])))
    days = set(read.to_numpy().astype("datetime64[D]").astype(int).tolist())
    learned = {label for day, label in labels.items() if day in days}
    for label in dict.fromkeys(labels.values()):
        if label not in learned:
            text = f"The day label {label!r} has no effect: none of its days has readings."
            yield Note("day-label-unused", f"{text} Label a past day.", label=label)


def _departures(model: SeriesModel, forecast: SeriesForecast, end: int) -> Iterator[Note]:
    """Where this issue differs from the schedule that the model was tested for."""
    schedule, grid = model.schedule, model.series.grid
    if schedule.is_long:
        return
    if (days := (forecast.cutoff - end) // grid.step.per_day) > STALE_DAYS:
        text = (
            f"The readings are {days:,} days out of date, so this is a rough guess whose accuracy "
            "is not known. Give newer readings, or an earlier `now`."
        )
        yield Note("stale-readings", text, "warning", days=int(days))
    issued = forecast.issued.tz_convert(grid.zone or "UTC")
    apart = abs(60 * issued.hour + issued.minute - schedule.minute)
    at_most_daily = schedule.every.minutes >= MINUTES_PER_DAY
    if at_most_daily and min(apart, MINUTES_PER_DAY - apart) > max(grid.step.minutes, 60):
        text = (
            f"The model was tested and calibrated for issues at {schedule.issue_at}, not "
            f"{issued:%H:%M}; `issue_at` sets the routine, and `now` this issue."
        )
        yield Note("off-schedule", text, "warning", issue_at=schedule.issue_at)


def _odd_columns(model: SeriesModel, cutoff: int) -> Iterator[Note]:
    """A constant load, constant drivers, and drivers that look like a forecast of the load."""
    load = model.series.measured[:cutoff]
    if (lowest := float(np.nanmin(load))) == np.nanmax(load):
        text = f"Every reading is {lowest:g}, so that is the forecast."
        yield Note("constant-load", text, "warning", value=lowest)
        return
    series = model.series
    for name in dict.fromkeys([*series.drivers, *model.known]):
        own = series.drivers[name][:cutoff][~np.isnan(load)] if name in series.drivers else load[:0]
        own = own[~np.isnan(own)]
        if len(own) > 1 and np.ptp(own) == 0:
            yield Note("constant-driver", f"{name} never changes, so it was left out.", driver=name)
        elif note := lookalike(series, name, cutoff, name in model.known):
            yield note


def _shown(time: pd.Timestamp) -> str:
    return time.strftime("%Y-%m-%d %H:%M")
