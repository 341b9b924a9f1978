"""Refits that are worse, and going back to an earlier one."""

import json

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload.errors import InputError
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.methods.versions import KEPT_FITS, RefitComparison
from foreload.monitoring import check, list_versions, restore_version

FRAME = hourly(days=130)
TIMES = FRAME["time"].iloc[::24].tolist()


class Spoiling(Expert):
    """The baseline, but wrong when it is fitted on the days from `first` up to `stop`: at once,
    or if `overfits` only on readings that it has not seen."""

    def __init__(self, first, stop, overfits):
        self.days, self.overfits = range(first, stop), overfits

    def fit(self, batch, rng):
        self.cutoff_ = int(batch.latest.issues.cutoff[0])

    def predict(self, batch):
        unseen = batch.targets >= self.cutoff_ * self.overfits
        return batch.expected + 0.5 * unseen * (self.cutoff_ // 24 in self.days)


def spoiling(overfits):
    own = {"own": Spoiling(85, 100, overfits)}
    options = {"effort": "standard", "models": "own", "known": "temperature", "regressors": own}
    return fitted(FRAME, now=TIMES[80], **options), own


def run(model, first, stop):
    return model[None].run(model[None].schedule.issues(pd.to_datetime(TIMES[first:stop], utc=True)))


def error(forecast):
    return np.abs(forecast.mean - FRAME["load"].to_numpy()[forecast.positions]).mean()


def test_a_broken_refit_never_serves_and_a_sound_one_follows():
    model, _ = spoiling(overfits=False)
    assert max(map(error, run(model, 81, 95))) < 1
    assert list_versions(model)["status"].tolist() == ["refused", "in use"]
    assert "refit" in [note.check for note in check(model, now=TIMES[95]).notes]
    run(model, 95, 103)
    assert list_versions(model)["status"].tolist() == ["on trial", "refused", "replaced"]


@pytest.mark.slow
def test_a_refit_that_only_memorised_is_withdrawn_alike_live_and_in_a_backtest(tmp_path):
    batch, own = spoiling(overfits=True)
    batch.save(tmp_path / "m")
    forecasts = run(batch, 81, 103)
    versions = list_versions(batch).set_index("version")
    assert versions.loc[2, "status"] == "withdrawn"
    assert versions.loc[2, "error"] > 3 * versions.loc[2, "previous_error"]
    for day, expected in enumerate(forecasts, start=81):
        live = foreload.load(tmp_path / "m", regressors=own)
        np.testing.assert_allclose(
            live[None].issue(TIMES[day]).quantile_grid, expected.quantile_grid, rtol=1e-5
        )
        live.save(tmp_path / "m")
    pd.testing.assert_frame_equal(list_versions(live), list_versions(batch), rtol=1e-4)


def test_chance_is_not_taken_for_a_worse_fit():
    rng, days = np.random.default_rng(0), np.arange(14 * 24) // 24

    def refused(scale):
        new, old = rng.normal(size=(2, len(days))) + rng.normal(size=(2, 14))[:, days] / 2
        return RefitComparison.of(np.zeros(len(days)), scale * new, old, days).worse

    assert np.mean([refused(1.0) for _ in range(60)]) <= 0.1
    assert np.mean([refused(1.3) for _ in range(60)]) >= 0.8


@pytest.fixture(scope="module")
def aged():
    model = fitted(FRAME, now=TIMES[60], known="temperature")
    for day in range(70, 121, 10):
        model.update(now=TIMES[day])
    return model


@pytest.mark.slow
def test_only_the_last_fits_are_kept(aged):
    versions = list_versions(aged)
    assert len(versions) > KEPT_FITS + 2
    assert versions["restorable"].sum() == KEPT_FITS
    with pytest.raises(InputError, match=r"Version 1 of load cannot be restored\. Choose \d or \d"):
        restore_version(aged[None], 1)


def test_restoring_changes_the_next_forecast_loses_nothing_and_can_be_undone(aged, cli, tmp_path):
    aged.save("m")
    latest, earlier = (
        row["version"] for row in json.loads(cli("versions", "m", "--json").stdout)[:2]
    )
    usual = aged.predict(now=TIMES[121]).to_frame()["mean"]

    assert "in use" in cli("versions", "m", "--restore", earlier).stdout
    restored = foreload.load("m")
    pd.testing.assert_frame_equal(restored.issued(), aged.issued())
    np.testing.assert_array_equal(restored[None].series.readings, aged[None].series.readings)
    assert 0 < (restored.predict(now=TIMES[121]).to_frame()["mean"] - usual).abs().max() < 2
    restored.update(now=TIMES[129])
    assert list_versions(restored).query("status == 'in use'")["version"].tolist() == [earlier]

    cli("versions", "m", "--restore", latest)
    np.testing.assert_allclose(foreload.load("m").predict(now=TIMES[121]).to_frame()["mean"], usual)
    before = (tmp_path / "m").read_bytes()
    assert "cannot be restored" in cli("versions", "m", "--restore", 99, status=2).stderr
    assert (tmp_path / "m").read_bytes() == before


def test_a_fleet_is_restored_only_where_asked(cli):
    fleet = pd.concat([FRAME.iloc[: 24 * 50].assign(series=name) for name in "ab"])
    model = fitted(fleet, now=TIMES[40])
    model.update(now=TIMES[45])
    model.save("m")

    def serving():
        return list_versions(foreload.load("m")).query("~restorable")["version"].tolist()

    assert "--series" in cli("versions", "m", "--restore", 1, status=2).stderr
    assert "no series 'c'" in cli("versions", "m", "--series", "c", status=2).stderr
    cli("versions", "m", "--restore", 1, "--series", "b")
    assert serving() == [2, 1]
    cli("versions", "m", "--restore", 1, "--all")
    assert serving() == [1, 1]


def test_an_issue_before_the_first_reading_is_refused():
    with pytest.raises(InputError, match="no readings before the issue time"):
        fitted(FRAME, now="2020-01-01")
