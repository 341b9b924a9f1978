"""What `import foreload` offers, and how it speaks to a Python user."""

import ast
import inspect
import pickle
import pkgutil
import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import loads
import pytest
from sklearn.linear_model import Ridge

import foreload

SOURCE = Path(foreload.__file__).parent
PACKAGES = ["decisions", "explain", "learners", "monitoring", "tables"]
FLAG = re.compile(r"(?<![\w(-])--(?:[a-z][a-z-]*|$)")  # Not a style sheet's `var(--ink)`.


def exports():
    for package in (foreload, *(getattr(foreload, name) for name in PACKAGES)):
        yield from ((f"{package.__name__}.{n}", getattr(package, n)) for n in package.__all__)


def test_a_bare_import_loads_no_heavy_library_and_reaches_the_errors():
    program = (
        "import sys, foreload\n"
        "assert issubclass(foreload.InputError, foreload.errors.ForeloadError)\n"
        "assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_every_exported_name_has_a_docstring_of_its_own():
    # A dataclass without one is given its signature.
    bare = [
        name
        for name, value in exports()
        if not value.__doc__ or value.__doc__.startswith(f"{value.__name__}(")
    ]
    assert bare == []


def test_every_error_is_exported():
    classes = inspect.getmembers(foreload.errors, inspect.isclass)
    errors = {name for name, kind in classes if issubclass(kind, foreload.ForeloadError)}
    assert errors <= set(foreload.__all__)


def test_a_data_scientist_needs_no_internal_module():
    rows = foreload.example("power").tail(24 * 40).reset_index(drop=True)
    rows.loc[500, "load"] = -9999
    found = foreload.inspect(rows, country="DE")
    assert list(found.repairs.query("kind == 'sentinel'")["start"]) == [rows["time"][500]]
    assert found.to_frame()["load"][500] == -9999
    settings, reading = foreload.Settings(effort="fast"), foreload.ReadOptions(unit="MW")
    model = foreload.Forecaster(settings, reading).fit(rows)
    assert isinstance(model.predict()["load"], foreload.SeriesForecast)
    assert "naive" in set(foreload.leaderboard(model["load"])["model"])
    assert foreload.leaderboard(model).equals(foreload.leaderboard(model["load"]))
    reserve = foreload.decisions.decide(model, foreload.ReserveSettings(reliability=0.9))
    assert isinstance(reserve, foreload.Decision)
    assert isinstance(foreload.monitoring.check(model), foreload.Health)
    assert isinstance(foreload.explain.explain(model, ["parts"]), foreload.Explanation)


@pytest.mark.parametrize(
    "path",
    [
        "data.cleaning:find_repairs",
        "data.cleaning:repairs_frame",
        "data.examples:example",
        "data.examples:simulate_feeder",
        "forecasting.experts.base:Expert",
        "forecasting.leaderboard:leaderboard",
        "tables.drift:check_rows",
    ],
)
def test_a_name_stays_where_a_released_manual_showed_it(path):
    assert callable(pkgutil.resolve_name(f"foreload.{path}"))


def texts(path):
    """The strings of a module, docstrings aside."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (n for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


def test_no_text_of_the_library_holds_a_flag():
    # The server is started from the command line, and `notes` is what spells flags for it.
    spelled = [
        (str(path.relative_to(SOURCE)), text)
        for path in SOURCE.rglob("*.py")
        if path.relative_to(SOURCE).parts[0] not in ("cli", "server", "notes.py")
        for text in texts(path)
        if FLAG.search(text)
    ]
    assert spelled == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("issue_at", "noon"),
        ("horizon", "soon"),
        ("effort", "most"),
        ("quantiles", [2]),
        ("date_order", "ydm"),
        ("known", ["wind"]),
        ("target", "demand"),
    ],
)
def test_a_refusal_names_the_keyword(name, value):
    with pytest.raises(foreload.InputError, match=f"`{name}") as refusal:
        loads.fitted(loads.hourly(7), **{name: value})
    assert not FLAG.search(str(refusal.value))


def test_notes_name_keywords():
    said = loads.said(loads.fitted(loads.hourly(14)))
    assert "`country" in said and not FLAG.search(said)


@pytest.mark.parametrize("regressor", ["ridge", Ridge])
def test_what_is_no_regressor_is_refused_and_not_left_out_of_the_blend(regressor):
    with pytest.raises(foreload.InputError, match="`regressors` holds 'mine'"):
        foreload.Forecaster(regressors={"mine": regressor})


def test_findings_print_as_a_line_and_show_as_a_table():
    rows = loads.hourly(42)
    rows.loc[500, "load"] = -9999
    found, types = foreload.inspect(rows), foreload.explain.day_types(loads.fitted(rows))
    assert repr(found) == "<Inspection: 1 series, 1 repair>"
    assert "sentinel" in found._repr_html_()
    assert re.fullmatch(r"<DayTypes: \d types? among 42 days>", repr(types))
    assert types.names[0] in types._repr_html_()


def test_results_and_errors_survive_pickling():
    model = loads.fitted(loads.hourly(14), regressors={"mine": Ridge()})
    twin, later = pickle.loads(pickle.dumps(model)), loads.hourly(1, end="2025-06-03")
    forecast = pickle.loads(pickle.dumps(twin.update(later)))
    assert forecast.to_frame().equals(model.update(later).to_frame())
    notes = [note.to_dict() for note in forecast.notes]
    assert notes and notes == [note.to_dict() for note in model.predict().notes]
    with pytest.raises(foreload.ShortHistoryError) as raised:
        loads.fitted(loads.hourly(1))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.fields["readings"]) == ("short-history", 24)


def test_a_market_period_may_be_a_timedelta():
    for kind in (foreload.ReserveSettings, foreload.BidSettings):
        costs = {"ratio": 2} if kind is foreload.BidSettings else {}
        assert kind(period=timedelta(hours=4), **costs) == kind(period="4h", **costs)
