"""From examples with gaps and categories to the matrix that a learner takes.

Everything is learned from the training rows alone, and is quick enough to be rebuilt on loading.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.neighbors import NearestNeighbors

from foreload.arrays import Bools, Floats
from foreload.learners.scaling import bounds
from foreload.tables.examples import Examples
from foreload.tables.features import Feature, encode, features_of, strongest

# A row beyond so many standard deviations is dropped, while this share of the rows is kept. None
# is dropped from a class with less than the last share.
OUTLIER_SIGMAS, KEPT_SHARE, SMALL_CLASS = 4, 0.95, 0.1
CLIP_QUANTILES = (0.01, 0.99)
# Ranks are read off so many quantiles, and run to ± this, which gives them a spread of 1.
RANK_QUANTILES, RANK_LIMIT = 51, 1.7
# Rows that gaps are filled from, and how many of the nearest are averaged: more is slower.
DONORS, NEIGHBOURS = 500, 5
# Balancing grows a class by at most this factor; more only repeats the same few rows.
MOST_GROWTH = 10

GENES = {
    "imputation": ("median", "mean", "neighbours", "flag"),
    "encoding": ("one-hot", "target-mean", "frequency"),
    "outliers": ("keep", "clip", "drop"),
    "scaling": ("z-score", "range", "softmax", "rank"),
    "pca": ("none", "99%", "90%"),
    "balance": ("none", "oversample", "smote"),
}


@dataclass(frozen=True)
class Recipe:
    """One choice for each of `GENES`. The scaling may also be "none"."""

    imputation: str = "median"
    encoding: str = "one-hot"
    outliers: str = "keep"
    scaling: str = "z-score"
    pca: str = "none"
    balance: str = "none"

    def readable(self) -> "Recipe":
        """Without the steps that would take equations and rules out of the user's own units."""
        outliers = "keep" if self.outliers == "clip" else self.outliers
        return replace(self, encoding="one-hot", outliers=outliers, scaling="none", pca="none")


class Preprocessor:
    """A recipe fitted to examples.

    `features` are the columns before scaling and PCA; `dropped` more were cut to meet
    `max_features`. `X` and `y` are the rows to train on, after outlier removal and balancing.
    """

    def __init__(self, recipe: Recipe, examples: Examples, max_features: int, seed: int) -> None:
        self.recipe = recipe
        rng = np.random.default_rng(seed)
        features = features_of(examples, recipe.encoding, recipe.imputation)
        kept = strongest(features, examples, max_features)
        self.dropped = len(features) - len(kept)
        self.features: list[Feature] = kept
        self._amounts = np.array([not feature.is_indicator for feature in kept], dtype=bool)

        X = encode(kept, examples.X, own=examples)
        self._donors: Floats = np.empty((0, len(kept)))
        if recipe.imputation == "neighbours":
            self._donors = encode(kept, examples.sample(DONORS, seed).X, fill=False)
            self._spread = _positive(X.std(axis=0))
            X = self._imputed(X, examples.X)
        self.low, self.high = widened(X)
        if recipe.outliers == "clip":
            low, high = np.quantile(X, CLIP_QUANTILES, axis=0)
            wide = self._amounts & (low < high)
            self.low, self.high = np.where(wide, low, self.low), np.where(wide, high, self.high)
        X, y = np.clip(X, self.low, self.high), examples.y
        if recipe.outliers == "drop":
            usual = _usual_rows(X[:, self._amounts], examples)
            X, y = X[usual], y[usual]

        self._fit_scaling(X[:, self._amounts])
        X = self._scaled(X)
        self._pca = None
        if recipe.pca != "none" and np.ptp(X, axis=0).any():
            self._pca = PCA(int(recipe.pca.rstrip("%")) / 100).set_output(transform="default")
            X = self._pca.fit_transform(X)
        if examples.classes:
            X, y = _balanced(X, y, recipe.balance, rng)
        self.X, self.y = X, y

    def transform(self, X: Floats) -> Floats:
        """New rows as the learner takes them. Values far outside the training range are clipped."""
        encoded = np.clip(encode(self.features, X), self.low, self.high)
        scaled = self._scaled(self._imputed(encoded, X))
        return scaled if self._pca is None else self._pca.transform(scaled)

    def _imputed(self, encoded: Floats, X: Floats) -> Floats:
        """Fill each gap with the mean of the nearest donors."""
        if not len(self._donors):
            return encoded
        gaps = np.isnan(X[:, [feature.column for feature in self.features]]) & self._amounts
        incomplete = np.flatnonzero(gaps.any(axis=1))
        for start in range(0, len(incomplete), DONORS):
            rows = incomplete[start : start + DONORS]
            known = np.where(gaps[rows], np.nan, encoded[rows])
            distances = nan_euclidean_distances(known / self._spread, self._donors / self._spread)
            count = min(NEIGHBOURS, len(self._donors))
            nearest = self._donors[np.argpartition(distances, count - 1, axis=1)[:, :count]]
            counts = (~np.isnan(nearest)).sum(axis=1)
            means = np.nansum(nearest, axis=1) / np.maximum(counts, 1)
            encoded[rows] = np.where(gaps[rows] & (counts > 0), means, encoded[rows])
        return encoded

    def _fit_scaling(self, amounts: Floats) -> None:
        if self.recipe.scaling == "rank":
            self._quantiles = np.quantile(amounts, np.linspace(0, 1, RANK_QUANTILES), axis=0)
        elif self.recipe.scaling == "range":
            half = np.ptp(amounts, axis=0) / 2
            self._centre, self._scale = amounts.min(axis=0) + half, _positive(half)
        else:
            self._centre, self._scale = amounts.mean(axis=0), _positive(amounts.std(axis=0))

    def _scaled(self, X: Floats) -> Floats:
        """Amounts brought to a spread of about 1; indicators stay 0 or 1."""
        if self.recipe.scaling == "rank":
            ranks = np.linspace(-RANK_LIMIT, RANK_LIMIT, len(self._quantiles))
            for column, knots in zip(np.flatnonzero(self._amounts), self._quantiles.T, strict=True):
                X[:, column] = np.interp(X[:, column], knots, ranks)
        elif self.recipe.scaling != "none":
            scores = (X[:, self._amounts] - self._centre) / self._scale
            soft = self.recipe.scaling == "softmax"
            X[:, self._amounts] = 4 * expit(scores) - 2 if soft else scores
        return X


def widened(values: Floats) -> tuple[Floats, Floats]:
    """The bounds that inputs and predictions are held to. What was never negative stays so."""
    low, high = bounds(values.T)
    return np.where(values.min(axis=0) < 0, low, np.maximum(low, 0)), high


def _positive(scales: Floats) -> Floats:
    return np.where(scales > 0, scales, 1.0)


def _usual_rows(amounts: Floats, examples: Examples) -> Bools:
    """Rows with no extreme value, and all those of a small class."""
    values = amounts if examples.classes else np.c_[amounts, examples.y]
    scores = np.abs(values - values.mean(axis=0)) / _positive(values.std(axis=0))
    worst = scores.max(axis=1, initial=0)
    needed = np.bincount(examples.labels)[examples.labels] < SMALL_CLASS * len(examples)
    return needed | (worst <= max(OUTLIER_SIGMAS, np.quantile(worst, KEPT_SHARE)))


def _balanced(X: Floats, y: Floats, method: str, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Add copies of rows of the smaller classes, or (SMOTE) points between close ones."""
    if method == "none":
        return X, y
    labels, sizes = np.unique(y, return_counts=True)
    blocks = [(X, y)]
    for label, size in zip(labels, sizes, strict=True):
        if not (wanted := min(sizes.max(), MOST_GROWTH * size) - size):
            continue
        members = X[y == label]
        added = members[rng.integers(size, size=wanted)]
        if method == "smote" and size > 1:
            search = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, size)).fit(members)
            nearest = search.kneighbors(added, return_distance=False)
            partners = nearest[np.arange(wanted), rng.integers(1, nearest.shape[1], wanted)]
            added += rng.random((wanted, 1)) * (members[partners] - added)
        blocks.append((added, np.full(wanted, label)))
    return np.concatenate([X for X, _ in blocks]), np.concatenate([y for _, y in blocks])
