import pandas as pd
import pytest

from foreload import Forecaster

NAME = "<b>=north</b>"
OPTIONS = {
    "reserve": ["--period", "4h"],
    "bid": ["--ratio", "3", "--bought", "2"],
    "peak": ["--upper", "10", "--lower", "-1"],
    "storage": ["--capacity", "6", "--level", "3", "--power", "2", "--prices", "50,07-23=90"],
}


@pytest.fixture(scope="module")
def model(forecaster, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.foreload"
    forecaster.save(path)
    return path


@pytest.mark.one_quick_case
@pytest.mark.parametrize("kind", OPTIONS)
def test_a_decision_is_taken_at_the_clocks_time(cli, model, kind, tmp_path):
    words = ["decide", kind, model, *OPTIONS[kind], "--out", "out"]
    assert cli(*words, "--no-report").stdout.startswith("This period has passed")
    assert "passed" not in cli(*words, "--now", "2023-04-11T12:00").stdout
    assert pd.read_csv(f"out/{kind}.csv")["time"][0] == "2023-04-12T00:00:00+02:00"
    assert (tmp_path / "out" / f"{kind}.html").exists()


def test_impossible_settings_end_with_one_message(cli, model):
    failed = cli("decide", "storage", model, "--capacity", "5", "--level", "9", status=2)
    assert "--level 9 is more than --capacity 5" in failed.stderr and "--power" in failed.stderr


def test_a_replays_days_are_named_as_the_command_takes_them(cli, model):
    failed = cli("decide", "bid", model, "--replay", "2023-04-05", "2023-04-01", status=2)
    assert "--replay from 2023-04-05 lies after" in failed.stderr


def test_an_input_is_never_replaced(cli, model, tmp_path):
    (tmp_path / "bid.csv").write_text("time,bought\n")
    failed = cli("decide", "bid", model, "--bought", "bid.csv", "--out", ".", status=2)
    assert "is an input" in failed.stderr


def test_series_without_a_limit_are_listed(cli, readings, tmp_path):
    fleet = pd.concat([readings.tail(500).assign(series=name) for name in (NAME, "south")])
    Forecaster(effort="fast").fit(fleet).save("fleet.foreload")
    (tmp_path / "limits.csv").write_text(f"series,upper\n{NAME},8\n")
    done = cli("decide", "peak", "fleet.foreload", "--limits", "limits.csv", status=4)
    assert "Not assessed: south" in done.stderr
    assert pd.read_csv("peak_summary.csv")["unassessed"].notna().tolist() == [False, True]
    assert NAME not in (tmp_path / "peak.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("kind", OPTIONS)
@pytest.mark.parametrize("days", [[], ["--replay", "2023-03-25", "2023-03-31"]])
def test_the_pages_open(cli, model, kind, days, open_report):
    done = cli("decide", kind, model, *OPTIONS[kind], *days, "--out", "out")
    page = open_report(f"out/{kind}{'_replay' * bool(days)}.html")
    assert page.inner_text(".summary") == done.stdout.splitlines()[0]
    assert page.locator(".chart").count() >= 1


def test_pumps_are_given_one_by_one_and_their_times_written(cli, readings):
    demand = readings.tail(500).assign(load=readings["load"] + 20)
    Forecaster(unit="L/s", effort="fast", horizon="48h").fit(demand).save("water.foreload")
    pumps = ["--pumps", "Big: flow=40, power=60", "--pumps", f"{NAME}: flow=20, power=33"]
    tank = ["--capacity", "2400", "--level", "1200", "--prices", "0.1,07:00-23:00=0.3"]
    done = cli("decide", "storage", "water.foreload", *pumps, *tank, "--min-run", "4h")
    runs = pd.read_csv("storage_runs.csv")
    assert "Run Big from" in done.stdout and runs["pump"].nunique() == 2
    assert runs["hours"].min() >= 4
    assert runs["volume"].sum() == pytest.approx(
        1.8 * pd.read_csv("storage.csv")["flow"].sum(), 1e-3
    )
