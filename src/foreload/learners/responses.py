"""How a fitted model answers as one or two inputs move and the others stay fixed."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from foreload.arrays import Floats
from foreload.errors import InputError
from foreload.learners.inductive import InductiveClassifier, InductiveRegressor

Model: TypeAlias = InductiveRegressor | InductiveClassifier
Fixed: TypeAlias = Mapping[str, float] | None
"""Values of the other inputs by name; those left out stay at their training median."""


def response_curve(
    model: Model,
    feature: str,
    fixed: Fixed = None,
    span: tuple[float, float] | None = None,
    points: int = 100,
) -> pd.DataFrame:
    """`x`, the ensemble's `mean`, the members' `low` and `high`, and `credibility`.

    `span` defaults to the training range. A classifier gives these for each `class`.
    """
    (column,) = columns_of(model, [feature])
    scaling = model.ensemble_.inputs
    first, last = span or (scaling.low[column], scaling.high[column])
    x = np.linspace(first, last, points)
    rows = _rows(model, fixed, [column], x[:, None])
    members = model.predict_members(rows)
    curves = {
        "mean": model.ensemble_.average(members),
        "low": members.min(0),
        "high": members.max(0),
    }
    if isinstance(model, InductiveRegressor):
        return pd.DataFrame({"x": x, **curves, "credibility": model.credibility(rows)})
    curves["credibility"] = model.membership(rows)
    keys = {"class": np.repeat(model.classes_, points), "x": np.tile(x, len(model.classes_))}
    return pd.DataFrame(keys | {name: values.T.ravel() for name, values in curves.items()})


def response_surface(
    model: Model, x: str, y: str, fixed: Fixed = None, points: int = 50
) -> pd.DataFrame:
    """`x`, `y`, `prediction` and `credibility` on a grid over two inputs' training ranges.

    For a classifier the predictions are labels, so the grid shows the class regions.
    """
    columns = columns_of(model, [x, y])
    scaling = model.ensemble_.inputs
    axes = np.linspace(scaling.low[columns], scaling.high[columns], points).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    rows = _rows(model, fixed, columns, grid)
    answers = {"prediction": model.predict(rows), "credibility": model.credibility(rows)}
    surface = pd.DataFrame({"x": grid[:, 0], "y": grid[:, 1], **answers})
    return surface.drop_duplicates(["x", "y"], ignore_index=True)  # a constant input has one value


def columns_of(model: Model, features: Sequence[str]) -> list[int]:
    """The positions of named inputs."""
    check_is_fitted(model)
    names = model.input_names_
    if unknown := [name for name in features if name not in names]:
        raise InputError(f"The model has no input {unknown[0]!r}; see its input_names_.")
    if len(set(features)) < len(features):
        raise InputError(f"Choose different inputs, not {list(features)}.")
    return [names.index(name) for name in features]


def _rows(model: Model, fixed: Fixed, columns: list[int], swept: Floats) -> pd.DataFrame | Floats:
    rows = np.tile(model.ensemble_.inputs.median, (len(swept), 1))
    if fixed:
        rows[:, columns_of(model, list(fixed))] = list(fixed.values())
    rows[:, columns] = swept
    named = hasattr(model, "feature_names_in_")
    return pd.DataFrame(rows, columns=model.input_names_) if named else rows
