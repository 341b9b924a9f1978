"""Decides what to predict and which columns can help, and says what it decided."""

import re

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.vocabulary import find_column
from foreload.errors import InputError, LimitError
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
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|serial)$|^(#|no\.?|nr\.?|index|row|unnamed.*)$)|[a-z]I[dD]$"
)


def screen(frame: pd.DataFrame, target: str, settings: LearnSettings) -> tuple[Examples, list[str]]:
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
    notes: list[str] = []

    task = settings.task or ("classification" if target in categorical else None)
    outcome = _target_column(frame[target], task, notes)
    y = outcome.values(frame[target])
    if unanswered := int(np.isnan(y).sum()):
        notes.append(f"Left out {counted(unanswered, 'row')} with no value for {target!r}.")
        frame, y = frame[~np.isnan(y)], y[~np.isnan(y)]
    _check_target(outcome, y, notes)

    inputs: dict[Column, Floats] = {}
    unused: dict[str, list[str]] = {}
    for name, cells in frame.drop(columns=target).items():
        found = {c: c.values(cells) for c in _input_columns(cells, name in categorical, notes)}
        found = {column: values for column, values in found.items() if _varies(column, values)}
        if not found:
            unused.setdefault("empty or constant", []).append(name)
        elif name not in keep and _identifies(*next(iter(found.items())), alone=len(names) == 2):
            unused.setdefault("an identifier or free text (`keep` uses it)", []).append(name)
        else:
            inputs |= found
    left_out = [f"Left out as {why}: {listed(which)}." for why, which in unused.items()]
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


def _target_column(cells: pd.Series, task: str | None, notes: list[str]) -> Column:
    name = str(cells.name)
    if pd.api.types.is_datetime64_any_dtype(cells):
        raise InputError(f"The target {name!r} holds dates. Name a column of numbers or classes.")
    numeric, values = _holds_numbers(cells), numbers(cells)
    if task == "regression" and not numeric and (~np.isnan(values)).sum() < cells.count() / 2:
        raise InputError(f"The target {name!r} holds text. Use `task='classification'`.")
    if task is None and numeric:
        distinct = np.unique(values[~np.isnan(values)])
        few = len(distinct) <= min(FEW_VALUES, max(2, cells.count() / 5))
        task = "classification" if few and (distinct % 1 == 0).all() else "regression"
        if task == "classification" and len(distinct) > 2:
            notes.append(
                f"The {len(distinct)} whole numbers in {name!r} are taken for classes. "
                "If they are amounts, use `task='regression'`."
            )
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


def _check_target(target: Column, y: Floats, notes: list[str]) -> None:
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
    if (sizes >= 2).sum() < 2 or sizes.max() < 5:
        raise InputError(
            f"To learn and test, {target.name!r} needs a class with five rows and another with "
            f"two. Its largest have {' and '.join(map(str, np.sort(sizes)[:-3:-1]))}. "
            "Check `target`, or add rows."
        )
    if rare := [level for level, size in zip(target.levels, sizes, strict=True) if size < 5]:
        notes.append(
            f"Classes with under 5 rows can hardly be learned, and the held-out score does not "
            f"cover them: {listed(rare)}."
        )


def _input_columns(cells: pd.Series, categorical: bool, notes: list[str]) -> list[Column]:
    name = str(cells.name)
    if not categorical and pd.api.types.is_datetime64_any_dtype(cells):
        return [Column(name, "date", part=part) for part in DATE_PARTS]
    if not categorical and _holds_numbers(cells):
        if stray := int(cells.count() - (~np.isnan(numbers(cells))).sum()):
            notes.append(
                f"{name!r} is not a usable number in {counted(stray, 'row')}: taken as missing."
            )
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
    if _IDENTIFIER.search(column.source) and len(np.unique(present)) >= 0.9 * len(present):
        return True
    return not alone and present[0] in (0, 1) and bool((np.diff(present) == 1).all())


def _cautions(examples: Examples) -> list[str]:
    """Notes on what could make the scores mislead."""
    notes = []
    if copies := len(examples) - len(np.unique(examples.originals())):
        notes.append(
            f"Exact copies of other rows: {copies:,}. No model is tested on a copy of its rows."
        )
    if gaps := int(np.isnan(examples.X).any(axis=1).sum()):
        notes.append(
            f"Missing inputs in {counted(gaps, 'row')} are filled in from the training rows."
        )
    if any(column.kind == "date" for column in examples.columns):
        notes.append(
            "The table has dates, and test rows are drawn at random, so the scores do not show "
            "how well the future is predicted. For that, use foreload backtest."
        )
    if len(examples.columns) > len(examples):
        notes.append("There are more inputs than rows, so some will match the target by chance.")
    sample = examples.sample(2000, seed=0)
    with np.errstate(all="ignore"):
        match = pd.DataFrame(sample.X).corrwith(pd.Series(sample.y)).abs() > 0.9999
    match &= (~np.isnan(sample.X)).sum(axis=0) >= MIN_ROWS
    if twins := [examples.columns[index].source for index in np.flatnonzero(match)]:
        notes.append(
            f"The target is all but a copy of {listed(twins)}. If that is not known when you "
            "predict, leave it out with `ignore`."
        )
    return notes
