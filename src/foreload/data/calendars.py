"""Public holidays and the user's special days, as columns over local days."""

from collections import Counter
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.errors import InputError

if TYPE_CHECKING:
    from holidays import HolidayBase

_EPOCH = date(1970, 1, 1).toordinal()
# The library's categories. Days off by custom, such as Christmas Eve in Sweden, count as holidays.
_BY_CUSTOM, _OPTIONAL = {"de_facto"}, {"optional", "bank", "government"}


def day_number(day: date) -> int:
    """Days since 1 January 1970: how local days are counted throughout."""
    return day.toordinal() - _EPOCH


def weekdays(days: Ints) -> Ints:
    """0 for Monday to 6 for Sunday."""
    return (days + 3) % 7


def years_of(days: Ints) -> Ints:
    return days.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970


def month_days(days: Ints) -> Ints:
    """Month and day as one number: 1225 for 25 December."""
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    return 100 * (months.astype(np.int64) % 12 + 1) + (dates - months).astype(np.int64) + 1


def days_from_easter(days: Ints) -> Ints:
    from dateutil.easter import easter

    years, index = np.unique(years_of(days), return_inverse=True)
    return days - np.array([day_number(easter(int(year))) for year in years])[index]


def holiday_shares(country: str | None, days: Ints) -> Floats:
    """For each day, 1 on a public holiday, else the share of regions that have one."""
    return _by_day(_shares_in, country, days)


def optional_days(country: str | None, days: Ints) -> Floats:
    """1 on the days that many take off although they are no public holiday, such as Carnival."""
    return _by_day(_optional_in, country, days)


def working_weekends(country: str | None, days: Ints) -> Floats:
    """1 on the weekend days that are worked in exchange for a day off, as in China."""
    return _by_day(_worked_in, country, days)


def _by_day(
    of_year: Callable[[str, int], dict[int, float]], country: str | None, days: Ints
) -> Floats:
    known: dict[int, float] = {}
    if country is not None:
        for year in np.unique(years_of(days)):
            known |= of_year(country, int(year))
    return np.array([known.get(day, 0.0) for day in days.tolist()])


@lru_cache(maxsize=64)
def _calendar(country: str) -> "HolidayBase":
    """An empty calendar. A region is its code or its name in the library, in any case."""
    import holidays

    code, _, region = country.partition("-")
    try:
        whole = holidays.country_holidays(code.upper())
        aliases = getattr(whole, "subdivisions_aliases", {})
        regions = {name.casefold(): name for name in whole.subdivisions}
        regions = {name.casefold(): own for name, own in aliases.items()} | regions
        return type(whole)(subdiv=regions[region.casefold()]) if region else whole
    except (NotImplementedError, TypeError, KeyError):  # Its other names, such as MON, match too.
        raise InputError(
            f"`country` {country!r} has no holiday calendar. Give an ISO 3166 code with an "
            "optional region, such as ES, DE-BY, DE-Augsburg or AU-VIC."
        ) from None


def _filled(
    calendar: "HolidayBase", region: str | None, year: int, kinds: set[str]
) -> "HolidayBase":
    # Older releases list every Swedish Sunday, which would hide what real holidays do to the load.
    extra: dict[str, Any] = {"include_sundays": False} if calendar.country == "SE" else {}
    kinds = {calendar.default_category} | (kinds & set(calendar.supported_categories))
    return type(calendar)(subdiv=region, years=year, categories=sorted(kinds), **extra)


@lru_cache(maxsize=512)
def _shares_in(country: str, year: int) -> dict[int, float]:
    calendar = _calendar(country)

    def days_off(region: str | None) -> list[int]:
        return list(map(day_number, _filled(calendar, region, year, _BY_CUSTOM)))

    regions = () if calendar.subdiv else calendar.subdivisions
    counts = Counter(day for part in regions for day in days_off(part))
    shares = {day: min(count / len(regions), 0.999) for day, count in counts.items()}
    return shares | dict.fromkeys(days_off(calendar.subdiv), 1.0)


@lru_cache(maxsize=512)
def _optional_in(country: str, year: int) -> dict[int, float]:
    calendar = _calendar(country)
    public, wider = (
        _filled(calendar, calendar.subdiv, year, _BY_CUSTOM | more) for more in (set(), _OPTIONAL)
    )
    return dict.fromkeys(map(day_number, set(wider) - set(public)), 1.0)


@lru_cache(maxsize=512)
def _worked_in(country: str, year: int) -> dict[int, float]:
    calendar = _calendar(country)
    worked = getattr(_filled(calendar, calendar.subdiv, year, set()), "weekend_workdays", ())
    return dict.fromkeys(map(day_number, worked), 1.0)
