"""The daily life of a model: predict, update, and their agreement with a backtest."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hidden, hourly, quantiles, said, width
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

import foreload
from foreload.errors import InputError
from foreload.forecasting.asof import data as asof


def known_at(frame, now, ahead):
    """The readings that have ended by `now`, and the weather until `ahead` later."""
    part = frame[frame["time"] < now + pd.Timedelta(ahead)]
    return part.assign(load=part["load"].where(part["time"] < now))


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    ("effort", "days", "horizon"),
    [
        ("fast", 30, "48h"),
        ("standard", 40, "next-day"),
        pytest.param("standard", 800, "48h", marks=pytest.mark.slow),
    ],
)
def test_a_backtest_equals_fit_and_daily_updates(effort, days, horizon, tmp_path):
    frame = hourly(days, end="2025-04-03")  # Over a clock change, a refit, a gap and a spike.
    frame.loc[len(frame) - 100 : len(frame) - 80, "load"] = np.nan
    frame.loc[len(frame) - 135, "load"] *= 4
    options = {"horizon": horizon, "issue_at": "10:00", "known": "temperature", "effort": effort}
    replay = foreload.backtest(
        frame, foreload.Forecaster(**options), start="2025-03-25", end="2025-04-01"
    )
    first, *later = replay[None].forecasts
    model = foreload.Forecaster(**options).fit(
        known_at(frame, first.issued, "49h"), now=first.issued
    )
    np.testing.assert_allclose(model.predict()[None].quantile_grid, first.quantile_grid, rtol=1e-4)
    for expected in later:
        model.save(tmp_path / "model")
        model = foreload.load(tmp_path / "model")
        news = known_at(frame, expected.issued, "49h").iloc[-100:]
        live = model.update(news, now=expected.issued)[None]
        np.testing.assert_allclose(live.quantile_grid, expected.quantile_grid, rtol=1e-4)
        np.testing.assert_allclose(live.credibility, expected.credibility, atol=2e-3)


def test_predict_changes_nothing_and_a_repeated_update_gives_the_same(tmp_path):
    frame = hourly()
    model = fitted(frame.iloc[:-24])
    model.save(tmp_path / "before")
    first = model.predict().to_frame()
    model.predict(now="2025-06-05")
    pd.testing.assert_frame_equal(model.predict().to_frame(), first)
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    once, twice = (model.update(frame.iloc[-24:]).to_frame() for _ in range(2))
    pd.testing.assert_frame_equal(once, twice)
    assert model.issued()["issued"].value_counts().tolist() == [24, 24]


def test_a_revised_reading_replaces_the_old_one_and_a_blank_does_not():
    frame = hourly()
    model = fitted(frame)
    issued = model.issued()
    model.update(frame.iloc[-5:-3].assign(load=[41.5, np.nan]))
    assert model[None].series.readings[-5:-3].tolist() == [41.5, frame["load"].iloc[-4]]
    assert "1 stored reading(s) revised" in said(model)
    pd.testing.assert_frame_equal(model.issued().iloc[:24], issued)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("late_hours", [72, 7])
def test_late_data_gives_the_right_day_with_wider_intervals(late_hours):
    ratios = []  # The last hours also tell how wide to be, so one history does not settle it.
    for seed in range(3):
        frame = hourly(70, end="2025-06-03", seed=seed).iloc[:-14][["time", "load"]]
        model, now = fitted(frame.iloc[:-96], horizon="next-day"), "2025-06-02T10:00"
        punctual = deepcopy(model).update(frame, now=now).to_frame()
        late = model.update(frame.iloc[:-late_hours], now=now).to_frame()
        assert set(late["time"].dt.day) == {3}
        assert f"{late_hours} hours, are missing" in said(model)
        ratios.append(width(late).mean() / width(punctual).mean())
    assert np.mean(ratios) > 1.01


@pytest.mark.slow
def test_intervals_widen_when_live_weather_forecasts_prove_worse():
    frame, rng = hourly(90), np.random.default_rng(6)
    end = len(frame) - 21 * 24
    model = fitted(hidden(frame.iloc[:end], 24))
    learned = width(model.predict().to_frame()).mean()
    for stop in range(end + 24, len(frame) + 1, 24):
        news = hidden(frame.iloc[stop - 48 : stop], 24)
        news.loc[stop - 24 :, "temperature"] += rng.normal(0, 3)
        rows = model.update(news).to_frame()
    assert width(rows).mean() > 2 * learned


@pytest.mark.slow
def test_an_update_looks_at_no_more_of_a_longer_history(monkeypatch):
    spans, build = [], asof.AsOfData.__init__

    def spy(self, *arguments):
        build(self, *arguments)
        spans.append(self.stop - self.origin)

    for days in (400, 900):
        frame = hourly(days)
        model = fitted(frame.iloc[:-24])
        with monkeypatch.context() as patch:
            patch.setattr(asof.AsOfData, "__init__", spy)
            model.update(frame.iloc[-24:])
    assert spans[0] == spans[1] < 300 * 24


@pytest.mark.slow
def test_going_back_in_time_forgets_what_came_later():
    frame, now = hourly(), "2025-05-25"
    rewound = fitted(frame).predict(now=now).to_frame()
    np.testing.assert_allclose(rewound["mean"], fitted(frame, now=now).predict().to_frame()["mean"])


class Broken(RegressorMixin, BaseEstimator):
    def __init__(self, when="fit"):
        self.when = when

    def fit(self, X, y):
        if self.when == "fit":
            raise RuntimeError("no luck")
        return self

    def predict(self, X):
        return np.full(len(X), np.inf)


@pytest.mark.parametrize("when", ["fit", "predict"])
@pytest.mark.parametrize("models", [(), ("mine",)])
def test_a_failing_expert_is_dropped_with_a_note(when, models):
    model = fitted(hourly(), regressors={"mine": Broken(when)}, models=models)
    assert np.isfinite(quantiles(model.predict().to_frame())).all()
    assert "Did without mine" in said(model)


def test_a_regressor_of_ones_own_is_passed_to_load_again(tmp_path):
    frame, own = hourly(60), {"mine": Ridge()}
    model = fitted(frame.iloc[:-24], regressors=own, models="mine")
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="regressors="):
        foreload.load(tmp_path / "model")
    loaded = foreload.load(tmp_path / "model", regressors=own)
    pd.testing.assert_frame_equal(*(m.update(frame.iloc[-24:]).to_frame() for m in (model, loaded)))


def test_sliding_window_lines_up_lags_and_leads():
    frame = hourly(3).assign(load=lambda f: 1.0 * (f.index % 13))
    X, y = foreload.sliding_window(frame, lags=[1, 24], horizon=2)
    assert X.index[0] == frame["time"][24]
    assert (X.iloc[0].tolist(), y.iloc[0].tolist()) == ([10, 0], [11, 12])
    assert len(X) == len(y) == 72 - 24 - 1


def test_an_operators_forecast_is_pointed_out_and_not_taken_for_weather():
    frame = hourly(14).drop(columns="temperature")
    notes = said(fitted(frame.assign(day_ahead_forecast=frame["load"].shift(1))))
    assert "day_ahead_forecast looks like another forecast" in notes
    assert "add a column such as temperature" in notes


def test_a_meter_too_new_to_fit_is_forecast_once_its_readings_suffice():
    frame = pd.concat([hourly(14).assign(series="old"), hourly(3, seed=1).assign(series="new")])
    early = frame["time"] < "2025-05-31"
    model = fitted(frame[early])
    with pytest.raises(InputError, match="no forecast yet"):
        model.assumptions("new")
    assert {forecast.name for forecast in model.update(frame[~early])} == {"old", "new"}
