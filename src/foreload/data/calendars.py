"""Public holidays and the user's special days, as columns over local days."""

from collections import Counter
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.errors import InputError

_EPOCH = date(1970, 1, 1).toordinal()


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
    shares = np.zeros(len(days))
    if country is not None:
        known: dict[int, float] = {}
        for year in np.unique(years_of(days)):
            known |= _shares_in(country, int(year))
        shares[:] = [known.get(day, 0.0) for day in days.tolist()]
    return shares


@lru_cache(maxsize=512)
def _shares_in(country: str, year: int) -> dict[int, float]:
    import holidays

    code, _, region = country.upper().partition("-")
    try:
        calendar = holidays.country_holidays(code, subdiv=region or None)
    except (NotImplementedError, TypeError):  # The library's other names, such as MON, match too.
        raise InputError(
            f"`country` {country!r} has no holiday calendar. Give an ISO 3166 code with an "
            "optional region, such as ES, DE-BY or AU-VIC."
        ) from None
    # Days off by custom, such as Christmas Eve in Sweden, are listed apart from those by law.
    kinds = [calendar.default_category, *({"de_facto"} & set(calendar.supported_categories))]
    # Older releases list every Swedish Sunday, which would hide what real holidays do to the load.
    extra: dict[str, Any] = {"include_sundays": False} if code in ("SE", "SWE") else {}

    def days_off(part: str | None) -> list[int]:
        found = type(calendar)(subdiv=part, years=year, categories=kinds, **extra)
        return list(map(day_number, found))

    regions = () if region else calendar.subdivisions
    counts = Counter(day for part in regions for day in days_off(part))
    shares = {day: min(count / len(regions), 0.999) for day, count in counts.items()}
    return shares | dict.fromkeys(days_off(region or None), 1.0)
