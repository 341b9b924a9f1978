"""Small meter files, and ways to look at how they were read."""

import io

import numpy as np
import pandas as pd
import pytest

from foreload.data.merging import merge
from foreload.data.reading import read, read_more
from foreload.errors import InputError


def loads(count, seed=0, level=1200.0):
    return np.round(level * np.random.default_rng(seed).uniform(0.5, 1.5, count), 2)


def frame_of(start="2024-01-20", count=72, freq="h", tz=None, **columns):
    times = pd.date_range(start, periods=count, freq=freq, tz=tz)
    return pd.DataFrame({"time": times, "load": loads(count), **columns})


def file_of(*lines):
    """An open file of these lines; an item may be an iterable of lines."""
    flat = [line for item in lines for line in ([item] if isinstance(item, str) else item)]
    return io.BytesIO(("\n".join(flat) + "\n").encode())


def one(source, **options):
    (series,) = read(source, **options)
    return series


def delivered(first, *later, **options):
    """The one series of `first`, after each of the `later` sources has been added to it."""
    data = read(first, **options)
    (series,) = data
    for source in later:
        for new in read_more(source, [series], data.options):
            series, _ = merge(series, new)
    return series


def codes(source, **options):
    return {note.code for note in read(source, **options).notes}


def notes(source, **options):
    return "\n".join(read(source, **options).notes)


def refusal(source, **options):
    with pytest.raises(InputError) as raised:
        read(source, **options)
    return raised.value


def assert_reads(series, times, values):
    """The series holds exactly these readings, in intervals that start at these times."""
    present = np.flatnonzero(~np.isnan(series.readings))
    assert list(series.grid.stamps(present)) == list(times)
    np.testing.assert_allclose(series.readings[present], np.asarray(values, float), rtol=1e-12)
