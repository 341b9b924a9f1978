"""The model file of a table.

Settings, training rows and scores are its durable part. What a slow family has learned is a cache,
which is used only if it still gives the answers that were recorded with it.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from foreload import store
from foreload.atomic import PathLike
from foreload.errors import ModelFileError
from foreload.tables.columns import Column
from foreload.tables.examples import Examples
from foreload.tables.fitted import Fitted
from foreload.tables.model import HeldOut, TableModel
from foreload.tables.preprocessing import Recipe
from foreload.tables.settings import LearnSettings

KIND = "table"
CHECKED_ROWS = 32


def save(model: TableModel, path: PathLike) -> None:
    """Write `model` to `path`, whole or not at all."""
    examples = model.examples
    document = {
        "settings": asdict(model.settings),
        "columns": [asdict(column) for column in examples.columns],
        "target": asdict(examples.target),
        "rows": {"X": examples.X, "y": examples.y},
        "recipe": asdict(model.recipe),
        "winner": model.winner,
        "metric": model.metric,
        "folds": model.folds,
        "leaderboard": model.leaderboard.to_dict("list"),
        "held_out": asdict(model.held_out),
        "shares": model.shares,
        "reference": {"X": model.reference.X, "y": model.reference.y},
        "reference_answers": model.reference_answers,
        "notes": model.notes,
        "date_order": model.date_order,
        "checked_answers": model.fitted.answers(examples.X[:CHECKED_ROWS]),
    }
    store.write(path, KIND, [("model", document), ("cache", model.fitted.state())])


def load(path: PathLike) -> TableModel:
    """Read a model that `learn` saved."""
    with store.Archive(path, KIND) as archive:
        document = archive.read("model")
        cache = archive.read("cache") if "cache" in archive.names else None
    try:
        with threadpool_limits(1):
            return _model(document, cache)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ModelFileError(
            f"{path} is damaged or is from a newer release. Upgrade, or run learn again."
        ) from error


def _model(document: dict[str, Any], cache: Any) -> TableModel:
    *columns, target = (
        Column(**saved | {"levels": tuple(saved["levels"])})
        for saved in (*document["columns"], document["target"])
    )
    examples = Examples(tuple(columns), target, **document["rows"])
    settings, recipe = LearnSettings(**document["settings"]), Recipe(**document["recipe"])

    def unchanged(fitted: Fitted) -> bool:
        answers = fitted.answers(examples.X[:CHECKED_ROWS])
        return np.allclose(answers, document["checked_answers"], 0, 1e-4 * examples.outcomes.std())

    fitted = None
    if cache is not None:
        with suppress(Exception):  # However a cache has gone stale, the rows can replace it.
            cached = Fitted(document["winner"], recipe, examples, settings, cache)
            fitted = cached if unchanged(cached) else None
    fitted = fitted or Fitted(document["winner"], recipe, examples, settings)
    return TableModel(
        settings=settings,
        examples=examples,
        recipe=recipe,
        fitted=fitted,
        metric=document["metric"],
        folds=document["folds"],
        leaderboard=pd.DataFrame(document["leaderboard"]),
        held_out=HeldOut(**document["held_out"]),
        shares=document["shares"],
        reference=replace(examples, **document["reference"]),
        reference_answers=document["reference_answers"],
        notes=document["notes"],
        date_order=document.get("date_order"),
        changed=not unchanged(fitted),
    )
