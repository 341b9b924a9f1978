"""One family with its preprocessing, fitted to examples."""

import warnings
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from foreload.arrays import Floats
from foreload.errors import UnsuitableError
from foreload.tables.blocks import map_blocks
from foreload.tables.examples import Examples
from foreload.tables.families import FAMILIES, Task
from foreload.tables.features import Feature, strongest_columns
from foreload.tables.preprocessing import Preprocessor, Recipe, widened
from foreload.tables.settings import LearnSettings

if TYPE_CHECKING:
    from foreload.learners.equations import Equations

# Learners that split their own rows need this many of a class; a smaller one is repeated.
LEAST_CLASS_ROWS = 3


class Fitted:
    """The same arguments give the same model. A saved `state` stands in for the training.

    `limits` says, in words, what the family had to do without. `labels` are the classes that its
    training rows held, in the order of the estimator's outputs. A number is held to `range`.
    """

    def __init__(
        self,
        name: str,
        recipe: Recipe,
        examples: Examples,
        settings: LearnSettings,
        state: Any = None,
    ) -> None:
        family = FAMILIES[name]
        sample = examples.sample(int(family.rows * settings.budget.row_factor), settings.seed)
        self.name, self.examples = name, sample
        self.limits = [f"{len(sample):,} rows"] * (len(sample) < len(examples))
        self.preprocessor = None
        if family.sees == "raw":
            self.columns = strongest_columns(sample, family.features)
            X, y = sample.X[:, self.columns], sample.y
            dropped = name != "baseline" and len(self.columns) < len(sample.columns)
            categorical = [at for at, c in enumerate(self.columns) if sample.columns[c].levels]
            width = len(self.columns)
        else:
            recipe = recipe if family.sees == "scaled" else recipe.readable()
            self.preprocessor = Preprocessor(recipe, sample, family.features, settings.seed)
            X, y = self.preprocessor.X, self.preprocessor.y
            dropped, categorical, width = self.preprocessor.dropped > 0, [], family.features
        self.limits += [f"{width} inputs"] * dropped

        self.labels = np.empty(0, dtype=int)
        low, high = widened(examples.y)
        self.range, self._centre, self._scale = (float(low), float(high)), 0.0, 1.0
        if examples.classes:
            self.labels, codes = np.unique(y.astype(int), return_inverse=True)
            small = np.bincount(codes)[codes] < LEAST_CLASS_ROWS
            rows = np.repeat(np.arange(len(y)), np.where(small, LEAST_CLASS_ROWS, 1))
            X, y = X[rows], codes[rows].astype(float)
        elif family.sees == "scaled":
            self._centre, self._scale = float(y.mean()), float(y.std()) or 1.0
            y = (y - self._centre) / self._scale

        task = Task(len(X), X.shape[1], len(self.labels), tuple(categorical), settings)
        nothing_to_learn = np.ptp(y) == 0 or (X[:1] == X).all()
        self.estimator = (FAMILIES["baseline"] if nothing_to_learn else family).build(task)
        if state is not None and family.saved:
            self.estimator = self.estimator.from_state(state)
            return
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # Iterations are budgeted on purpose, and the race judges what comes of them.
            warnings.simplefilter("ignore")
            self.estimator.fit(X, y)

    @property
    def features(self) -> list[Feature]:
        """What the estimator reads; none if it takes the columns as they are."""
        return self.preprocessor.features if self.preprocessor else []

    def answers(self, X: Floats) -> Floats:
        """Rows × 1 for a number, held near its training range; rows × classes of probabilities."""
        answers = np.concatenate(map_blocks(self._answers, X))
        if not np.isfinite(answers).all():
            raise UnsuitableError(f"{FAMILIES[self.name].title} gave answers that are not finite.")
        return answers

    def state(self) -> Any:
        """What a slow family has learned, as plain data; None for the others."""
        return self.estimator.to_state() if hasattr(self.estimator, "to_state") else None

    def named(self) -> Any:
        """A GAME or GMDH estimator that knows its inputs, target and classes by their names."""
        if self.preprocessor is None or not hasattr(self.estimator, "equations"):
            raise UnsuitableError("The rows hold too little variety for an equation.")
        estimator, names = copy(self.estimator), [f.name for f in self.features]
        estimator.feature_names_in_ = np.array(names, dtype=object)
        estimator.target_name_ = self.examples.target.name
        if self.examples.classes:
            estimator.classes_ = np.array(self.examples.classes, dtype=object)[self.labels]
        return estimator

    def equations(self, member: int | None = None) -> "Equations":
        """The formulas of a GAME or GMDH model, or of one member, which give its `answers`."""
        equations = self.named().equations(member=member)
        if self.preprocessor:
            equations = equations.floored(self.preprocessor.low.tolist())
        return equations if self.examples.classes else equations.clipped(*self.range)

    def _answers(self, X: Floats) -> Floats:
        X = self.preprocessor.transform(X) if self.preprocessor else X[:, self.columns]
        if not self.examples.classes:
            values = self._centre + self._scale * self.estimator.predict(X)
            return np.clip(values, *self.range)[:, None]
        probabilities = np.zeros((len(X), len(self.examples.classes)))
        probabilities[:, self.labels] = self.estimator.predict_proba(X)
        return probabilities
