"""Joining new readings to a stored series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats
from foreload.data.regular.latest_rows import united_rows
from foreload.data.regular.registers import estimated_use, use_per_interval
from foreload.data.series import LoadSeries, Vintages
from foreload.data.timing.placing import check_span
from foreload.data.versions import without_outdated
from foreload.errors import InputError


def merge(old: LoadSeries, new: LoadSeries) -> tuple[LoadSeries, int]:
    """`old` with `new` laid over it, and the number of stored readings that changed.

    A new value replaces a stored one; a blank or an older version never does. Positions stay as
    they were unless `new` begins earlier, and so do the codes of categories.
    """
    offset = _offset(old, new)
    new = without_outdated(new, old)[0]
    old_at, new_at = max(0, -offset), max(0, offset)
    length = max(old_at + len(old.readings), new_at + len(new.readings))
    grid = old.grid if offset >= 0 else replace(old.grid, start=new.grid.start)
    check_span(grid, length, old.name)

    def overlay(stored: Floats | None, fresh: Floats | None) -> Floats:
        values = np.full(length, np.nan)
        if stored is not None:
            values[old_at : old_at + len(stored)] = stored
        if fresh is not None:
            np.copyto(values[new_at : new_at + len(fresh)], fresh, where=~np.isnan(fresh))
        return values

    before, readings = overlay(old.readings, None), overlay(old.readings, new.readings)
    register, several = None, old.several_registers or new.several_registers
    if old.register is not None or new.register is not None:
        # The interval between two files begins in one and ends in the other.
        register = overlay(old.register, new.register)
        stored = np.isnan(register) | np.isnan(np.append(register[1:], np.nan))
        touched = np.convolve(~np.isnan(overlay(None, new.register)), [1, 1])[1:] > 0
        readings = np.where(touched & ~stored, use_per_interval(register, several), readings)
    estimated = counts = None
    if old.estimated is not None or new.estimated is not None:
        if register is None:
            estimated = overlay(*(_flags(s.estimated, s.readings) for s in (old, new))) == 1
        else:
            counts = overlay(*(_flags(s.marked_counts, s.register) for s in (old, new))) == 1
            estimated = estimated_use(counts)
    versions = None
    if old.versions is not None or new.versions is not None:
        blank = np.isnan(new.as_read)
        versions = overlay(
            old.versions, None if new.versions is None else np.where(blank, np.nan, new.versions)
        )
    categories, recoded = _united_categories(old, new)
    has_compare = old.compare is not None or new.compare is not None
    merged = replace(
        old,
        grid=grid,
        readings=readings,
        drivers={
            name: overlay(old.drivers.get(name), recoded.get(name))
            for name in {**old.drivers, **recoded}
        },
        categories=categories,
        estimated=estimated,
        estimated_counts=counts,
        compare=overlay(old.compare, new.compare) if has_compare else None,
        vintages=_united_vintages((old.vintages, old_at), (new.vintages, new_at)),
        unit=old.unit or new.unit,
        register=register,
        versions=versions,
        several_registers=several,
        latest_rows=united_rows(old, new),
    )
    # A value that went through text may come back with another last digit.
    revised = ~np.isnan(before) & (before != merged.readings)
    return merged, int((~np.isclose(before[revised], readings[revised], rtol=1e-12, atol=0)).sum())


def _offset(old: LoadSeries, new: LoadSeries) -> int:
    offset = int(old.grid.locate(pd.DatetimeIndex([new.grid.start]))[0])
    if new.grid.step != old.grid.step or old.grid.times([offset])[0] != new.grid.start:
        raise InputError(
            f"The new rows of {old.name!r} (a step of {new.grid.step} from "
            f"{new.grid.stamps([0])[0].isoformat()}) do not fit its stored intervals (a step of "
            f"{old.grid.step} from {old.grid.stamps([0])[0].isoformat()}). Export them as before."
        )
    return offset


def _flags(estimated: Bools | None, values: Floats | None) -> Floats | None:
    """1 for an estimated value, 0 for a measured one, NaN where there is no value."""
    if values is None:
        return None
    return np.where(np.isnan(values), np.nan, 0.0 if estimated is None else estimated)


def _united_categories(
    old: LoadSeries, new: LoadSeries
) -> tuple[dict[str, tuple[str, ...]], dict[str, Floats]]:
    """The labels of both, and the new drivers in terms of them."""
    categories, drivers = dict(old.categories), dict(new.drivers)
    for name, values in new.drivers.items():
        if name in old.drivers and (name in old.categories) != (name in new.categories):
            if not np.isnan(values).all():
                raise InputError(
                    f"{name!r} holds text in one file and numbers in the other. "
                    "Write it the same way in both."
                )
        elif name in new.categories:
            labels = tuple(dict.fromkeys((*categories.get(name, ()), *new.categories[name])))
            codes = np.array([*map(labels.index, new.categories[name]), np.nan])
            categories[name] = labels
            drivers[name] = codes[np.nan_to_num(values, nan=-1).astype(int)]
    return categories, drivers


def _united_vintages(*parts: tuple[Vintages | None, int]) -> Vintages | None:
    """Each (vintages, shift of positions) laid over the one before; sorted by issue, position."""
    frames = [
        pd.DataFrame(part.values).set_index([part.issued, part.positions + shift])
        for part, shift in parts
        if part is not None
    ]
    if not frames:
        return None
    united = pd.concat(frames).groupby(level=[0, 1]).last()
    issued, positions = (united.index.get_level_values(level).to_numpy() for level in (0, 1))
    return Vintages(issued, positions, {name: united[name].to_numpy(float) for name in united})
