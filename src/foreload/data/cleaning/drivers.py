"""Faults in a driver. Its values may be known ahead, so each is judged once, by those before it."""

import numpy as np

from foreload.arrays import Bools, Ints
from foreload.data.cleaning.readings import Readings
from foreload.data.cleaning.runs import HABIT_FACTOR, OFTEN, Runs
from foreload.data.units import DriverKind

WARM_UP_DAYS = 7
STUCK_HOURS = 12  # Weather is often carried forward for a few hours, which does no harm.
RESTING_HOURS = 48  # For which wind or sunshine may read zero.
FREE_MARGIN = 10  # Recent ranges by which a value must leave its range: storms and prices go far.
THERMAL_MARGIN, THERMAL_DEGREES = 1.0, 20  # The same for temperature, and its least size.
THERMAL_LEAP = 0.7  # A temperature that leaps this share of the margin need only leave its range.


def driver_spikes(readings: Readings, kind: DriverKind | None, degree: int) -> Bools:
    """Flag values far outside the recent range. Rain, flags and the like have no such range.

    So many of a temperature's units make a `degree`.
    """
    low, high = readings.bounds
    reach = FREE_MARGIN * (high - low)
    if kind == "temperature":
        reach = np.maximum(THERMAL_MARGIN * (high - low), THERMAL_DEGREES * degree)
    else:
        reach = np.maximum(reach, readings.level / 2)
    day = readings.day
    flags = readings.outside(reach, day)
    if kind == "temperature" and readings.step.minutes <= 60:
        flags[_leaps(readings, degree)] = True
    if not flags.any():
        return flags
    if kind != "temperature":
        runs = Runs(readings)
        moving = readings.recent_count(~runs.repeats) > readings.recent_count(runs.repeats)
        flags &= moving[day] & (kind != "rain")
    return flags & (readings.days_seen >= WARM_UP_DAYS)[day]


def driver_stuck(readings: Readings, kind: DriverKind | None) -> Bools:
    """Flag a sensor's repeated value, from the reading at which the run becomes too long."""
    runs, least = Runs(readings), readings.count(STUCK_HOURS, at_least=3)
    if kind == "rain" or runs.lengths.max() < least:
        return np.zeros(len(readings), dtype=bool)
    needed = np.fmax(np.fmax(runs.chance_length, HABIT_FACTOR * runs.usual_length), least)
    # Other columns may be settings or schedules, which hold still by right.
    sensor = (kind is not None) | (runs.repeat_rate < OFTEN)
    needed = np.where(sensor & (readings.days_seen >= 2 * WARM_UP_DAYS), needed, np.inf)
    firsts = runs.firsts[runs.number]
    flags = np.arange(len(readings)) - firsts + 1 >= needed[readings.day[firsts]]
    if kind != "temperature":  # Calm, darkness and a full sky rest at the end of their scale.
        resting = np.isin(readings.values, (0, 100))
        if kind is not None:  # But not for days on end, where they never have.
            rest = np.fmax(needed, readings.count(RESTING_HOURS, at_least=7))
            resting &= np.arange(len(readings)) - firsts + 1 < rest[readings.day[firsts]]
        flags &= ~resting
    return flags


def _leaps(readings: Readings, degree: int) -> Ints:
    """The indices of temperatures that leap, within one step, well out of the recent range."""
    changes = np.abs(np.diff(readings.values))
    at = 1 + np.flatnonzero(changes > THERMAL_DEGREES * degree * THERMAL_LEAP)
    values, (low, high) = (
        readings.values[at],
        (bound[readings.day[at]] for bound in readings.bounds),
    )
    steep = changes[at - 1] > (high - low) * THERMAL_LEAP
    beyond = np.fmax(values - high, low - values) > (high - low) / 4
    adjacent = readings.positions[at] - readings.positions[at - 1] == 1
    return at[steep & beyond & adjacent]
