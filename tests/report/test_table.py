import base64

import numpy as np
import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

from foreload import tables
from foreload.report.page import write_page
from foreload.report.table import table_page

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>"


def test_predict_can_answer_as_the_sliders_do_when_another_family_won(cli, open_report):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.uniform(0, 90, 120), "age": rng.uniform(0, 7, 120)})
    use = 10 + 50 * (frame.area // 10 % 2) + rng.normal(size=120)
    frame.assign(use=use).to_csv("table.csv", index=False)
    cli(
        "learn",
        "table.csv",
        "--target",
        "use",
        *("--effort", "fast", "--models", "game,cart"),
        "--out",
        "out",
    )
    page = open_report("out/report.html")
    assert "not the answers of the saved model, CART" in page.inner_text("main")
    held_out = pd.read_csv("out/held_out.csv").dropna().iloc[0]
    assert float(page.inner_text(".tiles .value")) == pytest.approx(held_out["value"], rel=0.01)
    page.locator('input[data-column="0"]').fill("44")
    age = page.locator('input[data-column="1"]')
    row = {"area": [44], "age": float(age.input_value()) if age.count() else 3}
    pd.DataFrame(row).to_csv("new.csv", index=False)
    predict = ("predict", "out/model.foreload", "new.csv", "--out", "answers.csv", "--family")
    cli(*predict, "game")
    answers = pd.read_csv("answers.csv")
    assert float(page.inner_text(".answer .value")) == pytest.approx(
        answers.prediction[0], abs=0.06
    )
    assert "low" not in answers and "one that raced" in cli(*predict, "svm", status=2).stderr


@pytest.mark.parametrize("classes", [False, True])
def test_sliders_show_what_the_saved_ensemble_predicts(open_report, tmp_path, classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({MARKUP: rng.uniform(0, 30, 90), "area": rng.uniform(50, 150, 90)})
    frame["kind"] = rng.choice(["home", "shop", f"{MARKUP}!"], 90)
    use = (frame[MARKUP] - 15) ** 2 + frame.area + 80 * (frame.kind == "shop") + rng.normal(size=90)
    frame["use"] = pd.qcut(use, 3, ["low", MARKUP, "high"]).astype(str) if classes else use
    model = tables.learn(frame, "use", effort="fast", models="game")
    write_page(table_page(model), tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")

    def control(name):
        return page.locator(".control", has_text=name).first.locator("input, select")

    before = page.locator(".answer .value").all_inner_texts()
    page.locator('input[data-column="0"]').fill("7.5")
    control("area").fill("120")
    page.locator("select").select_option(label="shop")
    shown = page.locator(".answer .value").all_inner_texts()
    answer = model.predict(pd.DataFrame({MARKUP: [7.5], "area": 120, "kind": "shop"})).iloc[0]
    expected = 100 * answer.filter(like="p(") if classes else [answer.prediction]
    assert shown != before
    assert [float(text.rstrip("%")) for text in shown] == pytest.approx(list(expected), abs=0.51)
    assert page.locator("img").count() == 0

    source, namespace = page.get_attribute('a[download="game.py"]', "href").partition(",")[2], {}
    exec(base64.b64decode(source), namespace)
    row = {MARKUP: 7.5, "area": 120, "kind is shop": 1, "kind is home": 0, f"kind is {MARKUP}!": 0}
    result = namespace["predict"](row)
    assert (max(result, key=result.get) if classes else pytest.approx(result)) == answer.prediction


@pytest.mark.parametrize("classes", [False, True])
def test_a_wide_table_has_a_small_report_that_answers_as_predict_does(
    open_report, tmp_path, classes
):
    rng = np.random.default_rng(0)
    spread = 1.0 + np.arange(120) % 2 if classes else rng.uniform(1, 3, 120)
    frame = pd.DataFrame(rng.normal(size=(120, 100)) * spread[:, None]).add_prefix("x")
    model = tables.learn(frame.assign(y=spread), "y", effort="fast", models="game")
    write_page(table_page(model), path := tmp_path / "report.html")
    assert len(model.equations().text()) > 200_000  # Radial units read most of the inputs.
    assert path.stat().st_size - len(get_plotlyjs()) < 1_500_000

    page, row = open_report(path), frame.iloc[:1].copy()
    settings = page.locator("input[data-column]").evaluate_all(
        """(sliders, row) => sliders.map((slider) => {
            slider.value = row[slider.dataset.column];
            slider.dispatchEvent(new Event("input", {bubbles: true}));
            return [+slider.dataset.column, +slider.value];
        })""",
        row.iloc[0].tolist(),
    )
    for column, value in settings:
        row.iloc[0, column] = value
    answer = model.predict(row).iloc[0]
    expected = list(answer.filter(like="p(")) if classes else [answer.prediction]
    shown = [float(text.rstrip("%")) for text in page.locator(".answer .value").all_inner_texts()]
    assert np.divide(shown, 100 if classes else 1) == pytest.approx(expected, abs=0.0051)

    source, namespace = page.get_attribute('a[download="game.py"]', "href").partition(",")[2], {}
    exec(base64.b64decode(source), namespace)
    result = namespace["predict"](row.iloc[0])
    assert (list(result.values()) if classes else [result]) == pytest.approx(expected)
