"""The model families that race, and how each is sized to the table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from foreload import learners
from foreload.errors import InputError
from foreload.tables.boosting import Boosting
from foreload.tables.settings import LearnSettings

MAX_RULES = 24
# Steps of gradient descent, whatever the table's size, so that the cost does not grow with it.
DESCENT_STEPS = 1500
# An ensemble grows one network for each class and member, so many classes get fewer members.
MEMBERS, NETWORKS = 8, 16
# Weights of one Bayesian network: each step costs rows × weights².
BAYESIAN_WEIGHTS = 200
# Of two families with equal scores, the earlier one here wins.
SIMPLEST_FIRST = (
    *("baseline", "linear", "descent", "bayes", "cart", "c45", "combi", "gmdh", "game", "svm"),
    *("backprop", "bayesian-mlp", "forest", "lightgbm"),
)


@dataclass(frozen=True)
class Task:
    """What an estimator is about to be fitted to. `classes` is 0 for a number."""

    rows: int
    features: int
    classes: int
    categorical: tuple[int, ...]
    settings: LearnSettings

    @property
    def seed(self) -> int:
        return self.settings.seed


@dataclass(frozen=True)
class Family:
    """`build` makes an unfitted estimator; at most `rows` and `features` are given to it.

    It `sees` the whole recipe's output ("scaled"), features in the user's units ("readable"), or
    the columns with their gaps and categories ("raw"). If `saved`, the estimator has `to_state`
    and `from_state`; the others are fitted again on loading, which their limits keep quick.
    """

    title: str
    build: Callable[[Task], Any]
    sees: Literal["scaled", "readable", "raw"]
    rows: int
    features: int
    saved: bool = False
    numbers: bool = True
    classes: bool = True


def _baseline(task: Task) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier() if task.classes else DummyRegressor()


def _linear(task: Task) -> Any:
    from sklearn.linear_model import LogisticRegression, RidgeCV

    return LogisticRegression(max_iter=300) if task.classes else RidgeCV(np.logspace(-6, 4, 21))


def _perceptron(task: Task, batch: int, steps: int, **settings: Any) -> Any:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    batch = min(batch, task.rows)
    epochs = int(np.clip(steps * batch // task.rows, 5, 400))
    kind = MLPClassifier if task.classes else MLPRegressor
    return kind(batch_size=batch, max_iter=epochs, random_state=task.seed, **settings)


def _descent(task: Task) -> Any:
    from sklearn.linear_model import SGDClassifier, SGDRegressor

    # The curvature of standardised inputs is at most their number; a longer step may diverge.
    step = min(0.05, 0.3 / task.features)
    if task.settings.descent == "stochastic":
        shared = {"learning_rate": "adaptive", "eta0": step / 10, "random_state": task.seed}
        return SGDClassifier("log_loss", **shared) if task.classes else SGDRegressor(**shared)
    batch = task.rows if task.settings.descent == "batch" else 64
    steps = 400 if task.settings.descent == "batch" else DESCENT_STEPS
    return _perceptron(
        task, batch, steps, hidden_layer_sizes=(), solver="sgd", learning_rate_init=step
    )


def _backprop(task: Task) -> Any:
    batch = int(np.clip(task.rows // 10, 64, 256))
    decay = 0.3 if task.classes else 0.03
    return _perceptron(
        task, batch, DESCENT_STEPS, hidden_layer_sizes=(48,), learning_rate_init=0.01, alpha=decay
    )


def _bayes(task: Task) -> Any:
    from sklearn.naive_bayes import GaussianNB

    # Without a floor, an indicator that is constant within a class would veto all other inputs.
    return GaussianNB(var_smoothing=0.05)


def _cart(task: Task) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if task.classes else DecisionTreeRegressor)(
        max_leaf_nodes=max(MAX_RULES, 2 * task.classes),
        min_samples_leaf=int(np.clip(task.rows // 50, 2, 20)),
        # A split must sort about three rows better to stay; of numbers, the leaf limit suffices.
        ccp_alpha=min(0.02, 3 / task.rows) if task.classes else 0.0,
        random_state=task.seed,
    )


def _forest(task: Task) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if task.classes:
        return RandomForestClassifier(random_state=task.seed)
    tried = max(1, min(round(0.6 * task.features), 10))
    leaf = 1 + task.rows // 2000
    return RandomForestRegressor(max_features=tried, min_samples_leaf=leaf, random_state=task.seed)


def _svm(task: Task) -> Any:
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.svm import SVC, SVR

    return CalibratedClassifierCV(SVC(C=3), cv=3, ensemble=False) if task.classes else SVR(C=3)


def _bayesian_mlp(task: Task) -> Any:
    hidden = int(np.clip(BAYESIAN_WEIGHTS // (task.features + 2), 4, 12))
    return learners.BayesianMLPRegressor((hidden,), max_iter=70, random_state=task.seed)


def _members(task: Task) -> int:
    return int(np.clip(NETWORKS // max(task.classes, 1), 2, MEMBERS))


def _game(task: Task) -> Any:
    kind = learners.GAMEClassifier if task.classes else learners.GAMERegressor
    return kind(_members(task), random_state=task.seed)


def _gmdh(task: Task) -> Any:
    kind = learners.GMDHClassifier if task.classes else learners.GMDHRegressor
    return kind("mia", n_models=_members(task), random_state=task.seed)


def _combi(task: Task) -> Any:
    kind = learners.GMDHClassifier if task.classes else learners.GMDHRegressor
    return kind("combi", random_state=task.seed)


def _c45(task: Task) -> Any:
    return learners.C45Classifier(task.categorical)


def _lightgbm(task: Task) -> Any:
    return Boosting(task.classes, task.seed)


FAMILIES = {
    "baseline": Family("Baseline", _baseline, "raw", 10**9, 1),
    "linear": Family("Linear", _linear, "scaled", 50_000, 300),
    "descent": Family("Gradient descent", _descent, "scaled", 20_000, 300),
    "bayes": Family("Naive Bayes", _bayes, "scaled", 100_000, 300, numbers=False),
    "cart": Family("CART", _cart, "readable", 50_000, 200),
    "c45": Family("C4.5", _c45, "raw", 8_000, 60, numbers=False),
    "combi": Family("GMDH COMBI", _combi, "readable", 50_000, 30, saved=True),
    "gmdh": Family("GMDH MIA", _gmdh, "readable", 30_000, 40, saved=True),
    "game": Family("GAME", _game, "readable", 30_000, 80, saved=True),
    "svm": Family("SVM", _svm, "scaled", 3_000, 200),
    "backprop": Family("Backpropagation", _backprop, "scaled", 20_000, 200),
    "bayesian-mlp": Family(
        "Bayesian MLP", _bayesian_mlp, "scaled", 4_000, 50, saved=True, classes=False
    ),
    "forest": Family("Random forest", _forest, "readable", 4_000, 200),
    "lightgbm": Family("LightGBM", _lightgbm, "readable", 500_000, 500, saved=True),
}


def entrants(named: tuple[str, ...], classes: bool) -> list[str]:
    """The baseline and the named families, or all that suit the task."""
    suited = [name for name, f in FAMILIES.items() if (f.classes if classes else f.numbers)]
    if wrong := [name for name in named if name not in suited]:
        raise InputError(
            f"`models`: {wrong[0]!r} is not a family for a target of "
            f"{'classes' if classes else 'numbers'}. Choose from {', '.join(suited)}."
        )
    return sorted({"baseline", *(named or suited)}, key=SIMPLEST_FIRST.index)


def title(name: str, classes: bool) -> str:
    """A family's name as a person would say it."""
    if name == "linear":
        return "Logistic regression" if classes else "Linear regression"
    if name == "baseline":
        return "Commonest class" if classes else "Mean"
    return FAMILIES[name].title
