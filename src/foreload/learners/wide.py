"""GAME on tables with few rows for their inputs.

There, evolution seldom draws the inputs that matter, its few check rows reward luck, and a closing
perceptron has too many weights. So cross-validation first finds how many inputs count. If they are
few, the model is evolved on those alone. If many, one kernel ridge regression reads them all.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from foreload.arrays import Bools, Floats, Ints
from foreload.learners.graph import Graph, Unit
from foreload.learners.kernels import kernel_matrix, solve_dual, spanning_rows
from foreload.learners.polish import Polished, bounded, logistic_of
from foreload.learners.relevance import by_relevance
from foreload.learners.ridge import solve_ridge
from foreload.learners.sampling import MAX_COLUMNS, Sample
from foreload.learners.units import RadialBasis, linear

# A sample is wide with at least so many inputs, under so many rows for each, and so many in all.
LEAST_INPUTS, ROWS_PER_INPUT, ROWS = 20, 20, (20, 2000)
# Rows and folds of the cross-validation: more choose more surely, at cubic cost.
TRIAL_ROWS, FOLDS = 500, 5
# The numbers of inputs that are tried. Past `MAX_COLUMNS`, only the linear kernel reads them.
SIZES = (3, 5, 8, 14, 32, 80, MAX_COLUMNS, 4000)
# The ridges tried for each sharpness of the Gaussian kernel; that of 0 is the linear kernel.
RIDGES = {0.0: (0.003, 0.03, 0.3, 3.0), 0.6: (0.01, 0.1, 1.0), 2.0: (0.01, 0.1, 1.0)}
# Fewer inputs must beat all of them by so many standard errors, or luck would often drop some.
CAUTION = 1.0
# Up to so many inputs are few. Of many, evolution gets the second number.
FEW_INPUTS, EVOLVED_INPUTS = 14, 48
# More centres follow the kernel machine more closely. They lengthen the equations, as decimals do.
MAX_CENTRES, CENTRE_DECIMALS = 120, 2
# Enough for a logistic fit of two coefficients to settle.
NEWTON_STEPS = 8


@dataclass(frozen=True)
class WideSample(Sample):
    """`columns` are those to evolve on, and `kernel` is the evolved model's rival.

    The evolved model's cost is `comparable` unless its columns were picked from more.
    """

    kernel: Polished
    comparable: bool


class _Choice(NamedTuple):
    size: int
    sharpness: float
    ridge: float


def narrowed(sample: Sample, classes: bool, rng: np.random.Generator) -> Sample:
    """The sample on its most useful columns, if it is wide; a `WideSample` if those are many."""
    if not _is_wide(sample):
        return sample
    rows = rng.permutation(sample.split.distinct)
    varying = np.flatnonzero(np.ptp(sample.features[:, rows], axis=1) > 0)
    features, target = sample.features[np.ix_(varying, rows)], sample.target[rows].astype("f4")
    choice, link, loss = _choose(features[:, :TRIAL_ROWS], target[:TRIAL_ROWS], classes)
    order = by_relevance(features, target)
    if choice.size <= FEW_INPUTS:
        return replace(sample, columns=np.sort(varying[order[: choice.size]]))
    read = np.sort(order[: choice.size])
    graph = _graph(varying[read], features[read].astype(float), target, choice, link, classes)
    cost = len(rows) * (loss if classes else np.log(loss))
    kernel = Polished(bounded(graph, sample.features[:, rows]), cost)
    evolved = np.sort(varying[order[:EVOLVED_INPUTS]])
    comparable = len(evolved) == len(varying)
    return WideSample(sample.features, sample.target, sample.split, evolved, kernel, comparable)


def _is_wide(sample: Sample) -> bool:
    rows, inputs = len(sample.split.distinct), len(sample.columns)
    return inputs >= LEAST_INPUTS and ROWS[0] <= rows <= min(ROWS_PER_INPUT * inputs, ROWS[1])


def _choose(features: Floats, target: Floats, classes: bool) -> tuple[_Choice, Floats, float]:
    """The best kernel machine, the offset and gain of its output, and its mean loss.

    Each fold orders the columns anew: chosen on all rows, even noise would seem to predict.
    """
    folds = np.argsort(np.argsort(target, kind="stable")) % FOLDS
    trials = [_trial(features, target, folds == fold) for fold in range(FOLDS)]
    choices, scores = list(trials[0]), np.empty((len(trials[0]), len(target)))
    for fold, trial in enumerate(trials):
        scores[:, folds == fold] = list(trial.values())
    links, losses = _calibrate(scores, target, classes)
    means = losses.mean(axis=1)
    fewer = np.array([choice.size < min(len(features), MAX_COLUMNS) for choice in choices])
    gaps = losses - losses[np.where(fewer, np.inf, means).argmin()]
    best = (means + fewer * CAUTION * gaps.std(axis=1) / len(target) ** 0.5).argmin()
    return choices[best], links[best], float(means[best])


def _trial(features: Floats, target: Floats, tested: Bools) -> dict[_Choice, Floats]:
    """Every choice's output on the `tested` rows, less the mean, when fitted to the others."""
    known, wanted = features[:, ~tested], target[~tested] - target[~tested].mean()
    order, rows = by_relevance(known, wanted), len(wanted)
    values = np.c_[known, features[:, tested]][order]
    outputs: dict[_Choice, Floats] = {}
    for size in sorted({min(size, len(features)) for size in SIZES}):
        for sharpness, ridges in RIDGES.items():
            if sharpness and size > MAX_COLUMNS:
                continue
            kernel = kernel_matrix(values[:size].T, rows, sharpness)
            for ridge in ridges:
                dual = solve_dual(kernel[:rows], ridge, wanted)
                outputs[_Choice(size, sharpness, ridge)] = kernel[rows:] @ dual
    return outputs


def _calibrate(scores: Floats, target: Floats, classes: bool) -> tuple[Floats, Floats]:
    """For each row of `scores`: an offset and a gain, and the losses that they leave.

    Classes get Platt's (1999) logistic fit and the deviance; numbers, the squared error.
    """
    spread = scores.std(axis=1) + 1e-12
    design = np.stack([np.ones_like(scores), scores / spread[:, None]], axis=1)
    wanted, links = target.astype(float), np.zeros((len(scores), 2))
    if classes:  # Softened labels keep the gain finite where the classes are separable.
        wanted = np.where(target > 0, 1 - 1 / (target.sum() + 2), 1 / ((1 - target).sum() + 2))
    for _ in range(NEWTON_STEPS if classes else 1):
        fitted = (links[:, None] @ design)[:, 0]
        fitted = expit(fitted) if classes else fitted
        weighted = design * (fitted * (1 - fitted))[:, None] if classes else design
        gradient = np.vecdot(design, (wanted - fitted)[:, None])
        links += solve_ridge(weighted @ design.mT, gradient, 1e-3)
    links[:, 1] = np.maximum(links[:, 1], 0)  # A score that points the wrong way does so by luck.
    fitted = (links[:, None] @ design)[:, 0]
    losses = 2 * np.logaddexp(0, (1 - 2 * target) * fitted) if classes else (fitted - target) ** 2
    return links / np.c_[np.ones(len(spread)), spread], losses


def _graph(
    columns: Ints, features: Floats, target: Floats, choice: _Choice, link: Floats, classes: bool
) -> Graph:
    """The chosen machine fitted to all rows, as units under a linear or logistic output."""
    mean, wanted = features.mean(axis=1), target.astype(float) - target.mean()
    variance = features.var(axis=1).sum()
    kernel = kernel_matrix(features.T, len(target), choice.sharpness)
    dual = solve_dual(kernel, choice.ridge, wanted)
    if choice.sharpness:
        kept = spanning_rows(kernel, kernel @ dual, MAX_CENTRES)
        gram = kernel[kept] @ kernel[:, kept] + choice.ridge * kernel[np.ix_(kept, kept)]
        heights = solve_ridge(gram, kernel[kept] @ wanted, 1e-9)
        centres = features[:, kept].T.round(CENTRE_DECIMALS)
        coefficients = np.r_[choice.sharpness / (2 * variance), heights, centres.ravel()]
        units = [Unit(RadialBasis(len(kept)), tuple(range(len(columns))), coefficients)]
    else:
        slopes = (features - mean[:, None]) @ dual / variance
        # In parts, since a spreadsheet limits the length of a formula.
        parts = np.array_split(np.arange(len(columns)), -(-len(columns) // MAX_COLUMNS))
        units = [
            Unit(linear(len(at)), tuple(at.tolist()), np.r_[-slopes[at] @ mean[at], slopes[at]])
            for at in parts
        ]
    inputs = tuple(range(len(columns), len(columns) + len(units)))
    weights = np.r_[link[0], np.full(len(units), link[1])]
    output = Unit(linear(len(units)), inputs, weights)
    return Graph(tuple(columns.tolist()), (*units, logistic_of(output) if classes else output))
