"""Scores of a model's answers: rows × 1 for a number, rows × classes for probabilities."""

import numpy as np
from scipy.stats import rankdata

from foreload import metrics
from foreload.arrays import Floats
from foreload.errors import InputError
from foreload.tables.examples import Examples
from foreload.tables.settings import CLASS_METRICS, NUMBER_METRICS

# Past this share of rows in one class, accuracy would reward a model that ignores the others.
DOMINANT_SHARE = 0.8
# Of the interval around a score, and the bootstrap's draws for it.
CONFIDENCE, RESAMPLES = 0.9, 200


def choose_metric(examples: Examples, wanted: str | None) -> str:
    """The metric that picks the winner."""
    suitable = CLASS_METRICS if examples.classes else NUMBER_METRICS
    if wanted and wanted not in suitable:
        raise InputError(
            f"`metric` {wanted} does not suit a target of "
            f"{'classes' if examples.classes else 'numbers'}. Choose another, or set `task`."
        )
    if wanted or not examples.classes:
        return wanted or "rmse"
    return "f_score" if examples.outcomes.mean(axis=0).max() > DOMINANT_SHARE else "accuracy"


def as_loss(metric: str, value: float) -> float:
    """The score turned so that lower is better; an undefined one is worst."""
    return np.inf if np.isnan(value) else value if metric in ("mae", "rmse") else -value


def score(y: Floats, answers: Floats, inputs: int = 0) -> dict[str, float]:
    """Every metric of the task. Those of classes are means over the classes present in `y`."""
    if answers.shape[1] > 1:
        return _class_scores(y, answers)
    r2, freedom = metrics.r2(y, answers[:, 0]), len(y) - inputs - 1
    return {
        "mae": metrics.mae(y, answers[:, 0]),
        "rmse": metrics.rmse(y, answers[:, 0]),
        "r2": r2,
        "adjusted_r2": 1 - (1 - r2) * (len(y) - 1) / freedom if freedom > 0 else np.nan,
    }


def confusion(y: Floats, answers: Floats) -> np.ndarray:
    """Counts of rows, by actual class (down) and predicted class (across)."""
    classes = answers.shape[1]
    cells = y.astype(int) * classes + answers.argmax(axis=1)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _class_scores(y: Floats, answers: Floats) -> dict[str, float]:
    counts = confusion(y, answers)
    present = counts.any(axis=1)
    right, actual, called = (v[present] for v in (counts.diagonal(), counts.sum(1), counts.sum(0)))
    area = np.nan
    if present.sum() > 1:
        # The area under a class's ROC curve is the Mann-Whitney statistic of its probabilities.
        ranks = rankdata(answers[:, present], axis=0) * (y[:, None] == np.flatnonzero(present))
        area = np.mean((ranks.sum(axis=0) - actual * (actual + 1) / 2) / actual / (len(y) - actual))
    return {
        "accuracy": float(right.sum() / len(y)),
        "precision": float(np.mean(right / np.maximum(called, 1))),
        "recall": float(np.mean(right / actual)),
        "f_score": float(np.mean(2 * right / (actual + called))),
        "roc_auc": float(area),
    }


def score_range(y: Floats, answers: Floats, metric: str, seed: int) -> tuple[float, float]:
    """A 90% interval for a score, from the luck of which rows were tested."""
    if metric == "accuracy":
        from scipy.stats import binomtest

        # A bootstrap would call a perfect score on a few rows certain.
        right = int(confusion(y, answers).trace())
        low, high = binomtest(right, len(y)).proportion_ci(CONFIDENCE, method="wilson")
        return float(low), float(high)
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(y), size=len(y)) for _ in range(RESAMPLES))
    values = np.array([score(y[rows], answers[rows])[metric] for rows in draws])
    if np.isnan(values).all():
        return np.nan, np.nan
    low, high = np.nanquantile(values, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
