"""Whether new rows are like those that a table model learned from, and it is still as right."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from foreload.arrays import Floats, Ints
from foreload.data.options import ReadOptions
from foreload.data.vocabulary import match_column
from foreload.monitoring.health import Finding, Health
from foreload.tables.columns import Column
from foreload.tables.model import TableModel
from foreload.threads import one_thread

BINS = 10
# The population stability index that is commonly read as a major shift...
MAJOR_SHIFT = 0.25
# ...must also be too large for chance: few rows always look different. This is for all columns.
FALSE_ALARMS = 0.002
# Drift in an input with less of the importance than this share of an even one is only a note.
MINOR_INPUT = 0.1
ERROR_LIMIT, ERROR_DEVIATIONS = 1.5, 3.0
LEAST_ROWS = 10

COLUMNS = ["name", "rows", "importance", "stability_index", "outside", "error", "held_out_error"]


def check_rows(model: TableModel, table: Any, reading: ReadOptions | None = None) -> Health:
    """Check whether new rows are still like those that a table model learned from.

    Args:
        model: The result of `learn`.
        table: New rows: a frame, a file, or anything else that `learn` takes.
        reading: How to read them.

    Returns:
        The alarms and notes, and a `table` with a row for each input, and for the target if the
        rows have it. `outside` is the share of values beyond the training range or of an unseen
        category. The `error` is the mean absolute one, or the share of wrong classes.

    Examples:
        >>> learned = foreload.learn(readings, "load", models="linear")
        >>> warmer = readings.assign(temperature=readings["temperature"] + 30)
        >>> "drift" in [alarm.code for alarm in check_rows(learned, warmer).alarms]
        True
    """
    frame = model.read(table, reading or ReadOptions())
    X, known = model.inputs(frame), model.examples
    rows, findings = [], []
    if len(X) < LEAST_ROWS:
        message = f"Drift is judged from {LEAST_ROWS} rows on, and there are {len(X)}."
        findings.append(Finding(known.target.name, "unscored", message, alarm=False))
    for column, old, new, share in zip(known.columns, known.X.T, X.T, model.shares, strict=True):
        if column.kind == "date":  # New rows are always from another time.
            continue
        index, chance = stability(*_binned(column, old, new))
        outside = float(np.mean((new < np.nanmin(old)) | (new > np.nanmax(old))))
        rows.append([column.name, len(new), share, index, outside, np.nan, np.nan])
        if len(X) >= LEAST_ROWS and index > MAJOR_SHIFT and chance < FALSE_ALARMS / X.shape[1]:
            message = (
                f"The values have shifted (stability index {index:.2f}); {outside:.0%} are unlike "
                f"any in training, and {np.isnan(new).mean():.0%} are missing."
            )
            matters = bool(share * X.shape[1] >= MINOR_INPUT * model.shares.sum())
            findings.append(Finding(column.name, "drift", message, matters))
    spare = [name for name in frame if name not in {column.source for column in known.columns}]
    if (source := match_column(known.target.source, spare)) is not None:
        y = known.target.values(frame[source])
        if (scored := ~np.isnan(y)).any():
            row, found = _target(model, X[scored], y[scored])
            rows, findings = [row, *rows], findings + found
    return Health.of("table", pd.DataFrame(rows, columns=COLUMNS), findings)


def stability(old: Ints, new: Ints) -> tuple[float, float]:
    """The population stability index of two samples' counts by bin, and the chance of so large a
    difference between samples of one population (a G-test)."""
    counts = np.array([old, new])[:, old + new > 0]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = 2 * (counts * np.log(np.maximum(counts, 1) / expected)).sum()
    before, after = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    index = float((after - before) @ np.log(after / before))
    return index, float(chdtrc(max(counts.shape[1] - 1, 1), max(statistic, 0)))


def _binned(column: Column, old: Floats, new: Floats) -> tuple[Ints, Ints]:
    """Counts by decile or frequent category. Values beyond those, and missing ones, have bins."""
    if column.levels:  # Number them by frequency, so that the rare ones share the last bin.
        frequent = pd.Series(old).value_counts().index
        old, new = (np.where(np.isnan(v), v, frequent.get_indexer(v)) for v in (old, new))
        edges = np.arange(-1.0, 2 * BINS)
    else:
        edges = np.unique(np.nanquantile(old, np.linspace(0, 1, BINS + 1), method="lower"))
        edges = np.r_[np.nextafter(edges[0], -np.inf), edges]
    edges = np.r_[edges, np.inf]  # NaN sorts last.
    before, after = (
        np.bincount(edges.searchsorted(v), minlength=len(edges) + 1) for v in (old, new)
    )
    return before, after


def _target(model: TableModel, X: Floats, y: Floats) -> tuple[list[Any], list[Finding]]:
    def losses(actual: Floats, answers: Floats) -> Floats:
        if model.examples.classes:
            return 1.0 * (answers.argmax(axis=1) != actual)
        return np.abs(answers[:, 0] - actual)

    held_out = model.held_out
    with one_thread():
        new, old = losses(y, model.fitted.answers(X)), losses(held_out.y, held_out.answers)
    name, error, usual = model.examples.target.name, new.mean(), old.mean()
    noise = np.r_[new, old].std() * np.sqrt(1 / len(new) + 1 / len(old))
    worse = error > max(ERROR_LIMIT * usual, usual + ERROR_DEVIATIONS * noise)
    message = f"The error is {error:.3g}; on the held-out rows it was {usual:.3g}."
    row = [name, len(y), np.nan, np.nan, np.nan, error, usual]
    return row, [Finding(name, "error", message)] * bool(worse and len(y) >= LEAST_ROWS)
