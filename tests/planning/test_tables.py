"""The planner's tables and settings."""

import pandas as pd
import pytest

from foreload import InputError, PlanSettings
from foreload.planning.additions import Addition
from foreload.planning.tables import Rating, Tables, in_force

NAMES = {"North", "007"}


@pytest.fixture
def read(tmp_path):
    def tables(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return Tables.read(PlanSettings(**{n: tmp_path / f"{n}.csv" for n in texts}), NAMES)

    return tables


def test_tables_are_read_as_a_spreadsheet_writes_them(read):
    tables = read(
        rating="Series;Rating;Export rating;Year\nnorth;12,5;;\n7;4;-2;\n;;;\n7;8;;2030\n",
        growth="year,growth %\n2026,1.5\n2029,-2\n",
        additions="year,kind,size,series,note\n2027,Heat pumps,0.4,North,estate\n2028,mill,2,,\n",
        shapes="hour,Mill\n" + "".join(f"{hour},{4 * (hour == 6)}\n" for hour in range(24)),
    )
    assert tables.ratings["North"] == {0: Rating(12.5, 12.5)}
    assert [in_force(tables.ratings["007"], year) for year in (2029, 2030)] == [
        Rating(4, 2),
        Rating(8, 8),
    ]
    growth = [in_force(tables.growth[None], year) for year in (2025, 2028, 2035)]
    assert growth == [0.015, 0.015, -0.02]
    assert tables.additions["North"] == [Addition(2027, "heat-pumps", 0.4)]
    assert list(tables.shapes["mill"]) == [hour == 6 for hour in range(24)]


def test_a_number_or_a_frame_serves_too():
    settings = PlanSettings(growth="-1.5%", rating=pd.DataFrame({"series": ["007"], "rating": [3]}))
    tables = Tables.read(settings, NAMES)
    assert (tables.growth, tables.ratings) == ({None: {0: -0.015}}, {"007": {0: Rating(3, 3)}})


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("rating", "series,rating\nSouth,3\n", "no series 'South'"),
        ("rating", "series,rating\nNorth,3\nNorth,4\n", "earlier row"),
        ("rating", "series,rating\nNorth,4\n007,\n", "must be a number"),
        ("rating", "series,rating,export_rating\nNorth,3,n/a\n007,4,2\n", "is no number"),
        ("rating", "series,limit\nNorth,3\n", "no column rating"),
        ("rating", "series,rating\n", "no rows"),
        ("growth", "year,growth,region\n2026,2,west\n", "means nothing"),
        ("growth", "year,growth\n2026,300\n", "from -50 to 100"),
        ("additions", "year,kind,size\n2026,wind,3\n", "is none of"),
        ("additions", "year,kind,size\n26,solar,3\n", "the year"),
        ("shapes", "hour,mill\n1,2\n2,3\n", "a row for each"),
    ],
)
def test_a_faulty_table_is_refused(read, option, text, cause):
    with pytest.raises(InputError, match=cause):
        read(**{option: text})


@pytest.mark.parametrize(
    "options",
    [{"years": 11}, {"one_in": "1,10"}, {"one_in": 2.5}, {"risk": 10}, {"on_trend": True}],
)
def test_settings_out_of_range_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        PlanSettings(**options)
