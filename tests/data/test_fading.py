"""Steps that the following days do not bear out."""

import numpy as np
import pytest
from loads import hourly

import foreload
from foreload.data.cleaning.fading import without_faded
from foreload.data.cleaning.readings import Readings
from foreload.data.repairs import Change, Repair

DAY = 24


def sudden(day, change, kind="step"):
    """A verdict that showed within two hours, and was settled after a day."""
    start = day * DAY
    under_way = Repair("under way", start, start + DAY, start + 2, withdrawn_at=start + DAY)
    return [under_way, Repair(kind, start, start + 1, start + DAY, masks=False, change=change)]


def standing_days(levels, repairs):
    """The days of the steps that stand, on a load that is at `levels` from their days on."""
    [series] = foreload.read(hourly(60))
    load = np.empty(series.end)
    for day, level in levels.items():
        load[day * DAY :] = level
    readings = Readings.blank(series.grid, 0, series.end).fill(load)
    judged = without_faded(repairs, readings)
    return [each.start // DAY for each in judged if each.holds_at(series.end)]


@pytest.mark.parametrize("change", [Change(3), Change(1, 20)])
def test_a_large_step_stands_only_while_the_load_stays_there(change):
    assert standing_days({0: 10, 30: 30}, sudden(30, change)) == [30]
    assert standing_days({0: 10, 30: 30, 33: 10}, sudden(30, change)) == []


def test_a_step_is_measured_against_the_level_that_the_one_before_it_left():
    repairs = sudden(30, Change(0.1)) + sudden(32, Change(8))
    assert standing_days({0: 10, 30: 1, 32: 8}, repairs) == [30, 32]


def test_there_is_no_return_from_a_step_that_was_withdrawn():
    repairs = sudden(30, Change(3)) + sudden(42, Change(1 / 3), "return")
    assert standing_days({0: 10, 30: 30, 33: 10}, repairs) == []
