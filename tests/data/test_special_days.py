from datetime import date

import pandas as pd
import pytest

from foreload.data.special_days import special_days
from foreload.errors import InputError

DAYS = ("2025-03-04", "2025-12-24")


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-04\n2025-12-24\n",
        "\ufeffdate,name\r\n2025-03-04,Carnival\r\n\r\n2025-12-24,Christmas Eve\r\n",
        "Feiertag;Datum\nFasching;04.03.2025\nHeiligabend;24.12.2025\n",
        "3/4/2025,Carnival\n12/24/2025,Christmas Eve\n",
        "day\n4 Mar 2025\n24 Dec 2025\n",
    ],
)
def test_a_list_as_people_type_it(text, tmp_path):
    (tmp_path / "days.csv").write_text(text, encoding="utf-8")
    assert special_days(tmp_path / "days.csv") == DAYS


def test_a_workbook_and_plain_dates(tmp_path):
    pd.DataFrame({"closed": pd.to_datetime(DAYS)}).to_excel(tmp_path / "days.xlsx", index=False)
    assert special_days(tmp_path / "days.xlsx") == DAYS
    assert special_days([pd.Timestamp(DAYS[1]), date(2025, 3, 4)]) == DAYS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date\n03/04/2025\n05/06/2025\n", "day or month"),
        ("date\n2025-03-04\nEaster\n", "'Easter'"),
        ("from,to\n2025-08-01,2025-08-14\n", "2 columns"),
    ],
)
def test_what_is_unclear_is_named(text, cause, tmp_path):
    (tmp_path / "days.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        special_days(tmp_path / "days.csv")
