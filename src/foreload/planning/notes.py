"""What a plan rests on, and how far it can be trusted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.model.series_model import SeriesModel
from foreload.notes import Note
from foreload.planning.history import WHOLE_YEAR
from foreload.planning.weather_years import WeatherYears
from foreload.wording import counted, day, joined, number

FEW_YEARS = 5  # With fewer years of weather, a plan is doubtful.
TREND_REACH = 2  # So is a trend that is carried on for this many times as long as it was seen.
NOTABLE_SHARE = 0.02  # By which a measured peak must pass the adjusted one to be named.
STALE_DAYS = 400


def plan_notes(
    model: SeriesModel,
    weather: WeatherYears,
    peaks: pd.DataFrame,
    history: pd.DataFrame,
    follows_trend: bool,
) -> Iterator[Note]:
    yield from _weather(weather, peaks)
    if not weather.drivers:
        text = (
            "No weather explains this load, so its own past years stand for the weather years, "
            "and a run of mild or hard years may pass for a trend."
        )
        yield Note("plan-without-weather", text)
    yield from _trend(weather, int(peaks["year"].max()), follows_trend)
    for plant in filter(lambda plant: plant.growth, weather.generation):
        text = f"Its {plant.name} has grown by {plant.growth:.0%} of today's capacity a year. "
        if follows_trend:
            text += "That is carried on. If it was one new plant, give `growth`."
            yield Note("generation-trend", text, growth=plant.growth)
        else:
            text += "With `growth` it stays as it is: give what is to come as `additions`."
            yield Note("generation-held", text, "warning", growth=plant.growth)
    step = weather.grid.step
    if step.minutes > 60:
        text = f"Peaks are means over {step}. The peak within that time is higher."
        yield Note("coarse-peaks", text, "warning", minutes=step.minutes)
    if (late := int(weather.days(weather.window[:1])[0])) > STALE_DAYS:
        text = f"The last usable reading is {late:,} days before the first planned year."
        yield Note("stale-readings", text, "warning", days=late)
    yield from _adjusted(model, weather, history)


def _weather(weather: WeatherYears, peaks: pd.DataFrame) -> Iterator[Note]:
    rarest = peaks.sort_values(["year", "one_in"], ascending=[True, False]).iloc[0]
    years, one_in = round(weather.years), int(rarest["one_in"])
    source = f"weather ({joined(weather.drivers, 3)})" if weather.drivers else "readings"
    text = (
        f"The peaks rest on {counted(years, 'year')} of {source}. The chance that these hold no "
        f"1-in-{one_in} year is {(1 - 1 / one_in) ** years:.0%}, and the figures allow for that."
    )
    yield Note("weather-years", text, years=years, drivers=weather.drivers)
    if years < FEW_YEARS:
        text = f"Under {FEW_YEARS} years of weather say little of a rare peak."
        text += " Add older weather: it needs no readings." * bool(weather.drivers)
        yield Note("few-weather-years", text, "warning", years=years)


def _trend(weather: WeatherYears, last_year: int, follows_trend: bool) -> Iterator[Note]:
    growth = weather.trend.high.growth
    seen = -float(weather.days(weather.usable[:1])[0]) / YEAR_DAYS
    text = f"Daily peaks have a trend of {growth:+z.1%} a year, over {seen:.1f} years of readings."
    if not follows_trend:
        yield Note("trend-replaced", f"{text} The growth given takes its place.", growth=growth)
        return
    text += " It is carried on, and its error lifts the rare peaks of later years."
    yield Note("trend", text, growth=growth)
    ahead = last_year - weather.grid.wall(weather.usable[-1:])[0].year
    if ahead > TREND_REACH * round(seen):
        text = "The readings are too short to show a trend for so many years. Give your `growth`."
        yield Note("far-trend", text, "warning", years=ahead)


def _adjusted(model: SeriesModel, weather: WeatherYears, history: pd.DataFrame) -> Iterator[Note]:
    """What was taken out of the history, so that a planner can check it."""
    unit = model.series.unit
    for step in weather.steps:
        if step.change:
            time = weather.grid.stamps([step.start])[0]
            text = (
                f"From {day(time)} the load is {step.change.worded(unit)}. The time before is "
                "moved to that level, and the step does not count as growth."
            )
            yield Note("plan-step", text, time=time.isoformat())
    for row in (
        history[history["season"] == WHOLE_YEAR].dropna(subset="adjusted_peak").to_dict("records")
    ):
        position = weather.grid.locate(pd.DatetimeIndex([weather.grid.instant(row["peak_time"])]))
        excess = row["measured_peak"] - row["adjusted_peak"]
        if excess > NOTABLE_SHARE * abs(row["adjusted_peak"]) and not np.isin(
            position, weather.usable
        ):
            text = (
                f"The peak of {row['year']}, {number(row['measured_peak'])} on "
                f"{day(row['peak_time'])}, is left out as a passing event, such as a transfer. If "
                "it can come again, fit the model with `clean=False`."
            )
            yield Note("peak-left-out", text, "warning", time=row["peak_time"].isoformat())
