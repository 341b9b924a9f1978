"""The rows of a resampled series' last intervals, kept so that later rows can complete them."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Floats
from foreload.data.layout.drivers import Driver
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.series import LoadSeries, SourceRows
from foreload.data.timing.instants import NO_TIME, as_index, as_micros


def with_latest_rows(
    series: LoadSeries, meter: MeterRows, ends: bool, spanning: bool = False
) -> LoadSeries:
    """Two intervals are kept: of uneven stamps, a whole one shows how many to expect.

    `spanning` rows are in order and each last to the next. Their blanks are kept, and so is the
    value that held before them.
    """
    valued = ~np.isnan(meter.readings)
    if not valued.any():
        return series
    starts = meter.times - ends
    last = series.grid.locate(as_index(starts[valued].max(keepdims=True)))
    recent = starts >= as_micros(series.grid.times(last - 1))
    kept = meter.take(np.flatnonzero(np.append(recent[1:], True) if spanning else recent & valued))
    drivers = {name: d.values for name, d in kept.drivers.items() if d.labels is None}
    rows = SourceRows(kept.times, kept.readings, drivers, kept.estimated, kept.compare)
    return replace(series, latest_rows=rows)


def after_latest_rows(meter: MeterRows, old: LoadSeries, ends: bool) -> MeterRows:
    """The new rows, after the latest ones of `old` that they do not replace."""
    if (latest := old.latest_rows) is None:
        return meter
    # A row that comes late may be the first of an interval whose other rows are kept.
    last, first = old.grid.locate(as_index(np.r_[meter.times.max(), latest.times.min()] - ends))
    if last < first:
        return meter
    kept = ~np.isin(latest.times, meter.times[~np.isnan(meter.readings)])

    def joined(old: np.ndarray | None, new: np.ndarray | None, blank: object = np.nan) -> Floats:
        before = np.full(kept.sum(), blank) if old is None else old[kept]
        return np.concatenate([before, np.full(len(meter.rows), blank) if new is None else new])

    flagged = latest.estimated is not None or meter.estimated is not None
    compared = latest.compare is not None or meter.compare is not None
    return replace(
        meter,
        rows=np.concatenate([np.full(kept.sum(), meter.rows[0]), meter.rows]),
        times=np.concatenate([latest.times[kept], meter.times]),
        readings=joined(latest.readings, meter.readings),
        drivers={
            name: Driver(joined(latest.drivers.get(name), driver.values), driver.labels)
            for name, driver in meter.drivers.items()
        },
        estimated=joined(latest.estimated, meter.estimated, False) == 1 if flagged else None,
        compare=joined(latest.compare, meter.compare) if compared else None,
        until=None if meter.until is None else np.append(np.full(kept.sum(), NO_TIME), meter.until),
    )


def without_partial_drivers(new: LoadSeries, old: LoadSeries) -> LoadSeries:
    """Where new rows begin or end within a stored interval, their means must not replace its."""
    if new.latest_rows is None:
        return new
    edges = np.array([0, len(new.readings) - 1])
    positions = old.grid.locate(new.grid.times(edges))
    cut = np.zeros(len(new.readings), bool)
    cut[edges] = np.isnan(new.readings[edges]) & (positions >= 0) & (positions < old.end)
    return replace(new, drivers={n: np.where(cut, np.nan, v) for n, v in new.drivers.items()})
