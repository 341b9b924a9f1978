"""Quinlan's C4.5 decision tree (1993), with his 1996 correction for numeric splits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, xlogy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foreload.arrays import Bools, Floats, Ints
from foreload.errors import InputError
from foreload.threads import one_thread

# Rows × features × classes searched at once: bounds the memory, and barely affects the speed.
CELLS_AT_ONCE = 2_000_000


@dataclass
class Node:
    """A leaf, or a test of one feature.

    A numeric test has two children: at most `threshold`, and above it. A categorical test has a
    child for each of `values`. `counts` is the weight of training rows in each class.
    """

    counts: Floats
    feature: int = -1
    threshold: float = np.nan
    values: tuple[float, ...] = ()
    children: list[int] = field(default_factory=list)

    def branches(self, cells: Floats) -> list[Bools]:
        """For each child, the cells that belong to it. A missing or unseen value has none."""
        if self.values:
            return [cells == value for value in self.values]
        return [cells <= self.threshold, cells > self.threshold]


@dataclass(eq=False, repr=False)
class C45Classifier(ClassifierMixin, BaseEstimator):
    """A tree grown by gain ratio, with multiway splits on categories and error-based pruning.

    A row with a missing value (NaN) or an unseen category goes down every branch, in proportion
    to the branches' training weight. Pruning replaces subtrees by leaves; it does not raise them.

    Args:
        categorical_features: indices of the columns that hold category codes.
        min_samples_leaf: at least two branches of a test must get this many rows.
        confidence: smaller values prune more; None does not prune.

    Attributes:
        nodes_: the tree, root first; `children` index this list.

    Examples:
        `C45Classifier(categorical_features=[0]).fit(X, labels).predict(new)`
    """

    categorical_features: Sequence[int] = ()
    min_samples_leaf: int = 2
    confidence: float | None = 0.25

    @one_thread()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the tree until no test gains information, then prune it."""
        table, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        if self.confidence is not None and not 0 < self.confidence < 1:
            raise InputError(f"confidence must lie between 0 and 1, not {self.confidence}.")
        categorical = np.isin(np.arange(table.shape[1]), self.categorical_features)
        if categorical.sum() != len(set(self.categorical_features)):
            raise InputError(f"categorical_features are column numbers below {table.shape[1]}.")
        self.classes_, codes = np.unique(labels, return_inverse=True)

        self.nodes_ = [Node(np.bincount(codes).astype(float))]
        pending = self._at_root(len(table))
        while pending:
            node, rows, weights = pending.pop()
            if node.counts.sum() - node.counts.max() < 1e-9:
                continue
            membership = (codes[rows, None] == np.flatnonzero(node.counts)) * weights[:, None]
            if not _choose_test(node, table[rows], membership, categorical, self.min_samples_leaf):
                continue
            branches = node.branches(table[rows, node.feature])
            sizes = np.array([weights[branch].sum() for branch in branches])
            for subset, shares in _deal(rows, weights, branches, sizes):
                node.children.append(len(self.nodes_))
                counts = np.bincount(codes[subset], shares, len(self.classes_))
                self.nodes_.append(Node(counts.astype(float)))
                pending.append((self.nodes_[-1], subset, shares))
        if self.confidence is not None:
            self.nodes_ = _pruned(self.nodes_, self.confidence)
        return self

    @one_thread()
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The class shares of the leaves that each row reaches."""
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        shares = np.zeros((len(table), len(self.classes_)))
        pending = self._at_root(len(table))
        while pending:
            node, rows, weights = pending.pop()
            if not node.children:
                shares[rows] += np.outer(weights, node.counts / node.counts.sum())
                continue
            children = [self.nodes_[child] for child in node.children]
            sizes = np.array([child.counts.sum() for child in children])
            dealt = _deal(rows, weights, node.branches(table[rows, node.feature]), sizes)
            pending += [
                (to, *part) for to, part in zip(children, dealt, strict=True) if len(part[0])
            ]
        return shares

    @one_thread()
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def _at_root(self, rows: int) -> list[tuple[Node, Ints, Floats]]:
        """A stack of work: a node, the rows that reach it, and the share of each that does."""
        return [(self.nodes_[0], np.arange(rows), np.ones(rows))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _deal(
    rows: Ints, weights: Floats, branches: list[Bools], sizes: Floats
) -> list[tuple[Ints, Floats]]:
    """Each branch's rows and weights; a row that belongs to none is shared among all."""
    undecided = ~np.any(branches, axis=0)
    return [
        (rows[branch | undecided], (weights * np.where(branch, 1, share))[branch | undecided])
        for branch, share in zip(branches, sizes / sizes.sum(), strict=True)
    ]


def _choose_test(node: Node, X: Floats, membership: Floats, categorical: Bools, least: int) -> bool:
    """Give `node` the test of highest gain ratio among those of at least average gain."""
    gain, split, threshold = np.zeros((3, X.shape[1]))
    numeric, width = np.flatnonzero(~categorical), max(1, CELLS_AT_ONCE // membership.size)
    for start in range(0, len(numeric), width):
        block = numeric[start : start + width]
        gain[block], split[block], threshold[block] = _numeric_tests(X[:, block], membership, least)
    for feature in np.flatnonzero(categorical):
        gain[feature], split[feature] = _categorical_test(X[:, feature], membership, least)
    useful = gain > 1e-9
    if not useful.any():
        return False
    # Without this bar, a test that splits off two rows would win on its tiny denominator.
    eligible = useful & (gain >= gain[useful].mean() - 1e-9)
    node.feature = int(np.argmax(np.divide(gain, split, out=np.zeros_like(gain), where=eligible)))
    if categorical[node.feature]:
        cells = X[:, node.feature]
        node.values = tuple(np.unique(cells[~np.isnan(cells)]).tolist())
    else:
        node.threshold = float(threshold[node.feature])
    return True


def _information(counts: Floats) -> Floats:
    """Entropy along the last axis times the total count, in nats."""
    counts = np.maximum(counts, 0)
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)


def _numeric_tests(X: Floats, membership: Floats, least: int) -> tuple[Floats, Floats, Floats]:
    """Gain, split information and threshold of each column's best cut."""
    order = np.argsort(X, axis=0)
    values = np.take_along_axis(X, order, axis=0)
    running = np.cumsum(membership[order] * ~np.isnan(values)[..., None], axis=0)
    known = running[-1]
    known_size, left_size = known.sum(axis=1), running.sum(axis=2)
    smallest = np.maximum(least, np.minimum(25, 0.1 * known_size / membership.shape[1]))
    allowed = np.minimum(left_size, known_size - left_size) >= smallest - 1e-9
    allowed[:-1] &= values[:-1] < values[1:]
    left = running[allowed]
    remaining = np.full(X.shape, np.inf)
    remaining[allowed] = _information(left) + _information(known[allowed.nonzero()[1]] - left)
    cut, columns = remaining.argmin(axis=0), np.arange(X.shape[1])
    # Naming one of many cuts costs information too, or numbers would always beat categories.
    naming = np.log(np.maximum(allowed.sum(axis=0), 1))
    gain = _information(known) - remaining[cut, columns] - naming
    below = left_size[cut, columns]
    split = _information(np.c_[below, known_size - below, membership.sum() - known_size])
    low, high = values[cut, columns], values[cut + 1, columns]
    middle = low / 2 + high / 2
    return gain, split, np.where(middle < high, middle, low)


def _categorical_test(cells: Floats, membership: Floats, least: int) -> tuple[float, float]:
    known = ~np.isnan(cells)
    values, branch = np.unique(cells[known], return_inverse=True)
    counts = np.zeros((len(values), membership.shape[1]))
    np.add.at(counts, branch, membership[known])
    sizes = counts.sum(axis=1)
    if (sizes >= least).sum() < 2:
        return 0.0, 0.0
    gain = _information(counts.sum(axis=0)) - _information(counts).sum()
    return float(gain), float(_information(np.append(sizes, membership[~known].sum())))


def _pruned(nodes: list[Node], confidence: float) -> list[Node]:
    """Make a leaf of each subtree whose pessimistic error count is no better than a leaf's."""
    counts = np.array([node.counts for node in nodes])
    size, right = counts.sum(axis=1), counts.max(axis=1)
    # The upper confidence limit of a binomial error rate is a quantile of the beta distribution.
    errors = size * betaincinv(size - right + 1, right, 1 - confidence)
    for index in reversed(range(len(nodes))):
        if children := nodes[index].children:
            if errors[index] <= errors[children].sum() + 0.1:
                nodes[index] = Node(nodes[index].counts)
            else:
                errors[index] = errors[children].sum()
    kept = [nodes[0]]
    for node in kept:
        first = len(kept)
        kept.extend(nodes[child] for child in node.children)
        node.children = list(range(first, len(kept)))
    return kept
