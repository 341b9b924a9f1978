"""The sun's position, the clear sky, and the output of a solar panel. The physics is pvlib's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.weather.locations import Point

USUAL_TILT = 30.0  # Degrees from the horizontal.
# The share of its rating that a system delivers at 1,000 W/m², after heat, dirt and the inverter.
PERFORMANCE_RATIO = 0.85
STANDARD_IRRADIANCE = 1000.0

_DAY_MICROS, _YEAR_DAYS = 86_400e6, 365.2425


@dataclass(frozen=True, eq=False)
class Sun:
    """The sun as seen from `point`, at `days` since 1970 in UTC. Angles are in degrees."""

    point: Point
    days: Floats

    @cached_property
    def day_of_year(self) -> Floats:
        return self.days % _YEAR_DAYS + 0.5

    @cached_property
    def angles(self) -> tuple[Floats, Floats]:
        """The zenith angle, and the azimuth east of north."""
        from pvlib import solarposition

        declination = solarposition.declination_spencer71(self.day_of_year)
        minutes_fast = solarposition.equation_of_time_spencer71(self.day_of_year)
        past_noon = (360 * self.days + self.point.longitude + minutes_fast / 4) % 360 - 180
        where = np.radians(self.point.latitude), np.radians(past_noon), declination
        zenith = solarposition.solar_zenith_analytical(*where)
        azimuth = solarposition.solar_azimuth_analytical(*where, zenith)
        return np.degrees(zenith), np.nan_to_num(np.degrees(azimuth))

    @cached_property
    def clear_sky(self) -> Floats:
        """The irradiance on level ground under a clear sky, in W/m² (Haurwitz, 1945)."""
        from pvlib.clearsky import haurwitz

        return np.asarray(haurwitz(pd.Series(self.angles[0]))["ghi"])

    def output(self, irradiance: Floats, tilt: float, turn: float = 0.0) -> Floats:
        """A panel's output as a share of its rating, from the `irradiance` on level ground.

        The panel faces the equator, but for a `turn` toward the west.
        """
        from pvlib.irradiance import erbs, get_total_irradiance

        zenith, azimuth = self.angles
        irradiance = np.where(zenith < 90, np.maximum(irradiance, 0), 0)
        split = erbs(irradiance, zenith, self.day_of_year)
        facing = bearing(self.point, turn)
        light = get_total_irradiance(
            tilt, facing, zenith, azimuth, split["dni"], irradiance, split["dhi"]
        )
        return np.asarray(light["poa_global"]) * PERFORMANCE_RATIO / STANDARD_IRRADIANCE


def bearing(point: Point, turn: float) -> float:
    """Degrees east of north, for a panel that is turned so far west from facing the equator."""
    return (180 + turn if point.latitude >= 0 else -turn) % 360


def middles(grid: Grid, positions: Ints) -> Floats:
    """The middle of each interval, in days since 1970."""
    return grid.times(positions).asi8 / _DAY_MICROS + grid.step.minutes / 2 / 1440


def panel_output(
    times: pd.DatetimeIndex,
    point: Point,
    irradiance: Floats | None = None,
    tilt: float = USUAL_TILT,
    turn: float = 0.0,
) -> Floats:
    """The output of a panel as a share of its rating (kW for each kWp).

    Args:
        times: Instants with a zone. For an interval of up to about two hours, give its middle.
        point: Where the panel is.
        irradiance: On level ground, in W/m². Default: that of a clear sky.
        tilt: Degrees from the horizontal.
        turn: Degrees west of facing the equator; negative for east.
    """
    sun = Sun(point, times.as_unit("us").asi8 / _DAY_MICROS)
    return sun.output(sun.clear_sky if irradiance is None else irradiance, tilt, turn)
