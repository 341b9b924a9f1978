"""A small genetic search for the preprocessing recipe."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache

import numpy as np
from scipy.linalg import solve
from sklearn.tree import DecisionTreeRegressor

from foreload.arrays import Floats
from foreload.learners.kernels import kernel_matrix, solve_dual
from foreload.tables.examples import Examples
from foreload.tables.preprocessing import GENES, Preprocessor, Recipe

POPULATION, ELITE, TOURNAMENT = 6, 2, 3
# The proxy models see a sample: more rows and inputs rank recipes more surely, at cubic cost.
PROXY_ROWS, PROXY_FEATURES, PROXY_FOLDS = 480, 40, 3
# Each step away from the plain recipe must cut the loss by this share, or noise would pick steps.
STEP_PENALTY = 0.03
# Below this, any gain that a search could measure would be noise.
MIN_ROWS = 30
# The proxies are held smooth, so that they rank recipes and do not fit the noise.
LINE_PENALTY, KERNEL_PENALTY, TREE_LEAF, TREE_DEPTH = 0.1, 0.3, 5, 6
# Balancing is tried once the largest class is this many times the smallest.
IMBALANCE = 1.5


def search_recipe(examples: Examples, budget: int, balanced: bool, seed: int) -> Recipe:
    """The best of at most `budget` recipes, by cross-validation within `examples`.

    With `balanced`, every class counts the same, however few its rows.
    """
    if len(examples) < MIN_ROWS:
        return Recipe()
    sample = examples.sample(PROXY_ROWS, seed)
    return evolve(_relevant_genes(sample), _fitness(sample, balanced, seed), budget, seed)


def evolve(
    genes: Mapping[str, tuple[str, ...]], loss: Callable[[Recipe], float], budget: int, seed: int
) -> Recipe:
    """Minimise `loss` in at most `budget` calls: tournaments, uniform crossover and an elite."""
    rng = np.random.default_rng(seed)
    losses = {Recipe(): loss(Recipe())}
    population = [Recipe()]

    def parent() -> Recipe:
        return population[rng.integers(len(population), size=TOURNAMENT).min()]

    def child() -> Recipe:
        parents = asdict(parent()), asdict(parent())
        chosen = {gene: parents[rng.integers(2)][gene] for gene in genes}
        while Recipe(**chosen) in losses:
            gene = list(genes)[rng.integers(len(genes))]
            chosen[gene] = genes[gene][rng.integers(len(genes[gene]))]
        return Recipe(**chosen)

    budget = min(budget, int(np.prod([len(choices) for choices in genes.values()])))
    while len(losses) < budget:
        children = []
        for _ in range(min(POPULATION - ELITE, budget - len(losses))):
            children.append(recipe := child())
            losses[recipe] = loss(recipe)
        population = sorted(population[:ELITE] + children, key=losses.__getitem__)
    return population[0]


def _relevant_genes(examples: Examples) -> dict[str, tuple[str, ...]]:
    sizes = np.bincount(examples.labels)
    relevant = {
        "imputation": np.isnan(examples.X).any(),
        "encoding": any(len(column.levels) > 2 for column in examples.columns),
        "pca": len(examples.columns) > 3,
        "balance": sizes.max() > IMBALANCE * sizes.min(),
    }
    return {gene: choices for gene, choices in GENES.items() if relevant.get(gene, True)}


def _fitness(examples: Examples, balanced: bool, seed: int) -> Callable[[Recipe], float]:
    """Three quick proxy models stand in for the families: a tree, a kernel machine and a line."""
    folds, outcomes = examples.folds(PROXY_FOLDS, seed), examples.outcomes
    weights = 1 / np.bincount(examples.labels)[examples.labels] if balanced else None
    splits = [(examples.take(folds != fold), folds == fold) for fold in np.unique(folds)]

    @cache
    def squared_errors(recipe: Recipe, *proxies: Callable[..., Floats]) -> Floats:
        answers = np.empty((len(proxies), *outcomes.shape))
        for training, tested in splits:
            prepared = Preprocessor(recipe, training, PROXY_FEATURES, seed)
            y, new = prepared.y, prepared.transform(examples.X[tested])
            y = np.eye(outcomes.shape[1])[y.astype(int)] if examples.classes else y[:, None]
            answers[:, tested] = [proxy(prepared.X, y, new) for proxy in proxies]
        return np.average(np.square(answers - outcomes).sum(axis=2), axis=1, weights=weights)

    def loss(recipe: Recipe) -> float:
        steps = sum(choice != getattr(Recipe, gene) for gene, choice in asdict(recipe).items())
        errors = squared_errors(recipe.readable(), _tree), squared_errors(recipe, _kernel, _line)
        return float(np.cbrt(np.concatenate(errors)).prod() * (1 + STEP_PENALTY * steps))

    return loss


def _line(X: Floats, y: Floats, tested: Floats) -> Floats:
    centre = X.mean(axis=0)
    X = X - centre
    slopes = solve(X.T @ X + LINE_PENALTY * np.eye(X.shape[1]), X.T @ y, assume_a="pos")
    return (tested - centre) @ slopes + y.mean(axis=0)


def _tree(X: Floats, y: Floats, tested: Floats) -> Floats:
    tree = DecisionTreeRegressor(min_samples_leaf=TREE_LEAF, max_depth=TREE_DEPTH, random_state=0)
    return tree.fit(X, y).predict(tested).reshape(len(tested), -1)


def _kernel(X: Floats, y: Floats, tested: Floats) -> Floats:
    kernel = kernel_matrix(np.concatenate([X, tested], dtype=np.float32), len(X), sharpness=1)
    dual = solve_dual(kernel[: len(X)], KERNEL_PENALTY, y - y.mean(axis=0))
    return kernel[len(X) :] @ dual + y.mean(axis=0)
