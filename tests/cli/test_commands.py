"""The commands, as a user runs them."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import foreload
from foreload.cli.commands import COMMANDS
from foreload.data.examples import simulate_feeder

QUICK = ("--effort", "fast", "--timezone", "Europe/Berlin", "--no-report")


@pytest.fixture(scope="module")
def feeder():
    return simulate_feeder(days=45, future_hours=48).frame[["time", "load", "temperature"]]


@pytest.fixture
def source(feeder, tmp_path):
    feeder.to_csv(tmp_path / "feeder.csv", index=False)
    return "feeder.csv"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert command in cli("--help").stdout
    assert f"Usage: foreload {command}" in cli(command, "--help").stdout


def test_help_loads_no_heavy_library():
    program = (
        "import sys; from foreload.cli import main; main(['--help']); main(['forecast', '--help']);"
        "sys.exit(str({'numpy', 'pandas', 'rich', 'jinja2'} & set(sys.modules) or '') or 0)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_forecast_writes_what_the_library_gives(cli, source):
    run = cli("forecast", source, "--out", "out", "--quantiles", "0.2,0.937", *QUICK)
    written = pd.read_csv("out/forecast.csv")
    model = foreload.Forecaster(effort="fast", timezone="Europe/Berlin").fit(source)
    assert list(written) == ["series", "issued", "time", "mean", "q0.2", "q0.937", "credibility"]
    assert written["mean"].to_numpy() == pytest.approx(model.predict().to_frame()["mean"])
    assert set(contents("out")) == {
        "forecast.csv",
        "forecast_peaks.csv",
        "repairs.csv",
        "model.foreload",
    }
    peak = float(run.stdout.split("peak at ")[1].split()[0].rstrip(","))
    assert written["mean"].max() < peak < written["q0.937"].max()
    assert "latency" in run.stderr and "latency" not in run.stdout


def test_update_goes_on_and_its_model_is_protected(cli, feeder):
    feeder.iloc[:-72].to_csv("old.csv", index=False)
    feeder.iloc[-72:].to_csv("new.csv", index=False)
    now = feeder["time"].iloc[-48]
    fit = ("forecast", "old.csv", "--out", "out", "--known", "temperature", *QUICK)
    cli(*fit)
    cli(*fit)  # Not updated yet, so nothing is lost.
    cli("update", "out/model.foreload", "new.csv", "--out", "out", "--now", now.isoformat())
    assert pd.read_csv("out/forecast.csv")["time"][0] == now.isoformat()
    assert foreload.load("out/model.foreload").issued()["issued"].nunique() == 2

    before = contents("out")
    refusal = cli(*fit, status=2).stderr
    assert contents("out") == before
    cli(*shlex.split(refusal.splitlines()[-1])[1:])
    assert foreload.load("out/model.foreload").updates == 0


def test_update_issues_at_the_clock(cli, feeder):
    now = pd.Timestamp.now("UTC")
    hours = pd.date_range(end=now.floor("h") - pd.Timedelta(hours=30), periods=900, freq="h")
    pd.DataFrame({"time": hours, "load": feeder["load"][:900]}).to_csv("late.csv", index=False)
    cli("forecast", "late.csv", "--out", "out", *QUICK)
    cli("update", "out/model.foreload", "--out", "out", "--no-report")
    issued = pd.Timestamp(pd.read_csv("out/forecast.csv")["issued"][0])
    assert now.floor("min") <= issued <= pd.Timestamp.now("UTC")


def test_named_experts_are_ranked(cli, source):
    run = cli("forecast", source, "--out", "out", "--models", "adaptive", *QUICK)
    ranked = [line.split()[0] for line in run.stdout.splitlines()]
    assert ranked.index("adaptive") < ranked.index("naive")


def test_backtest_scores_match_its_rows(cli, source, feeder):
    first, last = (feeder["time"].iloc[at].date() for at in (-24 * 6, -24 * 4))
    days = ("--from", first, "--to", last, "--horizon", "next-day", "--issue-at", "10:00")
    cli("backtest", source, "--out", "out", *days, *QUICK)
    rows, scores = pd.read_csv("out/backtest.csv"), pd.read_csv("out/scores.csv")
    [mae] = scores.query("model == 'foreload' and lead == 'all'")["mae"]
    assert len(rows) == 72
    assert mae == pytest.approx((rows["mean"] - rows["actual"]).abs().mean())


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_failing_series_is_listed_and_the_rest_are_written(cli, source, feeder, jobs):
    parts = [feeder.assign(series="load"), feeder.tail(51).assign(series="new")]
    pd.concat(parts).to_csv("fleet.csv", index=False)
    run = cli("forecast", "fleet.csv", "--out", "fleet", "--jobs", jobs, *QUICK, status=4)
    cli("forecast", source, "--out", "alone", *QUICK)
    assert "Failed: new" in run.stderr
    assert contents("fleet")["forecast.csv"] == contents("alone")["forecast.csv"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["forecast", "feeder.csv", "--target", "lod"], "lod"),
        (["forecast", "absent.csv"], "absent.csv"),
        (["forecast", "untimed.csv"], "--time"),
        (["forecast", "short.csv"], "reading"),
        (["forecast", "feeder.csv", "--horizon", "soon"], "--horizon"),
        (["forecast", "feeder.csv", "--now", "noon"], "noon"),
        (["forecast", "feeder.csv", "--seed", "x"], "--seed"),
        (["forecast", "feeder.csv", "--colour"], "--colour"),
        (["forecast", "out/forecast.csv"], "is an input"),
        (["backtest", "feeder.csv", "--from", "2099-01-01"], "--from"),
        (["update", "feeder.csv"], "not a Foreload model"),
        (["update", "absent.foreload"], "absent.foreload"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(cli, source, feeder, words, cause):
    feeder.drop(columns="time").to_csv("untimed.csv", index=False)
    feeder.head(3).to_csv("short.csv", index=False)
    Path("out").mkdir()
    Path("out/forecast.csv").write_text("earlier")
    run = cli(*words, "--out", "out", status=2)
    assert cause in run.stderr and "Traceback" not in run.stderr and not run.stdout
    assert contents("out") == {"forecast.csv": b"earlier"}


def test_an_unwritable_folder_is_bad_input(cli, source):
    assert "--out" in cli("forecast", source, "--out", "feeder.csv/out", status=2).stderr


def test_a_file_that_is_no_model_is_not_replaced(cli, source):
    Path("model.foreload").write_text("mine")
    assert "--overwrite" in cli("forecast", source, "--out", ".", status=2).stderr
    assert Path("model.foreload").read_text() == "mine"


def test_inspect_counts_before_repairs_and_lists_them(cli, feeder):
    load = feeder["load"].mask(feeder.index == 500).mask(feeder.index == 700, -9999.0)
    feeder.assign(load=load).to_csv("faulty.csv", index=False)
    found = json.loads(cli("inspect", "faulty.csv", "--json", "--out", "tidy.parquet").stdout)
    [series] = found["series"]
    assert (series["missing"], series["sum"]) == (1, pytest.approx(load.sum()))
    assert [repair["kind"] for repair in found["repairs"]] == ["gap", "sentinel"]
    assert pd.read_parquet("tidy.parquet")["load"].sum() == pytest.approx(load.sum())
    assert "sentinel" in cli("inspect", "faulty.csv").stdout
    assert "sentinel" not in cli("inspect", "faulty.csv", "--no-clean").stdout
    cli("inspect", "faulty.csv", "--out", "faulty.csv", status=2)


def test_example_gives_its_credit(cli):
    assert "CC BY 4.0" in cli("example", "water", "--out", "water.parquet").stderr
    assert len(pd.read_parquet("water.parquet")) > 8760


def test_models_lists_the_experts(cli):
    assert {"naive", "arima", "lightgbm", "narx"} <= set(cli("models").stdout.split())


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only():
    import pty

    program = (
        "from foreload import progress; from foreload.cli.output import progress_bars\n"
        "with progress_bars(): progress.report('Fitting [a]', 0.5)"
    )
    command = [sys.executable, "-c", program]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    drawn = b""
    with suppress(OSError):  # Linux ends a closed terminal with an error.
        while more := os.read(screen, 4096):
            drawn += more
    os.close(screen)
    assert b"Fitting [a]" in drawn


def test_update_refuses_readings_from_the_future_unless_the_model_is_there_already(cli, feeder):
    def export(name, first, count):
        hours = pd.date_range(first, periods=count, freq="h")
        pd.DataFrame({"time": hours, "load": feeder["load"][:count]}).to_csv(name, index=False)

    now = pd.Timestamp.now("UTC").floor("h")
    export("past.csv", now - pd.Timedelta(hours=200), 200)
    export("ahead.csv", now, 200)
    export("further.csv", now + pd.Timedelta(hours=200), 6)
    cli("forecast", "past.csv", "--out", "live", *QUICK)
    before = contents("live")
    assert "in the future" in cli("update", "live", "ahead.csv", "--out", "live", status=2).stderr
    assert contents("live") == before
    cli("forecast", "ahead.csv", "--out", "study", *QUICK)
    later = (now + pd.Timedelta(hours=206)).isoformat()
    cli("update", "study", "further.csv", "--out", "study", "--now", later, "--no-report")
