"""A temperature in tenths of a degree, as KNMI publishes it, against the same in degrees."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted

import foreload
from foreload.data.cleaning import driver_repairs, repaired, vintage_repairs

TENTHS = "T (temperature in 0.1 °C)"


@pytest.fixture(scope="module")
def frame():
    frame = foreload.simulate_feeder(800, 60, 0, None, start="2022-10-24", country=None).frame
    return frame[["time", "load", "temperature"]].round({"temperature": 1})


def in_tenths(frame):
    return frame.drop(columns="temperature").assign(**{TENTHS: np.round(10 * frame["temperature"])})


def test_the_same_values_are_judged_faults(frame):
    air = frame["temperature"].to_numpy(copy=True)
    air[[3000, 6000]] = 55, -4  # A spike, and a frost that reads -40 in tenths.
    air[15000:] = air[15000:] * 1.8 + 32
    frame = frame.assign(temperature=air.round(1))
    cleaned = []
    for table, name in ((frame, "temperature"), (in_tenths(frame), TENTHS)):
        [series] = foreload.read(table)
        cleaned.append(repaired(series.drivers[name], driver_repairs(series, name)))
    assert np.isnan(cleaned[0][3000]) and np.nanmax(cleaned[0]) < 45
    np.testing.assert_allclose(cleaned[1], 10 * cleaned[0], atol=1e-6)


def test_sound_weather_forecasts_are_kept(frame):
    weather = frame[["time", "temperature"]].tail(24 * 60).copy()
    weather["issued_at"] = weather["time"].dt.floor("D") - pd.Timedelta(hours=12)
    weather["temperature"] += np.random.default_rng(0).normal(0, 1.5, len(weather))
    weather.loc[weather.index[-30], "temperature"] = -4
    [series] = foreload.read(in_tenths(frame), weather=in_tenths(weather))
    values, repairs = vintage_repairs(series, TENTHS)
    np.testing.assert_allclose(values, in_tenths(weather)[TENTHS])
    assert not repairs


@pytest.mark.slow
def test_a_labelled_driver_is_known_by_its_code(frame):
    assert fitted(in_tenths(frame.tail(24 * 30)), known=["T"])[None].known == (TENTHS,)


@pytest.mark.slow
def test_a_what_if_and_added_heat_pumps_go_by_whole_degrees(frame):
    pumps = pd.DataFrame({"year": [2025], "kind": "heat pumps", "size": 2})
    results = []
    for table in (frame, in_tenths(frame)):
        model = fitted(table, horizon="1mo", unit="MW")
        cases = foreload.what_if(model, warmer=-3).to_frame()
        base, colder = cases.groupby("case", sort=False)["mean"].mean()
        energy = [
            foreload.plan(model, years=1, growth=0, additions=added).years()["energy"][0]
            for added in (None, pumps)
        ]
        results.append([colder - base, energy[1] - energy[0]])
    assert min(results[0]) > 0
    assert results[1] == pytest.approx(results[0], rel=0.01)
