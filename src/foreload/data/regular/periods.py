"""Rows that give their own ends: bills, and totals that stand among the readings they cover."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Floats
from foreload.data.layout.drivers import Driver
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.timing.instants import DAY, HOUR, NO_TIME

PERIOD = DAY + 2 * HOUR  # A span longer than this is a bill's, or one between hand readings.


def has_periods(meter: MeterRows) -> bool:
    """Whether the source gives the ends of spans that are longer than a day."""
    if meter.until is None:
        return False
    lengths = (meter.until - meter.times)[meter.until != NO_TIME]
    return bool(len(lengths) and np.median(lengths) > PERIOD)


def is_longer_than(meter: MeterRows, step: int) -> bool:
    """Whether every row's own end shows it to be of a longer step, and not just a clock change."""
    if meter.until is None or (meter.until == NO_TIME).any():
        return False
    lengths = meter.until - meter.times
    return bool(lengths.min() >= 2 * step and (lengths != step + HOUR).any())


def is_of_one_length(meter: MeterRows) -> bool:
    """Whether the rows give their own ends, and nearly all last equally long."""
    if meter.until is None or (meter.until == NO_TIME).any():
        return False
    lengths = meter.until - meter.times
    return bool(np.mean(lengths == np.median(lengths)) > 0.99)


def with_closing_rows(meter: MeterRows) -> MeterRows:
    """A blank row at the end of each period that no other follows at once.

    An end date may be a period's last day or the day after it. The next period's start tells.
    """
    assert meter.until is not None
    blank = np.isnan(meter.readings)
    starts = np.unique(meter.times[~blank | (meter.until != NO_TIME)])
    closed = np.flatnonzero((meter.until != NO_TIME) | blank)
    ends = np.where(meter.until == NO_TIME, meter.times, meter.until)[closed]
    later = np.searchsorted(
        starts, meter.times[closed] - (meter.until[closed] == NO_TIME) * PERIOD, "right"
    )
    following = np.append(starts, np.iinfo(np.int64).max // 2)[later]
    followed = following - ends <= PERIOD
    inclusive = followed.any() and np.median((following - ends)[followed]) > DAY / 2
    ends = (ends + DAY * (inclusive & (meter.until[closed] != NO_TIME)))[~followed]
    rows = np.flatnonzero(~blank)
    result = meter.take(np.concatenate([rows, closed[~followed]]))

    def ended(values: Floats) -> Floats:
        return np.concatenate([values[: len(rows)], np.full(len(ends), np.nan)])

    return replace(
        result,
        times=np.concatenate([meter.times[rows], ends]),
        readings=ended(result.readings),
        drivers={name: Driver(ended(d.values), d.labels) for name, d in result.drivers.items()},
    )


def without_covering_rows(meter: MeterRows) -> MeterRows:
    """The rows without the totals among them: those whose intervals hold shorter rows."""
    if meter.until is None:
        return meter
    rows = np.flatnonzero((meter.until != NO_TIME) & ~np.isnan(meter.readings))
    starts, lengths = meter.times[rows], (meter.until - meter.times)[rows]
    if not len(rows) or lengths.max() < 2 * lengths.min():
        return meter
    order = np.lexsort((-lengths, starts))
    rows, starts, lengths = rows[order], starts[order], lengths[order]
    held = np.searchsorted(starts, starts + lengths) - np.arange(len(rows)) - 1
    # An end on the far side of a clock change makes one short row seem an hour longer.
    covers = (held > 1) & (2 * np.append(lengths[1:], 0) <= lengths)
    covers &= (lengths > 2 * HOUR) | (np.append(starts[1:], 0) == starts)
    return meter.take(np.setdiff1d(np.arange(len(meter.times)), rows[covers]))
