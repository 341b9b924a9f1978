"""A GAME equation of the load that is short enough to read, or to paste into a spreadsheet."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.errors import UnsuitableError
from foreload.explain.history import History, Subject, history_of
from foreload.threads import one_thread
from foreload.wording import Displayed

if TYPE_CHECKING:
    from foreload.learners.equations import Equations

LEAST_DAYS, LEAST_ROWS = 35, 28
MOST_DRIVERS, MOST_ROWS = 2, 2500
HELD_OUT = 0.25
# Networks grown; the one with the least error on the training days serves.
TRIES = 6
# More layers gain a few percent, and each adds up to three lines.
LAYERS = 4
UNITS = ("linear", "polynomial", "logistic")

DAY_BEFORE, WEEK_BEFORE = "load_1d", "load_7d"


@dataclass(frozen=True, eq=False, repr=False)
class LoadEquation(Displayed):
    """`equations` prints as text, LaTeX, Python or a spreadsheet; `meanings` explains its inputs.

    `checked` has the later intervals that it never saw: `time`, each input, `actual` and
    `predicted`. `mae` is its error there, and `naive_mae` that of the load a week before.
    """

    equations: "Equations"
    meanings: dict[str, str]
    checked: pd.DataFrame
    mae: float
    naive_mae: float

    @property
    def relative_error(self) -> float:
        """The error as a share of the mean load."""
        return self.mae / float(self.checked["actual"].abs().mean() or np.nan)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        inputs = pd.DataFrame(self.meanings.items(), columns=["input", "meaning"])
        return f"{len(inputs)} inputs, mean absolute error {self.mae:.4g}", inputs


@one_thread()
def load_equation(model: Subject) -> LoadEquation:
    """Grow an equation on the earlier days, and score it on the last quarter of them.

    It is a model of its own, which sees observed drivers and loads that are at least a day old.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        The equations, what their inputs mean, and their answers on the held-out days.

    Examples:
        >>> print(load_equation(model).equations)
    """
    from foreload.learners import GAMERegressor

    history = history_of(model)
    history.require_days(LEAST_DAYS)
    span = np.arange(history.start, history.end)
    X, meanings = _inputs(history, span)
    y = history.load(span)
    complete = np.flatnonzero(X.notna().all(axis=1) & ~np.isnan(y))
    if len(complete) < LEAST_ROWS:
        raise UnsuitableError("too few intervals have the load and every driver", code="few-rows")
    train, test = np.split(complete, [int((1 - HELD_OUT) * len(complete))])
    if np.ptp(y[train]) == 0:
        raise UnsuitableError("the load never changes", code="constant-load")
    train = np.random.default_rng(history.model.settings.seed % 2**32).permutation(train)
    train, others = train[:MOST_ROWS], train[-4 * MOST_ROWS :]
    grown = [
        GAMERegressor(
            1, units=UNITS, max_layers=LAYERS, closing_nodes=0, penalty="complexity", random_state=n
        ).fit(X.iloc[train], y[train])
        for n in range(TRIES)
    ]
    game = min(grown, key=lambda game: np.abs(game.predict(X.iloc[others]) - y[others]).mean())
    unit = history.series.unit
    equations = game.equations(target="load", units={"load": unit} if unit else None)
    used = list(equations.inputs.values())
    checked = X.iloc[test][used].assign(actual=y[test], predicted=game.predict(X.iloc[test]))
    checked.insert(0, "time", history.grid.stamps(span[test]))
    return LoadEquation(
        equations,
        {name: meanings[name] for name in used},
        checked.reset_index(drop=True),
        float(np.abs(checked["predicted"] - y[test]).mean()),
        float(np.abs(X[WEEK_BEFORE].to_numpy()[test] - y[test]).mean()),
    )


def _inputs(history: History, span: Ints) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, under names that no driver can clash with, and what each column means."""
    clock, baseline = history.clock, history.baseline
    day, week = (clock.days_before(span, days) for days in (1, 7))
    working = np.round(baseline.working, 2)
    columns = {
        DAY_BEFORE: (history.load(day), "the load at the same time a day before"),
        WEEK_BEFORE: (history.load(week), "the load at the same time a week before"),
    }
    for name, then, words in (("1d", day, "a day"), ("7d", week, "a week")):
        change = working[clock.day(span)] - working[clock.day(then)]
        meaning = f"how much more of a working day than {words} before"
        columns[f"work_change_{name}"] = change, meaning
    numeric = [item for item in baseline.model.inputs if item.label is None]
    for item in numeric[:MOST_DRIVERS]:
        now, before, week_before = history.weighted(item.weights, np.array([span, day, week]))
        taken = item.name in (*columns, "load", "time", "actual", "predicted")
        name = "driver_" * taken + item.name
        columns[name] = now, f"{item.name} at that time"
        columns[f"{name}_change_1d"] = now - before, f"rise in {item.name} since a day before"
        columns[f"{name}_change_7d"] = now - week_before, f"rise in {item.name} since a week before"
    table = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    return table, {name: meaning for name, (_, meaning) in columns.items()}
