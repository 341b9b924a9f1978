"""A simulated distribution feeder whose true load, and each part of it, is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats
from foreload.data.grid import Grid, Step, from_wall

_LATITUDE = np.radians(51.0)


@dataclass(frozen=True, eq=False)
class SimulatedFeeder:
    """What a meter would export, and the truth behind it, row for row.

    `frame` has `time`, `load` (MW), `temperature` (°C) and `sunshine` (W/m²). `truth` has `time`,
    the noise-free `load`, and the parts that sum to it: `base`, `holiday`, `heating`, `cooling`
    and `solar`.
    """

    frame: pd.DataFrame
    truth: pd.DataFrame


def simulate_feeder(
    days: int = 730,
    step_minutes: int = 60,
    seed: int = 0,
    zone: str | None = "Europe/Berlin",
    *,
    start: str = "2023-01-01",
    country: str | None = "DE",
    solar_mw: float = 2.5,
    noise: float = 0.02,
    future_hours: int = 0,
) -> SimulatedFeeder:
    """Simulate `days` local days of a feeder of about 10 MW in a temperate northern climate.

    Args:
        days: More days extend the same series.
        step_minutes: The length of an interval.
        seed: Of the weather and the noise.
        zone: The local clock, or None for times without a zone.
        start: The first day.
        country: Whose public holidays it keeps, if any.
        solar_mw: The rooftop solar's output at 1000 W/m².
        noise: The standard deviation of the unexplained load, as a share of the demand.
        future_hours: In so many last hours the load is blank and the weather goes on.

    Returns:
        The readings as `frame`, and the noise-free load and its parts as `truth`.

    Examples:
        >>> readings = foreload.simulate_feeder(days=90, step_minutes=15).frame
    """
    first = pd.Timestamp(start)
    bounds = from_wall(pd.DatetimeIndex([first, first + pd.Timedelta(days=days)]), zone)
    grid = Grid(bounds[0], Step(step_minutes), zone)
    positions = np.arange(grid.locate_next(bounds)[1])
    wall, hours = grid.wall(positions), step_minutes / 60
    hour = (wall.hour + wall.minute / 60).to_numpy() + hours / 2
    warmth, cloud, slow, quick = np.random.default_rng(seed).spawn(4)

    def drift(generator: np.random.Generator, memory: float) -> Floats:
        """Noise of unit variance that forgets over `memory` hours."""
        keep = np.exp(-hours / memory)
        shocks = generator.standard_normal(len(positions)) * np.sqrt((1 + keep) / (1 - keep))
        return _smooth(np.r_[0.0, shocks], keep)[1:]

    year_angle = 2 * np.pi * wall.day_of_year.to_numpy() / 365.25
    sunshine = _clear_sky(year_angle, hour) * (0.6 + 0.38 * np.tanh(drift(cloud, 18)))
    seasonal = 11 - 9.5 * np.cos(year_angle - 0.3) - 3.5 * np.cos(2 * np.pi * (hour - 3) / 24)
    temperature = (seasonal + 3.5 * drift(warmth, 90)).round(1)
    felt = _smooth(temperature, np.exp(-hours / 6))  # Buildings follow the air with a delay.
    weekday = wall.day_of_week.to_numpy()
    base = _routine(hour, np.select([weekday == 5, weekday == 6], [0.35, 0.0], 1.0))
    parts = {
        "base": base,
        "holiday": np.where(_on_holiday(wall, country), _routine(hour, 0.0) - base, 0.0),
        "heating": 0.2 * np.maximum(14 - felt, 0),
        "cooling": 0.3 * np.maximum(felt - 21, 0),
        "solar": -solar_mw * sunshine.round() / 1000,
    }
    true_load = np.sum(list(parts.values()), axis=0)
    unexplained = 0.6 * drift(slow, 30) + 0.8 * quick.standard_normal(len(positions))
    load = (true_load + noise * (true_load - parts["solar"]) * unexplained).round(4)
    load[(len(positions) - positions) * hours <= future_hours] = np.nan
    time = grid.stamps(positions)
    columns = {"time": time, "load": load, "temperature": temperature, "sunshine": sunshine.round()}
    truth = {"time": time, "load": true_load, **parts}
    return SimulatedFeeder(pd.DataFrame(columns), pd.DataFrame(truth))


def _smooth(values: Floats, keep: float) -> Floats:
    return pd.Series(values).ewm(alpha=1 - keep, adjust=False).mean().to_numpy()


def _clear_sky(year_angle: Floats, hour: Floats) -> Floats:
    declination = -0.409 * np.cos(year_angle + 0.172)
    height = np.sin(_LATITUDE) * np.sin(declination)
    swing = np.cos(_LATITUDE) * np.cos(declination) * np.cos(2 * np.pi * (hour - 12.5) / 24)
    return 1000 * np.maximum(height + swing, 0)


def _routine(hour: Floats, working: Floats | float) -> Floats:
    """Demand by the clock: homes every day, and businesses in proportion to `working`."""

    def bump(centre: float, width: float) -> Floats:
        return np.exp(-0.5 * (((hour - centre + 12) % 24 - 12) / width) ** 2)

    homes = 6 + 1.6 * bump(11.5, 3) + 3.2 * bump(19, 2.3)
    return homes + working * (0.3 + 1.5 * bump(8, 1.4) + 2.4 * bump(13, 3.6))


def _on_holiday(wall: pd.DatetimeIndex, country: str | None) -> Bools:
    if country is None:
        return np.zeros(len(wall), dtype=bool)
    import holidays

    dates = holidays.country_holidays(country, years=wall.year.unique().tolist())
    return wall.normalize().isin(pd.DatetimeIndex(list(dates)))
