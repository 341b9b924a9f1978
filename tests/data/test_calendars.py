from datetime import date

import numpy as np
import pytest

from foreload.data.calendars import day_number, holiday_shares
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
