"""Decides whether a load has generation behind its meter, and learns it."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.units import DriverKind
from foreload.errors import InputError
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation.capacity import capacity_steps
from foreload.forecasting.generation.dull_days import (
    fit_without_irradiance,
    solar_noon,
    with_clear_days,
)
from foreload.forecasting.generation.irradiance import fit_irradiance, fit_with_irradiance
from foreload.forecasting.generation.model import Capacity, Feed, Generation, Panels, Solar, Wind
from foreload.forecasting.generation.output import Generators
from foreload.forecasting.generation.place import place_of
from foreload.forecasting.generation.responses import Response, responses
from foreload.forecasting.generation.sample import Sample, weather_columns

LEAST_PER_DAY, LEAST_DAYS = 12, 14  # Fewer readings do not show the sun's course.
# Sunshine or wind is generation if it lowers the load with this correlation, by so many standard
# errors. Daylight that saves lighting reaches 0.31 among 101 buildings.
EVIDENCE = {"sun": (0.4, 4.0), "wind": (0.3, 4.5)}
# Less will do where the meter exports at this share of its readings: something generates there.
EXPORT_SHARE, EXPORT_EVIDENCE = 0.01, (0.15, 3.0)
DIP_EVIDENCE = (0.1, 2.0)  # The same where the load's dip at noon has shown solar already.
# A meter that never reads below zero, but at this share of its readings under this share of their
# median, does not count exports. How much is generated cannot be told from it.
IDLE_SHARE, IDLE_LOAD = 0.02, 0.1
USUAL_SHARE = 0.6  # Of the clear sky's output, which new panels give where no weather says more.
KINDS: tuple[DriverKind, ...] = ("sun", "wind")


def fit_generation(asof: AsOfData, rows: Ints, load: Floats) -> Generation:
    """From the `load` at the positions `rows`. Empty where the readings show no generation."""
    if asof.per_day < LEAST_PER_DAY or len(rows) < LEAST_DAYS * asof.per_day or not np.ptp(load):
        return Generation()
    if load.min() >= 0 and np.mean(load <= IDLE_LOAD * np.median(load)) > IDLE_SHARE:
        return Generation()
    place = place_of(asof.settings, asof.series.name)
    columns: dict[str, list[str]] = {kind: weather_columns(asof, rows, kind) for kind in KINDS}
    sample = Sample(asof, rows, load, [name for own in columns.values() for name in own])
    exports = np.mean(load < 0) > EXPORT_SHARE
    evidence = dict.fromkeys(KINDS, EXPORT_EVIDENCE) if exports else EVIDENCE
    found = responses(sample, columns, min(least for least, _ in evidence.values()) / 2)
    light, breeze, wind, windless = found.get("sun"), found.get("wind"), None, sample.load
    if breeze and _generates(sample, breeze, evidence["wind"]):
        wind = _wind(sample, breeze, sample.load - (light.slope * light.signal if light else 0))
        windless = sample.load + wind.capacity.at(sample.days) * breeze.signal
        load = load + Generators(Generation(wind=wind), asof).observed(rows).wind
    noon = solar_noon(asof, rows, load, place)
    if light and _generates(sample, light, evidence["sun"] if noon is None else DIP_EVIDENCE):
        lit = fit_with_irradiance(sample, rows, light, windless, place)
        dips = noon is not None and light.slope < 0
        return Generation(with_clear_days(asof, rows, load, lit) if dips else lit, wind)
    solar = None if noon is None else fit_without_irradiance(asof, rows, load, noon, place)
    return Generation(solar, wind)


def new_solar(asof: AsOfData, rows: Ints) -> Solar:
    """One unit of panels on a usual roof at the series' place, under the irradiance of the `rows`
    if there is one."""
    place, source = place_of(asof.settings, asof.series.name), None
    if len(rows) >= LEAST_DAYS * asof.per_day:
        for name in weather_columns(asof, rows, "sun")[:1]:
            source = fit_irradiance(asof, rows, Feed(name), place)
    if source and not (place and source.agrees_with(place) and asof.series.grid.zone):
        place = source.point
    elif place is not None and asof.series.grid.zone is None:  # A local clock has the sun at noon.
        place = replace(place, longitude=0.0)
    if place is None:
        raise InputError(
            f"{asof.series.name} shows no solar, so new panels need the sun's course. Give the "
            f"model a `location` as LAT,LON, or {LEAST_DAYS} days of irradiance.",
            code="no-location",
        )
    share = source.mean_index if source else USUAL_SHARE
    return Solar(Panels(place), Capacity((0.0,), (1.0,)), share, source, float(bool(source)))


def _generates(sample: Sample, response: Response, evidence: tuple[float, float]) -> bool:
    """A load that rises instead counts if it is never above zero without: export is positive."""
    if response.slope > 0:
        idle = sample.load[response.signal <= np.quantile(response.signal, 0.2)]
        if np.quantile(idle, 0.95) > 0:
            return False
        evidence = EVIDENCE["sun"]
    return abs(response.correlation) > evidence[0] and abs(response.standard_errors) > evidence[1]


def _wind(sample: Sample, response: Response, load: Floats) -> Wind:
    sign = -float(np.sign(response.slope))
    signal, drop = sample.unexplained(np.array([response.signal, -sign * load]))
    capacity = capacity_steps(sample.days, signal, drop).times(sign)
    return Wind(response.feed, capacity, *response.curve)
