"""The series of a total that has no meter of its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.series import LoadSeries
from foreload.data.vocabulary import find_column
from foreload.errors import InputError
from foreload.forecasting.model.series_model import SeriesModel
from foreload.wording import quoted

# Among many meters one is always silent. Its load a week before stands in for it, as long as such
# guesses make up no more than this share of the sum.
GUESSED_SHARE = 0.05
WEIGHT_DAYS = 28  # A part's customers weigh what each of them used in its first so many days.


def summed(name: str, parts: Sequence[str], read: Callable[[str], SeriesModel]) -> LoadSeries:
    """The sum of the parts' readings, with the mean of their drivers. One part is held at a time.

    A part counts from its first reading on. Where an event says that it is off, it needs none, and
    readings that are to be ignored count as estimates.
    """
    grid, length, unit = _extent(name, parts, lambda part: read(part).series)
    total, size, guessed, estimated, count, customers = np.zeros((6, length))
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros((2, length)))
    coded, categories, vintages = {}, {}, None
    for model in map(read, parts):
        series, adjustments = model.series, model.adjustments
        at = int(grid.locate(series.grid.times([0]))[0])
        margins = at, length - at - len(series.readings)
        readings, measured, *columns = (
            np.pad(values, margins, constant_values=np.nan)
            for values in (series.readings, series.measured, *series.drivers.values())
        )
        factor, addition, ignored, shares = adjustments.terms(positions := np.arange(length) - at)
        is_off = ~np.any([factor, addition, *shares.values()], axis=0)
        filled = np.where(is_off & np.isnan(readings), 0, _filled(readings, grid))
        total += filled
        size += np.abs(filled)
        guessed += np.abs(filled) * np.isnan(readings)
        estimated += np.abs(filled) * (np.isnan(measured) | ignored)
        count += ~np.isnan(readings)
        if adjustments.counts is not None:
            customers += _weighted(adjustments.counts, series, positions)
        for driver, values in zip(series.drivers, columns, strict=True):
            if driver not in series.categories:
                sums[driver] += [np.nan_to_num(values), ~np.isnan(values)]
            elif driver not in coded:
                coded[driver], categories[driver] = values, series.categories[driver]
        if vintages is None and series.vintages is not None:
            vintages = replace(series.vintages, positions=series.vintages.positions + at)
    total[(count == 0) | (guessed > GUESSED_SHARE * size)] = np.nan
    flags = (estimated > GUESSED_SHARE * size) & ~np.isnan(total)
    means = {d: values / np.where(seen, seen, np.nan) for d, (values, seen) in sums.items()}
    if per := model.settings.per:
        means[find_column(per, means)] = customers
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


def _weighted(counts: Floats, series: LoadSeries, positions: Ints) -> Floats:
    """A part's counts in the load's unit, so that those of unlike customers can be added."""
    first = series.read_positions[: WEIGHT_DAYS * series.grid.step.per_day]
    if not counts[first].any():
        first = series.read_positions
    weight = np.abs(series.readings[first]).sum() / max(counts[first].sum(), 1e-300)
    return (
        weight * counts.take(positions, mode="clip") * (positions >= first.min(initial=len(counts)))
    )


def _filled(readings: Floats, grid: Grid) -> Floats:
    """Each gap bridged from earlier readings alone; zero before the first."""
    week = max(1, 7 * MINUTES_PER_DAY // grid.step.minutes)
    weeks = np.append(readings, np.full(-len(readings) % week, np.nan)).reshape(-1, week)
    filled = pd.Series(pd.DataFrame(weeks).ffill().to_numpy().ravel()[: len(readings)])
    return np.asarray(filled.ffill().fillna(0))
