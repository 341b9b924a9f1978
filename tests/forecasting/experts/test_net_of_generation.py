from functools import cache

import numpy as np
import pytest
from net_loads import metered, site

import foreload

WEATHER = ["irradiance", "wind_speed"]
FIRST, LAST = "2024-04-01", "2024-04-10"


def forecaster(known=WEATHER, **options):
    routine = {"horizon": "next-day", "issue_at": "10:00", "effort": "fast", "known": known}
    return foreload.Forecaster(target="load", **routine | options)


@cache
def readings():
    """The irradiance is three hours early, and both load and weather have a gap."""
    frame = metered(site(wind=20), *WEATHER).copy()
    frame["irradiance"] = np.roll(frame["irradiance"], -3)
    frame.loc[1470:1490, "load"] = np.nan
    frame.loc[1560:1590, WEATHER] = np.nan
    return frame


@cache
def replayed():
    return foreload.backtest(readings(), forecaster(), start=FIRST, end=LAST)[None].forecasts


@pytest.mark.slow
def test_it_is_finite_despite_gaps_and_far_better_than_last_week():
    errors = {"generation": [], "naive": []}
    for forecast in replayed():
        for name, found in errors.items():
            assert np.isfinite(forecast.experts[name]).all()
            found += list(forecast.experts[name] - readings()["load"][forecast.positions])
    assert np.nanmean(np.abs(errors["generation"])) < 0.3 * np.nanmean(np.abs(errors["naive"]))


@pytest.mark.slow
def test_a_saved_model_that_never_saw_later_rows_gives_the_backtest(tmp_path):
    frame, model = readings(), forecaster()
    for day, right in enumerate(replayed()[:3]):
        load = frame["load"].where(frame["time"] < right.issued)
        known = frame.assign(load=load)[: right.positions[-1] + 1]
        model.update(known, now=right.issued) if day else model.fit(known, now=right.issued)
        np.testing.assert_allclose(
            model.predict()[None].quantile_grid, right.quantile_grid, 0, 0.01
        )
        model.save(tmp_path / "model.foreload")
        model = foreload.load(tmp_path / "model.foreload")


@pytest.mark.slow
def test_solar_without_weather_lies_between_nothing_and_the_clear_sky():
    frame = site(140)
    model = forecaster(None, quantiles=[0.02, 0.1, 0.9, 0.98])
    rows = foreload.backtest(metered(frame), model, start="2024-05-15").to_frame()
    rows = rows.merge(frame.assign(gross=frame["load"] + frame["solar_kw"]), on="time")
    hour, width = rows["time"].dt.hour, rows["q0.9"] - rows["q0.1"]
    assert width[hour < 4].mean() == pytest.approx(2 * 1.28 * 0.4, rel=0.3)
    noon = rows[hour == 13]
    assert width[hour == 13].mean() > 10
    assert (noon["q0.98"] - noon["gross"]).mean() < 1
    assert (noon["gross"] - noon["q0.02"]).mean() < 1.15 * frame["solar_kw"].max()
    assert rows["actual"].between(rows["q0.1"], rows["q0.9"]).mean() == pytest.approx(0.8, abs=0.07)


def test_a_load_without_generation_hears_nothing_of_it_unless_it_was_asked_for():
    frame = metered(site(solar=0.0))[:800]
    model = forecaster(None).fit(frame)
    assert not model.predict().notes and list(model[None].method.weights) == ["adaptive"]
    notes = forecaster(None, models="generation").fit(frame).predict().notes
    assert "no-generation" in [note.fields.get("cause") for note in notes]
