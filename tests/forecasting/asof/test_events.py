"""Periods that the user says to ignore, add to or scale."""

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload import Event
from foreload.errors import InputError
from foreload.forecasting.config.events import read_events
from foreload.forecasting.config.settings import Settings, read_settings
from foreload.forecasting.evaluation.out_of_sample import out_of_sample


def steady(days=30):
    time = pd.date_range("2025-01-01", periods=24 * days, freq="h", tz="Europe/Berlin")
    noise = np.random.default_rng(0).normal(0, 0.1, len(time))
    return pd.DataFrame({"time": time, "load": 10 + np.sin(time.hour / 24 * 2 * np.pi) + noise})


def fitted(frame, events=(), **options):
    return foreload.Forecaster(effort="fast", events=events, **options).fit(frame)


@pytest.fixture(scope="module")
def base():
    return fitted(steady()).predict()[None]


def test_coming_events_change_their_intervals_alone(base):
    events = [
        Event("2025-01-31 06:00", "2025-01-31 08:30", "add", 4),
        Event("2025-02-01", "2025-02-01", "scale", 0.5),
        Event("2025-01-31", None, "add", 99, series="another"),
    ]
    forecast = fitted(steady(), events).predict()[None]
    expected = base.mean * np.repeat([1, 0.5], 24)
    expected[6:9] += [4, 4, 2]
    assert forecast.mean == pytest.approx(expected)
    assert forecast.scenarios(400).mean(axis=0) == pytest.approx(expected, abs=0.02)


def test_a_lost_customer_is_not_counted_twice(base):
    frame = steady()
    frame.loc[frame["time"] >= "2025-01-27", "load"] -= 3
    model = fitted(frame, Event("2025-01-27", None, "add", -3))
    past = out_of_sample(model[None])
    assert model.predict()[None].mean == pytest.approx(base.mean - 3)
    assert (past["mean"] - past["actual"]).abs().max() < 1


def test_an_ignored_period_is_neither_learned_from_nor_scored(base):
    frame = steady()
    frame.loc[frame["time"].dt.day.between(26, 29), "load"] *= 1.3
    model = fitted(frame, Event("2025-01-26", "2025-01-29", "ignore"), clean=False)
    assert model.predict()[None].mean == pytest.approx(base.mean, abs=0.2)
    assert not out_of_sample(model[None])["time"].dt.day.between(26, 29).any()


def test_events_are_saved_and_an_update_replaces_them(base, cli, tmp_path):
    steady().to_parquet("load.parquet")
    (tmp_path / "a.csv").write_text("From;To;Action;Value\n2025-01-31;2025-01-31;Scale;0,5\n")
    (tmp_path / "b.csv").write_text("start,end,action,value\n2025-02-01,,add,1\n")
    cli("forecast", "load.parquet", "--effort=fast", "--events=a.csv", "--no-report", "--out=o")
    update = ["update", "o/model.foreload", "--now=2025-01-31", "--no-report", "--out=o"]
    cli(*update)
    halved = base.mean * np.repeat([0.5, 1], 24)
    assert pd.read_csv("o/forecast.csv")["mean"].to_numpy() == pytest.approx(halved, abs=0.02)
    assert "No longer an event: scale by 0.5" in cli(*update, "--events=b.csv").stderr
    saved = foreload.load("o/model.foreload")
    assert saved.settings.events == (Event("2025-02-01", None, "add", 1),)
    assert saved.predict()[None].mean == pytest.approx(base.mean + np.repeat([0, 1], 24), abs=0.02)


def test_a_spreadsheets_dates_take_in_the_last_day():
    days = pd.to_datetime(["2025-01-02"])
    [event] = read_events(pd.DataFrame({"start": days, "end": days, "action": "ignore"}))
    assert event == Event("2025-01-02", "2025-01-02", "ignore")


def test_a_header_alone_means_no_events(tmp_path):
    (tmp_path / "events.csv").write_text("start,end,action,value\n")
    assert read_events(tmp_path / "events.csv") == ()


def test_times_as_people_type_them(tmp_path):
    rows = [
        "01.02.2025 8:00,03.02.2025",
        "",
        "2/25/2025,",
        "2025-01-01 00:00,2025-01-02T00:00+01:00",
    ]
    lines = ["start,end,action", *(row and f"{row},ignore" for row in rows)]
    (tmp_path / "events.csv").write_text("\n".join(lines))
    assert [(event.start, event.end) for event in read_events(tmp_path / "events.csv")] == [
        ("2025-02-01 08:00", "2025-02-03"),
        ("2025-02-25", None),
        ("2025-01-01 00:00", "2025-01-02T00:00+01:00"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,value\n2025-01-01,1", "no column action"),
        ("start,stop,action\n2025-01-01,2025-01-02,ignore", "column 'stop'"),
        ("start,action\n2025-01-01,drop", "row 2.*The action 'drop'"),
        ("start,action\n2025-01-01,add", "takes a value"),
        ("start,action,value\n2025-01-01,scale,-1", "factor from 0"),
        ("start,action\n01/02/2025,ignore", "Write times as"),
        ("start,end,action\n2025-01-03,2025-01-01,ignore", "not after the start"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, text, message):
    (tmp_path / "events.csv").write_text(text + "\n")
    with pytest.raises(InputError, match=message):
        read_events(tmp_path / "events.csv")


def test_settings_hold_events_and_leave_files_to_the_reader(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("start,action\n2025-03-01,ignore\n2025-03-01,ignore\n")
    assert read_settings(events=path) == Settings(events=[Event("2025-03-01", None, "ignore")])
    with pytest.raises(InputError, match="Forecaster"):
        Settings(events=path)
