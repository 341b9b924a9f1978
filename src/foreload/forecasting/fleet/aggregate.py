"""The series of a total that has no meter of its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.series import LoadSeries
from foreload.errors import InputError
from foreload.wording import quoted

# Among many meters one is always silent. Its load a week before stands in for it, as long as such
# guesses make up no more than this share of the sum.
GUESSED_SHARE = 0.05


def summed(name: str, parts: Sequence[str], series_of: Callable[[str], LoadSeries]) -> LoadSeries:
    """The sum of the parts' readings, with the mean of their drivers. One part is held at a time.

    A part counts from its first reading on.
    """
    grid, length, unit = _extent(name, parts, series_of)
    total, size, guessed, estimated, read = np.zeros((5, length))
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros((2, length)))
    coded, categories, vintages = {}, {}, None
    for series in map(series_of, parts):
        at = int(grid.locate(series.grid.times([0]))[0])
        margins = at, length - at - len(series.readings)
        readings, measured, *columns = (
            np.pad(values, margins, constant_values=np.nan)
            for values in (series.readings, series.measured, *series.drivers.values())
        )
        filled = _filled(readings, grid)
        total += filled
        size += np.abs(filled)
        guessed += np.abs(filled) * np.isnan(readings)
        estimated += np.abs(filled) * np.isnan(measured)
        read += ~np.isnan(readings)
        for driver, values in zip(series.drivers, columns, strict=True):
            if driver not in series.categories:
                sums[driver] += [np.nan_to_num(values), ~np.isnan(values)]
            elif driver not in coded:
                coded[driver], categories[driver] = values, series.categories[driver]
        if vintages is None and series.vintages is not None:
            vintages = replace(series.vintages, positions=series.vintages.positions + at)
    total[(read == 0) | (guessed > GUESSED_SHARE * size)] = np.nan
    flags = (estimated > GUESSED_SHARE * size) & ~np.isnan(total)
    means = {d: values / np.where(count, count, np.nan) for d, (values, count) in sums.items()}
    return LoadSeries(
        name,
        grid,
        total,
        means | coded,
        categories,
        flags if flags.any() else None,
        vintages=vintages,
        unit=unit,
    )


def _extent(
    name: str, parts: Sequence[str], series_of: Callable[[str], LoadSeries]
) -> tuple[Grid, int, str | None]:
    """The grid and the length that hold every part, and their unit."""
    first = series_of(parts[0])
    grid, begin, end = first.grid, 0, 0
    for series in map(series_of, parts):
        at = int(grid.locate(series.grid.times([0]))[0])
        if series.grid.step != grid.step or grid.times([at])[0] != series.grid.start:
            fault = f"have different intervals ({grid.step}, {series.grid.step}). Give `resample`."
        elif series.unit != first.unit:
            fault = f"have different units ({first.unit}, {series.unit}). Convert one."
        else:
            begin, end = min(begin, at), max(end, at + len(series.readings))
            continue
        raise InputError(
            f"{quoted(name)} cannot be summed: {quoted(first.name)} and {quoted(series.name)} "
            + fault
        )
    return replace(grid, start=grid.times([begin])[0]), end - begin, first.unit


def _filled(readings: Floats, grid: Grid) -> Floats:
    """Each gap bridged from earlier readings alone; zero before the first."""
    week = max(1, 7 * MINUTES_PER_DAY // grid.step.minutes)
    weeks = np.append(readings, np.full(-len(readings) % week, np.nan)).reshape(-1, week)
    filled = pd.Series(pd.DataFrame(weeks).ffill().to_numpy().ravel()[: len(readings)])
    return np.asarray(filled.ffill().fillna(0))
