"""Each export is read back by something that knows nothing of the model."""

import math
import re
import shutil
import statistics
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foreload.errors import InputError, LimitError
from foreload.learners import GAMEClassifier, GAMERegressor, GMDHClassifier, GMDHRegressor
from foreload.learners.graph import Graph, Unit
from foreload.learners.units import FIXED_FORMS, Perceptron, Polynomial, linear

NAMES = ["Temp (°C)", "z1", "=cmd|'\"); import os #\\ 50% {x}", "wind"]
X = pd.DataFrame(np.random.default_rng(0).normal(20, 5, (120, 4)), columns=NAMES)
Y = (np.sin(X[NAMES[0]] / 4) + X.z1 * X[NAMES[2]] / 200 + X.wind / 9).rename("load")
ROWS = pd.concat([X[:3], X[:2] * [3, -2, 1, 40]])  # the last two need every clip
SMALL = {"generations": 1, "max_layers": 3, "polish_steps": 6, "random_state": 0}
FUNCTIONS = {"exp": math.exp, "sin": math.sin, "tanh": math.tanh, "min": min, "max": max}
CLIP = {"clip": lambda *three: statistics.median(three)}
SHEET = {name.upper(): f for name, f in FUNCTIONS.items()} | {"MEDIAN": CLIP["clip"], "POWER": pow}
SHEET |= {"IF": lambda test, yes, no: yes if test else no, "ISNUMBER": math.isfinite, "NA": float}


def every_unit_type():
    rng, model = np.random.default_rng(0), GMDHRegressor(random_state=0).fit(X, Y)
    units = [Unit(Polynomial(((0,), (0, 0, 1))), (0, 1), rng.normal(size=3), -1, 1)]
    for form in (*FIXED_FORMS.values(), Perceptron((3, 2))):
        start = rng.normal(size=len(form.owners(3)))
        units.append(Unit(form, (2, 3, len(units) + 3), start, -2, 2))
    units.append(Unit(linear(7), tuple(range(4, 11)), rng.normal(size=8), -9, 9))
    model.ensemble_ = replace(model.ensemble_, graphs=[[Graph((0, 1, 2, 3), tuple(units))]])
    return model


BUILDERS = {
    "every unit type": every_unit_type,
    "weighted ensemble": lambda: GAMERegressor(2, ensemble="weighted", **SMALL).fit(X, Y),
    "two classes": lambda: GAMEClassifier(2, **SMALL).fit(X, Y.median() < Y),
    "three classes": lambda: GMDHClassifier("combi", random_state=0).fit(
        X, pd.qcut(Y, 3, [*"abc"])
    ),
}


@pytest.fixture(scope="module", params=BUILDERS)
def case(request):
    model = BUILDERS[request.param]()
    answer = getattr(model, "predict_proba", model.predict)(ROWS)
    return model.equations(units={"wind": "m/s", "load": "kW"}), answer.reshape(len(ROWS), -1)


def run(lines, known):
    """Evaluate (name, expression) pairs in order, and return their values."""
    known = dict(known)
    for name, expression in lines:
        known[name] = eval(expression, known)
    return [known[name] for name, _ in lines]


def assert_reproduces(case, evaluate, tolerance=1e-9):
    _, expected = case
    found = [evaluate(row)[-expected.shape[1] :] for _, row in ROWS.iterrows()]
    np.testing.assert_allclose(found, expected, atol=tolerance)


def test_python(case):
    scope = {}
    exec(case[0].python(), scope)

    def evaluate(row):
        answer = scope["predict"](row.to_dict())
        return list(answer.values()) if isinstance(answer, dict) else [answer]

    assert_reproduces(case, evaluate)


def test_text(case):
    text = re.sub(r'"(?:\\.|[^"\\])*"', lambda name: f"row[{name[0]}]", case[0].text())
    assert "# wind in m/s" in text
    lines = [line.split(" = ", 1) for line in text.splitlines() if not line.startswith("#")]
    known = FUNCTIONS | CLIP
    assert_reproduces(case, lambda row: run(lines, known | {"row": row, "wind": row.wind}), 1e-3)


def test_latex(case):
    source = replace(case[0], inputs={s: f"x{NAMES.index(n)}" for s, n in case[0].inputs.items()})
    source = source.latex(digits=12)
    for pattern, python in [
        (r"\\text\{(.*?)\}", r"\1"),
        (r"_\{\\mathrm\{(\w+),?(\w*)\}\}", r"\1_\2"),
        (r"\\operatorname\{(\w+)\}|\\(sin|tanh|min|max)", r"\1\2"),
        (r"\\,|\\cdot", "*"),
        (r"\\left|\\right|\\frac", ""),
        (r"\}\{", "}/{"),
        (r"\be\^", "exp"),
        (r"\^", "**"),
        (r"\{", "("),
        (r"\}", ")"),
        (r"(clip|min|max)\(\(", r"\1(*("),
    ]:
        source = re.sub(pattern, python, source)
    lines = [line.rstrip("\\ ").split(" &= ") for line in source.splitlines() if " &= " in line]
    known = FUNCTIONS | CLIP
    assert_reproduces(
        case, lambda r: run(lines, known | {f"x{i}": v for i, v in enumerate(r)}), 1e-7
    )


def test_spreadsheet(case):
    from openpyxl.utils import get_column_letter

    equations, sheet = case[0], case[0].spreadsheet()
    assert not any(name.startswith("=") for name in sheet.columns)

    def evaluate(row):
        cells = [f"={row[name]}" for name in equations.inputs.values()]
        cells += sheet.iloc[0, len(cells) :].tolist()
        return run([(f"{get_column_letter(at)}2", c[1:]) for at, c in enumerate(cells, 1)], SHEET)

    assert_reproduces(case, evaluate)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ssconvert"), reason="needs Gnumeric's ssconvert")
def test_a_real_spreadsheet_agrees_and_gives_no_answer_for_a_blank_or_text(case, tmp_path):
    equations, expected = case
    names, sheet = list(equations.inputs.values()), equations.spreadsheet()
    rows = ROWS[names].to_numpy().tolist()
    rows += [[cell, *rows[0][1:]] for cell in ("", "high")]
    filled = [
        row + [re.sub(r"(?<=[A-Z])2\b", str(at), cell) for cell in sheet.iloc[0, len(row) :]]
        for at, row in enumerate(rows, start=2)
    ]
    pd.DataFrame(filled, columns=sheet.columns).to_csv(tmp_path / "in.csv", index=False)
    subprocess.run(["ssconvert", "--recalc", "in.csv", "out.csv"], cwd=tmp_path, check=True)
    found = pd.read_csv(tmp_path / "out.csv").to_numpy()[:, -expected.shape[1] :].astype(float)
    np.testing.assert_allclose(found[:-2], expected, atol=1e-9)
    assert np.isnan(found[-2:]).all()


def test_one_cell_formula():
    model = every_unit_type()
    body, result = model.equations().cell_formula(row=5)[len("=LET(") : -1].rsplit(", ", 1)
    lines, rest = [], body
    while rest:  # split at the commas that are outside brackets
        name, rest = rest.split(", ", 1)
        ends = [m.start() for m in re.finditer(", |$", rest)]
        end = next(e for e in ends if rest[:e].count("(") == rest[:e].count(")"))
        lines, rest = [*lines, (name, rest[:end])], rest[end + 2 :]
    assert result == lines[-1][0]
    known = SHEET | dict(zip(["A5", "B5", "C5", "D5"], ROWS.iloc[0], strict=True))
    assert run(lines, known)[-1] == pytest.approx(model.predict(ROWS)[0])


@pytest.mark.slow
def test_javascript(case, page):
    source = case[0].javascript()
    assert_reproduces(case, lambda row: page.evaluate(source, row.tolist()))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_javascript_gives_each_members_answer(page, classes):
    learner = GMDHClassifier if classes else GMDHRegressor
    y = pd.qcut(Y, classes, labels=False) if classes else Y
    model = learner(n_models=3, random_state=0).fit(X, y)
    source = model.equations().javascript(members=True)
    members = page.evaluate(source, ROWS.iloc[0].tolist())[1:]
    assert np.ravel(members) == pytest.approx(model.predict_members(ROWS[:1]).ravel())


def test_latex_leaves_no_character_of_a_name_active():
    assert r"""import os \#\textbackslash{} 50\% \{x\}}""" in every_unit_type().equations().latex()


def test_what_cannot_be_shortened_is_refused():
    with pytest.raises(InputError, match="polynomial"):
        every_unit_type().equations().expanded()
    large = GMDHRegressor(n_models=12, random_state=0).fit(X, Y).equations()
    with pytest.raises(LimitError, match="one cell"):
        large.cell_formula()
    with pytest.raises(LimitError, match="too many terms"):
        large.expanded()
