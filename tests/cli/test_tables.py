import io

import numpy as np
import pandas as pd
import pytest

from foreload import store

QUICK = ("--effort", "fast", "--models", "linear,cart,c45")


@pytest.fixture
def meters(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"name": [f"m{n}" for n in range(80)], "credibility": rng.random(80)})
    frame["night"] = rng.random(80).round(3)
    frame["state"] = np.where(frame.night > 0.6, "leak", "=sound")
    frame.to_csv(tmp_path / "meters.csv", index=False)
    return frame


def test_learn_then_predict(cli, meters, tmp_path):
    learned = cli("learn", "meters.csv", "--target", "state", "--out", "out", *QUICK)
    assert "ROC AUC" in learned.stdout
    assert "15 rows that had no part in choosing it" in learned.stdout
    assert "identifier" in learned.stderr
    assert len(pd.read_csv(tmp_path / "out/leaderboard.csv")) == 4
    assert "night &gt; " in (tmp_path / "out/report.html").read_text(encoding="utf-8")

    printed = cli("predict", "out/model.foreload", "meters.csv").stdout
    cli("predict", "out/model.foreload", "meters.csv", "--out", "new")
    assert printed == (tmp_path / "new/predictions.csv").read_text()
    answers = pd.read_csv(io.StringIO(printed))
    assert answers.name.tolist() == meters.name.tolist()
    assert answers.credibility.tolist() == pytest.approx(meters.credibility)
    assert answers.model_credibility.between(0, 1).all()
    assert set(answers.prediction) == {"leak", "'=sound"}
    assert np.mean((answers["p(leak)"] > 0.5) == (meters.state == "leak")) > 0.95
    refused = cli("predict", "out/model.foreload", "meters.csv", "--out", "meters.csv", status=2)
    assert "is an input" in refused.stderr


def test_codes_grades_and_dates_survive_the_round_trip(cli, tmp_path):
    days = pd.date_range("2024-01-01", periods=60).strftime("%d/%m/%Y")
    frame = pd.DataFrame({"meter": [f"5414488000001234{n:02}" for n in range(60)], "day": days})
    frame["grade"] = ["1", "2", "3+"] * 20
    frame["use"] = np.arange(60) + 100 * (frame.grade == "3+")
    frame.to_csv(tmp_path / "old.csv", index=False)
    frame[15:18].to_csv(tmp_path / "new.csv", index=False)
    options = ("--categorical", "grade", "--models", "linear", "--effort", "fast", "--no-report")
    cli("learn", "old.csv", "--target", "use", "--out", ".", *options)
    answers = pd.read_csv(
        io.StringIO(cli("predict", "model.foreload", "new.csv").stdout), dtype=str
    )
    assert answers.meter.tolist() == frame.meter[15:18].tolist()
    assert answers.prediction.astype(float).tolist() == pytest.approx([15, 16, 117], abs=1)


def test_a_forecasting_model_is_not_replaced_or_used(cli, meters, tmp_path):
    store.write(tmp_path / "model.foreload", "forecaster", [])
    refused = cli("learn", "meters.csv", "--target", "state", "--out", ".", status=2)
    assert "not a table model" in refused.stderr
    assert "kind" in cli("predict", "model.foreload", "meters.csv", status=2).stderr


@pytest.mark.parametrize(
    "words",
    [("--models", "gam"), ("--metric", "rmse"), ("--effort", "max"), ("--jobs", 0), ("--seed", -1)],
)
def test_a_wrong_option_is_named(cli, meters, words):
    refused = cli("learn", "meters.csv", "--target", "state", "--out", "out", *words, status=2)
    assert words[0] in refused.stderr


def awkward(case):
    rng = np.random.default_rng(0)
    rows, columns = {"ten rows": (10, 2), "ten in classes": (10, 2), "wide": (20, 90)}.get(
        case, (40, 2)
    )
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    frame["y"] = frame.x0 + rng.normal(0, 0.1, rows)
    if case == "ten in classes":
        frame["y"] = frame.y > frame.y.median()
    elif case == "class of two":
        frame["y"] = ["rare"] * 2 + ["usual"] * 38
    elif case == "text and gaps":
        frame = frame[["y"]].assign(kind=rng.choice(["a", "b", "c", None], rows), same=1)
        frame["rare"] = [1.5, 2.5] + [None] * 38
        frame["day"] = pd.date_range("2024-01-01", periods=rows)
    return frame


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["ten rows", "ten in classes", "class of two", "wide", "text and gaps"]
)
def test_awkward_tables_give_a_result_from_every_family(cli, tmp_path, case):
    awkward(case).to_csv(tmp_path / "table.csv", index=False)
    learned = cli("learn", "table.csv", "--target", "y", "--out", "out", "--effort", "fast")
    assert "sat out" not in learned.stderr
    answers = pd.read_csv(io.StringIO(cli("predict", "out/model.foreload", "table.csv").stdout))
    assert answers.prediction.notna().all()
    assert answers.credibility.between(0, 1).all()


def test_without_a_target_the_columns_are_listed(cli, tmp_path):
    (tmp_path / "homes.csv").write_text("area,use\n50,2000\n80,3100\n")
    message = cli("learn", "homes.csv", "--out", "out", status=2).stderr
    assert "'area', 'use'" in message and message.rstrip().endswith("--target use")
