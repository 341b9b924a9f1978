"""Hierarchies: how they are read, summed and reconciled."""

import numpy as np
import pandas as pd
import pytest
from fleets import before, by_series, meters
from loads import fitted, quantiles, said

import foreload
from foreload.decisions import ReserveSettings, replay
from foreload.errors import InputError
from foreload.forecasting.config.hierarchy import families, read_hierarchy, totals_of
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.fleet.aggregate import summed
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.mint import Sums, shrunk_covariance

TREE = {"north": ["a", "b"], "all": ["north", "c"]}
TOTALS = {"north": ("a", "b"), "all": ("a", "b", "c")}
EVE, DAY = "2025-05-31", "2025-06-01"


@pytest.fixture(scope="module")
def fleet():
    return meters("abc", 50)


@pytest.fixture(scope="module")
def model(fleet):
    return fitted(before(fleet, EVE), hierarchy=TREE)


def assert_adds_up(values, rtol=1e-9):
    for total, parts in TOTALS.items():
        np.testing.assert_allclose(values[total], sum(values[part] for part in parts), rtol=rtol)


@pytest.mark.parametrize(
    "text",
    [
        "series,total\na,north\nb,north\nnorth,all\nc,all\n",
        "\ufeffParent;Child\r\nall;c\r\nall;north\r\nnorth;a \r\nnorth;b\r\n",
        "grid,region,meter\nall,north,a\nall,north,b\nall,,c\n",
    ],
)
def test_the_usual_layouts_mean_the_same(tmp_path, text):
    (tmp_path / "sums.csv").write_text(text, encoding="utf-8")
    assert totals_of(read_hierarchy(tmp_path / "sums.csv")) == TOTALS


def test_groups_may_cut_across_each_other():
    table = pd.DataFrame(
        {"series": ["01", "02", "03"], "region": list("nns"), "tariff": list("xyy")}
    )
    totals = totals_of(read_hierarchy([table, {"far": ["p", "q"]}]))
    assert (totals["n"], totals["y"]) == (("01", "02"), ("02", "03"))
    assert sorted(map(sorted, families(totals))) == [["far"], ["n", "s", "x", "y"]]


@pytest.mark.parametrize(
    ("hierarchy", "cause"),
    [
        ({"x": ["y"], "y": ["x"]}, "part of itself"),
        ({"north": ["a", "b"], "all": ["north", "a"]}, "'a' twice"),
        (pd.DataFrame({"a": ["b"], "all": ["all"]}), "heading"),
        ({"all": ["a", "z"]}, "'z', of which there are no readings"),
        ({"C": ["a", "b"]}, "the same way"),
    ],
)
def test_a_wrong_hierarchy_is_named(fleet, hierarchy, cause):
    with pytest.raises(InputError, match=cause):
        fitted(fleet, hierarchy=hierarchy)


@pytest.mark.parametrize("rows", [4, 60])
def test_mint_equals_the_textbook_formula(rows):
    rng = np.random.default_rng(0)
    errors = (rng.normal(size=(5, rows)) + 2 * rng.normal(size=rows)) * [[9], [4], [1], [2], [3]]
    sample = errors @ errors.T / rows
    standard = errors / np.sqrt(np.diag(sample))[:, None]
    products, apart = standard[:, None] * standard[None], ~np.eye(5, dtype=bool)
    shrink = (products.var(axis=2, ddof=1) / rows)[apart].sum() / (products.mean(axis=2) ** 2)[
        apart
    ].sum()
    inverse = np.linalg.inv(np.where(apart, (1 - shrink) * sample, sample))
    s, values = np.vstack([[1, 1, 0], [1, 1, 1], np.eye(3)]), rng.normal(size=(5, 3))
    sums = Sums.of(TOTALS)
    np.testing.assert_allclose(
        values - sums.gain(*shrunk_covariance(errors, least=0)) @ sums.gaps(values),
        s @ np.linalg.solve(s.T @ inverse @ s, s.T @ inverse @ values),
    )


def test_a_sum_bridges_only_small_gaps_and_counts_a_part_from_its_start():
    time = pd.date_range("2025-01-01", periods=240, freq="h")
    wide = pd.DataFrame({"time": time, "big": 100.0, "small": 1.0, "late": 2.0})
    wide.loc[200, "small"] = wide.loc[201, "big"] = wide.loc[:99, "late"] = np.nan
    data = foreload.read(wide.melt("time", var_name="series", value_name="load").dropna())
    models = {series.name: SeriesModel(series, Settings()) for series in data}
    total = summed("all", ["late", "big", "small"], models.get)
    np.testing.assert_array_equal(
        total.readings[[0, 99, 100, 200, 201]], [101, 101, 103, 103, np.nan]
    )


def test_means_and_paths_add_up_and_each_series_has_its_own_quantiles(model):
    rows = model.predict().to_frame()
    assert_adds_up(by_series(rows))
    assert (np.diff(quantiles(rows), axis=1) > 0).all()
    high = by_series(rows, "q0.9")
    assert high["all"].mean() < high[list("abc")].sum(axis=1).mean()
    paths = model.predict().scenarios(500).set_index(["series", "time"])
    assert_adds_up({name: paths.loc[name] for name in high})
    for name in high:
        assert paths.loc[name].lt(high[name], axis=0).mean(axis=None) == pytest.approx(
            0.9, abs=0.05
        )
    assert_adds_up(model.predict().summary("horizon", ["average"]).set_index("series")["mean"])


def test_a_saved_model_goes_on_reconciling_and_records_what_it_issued(model, fleet, tmp_path):
    model.save(tmp_path / "model.foreload")
    loaded = foreload.load(tmp_path / "model.foreload")
    new = before(fleet, DAY)[fleet["time"] >= EVE]
    for _ in range(2):
        forecast = loaded.update(new)
    assert_adds_up(by_series(forecast.to_frame()))
    assert_adds_up(by_series(loaded.issued()), rtol=1e-6)  # The record keeps seven digits.
    assert len(loaded.issued()) == 5 * 48
    assert_adds_up({m.name: m.series.readings[: 49 * 24] for m in loaded})


def test_a_metered_total_with_losses_is_not_forced_onto_its_parts(fleet):
    parts = fleet[(fleet["series"] != "c") & (fleet["time"] >= "2025-05-10")]
    total = parts.groupby("time", as_index=False).agg({"load": "sum", "temperature": "mean"})
    frame = pd.concat([parts, total.assign(series="north", load=1.1 * total["load"])])
    model = fitted(frame, hierarchy={"north": ["a", "b"]})
    assert "9% above the sum" in said(model, "north")
    means = by_series(model.predict().to_frame()).mean()
    assert means["north"] / (means["a"] + means["b"]) == pytest.approx(1.1, abs=0.02)


@pytest.mark.slow
def test_a_backtest_and_a_replayed_decision_use_what_would_have_been_issued(model, fleet):
    spoiled = fleet.assign(load=fleet["load"].where(fleet["time"] < EVE, 3 * fleet["load"]))
    replayed = foreload.backtest(
        spoiled, foreload.Forecaster(model.settings, known="temperature"), start=EVE, end=DAY
    )
    means = by_series(replayed.to_frame())
    assert_adds_up(means)
    np.testing.assert_allclose(means[:24], by_series(model.predict().to_frame()), rtol=1e-6)
    decision = replay(model, ReserveSettings(series=("all",)), "2025-05-30", "2025-05-30")
    assert "Reconciled" in " ".join(decision.notes)


def test_the_same_weather_again_is_no_change(model, fleet):
    weather = fleet.loc[fleet["series"] == "a", ["time", "temperature"]]
    same = foreload.what_if(model, weather=weather)
    np.testing.assert_allclose(same.case["all"].mean, same.base["all"].mean, rtol=1e-5)
