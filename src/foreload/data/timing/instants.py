"""Times as whole microseconds since 1970, the form in which the reader computes with them."""

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.data.grid import from_wall, to_wall

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_PIECE = 2**16  # Long arrays are checked in pieces that stay in the cache.
NO_TIME = np.iinfo(np.int64).min  # What NumPy holds for NaT.


def as_index(instants: Ints) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.asarray(instants, np.int64).view("M8[us]"), tz="UTC")


def as_micros(times: pd.DatetimeIndex) -> Ints:
    return times.as_unit("us").asi8


def as_timestamp(instant: int | np.integer) -> pd.Timestamp:
    return pd.Timestamp(np.datetime64(int(instant), "us"), tz="UTC")


def wall_of(instants: Ints, zone: str | None) -> Ints:
    return as_micros(to_wall(as_index(instants), zone))


def instants_of(wall: Ints, zone: str | None) -> Ints:
    return as_micros(from_wall(as_index(wall).tz_localize(None), zone))


def shown(wall: int | np.integer) -> str:
    """A clock time for a message."""
    return str(np.datetime64(int(wall), "us").astype("M8[m]")).replace("T", " ")


def in_order(times: Ints) -> Ints:
    """The distinct times, ascending."""
    if (times[1:] > times[:-1]).all():
        return times
    ordered = np.sort(times)
    return ordered[np.concatenate([[True], ordered[1:] > ordered[:-1]])]


def is_even(times: Ints, gap: int) -> bool:
    """Whether each time follows the one before by exactly `gap`."""
    pieces = (times[at : at + _PIECE + 1] for at in range(0, len(times), _PIECE))
    return all((np.diff(piece) == gap).all() for piece in pieces)


def commonest(values: Ints) -> int:
    """The most frequent value; the smallest of several."""
    if (values == values[0]).all():
        return int(values[0])
    found, counts = np.unique(values, return_counts=True)
    return int(found[counts.argmax()])
