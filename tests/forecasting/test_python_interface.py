"""What a Python user relies on: keywords, scikit-learn's conventions, and short displays."""

import inspect
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from fleets import meters
from loads import hourly
from sklearn.base import clone

import foreload
from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.model.series_model import SeriesModel

QUICK = {"effort": "fast", "horizon": "24h"}


def test_the_signature_names_every_option_with_its_default():
    declared = {f.name: f.default for kind in (Settings, ReadOptions) for f in fields(kind)}
    keywords = dict(inspect.signature(foreload.Forecaster).parameters)
    for other in ("settings", "reading", "regressors", "weather_url"):
        del keywords[other]
    assert {name: keyword.default for name, keyword in keywords.items()} == declared
    assert all(keyword.annotation is not keyword.empty for keyword in keywords.values())


def test_a_clone_has_the_options_and_none_of_the_readings():
    events = pd.DataFrame({"start": ["2025-05-25"], "end": ["2025-05-25"], "action": ["ignore"]})
    model = foreload.Forecaster(**QUICK, quantiles=[0.1, 0.9], events=events).fit(hourly(14))
    twin = clone(model)
    assert twin.settings == model.settings and not twin.models
    assert twin.set_params(effort="standard", unit="kW") is twin
    assert (twin.settings.effort, twin.reading.unit, twin.settings.horizon) == (
        "standard",
        "kW",
        "24h",
    )
    with pytest.raises(InputError, match="'horizn' is not an option"):
        twin.set_params(horizn="2h")


def test_a_loaded_model_gives_its_options(tmp_path):
    foreload.Forecaster(**QUICK, country="DE").fit(hourly(14)).save(tmp_path / "m")
    model = foreload.load(tmp_path / "m")
    assert (model.get_params()["country"], clone(model).settings) == ("DE", model.settings)


def test_durations_may_be_timedeltas():
    model = foreload.Forecaster(
        effort="fast", horizon=pd.Timedelta("6h"), resample=pd.Timedelta("2h"), unit="kW"
    )
    times = model.fit(hourly(14)).predict().to_frame()["time"]
    assert times.diff().dropna().tolist() == [pd.Timedelta("2h")] * 2


@pytest.mark.slow
def test_scikit_learn_is_not_imported_for_it():
    program = (
        "import sys, foreload; foreload.Forecaster().get_params(); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_a_backtest_is_shown_briefly_and_names_stay_text():
    model = foreload.Forecaster(**QUICK)
    result = foreload.backtest(meters(["<b>", "c"], 14), model, start="2025-05-31")
    assert repr(model) == "<Forecaster(horizon='24h', effort='fast')>"
    assert repr(result) == "<Backtest: 2 series, 4 forecasts>"
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    measured = result.plot("c").data[-1]
    assert list(measured.y) == pytest.approx(result["c"].to_frame()["actual"].tolist(), rel=1e-3)


def test_a_fault_in_one_series_is_contained_in_python_as_in_the_command(cli, monkeypatch):
    run = SeriesModel.run

    def faulty(self, *arguments):
        return 1 / 0 if self.name == "b" else run(self, *arguments)

    monkeypatch.setattr(SeriesModel, "run", faulty)
    fleet, model = meters("ab", 14), foreload.Forecaster(**QUICK)
    for result in (model.fit(fleet), foreload.backtest(fleet, model, start="2025-06-01")):
        assert {name: note.code for name, note in result.failures.items()} == {"b": "unexpected"}
    fleet.to_csv("fleet.csv", index=False)
    said = cli("forecast", "fleet.csv", "--effort", "fast", "--out", "out", "--jobs", 1, status=4)
    assert f"Failed: b: {model.failures['b']}" in said.stderr


def test_a_keyword_overrules_the_settings_even_at_its_default():
    settings, reading = Settings(effort="fast", clean=False, seed=3), ReadOptions(unit="kW")
    model = foreload.Forecaster(settings, reading, effort="standard", clean=True, unit=None)
    assert (model.settings, model.reading) == (Settings(seed=3), ReadOptions())


def test_misplaced_arguments_are_refused():
    for argument in ("24h", hourly(7)):
        with pytest.raises(InputError, match="by name"):
            foreload.Forecaster(argument)
    with pytest.raises(InputError, match="`regressors` takes a dict"):
        foreload.Forecaster(regressors=["ridge"])


def test_what_is_indexed_by_series_says_which_it_has():
    fleet, model = meters("ab", 14), foreload.Forecaster(**QUICK)
    replayed = foreload.backtest(fleet, model, start="2025-06-01")
    for result in (model.fit(fleet), model.predict(), replayed):
        assert "a" in result and "c" not in result


@pytest.mark.parametrize(
    "options", [{"seed": None}, {"min": "3"}, {"horizon": np.timedelta64(36, "h")}], ids=str
)
def test_an_option_of_the_wrong_type_is_refused_by_name(options):
    with pytest.raises(foreload.InputError, match=f"`{next(iter(options))}`"):
        foreload.Forecaster(**options)
