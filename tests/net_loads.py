"""Net loads whose generation is known. The sun is pvlib's exact one, under another clear sky."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter

PLACES = {"Europe/Zurich": (47.4, 8.1), "Australia/Sydney": (-33.9, 151.2)}


@cache
def _sky(days, zone, step):
    from pvlib.location import Location

    time = pd.date_range(
        "2024-02-01", periods=days * (pd.Timedelta("1D") // step), freq=step, tz=zone
    )
    site, middle = Location(*PLACES[zone]), time + step / 2
    return time, site.get_solarposition(middle), site.get_clearsky(middle, linke_turbidity=3)


def site(days=70, zone="Europe/Zurich", minutes=60, solar=30.0, wind=0.0, **panels):
    """A shop of about 10 kW: `time`, `load`, `irradiance`, `wind_speed`, and the true `solar_kw`
    and `wind_kw`. `solar` may have a capacity for each row; `panels` are `azimuth` and `clips`."""
    from pvlib import irradiance

    time, sun, clear = _sky(days, zone, pd.Timedelta(minutes=minutes))
    rng = np.random.default_rng(0)

    def weather(hours):
        keep = np.exp(-minutes / 60 / hours)
        return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(len(time)))

    light = clear["ghi"] * np.clip(0.7 + 0.4 * weather(12), 0.1, 1)
    split = irradiance.erbs(light, sun["zenith"], sun.index)
    azimuth = panels.get("azimuth", 180 * (PLACES[zone][0] > 0))
    lit = irradiance.get_total_irradiance(
        30, azimuth, sun["zenith"], sun["azimuth"], split["dni"], light, split["dhi"]
    )
    output = np.minimum(0.85e-3 * solar * lit["poa_global"].to_numpy(), panels.get("clips", np.inf))
    speed = 7 * np.exp(0.45 * weather(20))
    turbines = wind * np.clip((speed**3 - 27) / (12**3 - 27), 0, 1)
    opened = (time.hour >= 8) & (time.hour < 19) & (time.day_of_week < 5)
    gross = 8 + 4 * opened + 0.4 * rng.standard_normal(len(time))
    columns = {"irradiance": light.to_numpy(), "wind_speed": speed}
    truth = {"solar_kw": output, "wind_kw": turbines}
    return pd.DataFrame({"time": time, "load": gross - output - turbines} | columns | truth)


def metered(frame, *weather):
    return frame[["time", "load", *weather]]


def location(zone="Europe/Zurich"):
    return ",".join(map(str, PLACES[zone]))
