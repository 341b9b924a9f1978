"""A learner's settings and tables, checked, with clear refusals of what it cannot use."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from foreload.errors import InputError


def require_counts(model: BaseEstimator, **least: int) -> None:
    """Refuse each named setting that is not a whole number of at least the given size."""
    for name, minimum in least.items():
        if not isinstance(value := getattr(model, name), Integral) or value < minimum:
            raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def require_choice(name: str, values: Iterable[str], allowed: Iterable[str]) -> None:
    """Refuse a setting unless it has one or more values, all of them allowed."""
    if not values or any(value not in allowed for value in values):
        raise InputError(f"{name} must be from {', '.join(allowed)}; got {values!r}.")


def generator(random_state: Any) -> np.random.Generator:
    """From any `random_state` that scikit-learn accepts."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def _diagnosis(X: ArrayLike) -> str:
    """Name the column at fault, which scikit-learn's messages do not."""
    for name, column in X.items() if isinstance(X, pd.DataFrame) else ():
        if not pd.api.types.is_numeric_dtype(column):
            return f"Column {name!r} is not numeric. Encode it, as `foreload.learn` does. "
        if column.isna().any():
            return f"Column {name!r} has missing values. Fill them, as `foreload.learn` does. "
    return ""


def validated(model: BaseEstimator, X: ArrayLike, **options: Any) -> Any:
    """scikit-learn's `validate_data` for finite numbers, with our own error."""
    try:
        return validate_data(model, X, dtype=np.float64, **options)
    except ValueError as error:
        raise InputError(_diagnosis(X) + str(error)) from error
