"""What a plan rests on, and how far it can be trusted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.model.series_model import SeriesModel
from foreload.notes import Note
from foreload.planning.assumptions import Assumptions
from foreload.planning.history import WHOLE_YEAR
from foreload.planning.weather_years import WeatherYears
from foreload.weather.drivers import PREFIX
from foreload.wording import counted, dates, day, joined, listed, number

FEW_YEARS = 5  # With fewer years of weather, a plan is doubtful.
TREND_REACH = 2  # So is a trend that is carried on for this many times as long as it was seen.
NOTABLE_SHARE = 0.02  # Of the peak: a smaller difference is not named.
STALE_DAYS = 400
MOST_ADDITIONS = 20  # That are named.
OUT_OF_SCALE = 50  # A rating or size of so many times the peak is likely in another unit.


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
    yield from _generation(weather, model.series.unit, follows_trend)
    step = weather.grid.step
    if step.minutes > 60:
        text = f"Peaks are means over {step}. The peak within that time is higher."
        yield Note("coarse-peaks", text, "warning", minutes=step.minutes)
    if (late := int(weather.days(weather.window[:1])[0])) > STALE_DAYS:
        text = f"The last usable reading is {late:,} days before the first planned year."
        yield Note("stale-readings", text, "warning", days=late)
    yield from _adjusted(model, weather, history)
    yield from _passed_before(peaks, history)


def table_notes(
    given: Assumptions, history: pd.DataFrame, unit: str | None, rates_others: bool
) -> Iterator[Note]:
    """What was taken from the planner's tables, and what looks like a slip in them."""
    if added := [one for one in given.additions if one.year <= given.years[-1]]:
        sums = pd.DataFrame(added).groupby(["year", "kind"], as_index=False)["size"].sum()
        rows = sums.itertuples(index=False, name=None)
        texts = (f"{kind} of {number(size, unit)} from {year}" for year, kind, size in rows)
        yield Note("additions", f"Added: {joined(texts, MOST_ADDITIONS)}.")
    if given.unplanned:
        text = (
            f"There is no plan of {listed(given.unplanned, 3)}. If a part is new, the total has "
            "not been seen with it in every season, and its peaks may be too low."
        )
        yield Note("part-not-planned", text, "warning", parts=list(given.unplanned))
    if rates_others and not given.ratings:
        yield Note("no-rating", "No rating is given for it, so it is not ranked.")
    peak = history[["measured_peak", "measured_export_peak"]].max(axis=None)
    sizes = [abs(one.size) for one in given.additions]
    largest = max([*sizes, *(rating.imports for rating in given.ratings.values())], default=0)
    if largest > OUT_OF_SCALE * peak:
        text = (
            f"A rating or size of {number(largest, unit)} is far above the highest load so far, "
            f"{number(peak, unit)}. If it is in another unit, write that beside it."
        )
        yield Note("out-of-scale", text, "warning", value=largest)
    if early := [one.year for one in given.additions if one.year < given.years[0]]:
        text = (
            f"`additions` from {min(early)} come on top of the readings. Leave out what is already "
            "connected, or it counts twice."
        )
        yield Note("addition-in-the-past", text, "warning", year=min(early))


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
        if any(not name.startswith(PREFIX) for name in weather.drivers):
            text += (
                " Give the model older weather, under the same column names: it needs no readings."
            )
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
    if abs(drift := weather.trend.drift) > NOTABLE_SHARE:
        text = (
            f"They now lie {abs(drift):.0%} {'above' if drift > 0 else 'below'} that trend, and "
            "return to it over some years. If the change is for good, give `growth`."
        )
        yield Note("off-trend", text, share=drift)
    ahead = last_year - weather.grid.wall(weather.usable[-1:])[0].year
    if ahead > TREND_REACH * round(seen):
        text = "The readings are too short to show a trend for so many years. Give your `growth`."
        yield Note("far-trend", text, "warning", years=ahead)


def _generation(weather: WeatherYears, unit: str | None, follows_trend: bool) -> Iterator[Note]:
    for plant in weather.plants:
        if rises := [pd.Timestamp(start, unit="D") for start in plant.rises]:
            text = (
                f"Its {plant.name} rose at once in {joined(f'{time:%B %Y}' for time in rises)}. "
                "That stays, and does not count as growth: give any further plant as `additions`."
            )
            yield Note("new-plant", text, days=[time.date().isoformat() for time in rises])
    if growth := weather.plant_growth:
        names = joined(plant.name for plant in weather.plants if plant.growth)
        text = f"The highest output of its {names} grows by {number(growth, unit, 2)} a year. "
        if follows_trend:
            yield Note("generation-trend", text + "That is carried on.", growth=growth)
        else:
            text += "With `growth` it stays as it is: give what is to come as `additions`."
            yield Note("generation-held", text, "warning", growth=growth)


def _passed_before(peaks: pd.DataFrame, history: pd.DataFrame) -> Iterator[Note]:
    """A planner will be asked about a recent peak above even the rare figure."""
    first = peaks[peaks["year"] == peaks["year"].min()].iloc[-1]
    years = history[history["season"] == WHOLE_YEAR].dropna(subset="adjusted_peak").tail(FEW_YEARS)
    highest = years.sort_values("adjusted_peak").iloc[-1]
    if first["one_in"] >= 2 * FEW_YEARS and highest["adjusted_peak"] > first["peak"] > 0:
        peak = number(highest["adjusted_peak"], first["unit"])
        text = (
            f"The peak of {highest['year']}, {peak}, lies above the 1-in-{first['one_in']} peak of "
            f"{first['year']}. Check that the load has fallen for good, or the year was so rare."
        )
        yield Note("passed-before", text, "warning", year=int(highest["year"]))


def _adjusted(model: SeriesModel, weather: WeatherYears, history: pd.DataFrame) -> Iterator[Note]:
    """What was taken out of the history, so that a planner can check it."""
    unit = model.series.unit
    for transfer in weather.transfers:
        first, last = weather.grid.stamps([transfer.start, transfer.stop - 1])
        text = f"The load was switched and switched back, so {dates(first, last)} is left out."
        yield Note("plan-transfer", text, time=first.isoformat())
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
