from datetime import date

import numpy as np
import pytest

from foreload.data.calendars import day_number, holiday_shares, optional_days, working_weekends
from foreload.errors import InputError


def share(country, *day):
    return holiday_shares(country, np.array([day_number(date(*day))]))[0]


def test_a_regional_holiday_counts_by_its_share_of_the_regions():
    easter_monday = (2024, 4, 1)
    assert [share(c, *easter_monday) for c in ("GB", "GB-ENG", "gb-sct")] == [0.75, 1, 0]


def test_sweden_has_christmas_eve_off_and_an_ordinary_sunday_is_no_holiday():
    assert (share("SE", 2024, 12, 24), share("SE", 2024, 9, 15)) == (1, 0)


@pytest.mark.parametrize("country", ["Germany", "DE-XX", "MON"])
def test_a_wrong_code_is_named(country):
    with pytest.raises(InputError, match="no holiday calendar"):
        share(country, 2024, 1, 1)


def test_a_region_is_taken_by_its_name_in_the_library():
    peace_festival = (2024, 8, 8)
    regions = ("DE-Augsburg", "de-augsburg", "DE-BY", "DE-Bayern")
    assert [share(region, *peace_festival) for region in regions] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("column", "country", "day", "ordinary"),
    [
        (optional_days, "BR", (2024, 2, 13), (2024, 1, 1)),
        (optional_days, "DK", (2024, 12, 24), (2024, 12, 25)),
        (working_weekends, "CN", (2024, 2, 18), (2024, 2, 25)),
    ],
)
def test_optional_days_and_working_weekends_are_found(column, country, day, ordinary):
    days = np.array([day_number(date(*each)) for each in (day, ordinary)])
    assert column(country, days).tolist() == [1, 0]
