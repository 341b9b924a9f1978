"""The model families that race, and how each is sized to the table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from foreload import learners
from foreload.errors import InputError
from foreload.tables.boosting import Boosting
from foreload.tables.settings import LearnSettings

# Ridge penalties, among which leave-one-out chooses; and the steps of logistic regression.
PENALTIES, LOGISTIC_STEPS = np.logspace(-6, 4, 21), 300
# A tree with more leaves is more accurate, and no longer reads as rules.
MAX_RULES = 24
# A leaf holds one in so many of the rows, within a range: smaller leaves follow the noise.
ROWS_PER_LEAF_ROW, LEAF_ROWS = 50, (2, 20)
# A split of classes must sort so many rows better to stay, and at most this share of a small table.
PRUNED_ROWS, PRUNED_SHARE = 3, 0.02
# Features tried at a forest's split, and the rows for which its leaves grow by one: these buy time.
FOREST_SHARE, FOREST_TRIED, FOREST_ROWS = 0.6, 10, 2000
# Steps of gradient descent, whatever the table's size, so that the cost does not grow with it.
DESCENT_STEPS, FULL_BATCH_STEPS, EPOCHS = 1500, 400, (5, 400)
# The curvature of standardised inputs is at most their number; a longer step may diverge.
LONGEST_STEP, STEP_TIMES_FEATURES = 0.05, 0.3
# One row's gradient is noisy, so stochastic descent starts with a step so many times shorter.
STOCHASTIC_CAUTION = 10
# Larger batches steady the gradient, and cost more. Backpropagation makes about ten of a table.
BATCH_ROWS, LARGEST_BATCH, BATCHES = 64, 256, 10
HIDDEN_UNITS, LEARNING_RATE = 48, 0.01  # Enough to converge within the steps above.
# Weight decay. Classes get more, since their loss rewards ever larger weights.
NUMBER_DECAY, CLASS_DECAY = 0.03, 0.3
# Without a floor, an indicator that is constant within a class would veto all other inputs.
VARIANCE_FLOOR = 0.05
# A higher cost follows the rows more closely; each fold that calibrates the classes is a fit.
SVM_COST, SVM_FOLDS = 3, 3
# An ensemble grows one network for each class and member, so many classes get fewer members.
MEMBERS, NETWORKS = (2, 6), 16
# GAME gets a layer and a generation for so many rows, within these ranges. On a small table its
# closing unit does the work, and a longer evolution only costs time.
ROWS_PER_LAYER, LAYERS, GENERATIONS = 300, (3, 12), (4, 8)
# Weights of one Bayesian network: each step costs rows × weights².
BAYESIAN_WEIGHTS, BAYESIAN_UNITS, BAYESIAN_STEPS = 200, (4, 12), 70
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
    A `costly` one takes as long as all others together, so it leaves a race sooner.
    """

    title: str
    build: Callable[[Task], Any]
    sees: Literal["scaled", "readable", "raw"]
    rows: int
    features: int
    saved: bool = False
    numbers: bool = True
    classes: bool = True
    costly: bool = False


def _baseline(task: Task) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier() if task.classes else DummyRegressor()


def _linear(task: Task) -> Any:
    from sklearn.linear_model import LogisticRegression, RidgeCV

    return LogisticRegression(max_iter=LOGISTIC_STEPS) if task.classes else RidgeCV(PENALTIES)


def _perceptron(task: Task, batch: int, steps: int, **settings: Any) -> Any:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    batch = min(batch, task.rows)
    epochs = int(np.clip(steps * batch // task.rows, *EPOCHS))
    kind = MLPClassifier if task.classes else MLPRegressor
    return kind(batch_size=batch, max_iter=epochs, random_state=task.seed, **settings)


def _descent(task: Task) -> Any:
    from sklearn.linear_model import SGDClassifier, SGDRegressor

    step = min(LONGEST_STEP, STEP_TIMES_FEATURES / task.features)
    if task.settings.descent == "stochastic":
        step /= STOCHASTIC_CAUTION
        shared = {"learning_rate": "adaptive", "eta0": step, "random_state": task.seed}
        return SGDClassifier("log_loss", **shared) if task.classes else SGDRegressor(**shared)
    batch = task.rows if task.settings.descent == "batch" else BATCH_ROWS
    steps = FULL_BATCH_STEPS if task.settings.descent == "batch" else DESCENT_STEPS
    return _perceptron(
        task, batch, steps, hidden_layer_sizes=(), solver="sgd", learning_rate_init=step
    )


def _backprop(task: Task) -> Any:
    batch = int(np.clip(task.rows // BATCHES, BATCH_ROWS, LARGEST_BATCH))
    network = {"hidden_layer_sizes": (HIDDEN_UNITS,), "learning_rate_init": LEARNING_RATE}
    decay = CLASS_DECAY if task.classes else NUMBER_DECAY
    return _perceptron(task, batch, DESCENT_STEPS, alpha=decay, **network)


def _bayes(task: Task) -> Any:
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB(var_smoothing=VARIANCE_FLOOR)


def _cart(task: Task) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if task.classes else DecisionTreeRegressor)(
        max_leaf_nodes=max(MAX_RULES, 2 * task.classes),
        min_samples_leaf=int(np.clip(task.rows // ROWS_PER_LEAF_ROW, *LEAF_ROWS)),
        ccp_alpha=min(PRUNED_SHARE, PRUNED_ROWS / task.rows) if task.classes else 0.0,
        random_state=task.seed,
    )


def _forest(task: Task) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if task.classes:
        return RandomForestClassifier(random_state=task.seed)
    tried = max(1, min(round(FOREST_SHARE * task.features), FOREST_TRIED))
    leaf = 1 + task.rows // FOREST_ROWS
    return RandomForestRegressor(max_features=tried, min_samples_leaf=leaf, random_state=task.seed)


def _svm(task: Task) -> Any:
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.svm import SVC, SVR

    if task.classes:
        return CalibratedClassifierCV(SVC(C=SVM_COST), cv=SVM_FOLDS, ensemble=False)
    return SVR(C=SVM_COST)


def _bayesian_mlp(task: Task) -> Any:
    hidden = int(np.clip(BAYESIAN_WEIGHTS // (task.features + 2), *BAYESIAN_UNITS))
    return learners.BayesianMLPRegressor((hidden,), max_iter=BAYESIAN_STEPS, random_state=task.seed)


def _members(task: Task) -> int:
    return int(np.clip(NETWORKS // max(task.classes, 1), *MEMBERS))


def _game(task: Task) -> Any:
    kind = learners.GAMEClassifier if task.classes else learners.GAMERegressor
    depth = LAYERS[1] if task.settings.effort == "thorough" else task.rows // ROWS_PER_LAYER
    layers, generations = int(np.clip(depth, *LAYERS)), int(np.clip(depth, *GENERATIONS))
    return kind(_members(task), max_layers=layers, generations=generations, random_state=task.seed)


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


# The most rows and features keep each fit to seconds.
FAMILIES = {
    "baseline": Family("Baseline", _baseline, "raw", 10**9, 1),
    "linear": Family("Linear", _linear, "scaled", 50_000, 300),
    "descent": Family("Gradient descent", _descent, "scaled", 20_000, 300),
    "bayes": Family("Naive Bayes", _bayes, "scaled", 100_000, 300, numbers=False),
    "cart": Family("CART", _cart, "readable", 50_000, 200),
    "c45": Family("C4.5", _c45, "raw", 8_000, 60, numbers=False),
    "combi": Family("GMDH COMBI", _combi, "readable", 50_000, 30, saved=True),
    "gmdh": Family("GMDH MIA", _gmdh, "readable", 30_000, 40, saved=True),
    "game": Family("GAME", _game, "readable", 30_000, 80, saved=True, costly=True),
    "svm": Family("SVM", _svm, "scaled", 3_000, 200),
    "backprop": Family("Backpropagation", _backprop, "scaled", 20_000, 200),
    "bayesian-mlp": Family(
        "Bayesian MLP", _bayesian_mlp, "scaled", 4_000, 50, saved=True, classes=False
    ),
    "forest": Family("Random forest", _forest, "readable", 4_000, 200),
    "lightgbm": Family("LightGBM", _lightgbm, "readable", 500_000, 500, saved=True),
}


def candidates(named: tuple[str, ...], classes: bool) -> list[str]:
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
