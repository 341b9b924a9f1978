"""Drivers that resemble the load: someone's forecast of it, or the load itself.

A forecast is a fair input if it existed at the issue time. A copy of the load is not, and makes a
backtest worthless. What tells them apart is that no forecast knows the load's own noise.
"""

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.series import LoadSeries
from foreload.data.vocabulary import FORECAST
from foreload.notes import Note

# A driver this close to the load is more likely a forecast of it than a cause.
LOOKALIKE_CORRELATION, LOOKALIKE_ERROR = 0.95, 0.1
# A copy, in any unit, misses each step's change by under this share of the load's own noise...
COPY_ERROR = 0.1
# ...or so it does in this share of the steps, where only a part was overwritten with readings.
COPY_SHARE = 0.4
# Fewer steps than the least prove nothing, and more than the most add nothing.
LEAST_STEPS, MOST_STEPS = 48, 5000
MOST_ENTRIES = 200_000  # Of vintages, only the latest are looked at.


def lookalike(series: LoadSeries, name: str, cutoff: int, is_known: bool) -> Note | None:
    """What to say of the driver `name`, from the readings before position `cutoff`."""
    load = series.measured[:cutoff]
    has_vintages = is_known and series.vintages is not None and name in series.vintages.values
    values = (
        _issued_ahead(series, name, len(load)) if has_vintages else series.drivers[name][:cutoff]
    )
    if is_known and _is_copy(load, values, series.grid.step.per_day):
        text = (
            f"{name} follows the load more closely than any forecast could, and is used as known "
            "ahead, so past errors are far too small. If it holds readings, leave it out with "
            "`ignore`."
        )
        return Note("driver-equals-load", text, "warning", driver=name)
    if not _looks_alike(load, values):
        return None
    if not is_known:
        text = f"{name} looks like another forecast of the load; `compare` scores it."
        return Note("other-forecast", text, driver=name) if FORECAST.within(name) else None
    if has_vintages or FORECAST.within(name):
        text = f"{name} is another forecast of the load, which this one builds on. " + (
            "Only its vintages issued by then are used."
            if has_vintages
            else "It is taken to have existed at each issue time; `weather` with an issued_at "
            "column makes sure."
        )
        return Note("load-forecast-driver", text, driver=name, vintages=has_vintages)
    text = (
        f"{name} nearly equals the load and is used as known ahead. If it is a measurement, leave "
        "it out with `ignore`. If it is a forecast, put that word in its name, or give it in "
        "`weather` with an issued_at column."
    )
    return Note("driver-equals-load", text, "warning", driver=name)


def _issued_ahead(series: LoadSeries, name: str, length: int) -> Floats:
    """For each position, the driver's last vintage before the interval began."""
    assert series.vintages is not None
    vintages, values = series.vintages, np.full(length, np.nan)
    past = (vintages.positions >= 0) & (vintages.positions < length)
    rows = np.flatnonzero(past & ~np.isnan(vintages.values[name]))[-MOST_ENTRIES:]
    rows = rows[vintages.issued[rows] <= series.grid.times(vintages.positions[rows]).asi8]
    rows = rows[np.argsort(-vintages.issued[rows], kind="stable")]
    positions, latest = np.unique(vintages.positions[rows], return_index=True)
    values[positions] = vintages.values[name][rows[latest]]
    return values


def _is_copy(load: Floats, driver: Floats, per_day: int) -> bool:
    changes, other = np.diff(load), np.diff(driver)
    moved = np.isfinite(changes + other) & (changes != 0)
    moved[:per_day] = False
    moved[per_day:] &= np.isfinite(changes[:-per_day] + changes[per_day - 1 : -1])
    steps = np.flatnonzero(moved)
    if np.count_nonzero(other[steps]) < LEAST_STEPS:
        return False
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), MOST_STEPS)).round().astype(int)]
    own, other = changes[steps], other[steps]
    # Noise is what is left of a change after the one a step, a day or a week before it.
    earlier = steps[:, None] - [1, per_day, 7 * per_day]
    noises = np.where(earlier < 0, np.nan, own[:, None] - changes[earlier.clip(0)])
    noise = pd.DataFrame(np.abs(noises)).median().min()
    if noise <= 1e-9 * np.nanmax(np.abs(load)):  # Such a load can be forecast exactly.
        return bool(np.allclose(own, other))
    scale = np.median(own[other != 0] / other[other != 0]) if other.any() else 0.0
    return bool((np.abs(own - scale * other) < COPY_ERROR * noise).mean() > COPY_SHARE)


def _looks_alike(load: Floats, driver: Floats) -> bool:
    both = ~np.isnan(load + driver)
    load, driver = load[both], driver[both]
    if len(load) < 2 or not np.ptp(load) or not np.ptp(driver):
        return False
    close = np.abs(driver - load).mean() < LOOKALIKE_ERROR * np.abs(load).mean()
    return bool(close and np.corrcoef(load, driver)[0, 1] > LOOKALIKE_CORRELATION)
