"""Finds the sun's course and the panels' orientation that fit a series best."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation.model import Panels
from foreload.forecasting.generation.panels import USUAL_TILT, middles
from foreload.weather.locations import Point

# The clear days of each stretch of so many days show at this level of each time of day.
STRETCH_DAYS, CLEAR_LEVEL, MOST_STRETCHES = 14, 0.95, 26
# For each unknown: its least and most value, and how far it may stray from its start at the price
# of one standard error. Smaller holds a short history closer to a usual roof.
UNKNOWNS = {
    "latitude": (-66, 66, 8.0),
    "longitude": (-400, 400, 10.0),
    "tilt": (0, 70, 12.0),
    "turn": (-100, 100, 20.0),
}
USUAL_LATITUDE = 45.0
# The readings hold about so many independent errors, against which those prices count.
INDEPENDENT_ERRORS = 100
# A given place is believed, and panels are taken not to clip, unless that adds this share to the
# squared error. The load's clock may be wrong.
TOLERANCE = 0.05
# A given latitude is wrong if one at least so many degrees away leaves under this share of the
# squared error, as when its sign is lost or it has changed places with the longitude.
WRONG_DEGREES, WRONG_SHARE = 20, 0.25
CLIPPING_SHARES = (0.9, 0.8, 0.7, 0.6)  # Of the highest output, which are tried.

Misfit = Callable[[Panels], Floats]
"""The errors that are left with such panels."""


def clearest(asof: AsOfData, rows: Ints, values: Floats) -> tuple[Floats, Floats]:
    """For each time of day in each of the last stretches: the time, and a clear day's value."""
    day = asof.clock.day(rows)
    count = max((day[-1] - day[0] + 1) // STRETCH_DAYS, 1)
    stretch = (day - day[0]) * count // (day[-1] - day[0] + 1)
    days = middles(asof.series.grid, rows)
    table = pd.DataFrame({"value": values, "date": np.floor(days), "time": days % 1})
    # In UTC, and at most every half hour.
    kept = (stretch >= count - MOST_STRETCHES) & (rows % max(int(asof.per_hour / 2), 1) == 0)
    groups = table[kept].groupby([stretch[kept], table["time"][kept].round(5)])
    enough = (groups.size() >= groups.size().median() / 2).to_numpy()
    times = groups["date"].mean().round() + groups["time"].first()
    return times.to_numpy()[enough], groups["value"].quantile(CLEAR_LEVEL).to_numpy()[enough]


def starting_points(days: Floats, values: Floats, place: Point | None) -> list[Point]:
    """Places whose noon is when the `values` peak: one in each hemisphere, if that is not known."""
    noon = np.angle(np.sum(np.maximum(values, 0) * np.exp(2j * np.pi * days)), deg=True)
    latitudes = [place.latitude] if place else [USUAL_LATITUDE, -USUAL_LATITUDE]
    return [Point(latitude, float(-noon % 360 - 180)) for latitude in latitudes]


def believed(
    place: Point | None, misfit: Misfit, days: Floats, values: Floats, level: bool
) -> Point | None:
    """The `place`, unless the clear days' `values` are those of quite another latitude."""
    if place is None:
        return None
    given, found = (
        best_panels(misfit, starting_points(days, values, at), at, level) for at in (place, None)
    )
    far = abs(found.point.latitude - place.latitude) > WRONG_DEGREES
    better = np.sum(misfit(found) ** 2) < WRONG_SHARE * np.sum(misfit(given) ** 2)
    return None if far and better else place


def best_panels(misfit: Misfit, starts: list[Point], place: Point | None, level: bool) -> Panels:
    """The panels with the least `misfit`. A `level` one is the ground, as a weather feed has it."""
    free = ["latitude"] * (place is None) + ["longitude"] + ["tilt", "turn"] * (not level)
    tilt = 0.0 if level else USUAL_TILT
    best = min((_fitted(misfit, Panels(at, tilt), free) for at in starts), key=lambda fit: fit[0])
    if place is not None and not level:
        placed = _fitted(misfit, Panels(place, tilt), ["tilt", "turn"])
        best = placed if placed[0] < (1 + TOLERANCE) * best[0] else best
    return best[1]


def with_clipping(misfit: Misfit, panels: Panels, days: Floats) -> Panels:
    """The same panels behind an inverter that clips, if the `misfit` is then clearly smaller."""
    highest = float(panels.outputs(days, (1.0,)).max())
    clipped = [replace(panels, limit=share * highest) for share in CLIPPING_SHARES]
    losses = [np.sum(misfit(own) ** 2) for own in (panels, *clipped)]
    best = int(np.argmin(losses[1:]))
    if losses[0] < (1 + TOLERANCE) * losses[1 + best]:
        return panels
    return _fitted(misfit, clipped[best], ["tilt", "turn"])[1]


def _fitted(misfit: Misfit, start: Panels, free: list[str]) -> tuple[float, Panels]:
    """The squared error and the panels, with the `free` ones of `UNKNOWNS` fitted."""
    from scipy.optimize import least_squares

    known = vars(start.point) | {"tilt": start.tilt, "turn": start.turn}
    first = np.array([known[name] for name in free])
    low, high, spread = np.array([UNKNOWNS[name] for name in free]).T
    noise = np.linalg.norm(misfit(start)) + 1e-300

    def panels(moves: Floats) -> Panels:
        values = np.clip(first + moves * spread, low, high).tolist()
        own = known | dict(zip(free, values, strict=True))
        point = Point(own["latitude"], (own["longitude"] + 180) % 360 - 180)
        return Panels(point, own["tilt"], own["turn"], start.limit)

    def errors(moves: Floats) -> Floats:
        left = misfit(panels(moves - 1)) / noise
        return np.r_[left, (moves - 1) * np.linalg.norm(left) / np.sqrt(INDEPENDENT_ERRORS)]

    found = least_squares(errors, np.ones(len(free)), diff_step=0.02, ftol=5e-3, max_nfev=12)
    return float(found.cost * noise**2), panels(found.x - 1)
