"""Weather and seasons that training never saw."""

import loads
import numpy as np
import pandas as pd
import pytest

import foreload

DAY = 24


def year(days=380, seed=0):
    """A load that heats without limit and cools up to 34 degrees, and its weather from January."""
    rng, hours = np.random.default_rng(seed), np.arange(days * DAY)
    wave = np.sin(2 * np.pi * (hours - 9) / DAY)
    spells = np.interp(hours, 48 * np.arange(days), rng.normal(0, 2.5, days))
    temperature = 15 - 10 * np.cos(2 * np.pi * hours / (365 * DAY)) + spells + 4 * wave
    time = pd.date_range("2023-01-02", periods=len(hours), freq="h", tz="UTC")
    return with_load(pd.DataFrame({"time": time, "temperature": temperature}))


def with_load(frame):
    degrees, wave = frame["temperature"], np.sin(2 * np.pi * (frame["time"].dt.hour - 9) / DAY)
    noise = np.random.default_rng(1).normal(0, 0.7, len(frame))
    cooling = 0.3 * (degrees.clip(20, 34) - 20) ** 2
    return frame.assign(load=50 + 5 * wave + 1.5 * (14 - degrees).clip(0) + cooling + noise)


def ending_in(frame, degrees):
    """The last two days move by so many degrees, and only the last is still to come."""
    end = len(frame)
    shift = np.interp(frame.index, [end - 2 * DAY, end - DAY + 6], [0, degrees])
    frame = with_load(frame.assign(temperature=frame["temperature"] + shift))
    model = loads.fitted(loads.hidden(frame, DAY))
    rows = model.predict().to_frame().assign(actual=frame["load"].to_numpy()[-DAY:])
    return rows, [note for note in model.assumptions() if note.code == "driver-extreme"]


def test_record_heat_flattens_the_response_widens_the_range_and_names_the_driver():
    frame = year(560)
    (calm, quiet), (hot, said) = ending_in(frame, 0), ending_in(frame, 15)
    assert hot["mean"].max() < 1.12 * hot["actual"].max()
    assert loads.width(hot).max() > 2 * loads.width(calm).max()
    assert [(note.severity, note.fields["driver"]) for note in said] == [("warning", "temperature")]
    assert quiet == []


def test_a_record_cold_snap_is_still_followed():
    frame = year()
    rows, said = ending_in(frame, -12)
    assert said and rows["actual"].max() > frame["load"][: 60 * DAY].max() + 3
    assert (rows["mean"] / rows["actual"] - 1).abs().mean() < 0.04


@pytest.mark.slow
def test_a_season_first_seen_after_a_gap_is_admitted_and_soon_learned():
    frame = year(215)
    frame["load"] = frame["load"].mask(frame["time"].between("2023-04-01", "2023-07-01"))
    options = {"effort": "fast", "target": "load", "known": "temperature", "issue_at": "10:00"}
    forecaster = foreload.Forecaster(horizon="next-day", **options)
    rows = foreload.backtest(frame, forecaster, start="2023-07-02", end="2023-07-24").to_frame()
    first, later = rows[: 3 * DAY], rows[7 * DAY :]
    assert first["actual"].between(first["q0.1"], first["q0.9"]).mean() > 0.6
    naive = rows["actual"].diff(7 * DAY).abs().mean()
    assert (later["mean"] - later["actual"]).abs().mean() < 0.6 * naive
