"""Features: the named, gap-free numbers that are made from each column."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.tables.examples import Examples

# A column with more categories is encoded by their mean target: one feature in place of hundreds.
MAX_ONE_HOT = 24
# A category's mean is shrunk toward the overall mean as if by this many rows.
PRIOR_ROWS = 5
CROSS_FITS = 5


@dataclass(frozen=True)
class Feature:
    """A function of column number `column`, which is `fill` where that is missing or unseen.

    It is the value itself, a lookup of the category in `table`, or (`flags_gap`) 1 where the value
    is missing. An indicator is 1 for the category `level`, and a target mean averages the output
    number `output`.
    """

    name: str
    column: int
    fill: float
    table: tuple[float, ...] = ()
    level: str | None = None
    output: int | None = None
    flags_gap: bool = False

    @property
    def is_indicator(self) -> bool:
        return self.flags_gap or self.level is not None


def features_of(examples: Examples, encoding: str, imputation: str) -> list[Feature]:
    """The features of every column."""
    features: list[Feature] = []
    for index, column in enumerate(examples.columns):
        values = examples.X[:, index]
        present = values[~np.isnan(values)]
        if column.levels:
            features += _category_features(examples, index, encoding)
        else:
            middle = np.mean if imputation == "mean" else np.median
            features.append(
                Feature(column.name, index, float(middle(present)) if len(present) else 0)
            )
        if len(present) < len(values) and (imputation == "flag" or len(column.levels) > 1):
            features.append(Feature(f"{column.name} is missing", index, 1, flags_gap=True))
    return features


def _category_features(examples: Examples, index: int, encoding: str) -> Iterator[Feature]:
    column = examples.columns[index]
    count, codes = len(column.levels), _codes(examples.X[:, index])
    shares = np.bincount(codes[codes >= 0], minlength=count) / len(codes)
    if count <= 2 or (encoding == "one-hot" and count <= MAX_ONE_HOT):
        # Of two categories, one says it all.
        for code in range(count == 2, count):
            table = tuple(np.eye(count)[code].tolist())
            level = column.levels[code]
            fill = float(shares[code] > 0.5 and count == 2)
            yield Feature(f"{column.name} is {level}", index, fill, table, level)
    elif encoding == "frequency":
        yield Feature(f"share of rows with this {column.name}", index, 0, tuple(shares.tolist()))
    else:
        outcomes = examples.outcomes
        for output in range(len(examples.classes) == 2, outcomes.shape[1]):
            *table, overall = _level_means(codes, outcomes[:, output], count).tolist()
            what = f"share of {examples.classes[output]}" if examples.classes else "mean target"
            yield Feature(f"{what} by {column.name}", index, overall, tuple(table), output=output)


def encode(
    features: list[Feature], X: Floats, *, own: Examples | None = None, fill: bool = True
) -> Floats:
    """Rows × features. With `fill=False`, gaps in numbers stay NaN.

    For the rows that the features were learned from, pass them as `own`: each row's target mean
    then comes from other rows, or it would give the row's own answer away.
    """
    encoded = np.empty((len(features), len(X)))
    outcomes = None if own is None else own.outcomes
    for feature, result in zip(features, encoded, strict=True):
        values = X[:, feature.column]
        if feature.flags_gap:
            result[:] = np.isnan(values)
        elif feature.output is not None and outcomes is not None:
            result[:] = _cross_fitted(
                _codes(values), outcomes[:, feature.output], len(feature.table)
            )
        elif feature.table:
            result[:] = np.array([*feature.table, feature.fill])[_codes(values)]
        else:
            result[:] = np.where(np.isnan(values), feature.fill, values) if fill else values
    return encoded.T


def strongest(features: list[Feature], examples: Examples, most: int) -> list[Feature]:
    """At most `most` features: those that correlate best with an output, in their own order."""
    if len(features) <= most:
        return features
    sample = examples.sample(5000, seed=0)
    X, outcomes = encode(features, sample.X, own=sample), sample.outcomes
    X, outcomes = X - X.mean(axis=0), outcomes - outcomes.mean(axis=0)
    norms = np.outer(np.linalg.norm(X, axis=0), np.linalg.norm(outcomes, axis=0))
    strength = (np.abs(X.T @ outcomes) / np.where(norms > 0, norms, np.inf)).max(axis=1)
    return [features[index] for index in np.sort(np.argsort(-strength, kind="stable")[:most])]


def strongest_columns(examples: Examples, most: int) -> list[int]:
    """The numbers of at most `most` columns: all of them, or those with the strongest features."""
    if len(examples.columns) <= most:
        return list(range(len(examples.columns)))
    features = strongest(features_of(examples, "target-mean", "median"), examples, most)
    return sorted({feature.column for feature in features})


def _codes(values: Floats) -> Ints:
    """Category codes, with -1 for a missing or unseen one."""
    return np.where(np.isnan(values), -1, values).astype(int)


def _level_means(codes: Ints, outcome: Floats, count: int) -> Floats:
    """The shrunk mean of each category, then the overall mean, which serves the code -1."""
    known, overall = codes >= 0, outcome.mean()
    totals = np.bincount(codes[known], outcome[known], count + 1)
    sizes = np.bincount(codes[known], minlength=count + 1)
    return (totals + PRIOR_ROWS * overall) / (sizes + PRIOR_ROWS)


def _cross_fitted(codes: Ints, outcome: Floats, count: int) -> Floats:
    means = np.empty(len(codes))
    parts = np.random.default_rng(0).permutation(len(codes)) % CROSS_FITS
    for part in range(CROSS_FITS):
        own = parts == part
        means[own] = _level_means(codes[~own], outcome[~own], count)[codes[own]]
    return means
