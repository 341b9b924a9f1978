"""A table model's results in words and tables, for the page and the terminal alike."""

import math

import pandas as pd

from foreload.tables.families import title
from foreload.tables.model import TableModel
from foreload.tables.settings import METRICS
from foreload.wording import counted, number

_IN_TARGET_UNITS = ("mae", "rmse")


def task(model: TableModel) -> str:
    """What was learned from what."""
    examples = model.examples
    kind = f"one of {len(examples.classes)} classes" if examples.classes else "a number"
    inputs = counted(len({column.source for column in examples.columns}), "column")
    return f"Learned {examples.target.name!r}, {kind}, from {inputs} and {len(examples):,} rows."


def shown(metric: str, value: float) -> str:
    """A score as text."""
    if metric in _IN_TARGET_UNITS or not math.isfinite(value):
        return number(value, digits=3)
    return f"{value:z.3f}"


def verdict(model: TableModel) -> str:
    """The winner and the score to quote for it."""
    metric = model.metric
    low, high = (shown(metric, end) for end in model.score_range)
    return (
        f"{model.title} wins, with {METRICS[metric].replace('Acc', 'acc')} "
        f"{shown(metric, model.scores[metric])} (90% range {low} to {high}) on "
        f"{counted(len(model.held_out.y), 'row')} that had no part in choosing it."
    )


def held_out_line(model: TableModel) -> str:
    scores = (f"{METRICS[name]} {shown(name, value)}" for name, value in model.scores.items())
    return f"Held out: {', '.join(scores)}"


def held_out_table(model: TableModel) -> pd.DataFrame:
    """The rows of `held_out.csv`. The score that decided the race has its 90% range."""
    ends = {model.metric: model.score_range}
    rows = [
        (model.winner, name, value, *ends.get(name, (math.nan, math.nan)), len(model.held_out.y))
        for name, value in model.scores.items()
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high", "rows"])


def leaderboard(model: TableModel) -> tuple[pd.DataFrame, dict[str, str]]:
    """The leaderboard under readable headings, and the formats of its columns."""
    board = model.leaderboard.copy()
    board["model"] = [title(name, bool(model.examples.classes)) for name in board["model"]]
    if not board["limited_to"].astype(bool).any():
        del board["limited_to"]
    headings = {"model": "Model", "fit_seconds": "Fit (s)", "limited_to": "Limited to", **METRICS}
    formats = {heading: "z.3f" for name, heading in METRICS.items() if name not in _IN_TARGET_UNITS}
    return board.rename(columns=headings), formats | {"Fit (s)": ".2f"}
