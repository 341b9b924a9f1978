import numpy as np
import pytest
from meter_files import file_of, notes, one, refusal


def column(cells, separator=";", beside=None):
    extra = [] if beside is None else [beside]
    rows = [[f"2024-01-01 {hour:02}:00", f'"{cell}"', *extra] for hour, cell in enumerate(cells)]
    return file_of(map(separator.join, [["time", "load", *["temperature"] * len(extra)], *rows]))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "12,25"], [1234.5, 12.25]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234", "0.172"], [1.234, 0.172]),
        (["1,234", "0,172"], [1.234, 0.172]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.012", "987", "954", "901"], [1012, 987, 954, 901]),
        (["1\u00a0234,5", "1'234,5", "1\u202f234"], [1234.5, 1234.5, 1234]),
        (["1,23,456.5", ".005", "+3", "1.5e+03"], [123456.5, 0.005, 3, 1500]),
        (["1,5E+03", "2,5"], [1500, 2.5]),
        (["−1.5", "(2.5)", "3.5-", "\uff14.5"], [-1.5, -2.5, -3.5, 4.5]),
        (["1.5 kWh", "2 kWh"], [1.5, 2]),
        (["1", "n/a", "-", "#DIV/0!", "NULL", "inf", "2", "3"], [1, *[np.nan] * 5, 2, 3]),
    ],
)
def test_a_column_settles_its_own_marks(cells, values):
    np.testing.assert_array_equal(one(column(cells)).readings, values)


def test_a_mark_that_reads_both_ways_is_asked_for():
    cells = ["1.234", "2.345", "1.100"]
    assert refusal(column(cells)).code == "which-decimal-mark"
    assert one(column(cells), decimal=",").readings[0] == 1234
    assert one(column(cells), decimal=".").readings[0] == 1.234


def test_another_column_or_the_separator_settles_the_mark():
    assert one(column(["1.234", "2.345"], beside="5,5")).readings[0] == 1234
    assert one(column(["1.234", "2.345"], beside="5.5")).readings[0] == 1.234
    assert one(column(["1.234", "2.345"], ",")).readings[0] == 1.234
    assert "thousands" in notes(column(["1,234", "2,345"], ","))


def test_mixed_units_or_marks_are_never_read_as_one():
    assert "one way" in str(refusal(column(["900 kW", "950 kW", "980 kW", "1 MW", "2 MW"])))
    assert "one way" in str(refusal(column(["1.5", "2.5", "3.5", "1,5", "2,5"])))


def test_one_garbled_number_is_missing_and_reported():
    cells = ["1.5", "about 12", "2.5", "3.5"]
    assert np.isnan(one(column(cells)).readings[1])
    assert "'about 12' in row 3" in notes(column(cells))
