import pytest
from meter_files import file_of

from foreload.data.event_tables import event_rows


@pytest.mark.parametrize(
    ("first", "second"),
    [("01/05/2025", "23/05/2025"), ("5/1/2025", "5/23/2025"), ("1 May 2025", "May 23, 2025")],
)
def test_one_date_settles_the_order_of_the_others(first, second):
    file = file_of(
        "start;action;series;remarks", f"{first};ignore;Zu\u0308rich;", f"{second} 8:00;ignore;;"
    )
    rows = [row for _, row in event_rows(file)]
    assert [row["start"] for row in rows] == ["2025-05-01", "2025-05-23 08:00"]
    assert rows[0]["series"] == "Z\u00fcrich"


def test_dates_that_all_read_both_ways_are_left_as_written():
    ((_, row),) = event_rows(file_of("start,end,action", "01/05/2025,02/05/2025,ignore"))
    assert row["start"] == "01/05/2025"
