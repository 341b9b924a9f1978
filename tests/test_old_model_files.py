"""Files that earlier releases saved must go on working. Never write the fixtures again.

`format-1.foreload` holds the simulated readings of `format-1-readings.csv` and the two forecasts of
`format-1-issued.csv`. Its learned state is emptied and outdated, so recipes are free to change.
`format-1-table.foreload` learned load from temperature on the first 80 of those readings.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import foreload
from foreload import store, tables

FIXTURES = Path(__file__).with_name("fixtures")
MODEL = FIXTURES / "format-1.foreload"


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
