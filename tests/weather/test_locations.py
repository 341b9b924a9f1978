import pandas as pd
import pytest

from foreload.errors import InputError, LimitError
from foreload.weather.locations import Point, places_of, point_of, read_locations, shared_points


@pytest.mark.parametrize(
    "given", ["52.09,5.12", " 52.09, +5.12 ", (52.09, 5.12), [[52.09, 5.12]], Point(52.09, 5.12)]
)
def test_ways_to_write_a_point(given):
    assert [point_of(place) for place in places_of(given)] == [Point(52.09, 5.12)]


def test_a_region_has_several_places():
    assert places_of("Utrecht,NL; -33.9,151.2") == ("Utrecht,NL", "-33.9,151.2")
    with pytest.raises(LimitError):
        places_of([(n, 0) for n in range(26)])


@pytest.mark.parametrize("given", ["52,09,5,12", "151.2,-33.9", "52.09", "52.1N,5.1E", "x" * 101])
def test_what_is_no_place_is_refused(given):
    with pytest.raises(InputError, match="is not a location"):
        places_of(given)


def test_a_file_keeps_names_as_written_and_joins_the_rows_of_a_region(tmp_path):
    path = tmp_path / "places.csv"
    path.write_text("Meter;Lat;Lon\n007;52,09;5,12\n008;53,1;8,8\n008;-3;-60,025\n009;;\n")
    found = {one.series: list(map(point_of, one.places)) for one in read_locations(path)}
    assert found == {"007": [Point(52.09, 5.12)], "008": [Point(53.1, 8.8), Point(-3, -60.025)]}


def test_a_frame_may_name_places_and_a_later_item_wins():
    frame = pd.DataFrame({"series": ["a", "b"], "location": ["Utrecht", "Bremen"]})
    found = read_locations([frame, {"b": "1,2"}])
    assert [one.places for one in found] == [("Utrecht",), ("1,2",)]
    with pytest.raises(InputError, match="series,latitude,longitude"):
        read_locations(frame.rename(columns={"location": "town"}))


def test_near_points_share_one_that_is_no_address():
    points = [Point(52.04987, 5.12345), Point(52.051, 5.15), Point(52.2, 5.12)]
    shared = shared_points([*points, Point(0, 179.99), Point(0, -179.99)])
    assert [shared[p] for p in points] == [Point(52.05, 5.12), Point(52.05, 5.12), points[2]]
    assert len(set(shared.values())) == 3
