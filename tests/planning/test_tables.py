"""The planner's tables and settings."""

import pandas as pd
import pytest

from foreload import InputError, PlanSettings
from foreload.planning.additions import Addition
from foreload.planning.tables import Rating, Tables, in_force, rows_for

NAMES = {"North": "MW", "007": "MW"}


@pytest.fixture
def read(tmp_path):
    def tables(power_factor=None, **texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        files = {name: tmp_path / f"{name}.csv" for name in texts}
        return Tables.read(PlanSettings(power_factor=power_factor, **files), NAMES)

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
    "text",
    [
        "year,kind,size\n2026,customer,800 kW\n2027,solar,2MWp\n",
        "year,kind,size\n2026,customer,800 kW\n2027,solar,2\n",
        "Year;Kind;Size (kW)\n2026;customer;800\n2027;solar;2000,0\n",
        "year,kind,size_kw\n2026,customer,8e2\n2027,solar,2 MW\n",
        "New loads in kW\n\nyear,kind,size\n2026,customer,800\n2027,solar,2000\n",
        "year,kind,size,unit\n2026,customer,800,kW\n2027,solar,2,MW\n",
    ],
)
def test_a_size_is_converted_from_the_unit_that_it_is_written_in(read, text):
    sizes = [one.size for one in read(additions=text).additions[None]]
    assert sizes == pytest.approx([0.8, 2])


def test_a_rating_is_converted_to_the_unit_of_its_series(read):
    tables = read(0.9, rating="series,Rating [MVA],export rating\nNorth,20,10\n007,5,400 kW\n")
    assert tables.ratings == {"North": {0: Rating(18, 9)}, "007": {0: Rating(4.5, 0.4)}}
    water = Tables.read(PlanSettings(rating="360 m3/h"), {"main": "L/s"})
    assert water.ratings[None][0].imports == pytest.approx(100)
    for units, cause in (({"a": None}, "Give `unit`"), ({"a": "kW", "b": "MW"}, "differ")):
        with pytest.raises(InputError, match=cause):
            Tables.read(PlanSettings(rating="3 MW"), units)


def test_the_row_for_all_series_holds_until_a_series_has_its_own(read):
    ratings = read(rating="series,rating,year\n,10,\n,12,2032\nNorth,20,2030\n").ratings
    north = [in_force(rows_for(ratings, "North"), year).imports for year in (2029, 2030, 2033)]
    assert north == [10, 20, 20]


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("rating", "rating\n20 MVA\n", "power_factor"),
        ("rating", "rating\n80%\n", "not a known unit"),
        ("rating", "rating (MW),rating (MVA)\n19,20\n", "two columns"),
        ("rating", "series;rating\nNorth;1.250\n", "thousands or a decimal"),
        ("additions", "year,kind,size (kWh)\n2026,customer,3\n", "must be a rate such as MW"),
        ("growth", "year,growth\n2026,0.02\n2027,0.015\n", "Write 2 for that"),
        ("growth", "year,growth (MW)\n2026,2\n", "percent a year"),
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
