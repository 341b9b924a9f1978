"""The examples in docstrings run, and give the output that they show."""

import doctest
import importlib
from copy import deepcopy
from pathlib import Path

import pytest

import foreload

pytestmark = pytest.mark.slow

SOURCE = Path(foreload.__file__).parent
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


class ShownOutput(doctest.OutputChecker):
    """An example that shows no output, as for a long table, need only run."""

    def check_output(self, want, got, optionflags):
        return not want or super().check_output(want, got, optionflags)


@pytest.fixture(scope="module")
def names():
    """Those of the first page of the API reference."""
    readings = foreload.example("power")
    model = foreload.Forecaster(country="DE", unit="MW", effort="fast").fit(readings)
    return {"readings": readings, "model": model, "forecast": model.predict()}


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_of_a_module_run(module, names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    foreload.example("water").tail(500).to_csv("meter.csv", index=False)
    runner = doctest.DocTestRunner(ShownOutput(), verbose=False)
    found = doctest.DocTestFinder().find(importlib.import_module(module))
    docstrings = [docstring for docstring in found if docstring.examples]
    for docstring in docstrings:
        docstring.globs |= deepcopy(names) | {"foreload": foreload}
        runner.run(docstring)
    assert docstrings and not runner.failures
