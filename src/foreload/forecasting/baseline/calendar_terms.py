"""The calendar as regression terms, one row for each local day."""

from dataclasses import dataclass, field

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import month_days, weekdays
from foreload.data.day_labels import parse_labels
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.rest_days import (
    USUAL_WORKDAY_WEIGHTS,
    is_rest_day,
)
from foreload.forecasting.baseline.recurring_days import RecurringDays

YEAR_DAYS = 365.25
# Yearly waves need the seasons seen about once, and a trend more than that.
DAYS_FOR_SEASONS, DAYS_FOR_TREND = 340, 540
NEW_SEASON_DAYS = 45  # The shortest gap in the readings after which the season has changed.
# Until the year has been seen twice, finer waves would only copy last year's chance events.
YEARLY_HARMONICS, FEW_HARMONICS, DAYS_FOR_DETAIL = 5, 1, 700
WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MIDWEEK = 2  # A weekend day that is worked counts as this weekday.
YEAR_END = {
    "christmas_eve": (1224,),
    "christmas": (1225,),
    "between_the_years": (1226, 1227, 1228, 1229, 1230),
    "new_years_eve": (1231,),
    "new_year": (101,),
    "early_january": (102, 103, 104, 105),
}
# Rest days have a yearly wave of their own, with so many harmonics and this weight in the ridge.
REST_HARMONICS, REST_WEIGHT = 2, 0.5
# The share of a year-end day's effect that remains when it falls on a rest day.
YEAR_END_AT_REST = 0.4

_WAVES = {"sin": np.sin, "cos": np.cos}
_ORDERS = range(1, YEARLY_HARMONICS + 1)
SEASON_TERMS = tuple(f"season_{wave}{order}" for order in _ORDERS for wave in _WAVES)
REST_SEASON_TERMS = tuple(f"rest_day_{wave}{order}" for order in _ORDERS for wave in _WAVES)
# Terms that move the level slowly, as opposed to setting one day apart from the next.
SLOW_TERMS = ("level", "trend", "summer_time", *SEASON_TERMS)
RARE_TERMS = (
    "holiday",
    "bridge_day",
    "regional_holiday",
    "optional_day",
    "working_weekend",
    "special_day",
    "anniversary",
    *YEAR_END,
)


@dataclass(frozen=True)
class CalendarTerms:
    """Days are counted from 1970; `first_day` and `last_day` bound the training data.

    `workday_weights` has one for each weekday from Monday: see `rest_days`.
    """

    first_day: int
    last_day: int
    workday_weights: tuple[float, ...] = USUAL_WORKDAY_WEIGHTS
    recurring_days: RecurringDays = field(default_factory=RecurringDays)

    @property
    def has_seasons(self) -> bool:
        return self.last_day - self.first_day >= DAYS_FOR_SEASONS

    def workday_weight(self, days: Ints) -> Floats:
        return np.array(self.workday_weights, dtype=float)[weekdays(days)]

    def working(self, asof: AsOfData) -> Floats:
        """The workday weight of each day of `asof.clock`, whether a holiday or not."""
        days, worked = asof.clock.days, asof.working_weekends == 1
        return np.where(worked, self.workday_weights[MIDWEEK], self.workday_weight(days))

    def columns(self, asof: AsOfData) -> dict[str, Floats]:
        """Each term by name, with a value for each day of `asof.clock`."""
        days = asof.clock.days
        weekday, dates, working = weekdays(days), month_days(days), self.working(asof)
        weekday = np.where(asof.working_weekends == 1, MIDWEEK, weekday)
        holiday = 1.0 * (asof.holidays == 1)
        if asof.settings.country is None:
            holiday = self.recurring_days.holidays(days)
        before, after = _tomorrow(holiday), _yesterday(holiday)
        closed = np.maximum(holiday, is_rest_day(working))
        ordinary = working * (1 - holiday)
        terms: dict[str, Floats] = {"level": np.ones(len(days))}
        terms |= {
            name: np.where(weekday == n, 1 - holiday, 0) for n, name in enumerate(WEEKDAY_NAMES)
        }
        terms |= {
            "holiday": holiday,
            "holiday_on_rest_day": holiday * (1 - working),
            "holiday_after_rest": holiday * _yesterday(closed),
            "before_holiday": before * (1 - holiday),
            "after_holiday": after * (1 - holiday) * _yesterday(working),
            "bridge_day": ordinary * _yesterday(closed) * _tomorrow(closed),
            "regional_holiday": asof.holidays * ordinary,
            "after_regional_holiday": _yesterday(asof.holidays * ordinary),
            "optional_day": asof.optional_days * ordinary,
            "working_weekend": asof.working_weekends,
            "special_day": 1.0 * asof.special_days,
            "after_special_day": 1.0 * _yesterday(asof.special_days),
        }
        for name, own in YEAR_END.items():
            terms[name] = np.where(
                np.isin(dates, own), YEAR_END_AT_REST + (1 - YEAR_END_AT_REST) * working, 0
            )
        labels = parse_labels(asof.settings.day_labels)
        for label in dict.fromkeys(labels.values()):
            terms[f"label_{label}"] = 1.0 * np.isin(days, [d for d in labels if labels[d] == label])
        terms["anniversary"], terms["last_year"] = self.recurring_days.effects(days) * working
        terms["after_anniversary"] = _yesterday(terms["anniversary"])
        span = self.last_day - self.first_day
        if self.has_seasons:
            terms["summer_time"] = asof.clock.summer_time
            harmonics = YEARLY_HARMONICS if span >= DAYS_FOR_DETAIL else FEW_HARMONICS
            for order in range(1, harmonics + 1):
                for name, wave in _WAVES.items():
                    values = wave(2 * np.pi * order * days / YEAR_DAYS) / order**0.5
                    terms[f"season_{name}{order}"] = values
                    if order <= REST_HARMONICS:
                        terms[f"rest_day_{name}{order}"] = REST_WEIGHT * values * (1 - ordinary)
        if span >= DAYS_FOR_TREND:
            terms["trend"] = (np.minimum(days, self.last_day) - self.last_day) / span
        return terms


def _yesterday(values: Floats | Bools) -> Floats:
    return np.r_[0.0, values[:-1]]


def _tomorrow(values: Floats | Bools) -> Floats:
    return np.r_[values[1:], 0.0]
