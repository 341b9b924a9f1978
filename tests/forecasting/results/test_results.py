"""Results as a Python user sees them: in a terminal, in a notebook and as data."""

import pytest
from loads import fitted, hourly
from sklearn.base import BaseEstimator, RegressorMixin

import foreload
from foreload.errors import ShortHistoryError, UnsuitableError
from foreload.notes import Note

NAME = "<b>load</b>"


class Raising(RegressorMixin, BaseEstimator):
    def __init__(self, error):
        self.error = error

    def fit(self, X, y):
        raise self.error

    def predict(self, X):
        raise AssertionError("It was never fitted.")


def test_results_print_as_one_line_and_show_an_escaped_table():
    frame = hourly(30)
    frame = frame[["time", "load"]].rename(columns={"load": NAME})
    model = fitted(frame, target=NAME)
    forecast, replayed = model.predict(), foreload.backtest(frame, model)[None]
    results = forecast, forecast[None], replayed, foreload.what_if(model, growth=5)
    for result in (*results, model[None]):
        assert repr(result).startswith(f"<{type(result).__name__}: ") and len(repr(result)) < 120
    for result in results:
        assert "<table" in result._repr_html_() and NAME not in result._repr_html_()


def test_every_assumption_has_a_code_and_doubts_are_warnings(tmp_path):
    fitted(hourly(10)).save(tmp_path / "model.foreload")
    notes = foreload.load(tmp_path / "model.foreload").assumptions()
    assert all(isinstance(note, Note) for note in notes)
    [warning] = [note for note in notes if note.code == "short-history"]
    assert warning.severity == "warning" and 9 <= warning.fields["days"] <= 11


@pytest.mark.parametrize(
    ("error", "severity"), [(UnsuitableError("it failed to suit"), "note"), (KeyError(), "warning")]
)
def test_a_failed_expert_is_told_from_an_unsuitable_one_whatever_it_says(error, severity):
    notes = fitted(hourly(30), regressors={"own": Raising(error)}).predict().notes
    [note] = [note for note in notes if note.code == "experts-dropped"]
    assert (note.severity, note.fields["experts"]) == (severity, ["own"])


@pytest.mark.parametrize(("horizon", "needed"), [("24h", 3 * 24), ("1mo", 14 * 24)])
def test_too_short_a_history_says_how_many_readings_are_needed(horizon, needed):
    with pytest.raises(ShortHistoryError) as raised:
        fitted(hourly(2), horizon=horizon)
    assert raised.value.fields == {"readings": 48, "needed": needed}
