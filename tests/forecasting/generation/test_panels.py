import numpy as np
import pandas as pd
import pytest

from foreload.forecasting.generation.panels import PERFORMANCE_RATIO, panel_output
from foreload.weather.locations import Point

TIMES = pd.date_range("2023-01-01", "2024-01-01", freq="7h", tz="UTC")


@pytest.mark.parametrize(
    ("point", "turn", "azimuth"), [(Point(52.1, 5.1), 40, 220), (Point(-33.9, 151.2), 40, 320)]
)
def test_output_agrees_with_the_exact_sun_and_another_clear_sky(point, turn, azimuth):
    import pvlib

    site = pvlib.location.Location(point.latitude, point.longitude)
    sun, sky = site.get_solarposition(TIMES), site.get_clearsky(TIMES, linke_turbidity=3)
    light = pvlib.irradiance.get_total_irradiance(
        30, azimuth, sun.zenith, sun.azimuth, sky.dni, sky.ghi, sky.dhi
    )
    right = light.poa_global.to_numpy() * PERFORMANCE_RATIO / 1000
    for irradiance in (None, sky.ghi.to_numpy()):
        output = panel_output(TIMES, point, irradiance, turn=turn)
        assert np.abs(output - right).mean() < 0.08 * right.mean()
        assert not output[sun.elevation.to_numpy() < -1].any()
