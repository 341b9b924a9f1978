"""What new rows may not do to a stored series: the mistakes that would cost readings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foreload.arrays import Bools, Floats, Ints, values_at
from foreload.data import vocabulary as words
from foreload.data.cleaning.sentinels import resembles_code
from foreload.data.cleaning.sizes import UNIT_FACTOR
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.series import LoadSeries
from foreload.data.sources.table import Table, labels_of
from foreload.data.timing.instants import as_index
from foreload.notes import Note
from foreload.wording import counted, quoted

# A value is far from another if they differ by this share of the smaller, and of the usual size.
FAR_SHARE, FAR_SHARE_OF_USUAL = 0.5, 0.25
# Far values for so many days, or half the history, are held. Fewer would hold plain corrections.
HELD_DAYS, LEAST_HELD = 7, 10
# Values in another unit are held from this share of a day. Fewer are spikes, left to the cleaning.
OTHER_UNIT_DAYS = 0.25
# At most a day's readings, this long before all the others, come from a clock that was reset.
STRAY_DAYS = 366


def without_mistakes(old: LoadSeries, new: LoadSeries) -> tuple[LoadSeries, list[Note]]:
    """`new` without stray readings long before the rest, or codes in place of stored values."""
    notes = []
    if start := _after_strays(old, new):
        count, first = int((new.read_positions < start).sum()), new.grid.stamps([0])[0]
        text = (
            f"{old.name}: left out {counted(count, 'reading')} from {first:%Y-%m-%d}, over a year "
            "before all the others. Check the meter's clock."
        )
        notes.append(Note("stray-readings", text, "warning", series=old.name, readings=count))
        new = _from(new, start, old)
    offset, count = _offset(old, new), 0

    def without_codes(stored: Floats | None, fresh: Floats | None) -> Floats | None:
        nonlocal count
        if stored is None or fresh is None:
            return fresh
        codes = resembles_code(fresh) & _is_far(fresh, _beside(stored, offset, len(fresh)))
        count += int(codes.sum())
        return np.where(codes, np.nan, fresh)

    drivers = {name: without_codes(old.drivers.get(name), v) for name, v in new.drivers.items()}
    readings = without_codes(old.readings, new.readings)
    register = without_codes(old.register, new.register)
    if count:
        # The use between two codes is no reading either.
        if register is not None and readings is not None:
            readings = np.where(np.isnan(np.diff(register, append=np.nan)), np.nan, readings)
        notes.append(_codes_ignored(old.name, count))
        new = replace(new, drivers=drivers, readings=readings, register=register)  # type: ignore[arg-type]
    return new, notes


def rows_without_codes(
    old: LoadSeries, meter: MeterRows, ends: bool, factor: float
) -> tuple[MeterRows, list[Note]]:
    """The rows with a blank for each code that would replace a stored value.

    Once converted by `factor`, resampled or differenced, a code would pass for a value.
    """
    positions, count = old.grid.locate(as_index(meter.times - ends)), 0

    def blanked(stored: Floats | None, fresh: Floats) -> Floats:
        nonlocal count
        codes = resembles_code(fresh)
        if stored is None or not codes.any():
            return fresh
        others = fresh[~codes & ~np.isnan(fresh)]
        if len(others):  # A row of a summed series is far from the sum, yet like the other rows.
            codes &= _is_far(fresh, float(np.median(others)))
        codes &= _is_far(fresh, values_at(stored, positions))
        count += int(codes.sum())
        return np.where(codes, np.nan, fresh)

    own = old.as_read
    drivers = {
        name: driver
        if driver.labels
        else replace(driver, values=blanked(old.drivers.get(name), driver.values))
        for name, driver in meter.drivers.items()
    }
    meter = replace(meter, readings=blanked(own / factor, meter.readings), drivers=drivers)
    return meter, [_codes_ignored(old.name, count)] if count else []


def reason_to_hold(old: LoadSeries, new: LoadSeries) -> str | None:
    """Why the rows should wait for a person's word, if they should."""
    if old.identity and new.identity and old.identity != new.identity:
        (column, own), other = old.identity, new.identity[1]
        return f"its {quoted(column)} is {quoted(other)}, and the stored readings' is {quoted(own)}"
    if _gaps_before(old, new)[1].size:
        return (
            f"it has readings from {new.grid.stamps([0])[0]:%Y-%m-%d}, over a year before the rest"
        )
    sound = np.where(resembles_code(old.readings) | (old.readings == 0), np.nan, old.measured)
    stored = _beside(sound, _offset(old, new), len(new.readings))
    if np.isnan(stored + new.readings).all():
        return None
    gap, smaller = np.abs(new.readings - stored), np.minimum(np.abs(stored), np.abs(new.readings))
    usual = np.nanmean(np.abs(stored))
    far = int(((gap > FAR_SHARE * smaller) & (gap > FAR_SHARE_OF_USUAL * usual)).sum())
    most = min(HELD_DAYS * old.grid.step.per_day, int((~np.isnan(sound)).sum()) // 2)
    if far >= max(most, LEAST_HELD):
        return f"it would replace {far:,} readings with very different values"
    ratios = _ratios_of_other_unit(stored, new.readings, float(np.nanmedian(np.abs(sound))))
    compared = int((~np.isnan(stored + new.readings)).sum())
    if len(ratios) >= min(OTHER_UNIT_DAYS * old.grid.step.per_day, compared):
        ratio = float(np.quantile(ratios, 0.5, method="lower"))
        return (
            f"it would make {counted(len(ratios), 'reading')} about {max(ratio, 1 / ratio):,.0f} "
            f"times {'larger' if ratio > 1 else 'smaller'}, like a change of unit"
        )
    return None


def identity_in(
    table: Table, column: str | None = None, ignoring: Sequence[str] = ()
) -> tuple[str, ...]:
    """The column that names the table's only meter, and that name.

    Given the `column` of a stored series, every name that it holds in this table.
    """
    if column is not None:
        found = words.match_column(column, table.columns)
        labels = sorted(filter(None, labels_of(table.columns[found])[1])) if found else []
        return (column, ", ".join(labels[:5])) if labels else ()
    table = table.without(words.match_column(name, table.columns) for name in ignoring)
    for name in filter(names_meters, table.columns):
        labels = list(filter(None, labels_of(table.columns[name])[1]))
        if len(labels) == 1:
            return name, labels[0]
    return ()


def names_meters(column: str) -> bool:
    """Whether a header plainly says that its column holds the names of meters."""
    is_label = words.METER.spell(column) or words.ID.within(column) or "name" in words.fold(column)
    return bool(is_label and words.METER.within(column))


def _ratios_of_other_unit(stored: Floats, fresh: Floats, usual: float) -> Floats:
    """`fresh` over `stored`, where that is as large or small as between units.

    A value that comes back towards the `usual` size mends such a mistake, and does not count.
    """
    both = np.abs(stored * fresh) > 0
    before, after = np.abs(stored[both]), np.abs(fresh[both])
    ratios = after / before
    leaves = np.abs(np.log(after / usual)) > np.abs(np.log(before / usual))
    return ratios[leaves & (np.maximum(ratios, 1 / ratios).round() >= UNIT_FACTOR)]


def _is_far(code: Floats, value: Floats | float) -> Bools:
    return np.abs(code - value) > FAR_SHARE * np.abs(code)


def _codes_ignored(name: str, count: int) -> Note:
    text = f"{name}: {counted(count, 'error code')} replaced no stored value."
    return Note("codes-ignored", text, series=name, values=count)


def _offset(old: LoadSeries, new: LoadSeries) -> int:
    return int(old.grid.locate(new.grid.times([0]))[0])


def _beside(stored: Floats, offset: int, length: int) -> Floats:
    """The `length` stored values from position `offset` on; NaN outside them."""
    return values_at(stored, offset + np.arange(length))


def _gaps_before(old: LoadSeries, new: LoadSeries) -> tuple[Ints, Ints]:
    """The positions in `new` of readings before `old` and of its start; and which precede a gap."""
    start = -_offset(old, new)
    early = new.read_positions[new.read_positions < start]
    marks = np.r_[early, start]
    gaps = np.flatnonzero(np.diff(marks) * old.grid.step.minutes > STRAY_DAYS * MINUTES_PER_DAY)
    return marks, gaps


def _after_strays(old: LoadSeries, new: LoadSeries) -> int:
    """The position in `new` at which to begin: 0 unless it starts with strays."""
    marks, gaps = _gaps_before(old, new)
    few = gaps[gaps < old.grid.step.per_day]
    return int(marks[few[-1] + 1]) if len(few) else 0


def _from(series: LoadSeries, start: int, old: LoadSeries) -> LoadSeries:
    if start >= len(series.readings):
        return LoadSeries(old.name, old.grid, np.full(1, np.nan))
    arrays = {n: v[start:] for n, v in vars(series).items() if isinstance(v, np.ndarray)}
    vintages = series.vintages
    return replace(
        series,
        grid=replace(series.grid, start=series.grid.times([start])[0]),
        drivers={name: values[start:] for name, values in series.drivers.items()},
        vintages=vintages and replace(vintages, positions=vintages.positions - start),
        **arrays,  # type: ignore[arg-type]
    )
