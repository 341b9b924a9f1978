"""Decides what to predict and which columns can help, and says what it decided."""

import re

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.vocabulary import find_column
from foreload.errors import InputError, LimitError
from foreload.notes import Note
from foreload.tables.columns import DATE_PARTS, Column, level_counts, numbers, ordered
from foreload.tables.examples import Examples
from foreload.tables.settings import LearnSettings
from foreload.wording import counted, listed

MIN_ROWS, MAX_CLASSES, MAX_CELLS = 10, 50, 100_000_000
# Rarer categories of a column are treated like unseen ones.
MAX_LEVELS = 2000
# A text column with this share of numbers is a column of numbers with a few stray words.
NUMERIC_SHARE = 0.8
# Whole numbers with no more distinct values than this are classes, if each has several rows.
FEW_VALUES = 10
# A class needs so many rows to have one in every fold.
CLASS_ROWS = 5
# A column named like an identifier is one if this share of its values are distinct.
DISTINCT_SHARE = 0.9
# An input that correlates this closely with the target, on so many rows, probably gives it away.
LEAK_CORRELATION, LEAK_ROWS = 0.9999, 2000
_UNUSED = {
    "constant-columns": "empty or constant",
    "identifier-columns": "an identifier or free text (`keep` uses it)",
}
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|serial)$|^(#|no\.?|nr\.?|index|row|unnamed.*)$)|[a-z]I[dD]$"
)


def screen(
    frame: pd.DataFrame, target: str, settings: LearnSettings
) -> tuple[Examples, list[Note]]:
    """The usable rows and columns of `frame`, and notes on what was assumed or left out."""
    if frame.size > MAX_CELLS:
        raise LimitError(
            f"The table has {frame.size:,} cells, and learn takes {MAX_CELLS:,}. "
            "Give a sample of its rows, or leave columns out with `ignore`."
        )
    names = list(frame.columns)
    target = find_column(target, names)
    categorical = {find_column(name, names, "categorical") for name in settings.categorical}
    keep = categorical | {find_column(name, names, "keep") for name in settings.keep}
    notes: list[Note] = []

    task = settings.task or ("classification" if target in categorical else None)
    outcome = _target_column(frame[target], task, notes)
    y = outcome.values(frame[target])
    if unanswered := int(np.isnan(y).sum()):
        text = f"Left out {counted(unanswered, 'row')} with no value for {target!r}."
        notes.append(Note("missing-target", text, rows=unanswered))
        frame, y = frame[~np.isnan(y)], y[~np.isnan(y)]
    _check_target(outcome, y, notes)

    inputs: dict[Column, Floats] = {}
    unused: dict[str, list[str]] = {}
    for name, cells in frame.drop(columns=target).items():
        found = {c: c.values(cells) for c in _input_columns(cells, name in categorical, notes)}
        found = {column: values for column, values in found.items() if _varies(column, values)}
        if not found:
            unused.setdefault("constant-columns", []).append(name)
        elif name not in keep and _identifies(*next(iter(found.items())), alone=len(names) == 2):
            unused.setdefault("identifier-columns", []).append(name)
        else:
            inputs |= found
    left_out = [
        Note(code, f"Left out as {_UNUSED[code]}: {listed(which)}.", columns=which)
        for code, which in unused.items()
    ]
    if not inputs:
        raise InputError(" ".join([f"No column is left to predict {target!r} from.", *left_out]))
    examples = Examples(tuple(inputs), outcome, np.column_stack(list(inputs.values())), y)
    return examples, notes + left_out + _cautions(examples)


def _holds_numbers(cells: pd.Series) -> bool:
    if pd.api.types.is_bool_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(cells):
        return True
    values = numbers(cells)
    found = values[~np.isnan(values)]
    return len(found) >= NUMERIC_SHARE * cells.count() and (
        len(np.unique(found)) > min(FEW_VALUES, len(found) / 2)
    )


def _target_column(cells: pd.Series, task: str | None, notes: list[Note]) -> Column:
    name = str(cells.name)
    if pd.api.types.is_datetime64_any_dtype(cells):
        raise InputError(f"The target {name!r} holds dates. Name a column of numbers or classes.")
    numeric, values = _holds_numbers(cells), numbers(cells)
    if task == "regression" and not numeric and (~np.isnan(values)).sum() < cells.count() / 2:
        raise InputError(f"The target {name!r} holds text. Use `task='classification'`.")
    if task is None and numeric:
        distinct = np.unique(values[~np.isnan(values)])
        few = len(distinct) <= min(FEW_VALUES, max(2, cells.count() / CLASS_ROWS))
        task = "classification" if few and (distinct % 1 == 0).all() else "regression"
        if task == "classification" and len(distinct) > 2:
            text = (
                f"The {len(distinct)} whole numbers in {name!r} are taken for classes. "
                "If they are amounts, use `task='regression'`."
            )
            notes.append(Note("numbers-as-classes", text, column=name))
    if task == "regression":
        return Column(name)
    counts = level_counts(cells)
    if len(counts) > MAX_CLASSES:
        remedy = "Use `task='regression'`" if numeric else "Check `target`, or merge the rare ones"
        raise LimitError(
            f"The target {name!r} has {len(counts):,} classes, such as {listed(list(counts)[:3])}, "
            f"and the limit is {MAX_CLASSES}. {remedy}."
        )
    return Column(name, "category", ordered(list(counts)))


def _check_target(target: Column, y: Floats, notes: list[Note]) -> None:
    if len(y) < MIN_ROWS:
        raise InputError(
            f"The table has {counted(len(y), 'row')} with a value for {target.name!r}. "
            f"Learning and testing need at least {MIN_ROWS}."
        )
    if np.ptp(y) == 0:
        raise InputError(
            f"Every row has the same {target.name!r}, so there is nothing to learn. Check `target`."
        )
    if not target.levels:
        return
    sizes = np.bincount(y.astype(int))
    if (sizes >= 2).sum() < 2 or sizes.max() < CLASS_ROWS:
        raise InputError(
            f"To learn and test, {target.name!r} needs a class with five rows and another with "
            f"two. Its largest have {' and '.join(map(str, np.sort(sizes)[:-3:-1]))}. "
            "Check `target`, or add rows."
        )
    if rare := [target.levels[label] for label in np.flatnonzero(sizes < CLASS_ROWS)]:
        text = (
            f"Classes with under {CLASS_ROWS} rows can hardly be learned, and the held-out score "
            f"does not cover them: {listed(rare)}."
        )
        notes.append(Note("rare-classes", text, "warning", classes=rare))


def _input_columns(cells: pd.Series, categorical: bool, notes: list[Note]) -> list[Column]:
    name = str(cells.name)
    if not categorical and pd.api.types.is_datetime64_any_dtype(cells):
        return [Column(name, "date", part=part) for part in DATE_PARTS]
    if not categorical and _holds_numbers(cells):
        if stray := int(cells.count() - (~np.isnan(numbers(cells))).sum()):
            text = f"{name!r} is not a usable number in {counted(stray, 'row')}: taken as missing."
            notes.append(Note("unreadable-numbers", text, column=name, rows=stray))
        return [Column(name)]
    return [Column(name, "category", ordered(list(level_counts(cells))[:MAX_LEVELS]))]


def _varies(column: Column, values: Floats) -> bool:
    present = values[~np.isnan(values)]
    # A column that is either ticked or blank says something, although it has one value.
    ticked = bool(column.levels) and len(present) < len(values)
    return len(present) > 0 and (ticked or present.min() < present.max())


def _identifies(column: Column, values: Floats, alone: bool) -> bool:
    present = values[~np.isnan(values)]
    if column.kind == "category":
        repeated = np.bincount(present[present >= 0].astype(int))
        return repeated[repeated > 1].sum() < len(present) / 2
    if column.kind == "date" or (present % 1).any():
        return False
    if _IDENTIFIER.search(column.source) and len(np.unique(present)) >= DISTINCT_SHARE * len(
        present
    ):
        return True
    return not alone and present[0] in (0, 1) and bool((np.diff(present) == 1).all())


def _cautions(examples: Examples) -> list[Note]:
    """Notes on what could make the scores mislead."""
    notes = []
    if copies := len(examples) - len(np.unique(examples.originals())):
        text = f"Exact copies of other rows: {copies:,}. No model is tested on a copy of its rows."
        notes.append(Note("copied-rows", text, rows=copies))
    if gaps := int(np.isnan(examples.X).any(axis=1).sum()):
        text = f"Missing inputs in {counted(gaps, 'row')} are filled in from the training rows."
        notes.append(Note("missing-inputs", text, rows=gaps))
    if (index := examples.time_column) is not None:
        name = examples.columns[index].source
        text = (
            f"The rows are in order of {name!r}, so the latest are held out, and the race tests "
            "on whole periods."
        )
        notes.append(Note("time-split", text, column=name))
    elif any(column.kind == "date" for column in examples.columns):
        text = (
            "The table has dates in no order, so test rows are drawn at random, and the scores do "
            "not show how well the future is predicted. For that, sort the rows by date."
        )
        notes.append(Note("random-split", text, "warning"))
    if len(examples.columns) > len(examples):
        text = "There are more inputs than rows, so some will match the target by chance."
        notes.append(Note("wide-table", text, "warning"))
    sample = examples.sample(LEAK_ROWS, seed=0)
    with np.errstate(all="ignore"):
        match = pd.DataFrame(sample.X).corrwith(pd.Series(sample.y)).abs() > LEAK_CORRELATION
    match &= (~np.isnan(sample.X)).sum(axis=0) >= MIN_ROWS
    if twins := [examples.columns[index].source for index in np.flatnonzero(match)]:
        text = (
            f"The target is all but a copy of {listed(twins)}. If that is not known when you "
            "predict, leave it out with `ignore`."
        )
        notes.append(Note("target-leak", text, "warning", columns=twins))
    return notes
