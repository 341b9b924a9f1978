"""Files that earlier releases saved must go on working. Never write the fixtures again.

`format-1.foreload` holds the simulated readings of `format-1-readings.csv` and the two forecasts of
`format-1-issued.csv`. Its learned state is emptied and outdated, so recipes are free to change.
`format-1-table.foreload` learned load from temperature on the first 80 of those readings.

`format-1/` has a model of every kind from `saved_models.py`, beside plain tables of what it held.
"""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import saved_models

import foreload
from foreload import decisions, explain, monitoring, store, tables

FIXTURES = Path(__file__).with_name("fixtures")
MODEL = FIXTURES / "format-1.foreload"
SAVED = FIXTURES / "format-1"
every_kind = pytest.mark.parametrize("kind", saved_models.FORECASTERS)


def opened(kind):
    return foreload.load(SAVED / kind / "model.foreload")


def assert_holds(kind, found_tables, found_facts):
    """All that was written down is still there. A later release may add columns and facts."""
    for name, found in found_tables.items():
        written = pd.read_csv(SAVED / kind / f"{name}.csv")
        found = pd.read_csv(io.StringIO(found.to_csv(index=False)))[written.columns]
        pd.testing.assert_frame_equal(found, written, check_dtype=False, rtol=1e-6, obj=name)
    written = json.loads((SAVED / kind / "facts.json").read_text(encoding="utf-8"))
    assert narrowed(json.loads(json.dumps(found_facts)), written) == written


def narrowed(found, written):
    if isinstance(found, dict) and isinstance(written, dict):
        return {key: narrowed(found[key], written[key]) for key in written if key in found}
    if isinstance(found, list) and isinstance(written, list) and len(found) == len(written):
        return list(map(narrowed, found, written))
    return pytest.approx(found) if isinstance(found, float) else found


def next_readings(kind):
    """The first two intervals that were forecast, as if they had come out at the median."""
    rows = pd.read_csv(SAVED / kind / "latest.csv").query("series != 'city'")
    rows = rows.groupby("series").head(2).rename(columns={"q0.5": "load"})
    rows["time"] = pd.to_datetime(rows["time"], utc=True).dt.tz_convert("Europe/Berlin")
    now = rows["time"].max() + (rows["time"].iloc[1] - rows["time"].iloc[0])
    columns = ["series", "time", "load"] if kind == "fleet" else ["time", "load"]
    extra = {"quality": "A", "operator": 10.0} if kind == "series" else {}
    return rows[columns].assign(**extra), now


@every_kind
def test_an_old_model_opens_whole_and_stays_whole_when_saved_again(kind, tmp_path):
    old = opened(kind)
    old.save(tmp_path / "again.foreload")
    for model in (old, foreload.load(tmp_path / "again.foreload")):
        found = saved_models.forecaster_tables(model)
        assert {path.stem for path in (SAVED / kind).glob("*.csv")} - {"versions"} == set(found)
        assert_holds(kind, found, saved_models.forecaster_facts(model))


@every_kind
def test_an_old_model_is_updated_and_keeps_what_it_issued(kind):
    model, (rows, now) = opened(kind), next_readings(kind)
    issued = model.issued()
    forecast = model.update(rows, now=now).to_frame()
    assert not model.failures
    assert (forecast["issued"] == now).all()
    kept = model.issued().query("issued < @now").reset_index(drop=True)
    pd.testing.assert_frame_equal(kept, issued)
    earlier = pd.read_csv(SAVED / kind / "latest.csv").groupby("series")["mean"].mean()
    later = forecast.groupby("series")["mean"].mean()
    np.testing.assert_allclose(later[earlier.index], earlier, rtol=0.15)


@every_kind
def test_an_old_model_is_explained_decided_on_and_checked(kind):
    model, latest = opened(kind), pd.read_csv(SAVED / kind / "latest.csv")
    name = latest["series"][0]
    own = latest[latest["series"] == name]
    assert not explain.explain(model[name], ["responses", "day_types", "unusual"]).missing
    if kind in ("series", "fleet"):  # The others' forecasts are no sums of parts.
        assert len(explain.forecast_parts(model[name])) == len(own)
    # A shortfall that costs nine times a surplus is met by buying the 90% quantile.
    bid = decisions.decide_bid(model, ratio=9)
    assert not bid.unassessed
    np.testing.assert_allclose(bid[name].rows["buy_rate"], own["q0.9"], rtol=0.002)  # From paths.
    assert set(monitoring.check(model).table["name"]) == set(latest["series"])


@pytest.mark.slow
def test_an_old_fleet_helps_its_new_meter_and_still_adds_up():
    model, (rows, now) = opened("fleet"), next_readings("fleet")
    forecast = model.update(rows, now=now)
    assert "cold-start" in [note.code for note in forecast["east"].notes]
    parts = forecast["north"].mean + forecast["south"].mean
    np.testing.assert_allclose(forecast["city"].mean, parts)


def test_an_old_table_model_opens_whole(tmp_path):
    old = tables.load(SAVED / "table" / "model.foreload")
    old.save(tmp_path / "again.foreload")
    for model in (old, tables.load(tmp_path / "again.foreload")):
        assert_holds("table", saved_models.table_tables(model), saved_models.table_facts(model))
    assert "area" in str(old.equations("combi").expanded())


def test_an_old_model_keeps_its_settings_readings_and_forecasts_in_a_new_process(tmp_path):
    path = shutil.copy(MODEL, tmp_path)
    words = ["update", path, "--now", "2023-01-22T00:00", "--no-report", "--out", tmp_path]
    subprocess.run([sys.executable, "-m", "foreload", *words], check=True, capture_output=True)
    readings = pd.read_csv(FIXTURES / "format-1-readings.csv")
    issued = pd.read_csv(FIXTURES / "format-1-issued.csv")
    for model in (foreload.load(MODEL), foreload.load(path)):
        settings, series = model.settings, model["load"].series
        assert (settings.horizon, settings.country, settings.effort) == ("24h", "DE", "fast")
        assert (series.unit, series.grid.zone) == ("MW", "Europe/Berlin")
        assert series.grid.stamps([0])[0] == pd.Timestamp(readings["time"][0])
        np.testing.assert_allclose(series.readings, readings["load"])
        np.testing.assert_allclose(series.drivers["temperature"], readings["temperature"])
        kept = model.issued().head(len(issued))
        times = {name: kept[name].astype(str) for name in ("issued", "time")}
        pd.testing.assert_frame_equal(kept.assign(**times), issued, check_dtype=False)
    rows = pd.read_csv(tmp_path / "forecast.csv")
    week_before = readings["load"][14 * 24 : 15 * 24]
    np.testing.assert_allclose(rows["mean"], week_before, rtol=0.3)
    assert (rows["q0.1"] < rows["q0.9"]).all()


def test_an_old_table_model_predicts():
    rows = pd.read_csv(FIXTURES / "format-1-readings.csv").head(80)
    model = tables.load(FIXTURES / "format-1-table.foreload")
    np.testing.assert_allclose(model.examples.to_frame()["load"].sum(), rows["load"].sum())
    predicted = model.predict(rows[["temperature"]])["prediction"]
    assert (predicted - rows["load"]).std() <= rows["load"].std()


def test_a_newer_format_is_refused_by_name(cli):
    newer = store.FORMAT_VERSION + 1
    with zipfile.ZipFile(MODEL) as old, zipfile.ZipFile("new.foreload", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "manifest.json":
                content = json.dumps(json.loads(content) | {"format_version": newer})
            new.writestr(name, content)
    message = cli("update", "new.foreload", "--out", "out", status=2).stderr
    assert f"format version {newer}, from a newer release" in message
