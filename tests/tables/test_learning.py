from dataclasses import fields
from inspect import signature

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload import store, tables
from foreload.errors import InputError, ModelFileError
from foreload.tables import learn
from foreload.tables.boosting import Boosting
from foreload.tables.families import FAMILIES, SIMPLEST_FIRST, candidates
from foreload.tables.fitted import Fitted
from foreload.tables.race import _Entry
from foreload.tables.screening import screen
from foreload.tables.settings import LearnSettings

QUICK = {"effort": "fast", "models": "linear,cart"}
SLOW = pytest.mark.slow


@pytest.fixture(scope="module")
def model(buildings):
    return tables.learn(buildings(800), "use", **QUICK)


def test_the_true_family_wins_and_its_quoted_error_holds_on_new_rows(model, buildings):
    new = buildings(2000, seed=1)
    answers = model.predict(new)
    assert model.leaderboard.model.tolist() == ["linear", "cart", "baseline"]
    assert model.score_range[0] < np.std(answers.prediction - new.use) < model.score_range[1]
    assert new.use.between(answers.low, answers.high).mean() == pytest.approx(0.9, abs=0.03)
    assert model.importance.index[[0, -1]].tolist() == ["area", "noise"]


def test_the_least_credible_rows_have_the_largest_errors(model, buildings):
    new = buildings(2000, seed=1)
    answers = model.predict(new)
    errors = (answers.prediction - new.use).abs()
    doubtful = answers.credibility < answers.credibility.quantile(0.1)
    assert errors[doubtful].mean() > 1.3 * errors[~doubtful].mean()


def test_strange_rows_get_bounded_answers_less_credibility_and_notes(model):
    usual = {"area": 100, "temperature": 10, "kind": "home", "noise": 0}
    changes = [{}, {"kind": "farm"}, {"area": None}, {"area": 170}, {"area": 1e25}]
    answers = model.predict(pd.DataFrame([usual | c for c in changes], index=list("abcde")))
    assert answers.prediction["a"] == pytest.approx(170, abs=2)
    assert answers.prediction.between(100, 400).all()
    assert (answers.credibility[1:] < 0.7 * answers.credibility["a"]).all()
    assert (answers.high - answers.low).idxmin() == "a"
    assert len(answers.attrs["notes"]) == 3


def test_new_rows_without_a_usable_column_are_refused(model, buildings):
    with pytest.raises(InputError, match="needs 'area'"):
        model.predict(buildings().drop(columns="area"))
    with pytest.raises(InputError, match="'area' should hold numbers"):
        model.predict(buildings().assign(area="large"))


def test_held_out_rows_have_no_say_in_the_choice(buildings):
    frame = buildings()
    first = tables.learn(frame, "use", **QUICK)
    held = frame.use.isin(first.held_out.y)
    second = tables.learn(frame.assign(use=frame.use.mask(held, -frame.use)), "use", **QUICK)
    assert held.sum() == 40
    assert first.leaderboard.rmse.tolist() == second.leaderboard.rmse.tolist()
    np.testing.assert_array_equal(first.held_out.answers, second.held_out.answers)


def test_wide_noise_shows_no_skill():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 401))).add_prefix("c")
    model = tables.learn(frame, "c0", **QUICK)
    assert model.leaderboard.r2.max() < 0.1
    assert "300 inputs" in model.leaderboard.limited_to.tolist()


def test_a_failing_family_sits_out(buildings, monkeypatch):
    monkeypatch.setattr(Boosting, "fit", lambda *_: 1 / 0)
    model = tables.learn(buildings(20), "use", models=["linear", "lightgbm"])
    assert "LightGBM sat out: division by zero" in model.notes
    with pytest.raises(InputError, match="No model could be fitted"):
        tables.learn(buildings(20), "use", models="lightgbm")


@pytest.mark.parametrize("descent", ["batch", "mini-batch", "stochastic"])
def test_each_kind_of_gradient_descent_nears_least_squares(buildings, descent):
    model = tables.learn(buildings(28), "use", effort="fast", models="descent", descent=descent)
    assert model.scores["r2"] > 0.95


@pytest.mark.parametrize("family", ["cart", "c45"])
def test_rules_state_the_rule_behind_the_classes(buildings, family):
    frame = buildings(300).assign(use=lambda t: (t.kind == "shop") & (t.area.round() > 100))
    model = tables.learn(frame.round().astype({"use": int}), "use", effort="fast", models=family)
    rule = model.rules(family).query("then == 'use is 1'").squeeze()
    size, kind = sorted(rule["if"].split(" AND "))
    assert kind == "kind is shop"
    assert (frame.round().eval(size) & (frame.kind == "shop")).equals(frame.use)
    assert (rule.rows, rule.right) == (frame.use.sum(), 1)
    assert model.predict(frame.round()).prediction.tolist() == frame.use.tolist()


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        pytest.param(name, classes, marks=[SLOW] * (name == "game"))
        for classes in (False, True)
        for name in candidates((), classes)
    ],
)
def test_every_family_learns_and_answers_the_same_after_loading(
    buildings, tmp_path, monkeypatch, name, classes
):
    frame, new = buildings(120), buildings(100, seed=1)
    frame.loc[:5, "temperature"] = np.nan
    if classes:
        frame["use"] = np.where(frame.index < 2, "odd", np.where(frame.use > 180, "high", "low"))
    model = tables.learn(frame[:29], "use", effort="fast", models="baseline")
    model.examples = screen(frame, "use", model.settings)[0]
    model.fitted = Fitted(name, model.recipe, model.examples, model.settings)
    answers = model.predict(new)
    if name != "baseline" and classes:
        assert np.mean((answers.prediction == "high") == (new.use > 180)) > 0.75
    elif name != "baseline":
        assert np.std(answers.prediction - new.use) < 0.5 * new.use.std()
    model.save(tmp_path / "model")
    if FAMILIES[name].saved:
        monkeypatch.setattr(type(model.fitted.estimator), "fit", None)
    loaded = tables.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(new), answers)
    assert not loaded.changed


def test_a_stale_cache_is_rebuilt_and_damage_is_named(buildings, tmp_path):
    path, frame = tmp_path / "model", buildings(25)
    model = tables.learn(frame, "use", effort="fast", models="gmdh")
    model.save(path)
    with store.Archive(path, "table") as archive:
        document, cache = archive.read("model"), archive.read("cache")
    cache["ensemble"]["centre"] += 50
    store.write(path, "table", [("model", document), ("cache", cache)])
    pd.testing.assert_frame_equal(tables.load(path).predict(frame), model.predict(frame))
    store.write(path, "table", [("model", document | {"winner": "os.system"})])
    with pytest.raises(ModelFileError, match="damaged"):
        tables.load(path)


def test_exported_equations_reproduce_the_saved_model(buildings):
    frame = buildings(100)
    model, namespace = tables.learn(frame, "use", effort="fast", models="gmdh"), {}
    exec(model.equations("gmdh").python(), namespace)
    rows = pd.get_dummies(frame, prefix_sep=" is ").to_dict("records")
    assert list(map(namespace["predict"], rows)) == pytest.approx(model.predict(frame).prediction)


def test_equations_keep_a_positive_target_positive_as_predict_does():
    frame = pd.DataFrame({"flow": np.linspace(10, 50, 40)}).eval("power = flow - 9")
    model, namespace = tables.learn(frame, "power", effort="fast", models="combi"), {}
    exec(model.equations("combi").python(), namespace)
    assert namespace["predict"]({"flow": 2}) == model.predict(frame[:1] / 5).prediction[0] == 0


def test_equations_hold_an_input_that_was_never_negative_at_zero_as_predict_does():
    frame = pd.DataFrame({"flow": np.linspace(1, 50, 40)}).eval("power = flow + 100")
    model, namespace = tables.learn(frame, "power", effort="fast", models="combi"), {}
    exec(model.equations("combi").python(), namespace)
    predicted = model.predict(pd.DataFrame({"flow": [-10.0]})).prediction[0]
    assert namespace["predict"]({"flow": -10}) == pytest.approx(predicted)
    assert predicted == pytest.approx(100, abs=0.1)


def test_the_order_of_dates_is_remembered(tmp_path):
    days = pd.date_range("2024-01-01", periods=100).strftime("%d.%m.%Y")
    pd.DataFrame({"day": days, "use": np.arange(100) + 0.5}).to_csv(tmp_path / "a.csv", index=False)
    tables.learn(tmp_path / "a.csv", "use", **QUICK).save(tmp_path / "model")
    answers = tables.load(tmp_path / "model").predict(pd.DataFrame({"day": ["01.02.2024"]}))
    assert answers.prediction[0] == pytest.approx(31.5, abs=1)


def test_the_loader_of_forecasters_names_the_one_for_tables(model, tmp_path):
    model.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match=r"foreload\.tables\.load"):
        foreload.load(tmp_path / "model")


@SLOW
def test_processes_do_not_change_the_result(buildings):
    one, two = (tables.learn(buildings(), "use", jobs=jobs, **QUICK) for jobs in (1, 2))
    assert one.leaderboard.rmse.tolist() == two.leaderboard.rmse.tolist()


def test_a_large_table_is_raced_on_a_sample_and_says_so(buildings):
    model = tables.learn(buildings(30_000), "use", **QUICK)
    assert any("sample of 3,000 rows" in note for note in model.notes)
    assert any("uses 25,000 rows" in note for note in model.notes)
    assert len(model.held_out.y) == 6000


def test_a_large_table_stops_the_families_that_are_clearly_beaten(buildings):
    table = buildings(6000)
    alone = tables.learn(table, "use", **QUICK)
    assert (alone.winner, alone.folds) == ("linear", 2)
    new = buildings(2000, seed=1)
    answers = alone.predict(new)
    assert new.use.between(answers.low, answers.high).mean() == pytest.approx(0.9, abs=0.03)

    close = tables.learn(table, "use", effort="fast", models="linear,cart,combi")
    # The first two find the same line, so racing on could gain nothing.
    assert close.winner in ("linear", "combi")
    assert close.leaderboard.limited_to.tolist() == ["", "1 fold", "1 fold", "1 fold"]


def test_a_small_table_stops_them_too_unless_it_is_in_time_order(buildings):
    def limits(table):
        board = tables.learn(table, "use", **QUICK).leaderboard
        return board.set_index("model").limited_to.to_dict()

    assert limits(buildings(600)) == {"linear": "", "cart": "1 fold", "baseline": "1 fold"}
    dated = buildings(600).assign(day=pd.date_range("2024-01-01", periods=600))
    assert set(limits(dated).values()) == {""}


@pytest.mark.parametrize(("wrong", "stops"), [(0, False), (30, True)])
def test_timid_probabilities_stop_a_classifier_only_if_it_also_misses(wrong, stops):
    frame = pd.DataFrame({"x": np.arange(200) % 7, "use": ["low", "high"] * 100})
    examples = screen(frame, "use", LearnSettings())[0]
    sure, timid = examples.outcomes, 0.4 + 0.2 * examples.outcomes
    sure[-2:], timid[: 2 + wrong] = 1 - sure[-2:], 1 - timid[: 2 + wrong]
    leader, rival = _Entry([], examples, sure), _Entry([], examples, timid)
    assert rival.trails(leader, "accuracy", costly=False) == stops


def test_learn_names_every_setting():
    assert {field.name for field in fields(LearnSettings)} <= set(signature(learn).parameters)


def test_every_family_has_a_rank_for_ties():
    assert sorted(SIMPLEST_FIRST) == sorted(FAMILIES)


def test_notes_have_codes_and_a_notebook_shows_names_as_text():
    x = np.random.default_rng(0).normal(size=60)
    frame = pd.DataFrame({"twin": x, "same": 1.0, "<b>": 2 * x})
    model = learn(frame, "<b>", effort="fast", models=["linear"])
    notes = {note.code: note for note in model.notes}
    assert notes["constant-columns"].fields == {"columns": ["same"]}
    assert notes["target-leak"].severity == "warning"
    answers = model.predict(pd.DataFrame({"twin": [0.0, 50.0]}))
    assert [note.code for note in answers.attrs["notes"]] == ["out-of-range"]
    assert "<b>" not in model._repr_html_()
    assert "<table" in model._repr_html_()


def test_a_whole_file_is_not_called_damaged_for_want_of_openmp(tmp_path, lose_openmp):
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200)}).eval("y = x * x")
    foreload.learn(rows, "y", models="lightgbm", effort="fast").save(tmp_path / "model")
    lose_openmp()
    with pytest.raises(foreload.UnsuitableError, match="needs OpenMP"):
        foreload.tables.load(tmp_path / "model")


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_table_in_time_order_is_held_out_by_time(order):
    walk = np.random.default_rng(0).normal(size=400).cumsum()
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400), "level": walk})
    model = learn(table[order], "level", effort="fast", models=["linear"])
    np.testing.assert_allclose(np.sort(model.held_out.y), np.sort(walk[-80:]))
    assert "time-split" in [note.code for note in model.notes]
