"""IF-THEN rules: one for each leaf of a CART or C4.5 tree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.tables.columns import DATE_PARTS, Column
from foreload.tables.fitted import Fitted


@dataclass(frozen=True)
class _Range:
    """The values of one column that a path allows: (low, high], or categories by code."""

    low: float = -np.inf
    high: float = np.inf
    only: int | None = None
    barred: tuple[int, ...] = ()


_Path = dict[Column, _Range]
_Leaf = tuple[_Path, float, Floats]


def rules(fitted: Fitted) -> pd.DataFrame:
    """The columns if, then, rows, and for classes the share of those rows that are `right`."""
    classes, target = fitted.examples.classes, fitted.examples.target.name
    leaves = _c45_leaves if fitted.name == "c45" else _cart_leaves
    grown = hasattr(fitted.estimator, "nodes_") or hasattr(fitted.estimator, "tree_")
    found = []
    for path, count, value in leaves(fitted) if grown else ():
        rule: dict[str, Any] = {"if": " AND ".join(map(_words, path, path.values())) or "always"}
        if classes:
            rule["then"] = f"{target} is {classes[fitted.labels[value.argmax()]]}"
            rule |= {"rows": round(count), "right": value.max() / value.sum()}
        else:
            rule |= {"then": f"{target} ≈ {_rounded(value[0])}", "rows": round(count)}
        found.append(rule)
    return pd.DataFrame(sorted(found, key=lambda rule: -rule["rows"]))


def _with(path: _Path, column: Column, **changes: Any) -> _Path:
    return path | {column: replace(path.get(column, _Range()), **changes)}


def _cart_leaves(fitted: Fitted) -> Iterator[_Leaf]:
    assert fitted.preprocessor is not None
    tree, X = fitted.estimator.tree_, fitted.preprocessor.X
    pending: list[tuple[int, _Path]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        if tree.children_left[node] < 0:
            yield path, tree.n_node_samples[node], tree.value[node, 0]
            continue
        feature = fitted.preprocessor.features[tree.feature[node]]
        column = fitted.examples.columns[feature.column]
        if feature.flags_gap:
            column = Column(column.name, "category", ("missing",))
        if feature.is_indicator:
            code = 0 if feature.level is None else column.levels.index(feature.level)
            below = _with(path, column, barred=(*path.get(column, _Range()).barred, code))
            above = _with(path, column, only=code)
        else:
            column = Column(feature.name) if feature.table else column
            cut = _simplest_cut(X[:, tree.feature[node]], tree.threshold[node])
            below, above = _with(path, column, high=cut), _with(path, column, low=cut)
        pending += [(tree.children_right[node], above), (tree.children_left[node], below)]


def _c45_leaves(fitted: Fitted) -> Iterator[_Leaf]:
    nodes = fitted.estimator.nodes_
    pending: list[tuple[int, _Path]] = [(0, {})]
    while pending:
        index, path = pending.pop()
        node = nodes[index]
        if not node.children:
            yield path, node.counts.sum(), node.counts
            continue
        source = fitted.columns[node.feature]
        column = fitted.examples.columns[source]
        if node.values:
            paths = [_with(path, column, only=int(code)) for code in node.values]
        else:
            cut = _simplest_cut(fitted.examples.X[:, source], node.threshold)
            paths = [_with(path, column, high=cut), _with(path, column, low=cut)]
        pending += zip(node.children, paths, strict=True)


def _simplest_cut(values: Floats, cut: float) -> float:
    """The number with the fewest digits that parts the training values as `cut` does."""
    below = values[values <= cut].max(initial=-np.inf)
    above = values[values > cut].min(initial=np.inf)
    rounded = (float(f"{near:.{digits}g}") for digits in range(1, 18) for near in (cut, below))
    return next((number for number in rounded if below <= number < above), cut)


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _words(column: Column, allowed: _Range) -> str:
    if column.levels:
        rest = [code for code in range(len(column.levels)) if code not in allowed.barred]
        only = rest[0] if allowed.only is None and len(rest) == 1 else allowed.only
        if only is not None:
            return f"{column.name} is {column.levels[only] if only >= 0 else 'a rare category'}"
        return f"{column.name} is not {' or '.join(column.levels[c] for c in allowed.barred)}"
    dated = column.part == DATE_PARTS[0]
    name = column.source if dated else column.name

    def shown(cut: float) -> str:
        if dated:
            return str(np.datetime64(int(cut * 1440), "m")).replace("T", " ").removesuffix(" 00:00")
        return f"{cut:.15g}"

    if allowed.low == -np.inf:
        return f"{name} ≤ {shown(allowed.high)}"
    if allowed.high == np.inf:
        return f"{name} > {shown(allowed.low)}"
    return f"{shown(allowed.low)} < {name} ≤ {shown(allowed.high)}"
