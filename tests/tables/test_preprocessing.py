import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from foreload.tables.columns import UNSEEN, Column
from foreload.tables.examples import Examples
from foreload.tables.preprocessing import GENES, Preprocessor, Recipe
from foreload.tables.search import evolve, search_recipe

CLASSES = Column("y", "category", ("no", "yes"))


def numeric(X, y):
    return Examples(tuple(Column(f"x{at}") for at in range(X.shape[1])), Column("y"), X, y)


@pytest.mark.parametrize(("gene", "choice"), [(g, c) for g in GENES for c in GENES[g]])
def test_every_step_gives_bounded_numbers_for_any_row(gene, choice):
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(size=(60, 2)), rng.integers(0, 3, 60), np.ones(60)]
    X[rng.random(X.shape) < 0.1] = np.nan
    columns = (Column("a"), Column("b"), Column("c", "category", ("p", "q", "r")), Column("d"))
    examples = Examples(columns, CLASSES, X, 1.0 * (np.arange(60) < 12))
    prepared = Preprocessor(Recipe(**{gene: choice}), examples, 10, seed=0)
    strange = prepared.transform(np.array([[1e29, -1e29, UNSEEN, 5], [np.nan] * 4]))
    assert np.abs(np.r_[prepared.X, strange]).max() < 20
    assert prepared.y.mean() == (0.5 if gene == "balance" and choice != "none" else 0.2)


def test_the_plain_recipe_standardises():
    X = np.random.default_rng(0).normal(5, 3, (50, 2))
    prepared = Preprocessor(Recipe(), numeric(X, X[:, 0]), 10, seed=0)
    np.testing.assert_allclose(prepared.transform(X), StandardScaler().fit_transform(X))


def test_neighbours_fill_a_gap_from_similar_rows():
    X = np.outer(np.arange(100.0), [1, 2])
    prepared = Preprocessor(Recipe("neighbours", scaling="none"), numeric(X, X[:, 0]), 10, seed=0)
    assert prepared.transform(np.array([[80, np.nan]]))[0, 1] == pytest.approx(160)


def test_a_target_mean_does_not_give_a_training_row_its_own_answer():
    rng = np.random.default_rng(0)
    meter = Column("meter", "category", tuple(map(str, range(500))))
    examples = Examples(
        (meter,), Column("y"), np.arange(1000.0)[:, None] // 2, rng.normal(size=1000)
    )
    prepared = Preprocessor(Recipe(), examples, 10, seed=0)
    assert abs(np.corrcoef(prepared.X[:, 0], prepared.y)[0, 1]) < 0.15


def test_evolution_keeps_to_its_budget_and_finds_the_best_genes():
    tried = []

    def loss(recipe):
        tried.append(recipe)
        return (recipe.scaling != "rank") + (recipe.pca != "90%") + (recipe.outliers != "clip")

    assert loss(evolve(GENES, loss, budget=60, seed=0)) == 0
    assert len(set(tried)) == len(tried) - 1 == 60


def test_the_search_tames_a_heavy_tail_and_leaves_plain_data_alone():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = X.sum(axis=1) + np.random.default_rng(1).normal(0, 0.3, 200)
    assert search_recipe(numeric(np.exp(3 * X), y), 12, False, seed=0).scaling == "rank"
    assert search_recipe(numeric(X, y), 12, False, seed=0).readable() == Recipe().readable()
