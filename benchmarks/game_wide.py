"""GAME beside LightGBM and a linear model, on tables with few rows and many inputs.

    FORELOAD_DATA=... python benchmarks/game_wide.py [TABLE ...] [--seeds 2]

Each seed draws a table's training rows anew, and tests on up to 2,000 others. Numbers are scored
by RMSE over the target's standard deviation, classes by the share wrong.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from game_accuracy import LEARNERS
from scipy.ndimage import gaussian_filter1d
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

Rows = tuple[np.ndarray, np.ndarray]
Random = np.random.Generator
DRAWN, TESTED = 2600, 2000


def weighted_sum(rng: Random, inputs: int, informative: int, noise: float) -> Rows:
    """Independent inputs, of which the first few count alike."""
    X = rng.normal(size=(DRAWN, inputs))
    return X, X[:, :informative].sum(axis=1) / informative**0.5 + rng.normal(0, noise, DRAWN)


def shifted_means(rng: Random, inputs: int, informative: int, distance: float) -> Rows:
    X, y = rng.normal(size=(DRAWN, inputs)), rng.integers(2, size=DRAWN)
    X[:, :informative] += y[:, None] * distance / informative**0.5
    return X, y


def thresholds(rng: Random, inputs: int) -> Rows:
    X = rng.normal(size=(DRAWN, inputs))
    rule = (X[:, 0] > 0.5) | ((np.abs(X[:, 1]) < 0.7) & (X[:, 2] > -0.5))
    return X, rule ^ (rng.random(DRAWN) < 0.03)


def echoes(rng: Random, bands: int) -> Rows:
    """Smooth spectra of two objects, each of which looks different from every angle."""
    y, angle = rng.integers(2, size=DRAWN), rng.integers(200, size=DRAWN)
    shapes = gaussian_filter1d(rng.normal(size=(2, 200, bands)), 2, axis=2)
    shapes = gaussian_filter1d(shapes, 3, axis=1)
    noise = gaussian_filter1d(rng.normal(size=(DRAWN, bands)), 1, axis=1)
    return np.exp(0.5 * (shapes[y, angle] / shapes.std() + 1.8 * noise)), y


def absorbance(rng: Random, bands: int) -> Rows:
    """Spectra of mixtures, which saturate; the target is one concentration."""
    amounts = rng.uniform(size=(DRAWN, 8))
    pure = np.abs(gaussian_filter1d(rng.normal(size=(8, bands)), 6, axis=1))
    spectra = np.tanh(amounts @ pure / (3 * pure.mean())) * rng.normal(1, 0.05, (DRAWN, 1))
    return spectra + rng.normal(0, 0.02, spectra.shape), amounts[:, 0]


def words(rng: Random, inputs: int, classes: int) -> Rows:
    """Flags that are seldom set; each class favours a tenth of them."""
    rates = 0.4 / np.arange(3, inputs + 3) ** 0.55 * (1 + 2 * (rng.random((classes, inputs)) < 0.1))
    y = rng.integers(classes, size=DRAWN)
    return (rng.random((DRAWN, inputs)) < rates[y]).astype(float), y


def spreads(rng: Random, inputs: int) -> Rows:
    """The classes differ more in spread than in mean, as in Breiman's ringnorm."""
    X, y = rng.normal(size=(DRAWN, inputs)), rng.integers(2, size=DRAWN)
    return np.where(y[:, None], 1.5 * X, X + 0.2), y


def genes(rng: Random, inputs: int) -> Rows:
    """Skewed inputs in correlated blocks of 20; three classes move five of the blocks."""
    y, blocks = rng.integers(3, size=DRAWN), rng.normal(size=(DRAWN, inputs // 20))
    blocks[:, :5] += 1.2 * rng.normal(size=(3, 5))[y]
    return np.exp(0.5 * (blocks.repeat(20, axis=1) + rng.normal(size=(DRAWN, inputs)))), y


def clusters(rng: Random, inputs: int) -> Rows:
    """Guyon's clusters on the corners of a cube, as in Madelon."""
    settings = {"n_informative": 5, "n_redundant": 15, "n_clusters_per_class": 4, "class_sep": 1.5}
    return datasets.make_classification(DRAWN, inputs, random_state=_seed(rng), **settings)


def friedman(rng: Random, inputs: int) -> Rows:
    return datasets.make_friedman1(DRAWN, inputs, noise=1, random_state=_seed(rng))


def factors(rng: Random, inputs: int) -> Rows:
    """Every input is a noisy mixture of three factors, and the target is curved in those."""
    z = rng.normal(size=(DRAWN, 3))
    X = z @ rng.normal(size=(3, inputs)) + rng.normal(size=(DRAWN, inputs))
    return X, z[:, 0] * z[:, 1] + np.sin(1.5 * z[:, 2]) + rng.normal(0, 0.3, DRAWN)


def public(rng: Random, source: str, noise: int = 0) -> Rows:
    """A table of scikit-learn or of the data folder, with `noise` more inputs that say nothing."""
    if loader := getattr(datasets, f"load_{source}", None):
        X, y = loader(return_X_y=True)
    else:
        folder = Path(os.environ["FORELOAD_DATA"], "tables")
        table = pd.read_csv(next(folder.glob(f"{source}.csv*")))
        y, inputs = table.pop("target").to_numpy(), pd.get_dummies(table).astype(float)
        X = inputs.fillna(inputs.median()).to_numpy()
    return np.c_[X, rng.normal(size=(len(X), noise))], y


def cut(draw: Callable[[Random], Rows], label: Callable[[np.ndarray], np.ndarray]) -> Any:
    """The same table with its target turned into classes."""
    return lambda rng: ((rows := draw(rng))[0], label(rows[1]))


def _seed(rng: Random) -> int:
    return int(rng.integers(2**31))


class Table(NamedTuple):
    kind: str
    rows: int
    draw: Callable[[Random], Rows]


_digits = partial(public, source="digits")
TABLES = {
    "many-weak": Table("classes", 120, lambda r: shifted_means(r, 600, 400, 4)),
    "few-strong": Table("classes", 100, lambda r: shifted_means(r, 1000, 4, 3)),
    "thresholds": Table("classes", 300, lambda r: thresholds(r, 100)),
    "echoes": Table("classes", 170, lambda r: echoes(r, 60)),
    "words": Table("classes", 300, lambda r: words(r, 1000, 2)),
    "digits-in-3": Table("classes", 150, cut(_digits, lambda y: y % 3)),
    "digits-odd": Table("classes", 250, cut(_digits, lambda y: y % 2)),
    "cancer": Table("classes", 80, lambda r: public(r, "breast_cancer")),
    "credit": Table("classes", 200, lambda r: public(r, "german_credit")),
    "ads": Table("classes", 300, lambda r: public(r, "internet_ads_adbench")),
    "weak-sum": Table("numbers", 200, lambda r: weighted_sum(r, 300, 300, 0.3)),
    "short-sum": Table("numbers", 100, lambda r: weighted_sum(r, 500, 5, 0.5)),
    "friedman": Table("numbers", 250, lambda r: friedman(r, 40)),
    "absorbance": Table("numbers", 100, lambda r: absorbance(r, 200)),
    "concrete": Table("numbers", 200, lambda r: public(r, "concrete", 60)),
    # These had no part in the design.
    "spreads": Table("classes", 280, lambda r: spreads(r, 34)),
    "genes": Table("classes", 60, lambda r: genes(r, 2000)),
    "clusters": Table("classes", 600, lambda r: clusters(r, 200)),
    "topics": Table("classes", 200, lambda r: words(r, 400, 4)),
    "wine": Table("classes", 70, lambda r: public(r, "wine", 100)),
    "pima": Table("classes", 150, lambda r: public(r, "pima_diabetes", 40)),
    "factors": Table("numbers", 200, lambda r: factors(r, 80)),
    "boston": Table("numbers", 150, lambda r: public(r, "boston_housing", 30)),
    "diabetes": Table("numbers", 120, lambda r: public(r, "diabetes", 200)),
}
LINEAR = {
    "classes": lambda **_: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "numbers": lambda **_: make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 5, 15))),
}


def split(table: Table, seed: int) -> tuple[Rows, Rows]:
    """The training rows and the test rows."""
    X, y = table.draw(rng := np.random.default_rng(seed))
    train, test = np.split(rng.permutation(len(y))[: table.rows + TESTED], [table.rows])
    return (X[train], y[train]), (X[test], y[test])


def error(kind: str, predicted: np.ndarray, y: np.ndarray) -> float:
    if kind == "classes":
        return float(np.mean(predicted != y))
    return float(np.sqrt(np.mean((predicted - y) ** 2)) / y.std())


def main() -> None:
    plain = {kind: partial(game, wide=False) for kind, game in LEARNERS["GAME"].items()}
    learners = {"GAME": LEARNERS["GAME"], "wide=False": plain, **LEARNERS, "Linear": LINEAR}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--learners", nargs="+", choices=learners, default=list(learners))
    options = parser.parse_args()
    print("| Table | Size |", " | ".join(options.learners), "| CPU s |")
    print("|---" * (3 + len(options.learners)) + "|")
    for name in options.tables:
        table, started = TABLES[name], time.process_time()
        errors = np.empty((options.seeds, len(options.learners)))
        for seed in range(options.seeds):
            (X, y), (new, actual) = split(table, seed)
            for at, learner in enumerate(options.learners):
                model = learners[learner][table.kind](random_state=0).fit(X, y)
                errors[seed, at] = error(table.kind, model.predict(new), actual)
        cells = " | ".join(f"{mean:.3f}" for mean in errors.mean(axis=0))
        seconds = (time.process_time() - started) / options.seeds
        print(f"| {name} | {len(X)} × {X.shape[1]:,} | {cells} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
