"""The rows and columns that one model of an ensemble learns from."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.ridge import ridge

CRITERIA = ("held-out", "all-rows", "none")
CHECK_SHARE = 0.3
# A GMDH search goes on only while its criterion falls by this share; less is mostly luck.
LEAST_GAIN = 0.002
# One model sees at most this many rows and columns; the rest add time, but little accuracy.
MAX_ROWS, MAX_COLUMNS = 20_000, 200
# A bootstrap sample is this many times the table's length. At 1 a model sees 63% of the rows and
# at 2 it sees 86%: clearly more accurate, with enough left out to calibrate on.
BOOTSTRAP_LENGTH = 2
SCREENING_ROUNDS = 8
# Added to a column's spread when screening, so that a flag set on a few rows does not look strong.
RARE_SPREAD = 0.1


@dataclass(frozen=True)
class Split:
    """Rows of the table: `fit` (A) sets coefficients and `check` (B) chooses the structure.

    Their lengths are the same for all models of an ensemble. `distinct` holds each drawn row once.
    """

    fit: Ints
    check: Ints
    distinct: Ints


@dataclass(frozen=True)
class Sample:
    """One model's task: the scaled table (columns, rows), a target, and its share of both."""

    features: Floats
    target: Floats
    split: Split
    columns: Ints

    def take(self, rows: Ints) -> tuple[Floats, Floats]:
        """This model's columns (columns, rows) and its target, on the given rows."""
        return self.features[np.ix_(self.columns, rows)], self.target[rows]


def draw_split(strata: Ints, bootstrap: bool, criterion: str, rng: np.random.Generator) -> Split:
    """Draw rows and split them, so that every stratum is present and no row is on both sides.

    With the criterion "all-rows" the check rows include the fit rows; with "none" both are all.
    """
    groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    share = min(MAX_ROWS / len(strata), BOOTSTRAP_LENGTH if bootstrap else 1)
    drawn = [rng.choice(rows, int(np.ceil(share * len(rows))), bootstrap) for rows in groups]
    distinct = np.concatenate([rng.permutation(np.unique(rows)) for rows in drawn])
    rows = rng.permutation(np.concatenate(drawn))
    if criterion == "none":
        return Split(rows, rows, distinct)
    # Strata lie one after another, so taking rows at even steps gives each its share.
    checked = distinct[np.diff(np.floor(CHECK_SHARE * np.arange(len(distinct) + 1))) > 0]
    is_check = np.isin(rows, checked)
    size = max(round(CHECK_SHARE * len(rows)), 1)
    fit = np.resize(rows[~is_check], len(rows) - size)
    if criterion == "all-rows":
        return Split(fit, rows, distinct)
    return Split(fit, np.resize(rows[is_check] if checked.size else rows, size), distinct)


def screen_columns(
    features: Floats, target: Floats, split: Split, limit: int = MAX_COLUMNS
) -> Ints:
    """The columns worth a model's time: those that vary, and at most `limit` of them.

    Of more, each round keeps those most correlated with what the earlier ones leave unexplained,
    so that copies of one strong column do not crowd out the rest. A constant target needs none.
    """
    values, wanted = features[:, split.distinct], target[split.distinct]
    varying = np.flatnonzero((np.ptp(values, axis=1) > 0) & (np.ptp(wanted) > 0))
    if len(varying) <= limit:
        return varying
    values = values[varying] - values[varying].mean(axis=1, keepdims=True)
    residual = wanted = (wanted - wanted.mean()).astype(values.dtype)
    spread, kept = values.std(axis=1) + RARE_SPREAD, np.zeros(len(varying), bool)
    for places in np.array_split(np.arange(limit), SCREENING_ROUNDS):
        strength = np.where(kept, -1, np.abs(values @ residual) / spread)
        kept[np.argsort(-strength, kind="stable")[: len(places)]] = True
        chosen = values[kept]
        residual = wanted - ridge(chosen.T, wanted, 1.0).astype(values.dtype) @ chosen
    return varying[kept]
