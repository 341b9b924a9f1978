"""A later header that states a unit, after a history whose unit was given with `unit`."""

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload.data.arrivals import NewRows
from foreload.data.reading import read_more
from foreload.errors import InputError

TIMES = pd.date_range("2025-05-01", periods=120, freq="h")
LOAD = 50 + 10 * np.sin(np.arange(120) / 4)


def later(before, after, factor, **options):
    """The last day's readings, sent `factor` times as large under the headers `after`."""
    history = pd.DataFrame({"time": TIMES} | dict.fromkeys(before, LOAD))[:96]
    data = foreload.read(history, timezone="UTC", **options)
    rows = pd.DataFrame({"time": TIMES} | dict.fromkeys(after, LOAD * factor))[96:]
    (series,) = read_more(rows, data.series, data.options)
    return series.readings


@pytest.mark.parametrize(
    ("before", "after", "unit", "factor"),
    [("flow", "flow [m3/h]", "L/s", 3.6), ("load", "load [kW]", "MW", 1000)],
)
def test_a_header_that_gains_a_unit_is_converted(before, after, unit, factor):
    assert later([before], [after], factor, unit=unit) == pytest.approx(LOAD[96:])


def test_the_terms_of_a_sum_are_converted():
    found = later(["a", "b"], ["a [kW]", "b [kW]"], 1000, unit="MW", sum="a,b")
    assert found == pytest.approx(2 * LOAD[96:])


@pytest.mark.parametrize("options", [{}, {"target": "flow"}, {"target": "*"}, {"sum": "flow*"}])
def test_a_header_that_was_overruled_stays_overruled(options):
    found = later(["flow [m3/h]"], ["flow [m3/h]"], 1, unit="L/s", **options)
    assert found == pytest.approx(LOAD[96:])


def test_several_headers_that_were_overruled_stay_overruled():
    rows = pd.DataFrame({"time": TIMES, "North (kWh)": LOAD, "South (kWh)": LOAD})
    data = foreload.read(rows[:96], timezone="UTC", target="North,South", unit="MWh")
    for series in read_more(rows[96:], data.series, data.options):
        assert series.readings == pytest.approx(LOAD[96:])


def test_a_unit_that_does_not_convert_is_refused():
    with pytest.raises(InputError, match="stored in kWh, but the new rows are in kW"):
        later(["load"], ["load [kW]"], 1, unit="kWh")


def test_a_meter_that_joins_under_the_gained_header_has_its_unit():
    history = pd.concat(pd.DataFrame({"time": TIMES, "series": n, "flow": LOAD})[:96] for n in "ab")
    data = foreload.read(history, timezone="UTC", unit="L/s", series="series")
    rows = pd.DataFrame({"time": TIMES, "series": "new", "flow [m3/h]": 3.6 * LOAD})[96:]
    (joined,) = NewRows(rows, data.options, ["a", "b"]).unseen()
    assert joined.unit == "m³/h" and joined.readings == pytest.approx(3.6 * LOAD[96:])
