import numpy as np
import pandas as pd
import pytest

from foreload.tables import learn


def draw(rows, inputs, distribution, seed):
    values = getattr(np.random.default_rng(seed), distribution)(size=(rows, inputs))
    return pd.DataFrame(values).add_prefix("x")


def learned(table):
    return learn(table.assign(y=table.x0 + table.x1), "y", effort="fast", models="linear")


def out_of_range(model, rows):
    notes = {note.code: note.fields for note in model.predict(rows).attrs["notes"]}
    return notes.get("out-of-range", {"rows": 0})


@pytest.mark.slow
@pytest.mark.parametrize("distribution", ["normal", "uniform", "lognormal"])
def test_of_a_wide_table_only_strange_rows_are_out_of_range(distribution):
    table, new = draw(60, 400, distribution, seed=0), draw(200, 400, distribution, seed=1)
    model, high, width = learned(table), table.max(), table.max() - table.min()
    assert ((new > high) | (new < table.min())).any(axis=1).mean() > 0.99
    assert out_of_range(model, new)["rows"] <= 10

    usual, minor = new.clip(table.min(), high, axis=1), list(model.importance.index[200:])
    for columns, widths in ((["x0"], 2), (minor[-1:], 20), (minor, 1)):
        strange = usual.assign(**(high + widths * width)[columns])
        found = out_of_range(model, strange)
        assert found["rows"] == 200 and set(found["columns"]) == set(columns)


def test_of_a_long_table_a_small_step_out_of_range_is_named_in_any_input():
    model = learned(draw(300, 3, "uniform", seed=0))
    rows = pd.DataFrame({"x0": [0.5, 1.001, 0.5, np.nan], "x1": 0.5, "x2": [0.5, 0.5, -0.1, 0.5]})
    assert out_of_range(model, rows) == {"rows": 1, "columns": ["x2"]}
