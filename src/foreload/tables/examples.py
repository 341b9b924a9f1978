"""Rows to learn from, and how they are sampled and dealt into folds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.tables.columns import DATE_PARTS, Column

# A sample keeps this many rows of every class that has them, however rare the class is.
LEAST_PER_CLASS = 10
# Rows are in time order if this share of the steps between dates go one way, as they also do for
# several meters in turn. With fewer dates than the second number, they are labels.
ORDERED_SHARE, LEAST_DATES = 0.8, 10


@dataclass(frozen=True)
class Examples:
    """`X` (rows × columns) and `y` hold each column's `Column.values`; `y` is never missing."""

    columns: tuple[Column, ...]
    target: Column
    X: Floats
    y: Floats

    def __len__(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> tuple[str, ...]:
        """The target's classes; empty when it is a number."""
        return self.target.levels

    @property
    def labels(self) -> Ints:
        """Each row's class, and 0 throughout when the target is a number."""
        return self.y.astype(int) if self.classes else np.zeros(len(self), dtype=int)

    @property
    def outcomes(self) -> Floats:
        """The perfect answer, rows × outputs: the number, or a 0/1 column for each class."""
        return np.eye(len(self.classes))[self.labels] if self.classes else self.y[:, None]

    @property
    def time_column(self) -> int | None:
        """The index of the first date by which the rows are in order, if there is one."""
        for index, column in enumerate(self.columns):
            if column.part == DATE_PARTS[0]:
                times = self.X[~np.isnan(self.X[:, index]), index]
                steps = np.sign(np.diff(times))
                most = max((steps > 0).sum(), (steps < 0).sum())
                dated = len(times) > len(self) / 2 and len(np.unique(times)) >= LEAST_DATES
                if dated and most >= ORDERED_SHARE * np.count_nonzero(steps):
                    return index
        return None

    def typical(self, index: int) -> float:
        """A column's median, or its most common category."""
        values = self.X[~np.isnan(self.X[:, index]), index]
        if not len(values):
            return np.nan
        if self.columns[index].levels:
            return float(np.bincount(values[values >= 0].astype(int), minlength=1).argmax())
        return float(np.quantile(values, 0.5, method="lower"))

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows])

    def without(self, rows: Ints) -> Self:
        return self.take(np.delete(np.arange(len(self)), rows))

    def sample(self, most: int, seed: int) -> Self:
        """At most `most` random rows in their own order, with every class among them."""
        if len(self) <= most:
            return self
        order = np.random.default_rng(seed).permutation(len(self))
        labels = pd.Series(self.labels[order])
        reserved = min(LEAST_PER_CLASS, most // max(len(self.classes), 1))
        optional = labels.groupby(labels).cumcount().to_numpy() >= reserved
        return self.take(np.sort(order[np.argsort(optional, kind="stable")[:most]]))

    def originals(self) -> Ints:
        """A number for each row, shared by copies of one record.

        Where the columns allow so few combinations that rows coincide by chance, as in a truth
        table, equal rows are separate observations and are not taken for copies.
        """
        frame = pd.DataFrame(np.c_[self.X, self.y])
        groups, distinct = pd.factorize(pd.util.hash_pandas_object(frame, index=False))
        too_few = max(10, 5 * len(self.classes))  # To give every fold a row.
        if len(distinct) == len(self) or len(distinct) < too_few:
            return np.arange(len(self))
        combinations = np.log(frame.iloc[:, :-1].nunique(dropna=False)).sum()
        return groups if combinations > 2 * np.log(len(self)) else np.arange(len(self))

    def folds(self, count: int, seed: int) -> Ints:
        """A fold for each row, from 0. Classes are spread evenly, and copies stay together.

        The last fold is the last to get a row of each class, so it has none of a class with
        fewer than `count` rows. Rows in time order are dealt in periods, the latest one last:
        neighbours are too alike to test each other.
        """
        if (index := self.time_column) is not None:
            return self._periods(pd.Series(self.X[:, index]).ffill().bfill(), count)
        groups = self.originals()
        labels = self.labels[np.unique(groups, return_index=True)[1]]
        order = np.random.default_rng(seed).permutation(len(labels))
        shuffled = pd.Series(labels[order])
        folds = np.empty(len(labels), dtype=int)
        folds[order] = shuffled.groupby(shuffled).cumcount() % count
        return folds[groups]

    def _periods(self, times: pd.Series, count: int) -> Ints:
        """Rows of one time stay together. A class that one period holds whole is dealt apart."""

        def periods(times: pd.Series) -> pd.Series:
            shares = (times.rank(method="dense") - 1) / max(times.nunique(), count)
            return (shares * count).astype(int)

        whole, own = periods(times), times.groupby(self.labels).transform(periods)
        return whole.where(whole.groupby(self.labels).transform("nunique") > 1, own).to_numpy()

    def to_frame(self) -> pd.DataFrame:
        """The rows with their categories spelled out, the target last."""
        cells = {}
        for column, values in zip((*self.columns, self.target), (*self.X.T, self.y), strict=True):
            codes = np.nan_to_num(values, nan=-1).astype(int) if column.levels else None
            cells[column.name] = (
                values if codes is None else pd.Categorical.from_codes(codes, column.levels)
            )
        return pd.DataFrame(cells)
