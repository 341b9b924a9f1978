"""Fleets through the command line: in one process, in several, and on a real Dask cluster."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest
from fleets import before, by_series, meters

import foreload
from foreload import progress
from foreload.errors import ForeloadError, WriteError
from foreload.forecasting.fleet import intake
from foreload.forecasting.storage.address import locate
from foreload.jobs.forecasting import run_forecast, run_update
from foreload.workers import Workers

OPTIONS = {"effort": "fast", "horizon": "24h"}
QUICK = ("--effort", "fast", "--horizon", "24h", "--no-report")
EVE, DAY = "2025-05-31", "2025-06-01"


def written(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def partitioned(frame, folder):
    frame.to_parquet(folder, partition_cols=["series"], index=False)
    return folder


def forecast(source, out, options=OPTIONS, **how):
    return run_forecast(
        source, out, foreload.Forecaster(**options), **{"report": False, "jobs": 1} | how
    )


def interrupted(run):
    def stop(task, share):
        if task == "Series" and share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listening(stop):
        run()


@pytest.mark.slow
def test_a_folder_read_in_batches_gives_what_one_file_does_and_lists_a_damaged_part(
    cli, monkeypatch
):
    fleet = before(meters("abcd", 20), DAY)
    fleet[fleet["series"] != "c"].to_parquet("whole.parquet")
    cli("forecast", "whole.parquet", "--out", "whole", "--jobs", 1, *QUICK)
    next(partitioned(fleet, Path("parts")).glob("series=c/*")).write_bytes(b"PAR1 cut short")
    monkeypatch.setattr(intake, "BATCH", 2)
    run = cli("forecast", "parts", "--out", "out", "--jobs", 1, *QUICK, status=4)
    assert "Failed: c" in run.stderr and "damaged" in run.stderr
    assert written("out")["forecast.csv"] == written("whole")["forecast.csv"]
    assert [model.name for model in foreload.load("out/model.foreload")] == list("abd")
    assert not Path("out/.forecast.unfinished").exists()


@pytest.mark.slow
def test_a_meter_that_cannot_be_read_is_listed_and_a_stalled_one_comes_first(cli):
    fleet = meters("abc", 20).rename(columns={"series": "meter"})
    stalled = fleet["meter"].eq("b") & (fleet["time"] >= "2025-05-30")
    odd = fleet[fleet["meter"] == "a"].iloc[:300].assign(meter="odd")
    odd["time"] += pd.to_timedelta(odd.index**2 % 59, "min")
    pd.concat([fleet[~stalled], odd]).to_csv("fleet.csv", index=False)
    run = cli("forecast", "fleet.csv", "--out", "out", "--jobs", 1, *QUICK[:-1], status=4)
    status = pd.read_csv("out/series.csv")
    assert status[["series", "status"]].to_numpy().tolist()[:2] == [
        ["odd", "failed"],
        ["b", "attention"],
    ]
    assert "no reading for 3 days" in run.stdout
    assert "no reading for 3 days" in Path("out/report.html").read_text()
    model = foreload.Forecaster(**OPTIONS).fit("fleet.csv")
    assert list(model.failures) == ["odd"]
    assert pd.read_csv("out/forecast.csv")["mean"].tolist() == pytest.approx(
        model.predict().to_frame()["mean"].tolist()
    )


@pytest.mark.slow
def test_update_keeps_the_readings_of_a_series_that_fails(cli, monkeypatch):
    fleet = meters("abc", 20)
    before(fleet, EVE).to_csv("old.csv", index=False)
    cli("forecast", "old.csv", "--out", "out", "--jobs", 1, *QUICK)
    new = before(fleet, DAY)[fleet["time"] >= EVE].astype({"load": object})
    new.loc[new["series"] == "b", "time"] += pd.Timedelta(minutes=7)
    joined = new[new["series"] == "a"].assign(series="joined")
    pd.concat([new, joined]).to_csv("new.csv", index=False)
    monkeypatch.setattr(intake, "BATCH", 2)
    words = ("out/model.foreload", "new.csv", "--out", "out", "--now", DAY, "--jobs", 1)
    run = cli("update", *words, "--no-report", status=4)
    assert "Failed: b" in run.stderr and "Failed: joined" in run.stderr
    assert set(pd.read_csv("out/forecast.csv")["series"]) == {"a", "c"}
    stored = {
        m.name: pd.notna(m.series.readings).sum() for m in foreload.load("out/model.foreload")
    }
    assert stored == {"a": 19 * 24, "b": 18 * 24, "c": 19 * 24, "joined": 24}


@pytest.mark.slow
def test_an_interrupted_run_resumes_only_on_the_same_input_and_options(tmp_path):
    fleet, out = meters("abc", 10), tmp_path / "out"
    forecast(fleet, tmp_path / "whole")
    interrupted(partial(forecast, fleet, out))
    assert not written(out)
    assert forecast(fleet, out).resumed == 2
    assert written(out) == written(tmp_path / "whole")

    interrupted(partial(forecast, fleet, out))
    assert forecast(fleet.assign(load=fleet["load"].mask(fleet.index == 5, 1.0)), out).resumed == 0
    interrupted(partial(forecast, fleet, out))
    assert forecast(fleet, out, OPTIONS | {"min": -5}).resumed == 0


def test_an_interrupted_update_changes_nothing_and_resumes(tmp_path):
    fleet = meters("abc", 10, end=str(pd.Timestamp.now().date()))
    forecast(fleet[fleet["time"] < fleet["time"].max()], tmp_path)
    earlier, model = written(tmp_path), tmp_path / "model.foreload"
    update = partial(
        run_update, model, fleet.groupby("series").tail(1), tmp_path, report=False, jobs=1
    )
    interrupted(update)
    assert written(tmp_path) == earlier
    assert update().resumed == 2
    assert {m.series.end for m in foreload.load(model)} == {len(fleet) // 3}


@pytest.mark.slow
def test_the_commands_agree_with_python_on_a_hierarchy_with_a_new_meter(cli):
    fleet = meters("abc", 70)
    fleet = fleet[(fleet["series"] != "c") | (fleet["time"] >= "2025-05-17")]
    before(fleet, EVE).to_parquet("old.parquet")
    before(fleet, DAY)[fleet["time"] >= EVE].to_parquet("new.parquet")
    Path("sums.csv").write_text("series,total\na,all\nb,all\nc,all\n")
    model = foreload.Forecaster(**OPTIONS, hierarchy="sums.csv").fit("old.parquet")

    def check(made, file):
        rows = pd.read_csv(file)
        assert rows.filter(regex="mean|q0").to_numpy() == pytest.approx(
            made.to_frame().filter(regex="mean|q0").to_numpy()
        )
        means = by_series(rows)
        assert means["all"].tolist() == pytest.approx(means[list("abc")].sum(axis=1).tolist())

    run = cli(
        "forecast", "old.parquet", "--hierarchy", "sums.csv", "--out", "out", "--jobs", 2, *QUICK
    )
    assert "borrows" in run.stderr
    check(model.predict(), "out/forecast.csv")
    cli("update", "out/model.foreload", "new.parquet", "--out", "out", "--now", DAY, "--jobs", 1)
    check(model.update("new.parquet"), "out/forecast.csv")
    pd.testing.assert_frame_equal(foreload.load("out/model.foreload").issued(), model.issued())

    fleet.to_parquet("all.parquet")
    days = ("--from", EVE, "--to", DAY, "--known", "temperature", "--jobs", 1)
    cli("backtest", "all.parquet", "--hierarchy", "sums.csv", "--out", "replay", *days, *QUICK)
    replayed = by_series(pd.read_csv("replay/backtest.csv")).to_numpy()
    assert replayed == pytest.approx(by_series(model.issued()).to_numpy(), rel=1e-5)


@pytest.mark.slow
def test_a_task_that_kills_its_process_takes_no_other_with_it():
    tasks = {"a": partial(abs, -1), "b": partial(os._exit, 1), "c": partial(abs, -3)}
    with Workers(2) as workers:
        done = dict(workers.run("", tasks, tasks.get))
    assert (done["a"], done["c"]) == (1, 3) and "died" in str(done["b"])


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    "options",
    [{}, {"effort": "standard"}, {"models": "narx-fleet"}, {"hierarchy": {"all": ["a", "b"]}}],
    ids=["fast", "standard", "network", "hierarchy"],
)
def test_tasks_that_are_run_again_after_their_work_was_saved_write_the_same_files(
    options, tmp_path, monkeypatch
):
    """As when a worker dies before it can answer."""

    def files(out):
        forecast(before(meters("ab", 20), DAY), out, OPTIONS | options)
        fitted = written(out)
        run_update(out / "model.foreload", None, out, now=f"{DAY}T03:00", report=False, jobs=1)
        return fitted, written(out)

    once = files(tmp_path / "once")
    monkeypatch.setattr("foreload.workers.attempt", lambda task: (task(), task())[1])
    assert files(tmp_path / "twice") == once


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler on loopback, and its two workers."""
    pytest.importorskip("distributed")
    file, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", file]
    worker = [
        *dask,
        "worker",
        *common,
        "--nthreads",
        "1",
        "--no-nanny",
        "--local-directory",
        tmp_path,
    ]
    commands = [[*dask, "scheduler", *common, "--port", "0"], worker, worker]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        address = None
        while address is None:
            assert processes[0].poll() is None
            time.sleep(0.1)
            with suppress(OSError, ValueError):
                address = json.loads(file.read_text())["address"]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:], processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_one_process_several_and_dask_agree_also_when_a_worker_is_killed(
    tmp_path, cluster, monkeypatch
):
    monkeypatch.setattr(intake, "BATCH", 4)
    source = partitioned(before(meters("abcdefghij", 20), DAY), tmp_path / "parts")
    address, dask_workers, _ = cluster

    def local_worker():
        """Workers are the children of a fork server."""
        return next(w for child in psutil.Process().children() for w in child.children())

    def killing(victim, out, **how):
        killed = []

        def kill(task, share):
            if task == "Series" and not killed:
                killed.append(victim().kill())

        with progress.listening(kill):
            assert not forecast(source, tmp_path / out, **how).failures
        assert killed
        return written(tmp_path / out)

    forecast(source, tmp_path / "one")
    assert killing(local_worker, "two", jobs=2) == written(tmp_path / "one")
    assert killing(lambda: dask_workers[0], "dask", scheduler=address) == written(tmp_path / "one")

    for out, how in (("one", {"jobs": 1}), ("dask", {"scheduler": address})):
        folder = tmp_path / out
        run_update(folder / "model.foreload", None, folder, now=f"{DAY}T03:00", report=False, **how)
    assert written(tmp_path / "dask") == written(tmp_path / "one")


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_an_update_that_loses_its_cluster_gives_up_and_resumes(
    lost, tmp_path, cluster, monkeypatch
):
    address, dask_workers, scheduler = cluster
    monkeypatch.setattr("foreload.workers.WAIT_FOR_WORKER_SECONDS", 2)
    monkeypatch.setattr("foreload.workers.WATCH_SECONDS", 0.2)
    monkeypatch.setattr("foreload.atomic.LOCK_WAIT_SECONDS", 1)
    fleet = before(meters("abcdefgh", 10), DAY)
    forecast(before(fleet, EVE), tmp_path / "whole")
    shutil.copytree(tmp_path / "whole", out := tmp_path / "out")
    earlier = written(out)

    def update(folder, **how):
        rows = fleet[fleet["time"] >= EVE]
        return run_update(folder / "model.foreload", rows, folder, now=DAY, report=False, **how)

    def kill(task, share):
        for process in dask_workers if lost == "workers" else [scheduler]:
            if task == "Series":
                process.kill()

    with pytest.raises(ForeloadError) as caught, progress.listening(kill):
        update(out, scheduler=address)
    assert caught.value.code == "cluster-lost" and written(out) == earlier
    assert update(out, jobs=1).resumed > 0
    update(tmp_path / "whole", jobs=1)
    assert written(out)["forecast.csv"] == written(tmp_path / "whole")["forecast.csv"]


def test_an_update_whose_forecast_is_held_open_changes_nothing(tmp_path, monkeypatch):
    fleet = before(meters("ab", 10), DAY)
    forecast(before(fleet, EVE), tmp_path)
    earlier, replace = written(tmp_path), Path.replace
    update = partial(run_update, tmp_path / "model.foreload", fleet, tmp_path, now=DAY, jobs=1)

    def as_on_windows(draft, target):
        if target.name == "forecast.csv":
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    with monkeypatch.context() as patch, pytest.raises(WriteError, match="Close any program"):
        patch.setattr(Path, "replace", as_on_windows)
        update()
    assert written(tmp_path) == earlier
    assert update().resumed == 2


def test_a_meter_too_short_for_its_first_fit_is_forecast_once_it_has_grown(cli):
    fleet = meters("ab", 20)
    fleet = fleet[(fleet["series"] == "a") | (fleet["time"] >= "2025-05-28T12:00")]
    before(fleet, "2025-05-29").to_csv("old.csv", index=False)
    fleet[fleet["time"] >= "2025-05-29"].to_csv("new.csv", index=False)
    assert "Failed: b" in cli("forecast", "old.csv", "--out", "out", *QUICK, status=4).stderr
    assert "Left out: b" in cli("totals", "out", "--paths", 10, status=4).stderr
    cli("update", "out", "new.csv", "--out", "out", "--now", "2025-06-02", "--no-report")
    assert set(pd.read_csv("out/forecast.csv")["series"]) == {"a", "b"}
    assert foreload.load("out/model.foreload")["b"].series.grid.start.day == 28


def test_an_interrupted_update_of_a_store_resumes_and_stores_its_rows_once(tmp_path):
    fleet, store = meters("abc", 10, end=str(pd.Timestamp.now().date())), locate(tmp_path / "s#a")
    forecast(fleet[fleet["time"] < fleet["time"].max()], tmp_path, store=store)
    new = fleet.groupby("series").tail(1)
    update = partial(run_update, store, new, tmp_path, report=False, jobs=1)
    interrupted(update)
    assert update().resumed == 2
    model = foreload.load(store)
    assert model.deliveries()["added"].tolist()[1:] == [3]
    assert model.issued().groupby("series")["issued"].nunique().tolist() == [2, 2, 2]


@pytest.mark.slow
def test_workers_write_to_a_store_and_with_postgresql_to_no_folder(tmp_path, cluster, postgres_url):
    fleet, seen = meters("abcd", 20), set()
    old, new = before(fleet, EVE), before(fleet, DAY)[fleet["time"] >= EVE]
    runs = {
        "file": (None, {"jobs": 1}),
        "sqlite": (locate(tmp_path / "ops.db#city"), {"jobs": 2}),
        "postgres": (locate(f"{postgres_url}#dask"), {"scheduler": cluster[0]}),
    }

    def watch(*_):
        for folder in (tmp_path / "postgres").glob(".*.unfinished"):
            seen.update(path.parent.name for path in folder.rglob("*") if path.is_file())

    for name, (store, how) in runs.items():
        out = tmp_path / name
        with progress.listening(watch):
            forecast(old, out, store=store, overwrite=True, **how)
            run_update(store or out / "model.foreload", new, out, now=DAY, report=False, **how)
        assert written(out)["forecast.csv"] == written(tmp_path / "file")["forecast.csv"]
        assert foreload.load(store or out).issued()["issued"].nunique() == 2
    assert seen == {"outputs"}  # Which the command itself writes.
