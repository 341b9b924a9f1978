"""The model file of a table.

Settings, training rows and scores are its durable part. What a slow family has learned is a cache,
which is used only if it still gives the answers that were recorded with it.
"""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foreload import store
from foreload.arrays import Floats
from foreload.atomic import PathLike
from foreload.errors import ModelFileError, UnsuitableError
from foreload.notes import Note
from foreload.serialization import Migration, build, dump, migrate
from foreload.tables.columns import Column
from foreload.tables.examples import Examples
from foreload.tables.fitted import Fitted
from foreload.tables.model import HeldOut, TableModel
from foreload.tables.preprocessing import Recipe
from foreload.tables.settings import LearnSettings
from foreload.threads import one_thread

KIND = "table"
CHECKED_ROWS = 32
MIGRATIONS: dict[int, list[Migration]] = {}  # By format, the changes that lead to the next one.


@dataclass(frozen=True, eq=False)
class TableRecord:
    """The durable part of a table model, as it is stored."""

    settings: LearnSettings
    columns: tuple[Column, ...]
    target: Column
    rows: dict[str, Floats]  # X and y; the same for `reference`.
    recipe: Recipe
    winner: str
    metric: str
    folds: int
    leaderboard: dict[str, list[Any]]
    held_out: HeldOut
    shares: Floats
    reference: dict[str, Floats]
    reference_answers: Floats
    notes: list[Note]
    checked_answers: Floats
    date_order: str | None = None


# The fields that a record and a model have alike.
_ALIKE = [f.name for f in fields(TableRecord) if f.name in TableModel.__annotations__]


def save(model: TableModel, path: PathLike) -> None:
    """Write `model` to `path`, whole or not at all."""
    examples = model.examples
    parts: dict[str, Any] = {name: getattr(model, name) for name in _ALIKE} | {
        "columns": examples.columns,
        "target": examples.target,
        "rows": {"X": examples.X, "y": examples.y},
        "winner": model.winner,
        "leaderboard": model.leaderboard.to_dict("list"),
        "reference": {"X": model.reference.X, "y": model.reference.y},
        "checked_answers": model.fitted.answers(examples.X[:CHECKED_ROWS]),
    }
    document = {"format": store.FORMAT_VERSION, **dump(TableRecord(**parts))}
    store.write(path, KIND, [("model", document), ("cache", model.fitted.state())])


def load(path: PathLike) -> TableModel:
    """Open a model that `TableModel.save` or the `learn` command wrote.

    Args:
        path: A `.foreload` file.

    Returns:
        The model. Its `changed` is true if it no longer answers as it did when it was saved.

    Examples:
        >>> foreload.learn(readings, "load", models="linear").save("table.foreload")
        >>> foreload.tables.load("table.foreload").winner
        'linear'
    """
    with store.Archive(path, KIND) as archive:
        document = archive.read("model")
        cache = archive.read("cache") if "cache" in archive.names else None
    try:
        with one_thread():
            return _model(build(TableRecord, migrate(document, MIGRATIONS)), cache)
    except UnsuitableError:  # The file is whole, and this machine cannot run its model.
        raise
    except Exception as error:
        raise ModelFileError(
            f"{path} is damaged or is from a newer release. Upgrade, or learn it again."
        ) from error


def _model(record: TableRecord, cache: Any) -> TableModel:
    examples = Examples(record.columns, record.target, record.rows["X"], record.rows["y"])
    fit = partial(Fitted, record.winner, record.recipe, examples, record.settings)

    def unchanged(fitted: Fitted) -> bool:
        answers = fitted.answers(examples.X[:CHECKED_ROWS])
        return np.allclose(answers, record.checked_answers, 0, 1e-4 * examples.outcomes.std())

    fitted = None
    if cache is not None:
        with suppress(Exception):  # However a cache has gone stale, the rows can replace it.
            fitted = cached if unchanged(cached := fit(cache)) else None
    fitted = fitted or fit()
    parts: dict[str, Any] = {name: getattr(record, name) for name in _ALIKE} | {
        "leaderboard": pd.DataFrame(record.leaderboard),
        "reference": replace(examples, X=record.reference["X"], y=record.reference["y"]),
    }
    return TableModel(**parts, examples=examples, fitted=fitted, changed=not unchanged(fitted))
