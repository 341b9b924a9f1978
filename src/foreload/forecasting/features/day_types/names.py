"""Plain names for types of day, drawn from what their days have in common."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import month_days, weekdays
from foreload.forecasting.asof.rest_days import is_rest_day, is_usual_rest_day
from foreload.forecasting.baseline.calendar_terms import WEEKDAY_NAMES

# A word is used if it is true of this share of the type's days...
MOSTLY = 0.7
# ...or if their mean weather lies this many standard deviations from that of all days.
MARKED = 0.6
# A weekday or months are named outright from this share: a Tuesday is no "Saturday".
NEARLY_ALL = 0.95
# A type is of no kind if its share of working days is within this of the share among all days.
SAME_MIX = 0.1
# Ordinary temperatures are "mild" if they spread less than this share of all temperatures.
MILD_SPREAD = 0.7
# A run of at most so many months is named if it holds this share of the type's days.
MOST_MONTHS, MONTHS_SHARE = 5, 0.8

# In order of precedence: sunshine and wind follow the season too, but rarely make the load.
_WEATHER_WORDS = (
    ("temperature", "cold", "warm"),
    ("sun", "dull", "sunny"),
    ("rain", "dry", "wet"),
    ("wind", "calm", "windy"),
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIMES_OF_DAY = ("night", "morning", "midday", "afternoon", "evening", "night")
_TIME_ENDS = (5, 11, 14, 17, 23)


@dataclass(frozen=True, eq=False)
class DayFacts:
    """One entry for each day. `weather` holds daily means by kind of driver."""

    dates: Ints
    working: Floats
    holiday: Floats
    weather: dict[str, Floats]
    profiles: Floats


def type_names(facts: DayFacts, types: list[Bools], taken: tuple[str, ...] = ()) -> list[str]:
    """A different name for each set of days, with no more detail than it takes to tell it apart."""
    names = [f"{_weather(facts, days)} {_kind(facts, days)}".strip() for days in types]
    names = ["ordinary day" if name == "day" else name for name in names]
    for detail in (_months, _peak):
        for alike in _namesakes(names, taken):
            details = [detail(facts, types[index]) for index in alike]
            if all(details) and len(set(details)) > 1:
                for index, text in zip(alike, details, strict=True):
                    names[index] += f", {text}"
    for alike in _namesakes(names, taken):
        alike.sort(key=lambda index: facts.profiles[types[index]].mean())
        ranks = {1: ["other"], 2: ["lower", "higher"], 3: ["lower", "middle", "higher"]}
        words = [f"{word} load" for word in ranks.get(len(alike), [])]
        for rank, index in enumerate(alike):
            names[index] += f", {words[rank]}" if words else f", load level {rank + 1}"
    return names


def _namesakes(names: list[str], taken: tuple[str, ...]) -> list[list[int]]:
    shared = [name for name, count in Counter([*names, *taken]).items() if count > 1]
    return [[index for index, name in enumerate(names) if name == one] for one in shared]


def _kind(facts: DayFacts, days: Bools) -> str:
    weekday, holiday = weekdays(facts.dates[days]), facts.holiday[days] > 0.5
    commonest = int(np.bincount(weekday).argmax())
    like = "-like day" * bool(np.mean(weekday == commonest) < NEARLY_ALL)
    all_resting, weekend = is_rest_day(facts.working), is_usual_rest_day(weekday)
    resting = all_resting[days]
    kinds = (
        ("holiday", holiday),
        (WEEKDAY_NAMES[commonest].title() + like, weekday == commonest),
        ("workday", ~resting & (~weekend | all_resting.any())),
        ("weekend day", weekend),
        ("rest day", resting | weekend),
    )
    share = np.mean(~all_resting)
    if days.all() or (abs(np.mean(~resting) - share) < SAME_MIX and np.ptp(weekday) == 6):
        return "day"  # Workdays are in the majority only as they are among all days.
    return next((name for name, true in kinds if np.mean(true) >= MOSTLY), "day")


def _weather(facts: DayFacts, days: Bools) -> str:
    offsets = {
        kind: (values[days].mean() - values.mean()) / (values.std() + 1e-9)
        for kind, values in facts.weather.items()
    }
    for kind, low, high in _WEATHER_WORDS:
        if abs(offset := offsets.get(kind, 0.0)) > MARKED:
            is_hot = kind == "temperature" and offset > 2 * MARKED
            return "hot" if is_hot else high if offset > 0 else low
    if abs(offsets.get("temperature", np.inf)) > MARKED / 2:
        return ""
    temperature = facts.weather["temperature"]
    return "mild" if temperature[days].std() < MILD_SPREAD * temperature.std() else ""


def _months(facts: DayFacts, days: Bools) -> str:
    """The shortest run of months that holds most of the days."""
    counts = np.bincount(month_days(facts.dates[days]) // 100 - 1, minlength=12)
    for length in range(1, MOST_MONTHS + 1):
        held = sum(np.roll(counts, -later) for later in range(length)) / counts.sum()
        if np.max(held) >= MONTHS_SHARE:
            first = int(np.argmax(held))
            ends = dict.fromkeys([_MONTHS[first], _MONTHS[(first + length - 1) % 12]])
            return "mostly " * bool(np.max(held) < NEARLY_ALL) + "–".join(ends)
    return ""


def _peak(facts: DayFacts, days: Bools) -> str:
    profile = facts.profiles[days].mean(axis=0)
    hour = 24 * (profile.argmax() + 0.5) / len(profile)
    return f"{_TIMES_OF_DAY[np.searchsorted(_TIME_ENDS, hour)]} peak"
