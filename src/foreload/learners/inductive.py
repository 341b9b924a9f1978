"""What GMDH and GAME estimators share: bagging, prediction, credibility and saved state."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from foreload.arrays import Floats, Ints
from foreload.errors import InputError, LimitError, ModelFileError
from foreload.learners.bagging import Bag, Method, bag
from foreload.learners.calibration import Calibration
from foreload.learners.checks import generator, require_choice, require_counts, validated
from foreload.learners.ensemble import LEAST_SCORE, Ensemble
from foreload.learners.scaling import Scaling
from foreload.threads import one_thread

if TYPE_CHECKING:
    from foreload.learners.equations import Equations

# Each class costs a whole ensemble; a column with more values is seldom a set of classes.
MAX_CLASSES = 100
# Sums of scaled-back values stay finite below this.
MAX_VALUE = 1e150


class InductiveModel(BaseEstimator):
    """An ensemble of self-organising models. Subclasses supply the `_method` that grows them."""

    n_models: int
    ensemble: str
    random_state: Any

    def _method(self) -> Method:
        raise NotImplementedError

    @property
    def input_names_(self) -> list[str]:
        """The columns' names, or x0, x1, … if the table had none."""
        numbered = (f"x{column}" for column in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the two shares in `feature_ranking`, in the order of the columns."""
        check_is_fitted(self)
        return self.votes_.mean(axis=0)

    def feature_ranking(self) -> pd.DataFrame:
        """Best first: each feature's share of the `niches` and of the retained `structure`."""
        importance = self.feature_importances_
        columns = {"importance": importance, "niches": self.votes_[0], "structure": self.votes_[1]}
        ranking = pd.DataFrame({"feature": self.input_names_, **columns})
        return ranking.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def equations(
        self,
        names: Sequence[str] | None = None,
        target: str | None = None,
        units: Mapping[str, str] | None = None,
        member: int | None = None,
    ) -> "Equations":
        """The model, or one member of it, as formulas; `units` maps names to their units."""
        from foreload.learners.equations import derive

        check_is_fitted(self)
        names = self.input_names_ if names is None else list(names)
        if len(names) != self.n_features_in_:
            raise InputError(f"Give {self.n_features_in_} names, one a column, not {len(names)}.")
        ensemble = self.ensemble_
        if member is not None:
            ensemble = replace(ensemble, graphs=[ensemble.graphs[member]], weights=np.ones(1))
        classes = getattr(self, "classes_", None)
        return derive(ensemble, names, target or self.target_name_, classes, units or {})

    def to_state(self) -> dict[str, Any]:
        """The fitted estimator as JSON values."""
        check_is_fitted(self)
        settings = {name: _plain(value) for name, value in self.get_params().items()}
        return {
            "settings": settings,
            "names": self.input_names_ if hasattr(self, "feature_names_in_") else None,
            "target": self.target_name_,
            "ensemble": self.ensemble_.to_state(),
            "votes": self.votes_.tolist(),
            "history": self.history_.tolist(),
            "member_errors": self.member_errors_.tolist(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `to_state`."""
        try:
            settings = state["settings"].items()
            model = cls(**{name: tuple(v) if isinstance(v, list) else v for name, v in settings})
            model._restore(state)
            # A graph whose parts do not fit together shows that only when it is evaluated.
            model.ensemble_.average(model.ensemble_.outputs(model.ensemble_.inputs.median[None]))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = f"The saved {cls.__name__} is damaged ({error!r}). Fit it again."
            raise ModelFileError(message) from error
        return model

    def _restore(self, state: Mapping[str, Any]) -> None:
        self.ensemble_ = Ensemble.from_state(state["ensemble"])
        self.n_features_in_ = len(self.ensemble_.inputs.centre)
        if state["names"] is not None:
            self.feature_names_in_ = np.array(state["names"], dtype=object)
        self.target_name_ = state["target"]
        self.votes_, self.history_ = np.array(state["votes"]), np.array(state["history"])
        self.member_errors_ = np.array(state["member_errors"])

    def _training_data(self, X: ArrayLike, y: ArrayLike, numeric: bool) -> tuple[Floats, Any]:
        require_counts(self, n_models=1)
        require_choice("ensemble", [self.ensemble], ("simple", "weighted"))
        table, target = validated(self, X, y=y, y_numeric=numeric, ensure_min_samples=2)
        if max(np.abs(table).max(), np.abs(target).max() if numeric else 0) > MAX_VALUE:
            raise LimitError(f"The table holds values beyond {MAX_VALUE:g}. Rescale or drop them.")
        name = getattr(y, "name", None)
        self.target_name_ = name if isinstance(name, str) else "y"
        return table, target

    def _fit(
        self, table: Floats, targets: Floats, strata: Ints, limits: tuple[float, float]
    ) -> Bag:
        inputs = Scaling.of(table)
        rng = generator(self.random_state)
        features = inputs.apply(table).astype(np.float32)
        bagged = bag(features, targets, strata, limits, self.n_models, self._method(), rng)
        self.member_errors_ = bagged.errors
        self.votes_, self.history_ = bagged.votes, bagged.history
        weights = np.ones(self.n_models)
        if self.ensemble == "weighted":
            weights = np.exp(-bagged.errors / (bagged.errors.mean() or 1))
        self.ensemble_ = Ensemble(bagged.graphs, weights / weights.sum(), inputs)
        return bagged

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validated(self, X, reset=False)


class InductiveRegressor(RegressorMixin, InductiveModel):
    """Predicts the members' mean, and judges it by their spread."""

    @one_thread()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the models, and calibrate their spread on rows that they did not see."""
        table, target = self._training_data(X, y, numeric=True)
        column = target.astype(float)[:, None]
        scaling = Scaling.of(column)
        low, high = scaling.apply(np.array(scaling.limits))[0].tolist()
        scaled = scaling.apply(column)
        bagged = self._fit(table, scaled, np.zeros(len(table), int), (low, high))
        centre, scale = scaling.centre.item(), scaling.scale.item()
        self.ensemble_ = replace(self.ensemble_, centre=centre, scale=scale)
        spread = self._spread(table[bagged.probed])
        self.calibration_ = Calibration.of(bagged.held_out[:, 0], spread, scaled[0, bagged.probed])
        return self

    @one_thread()
    def predict(self, X: ArrayLike) -> Floats:
        """The mean of the members' predictions."""
        members = self.predict_members(X)
        return self.ensemble_.average(members)

    def predict_members(self, X: ArrayLike) -> Floats:
        """Each member's prediction: (members, rows)."""
        table = self._rows(X)
        return self.ensemble_.centre + self.ensemble_.scale * self.ensemble_.outputs(table)[:, 0]

    def predict_error(self, X: ArrayLike, level: float = 0.9) -> Floats:
        """The "±" that holds for about the share `level` of new rows, in the target's units."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level}.")
        spread = self._spread(self._rows(X))
        return self.ensemble_.scale * self.calibration_.error(spread, level)

    def credibility(self, X: ArrayLike) -> Floats:
        """From 1, where members agree, to 0, where they do not or the row is far from the data."""
        spread = self._spread(self._rows(X))
        return self.calibration_.credibility(spread)

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"calibration": asdict(self.calibration_)}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self.calibration_ = Calibration(**state["calibration"])

    def _spread(self, table: Floats) -> Floats:
        # Clipping makes members agree far outside the data, so the distance counts as well.
        outputs = self.ensemble_.outputs(table)[:, 0]
        spread = outputs.std(axis=0, ddof=int(len(outputs) > 1))
        return np.hypot(spread, self.ensemble_.inputs.overshoot(table))


class InductiveClassifier(ClassifierMixin, InductiveModel):
    """One model for each class on 0/1 targets; two classes share one."""

    @one_thread()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the models."""
        table, target = self._training_data(X, y, numeric=False)
        check_classification_targets(target)
        classes, codes = np.unique(target, return_inverse=True)
        if len(classes) < 2:
            raise InputError("The target has only one class. Add rows of at least one other.")
        if len(classes) > MAX_CLASSES:
            raise LimitError(
                f"The target has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
                "Merge the rare ones, or use a regressor."
            )
        modelled = np.array([1]) if len(classes) == 2 else np.arange(len(classes))
        self._fit(table, (codes == modelled[:, None]).astype(float), codes, (0.0, 1.0))
        self.classes_ = classes
        return self

    @one_thread()
    def predict(self, X: ArrayLike) -> Any:
        """The most probable class."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    @one_thread()
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The members' mean scores, normalised: (rows, classes)."""
        members = self.predict_members(X)
        scores = self.ensemble_.average(members) + LEAST_SCORE
        return scores / scores.sum(axis=1, keepdims=True)

    def predict_members(self, X: ArrayLike) -> Floats:
        """Each member's score for each class, from 0 to 1: (members, rows, classes)."""
        table = self._rows(X)
        scores = self.ensemble_.outputs(table).transpose(0, 2, 1)
        return np.concatenate([1 - scores, scores], axis=2) if len(self.classes_) == 2 else scores

    def membership(self, X: ArrayLike) -> Floats:
        """The geometric mean of the members' scores, near 1 only if all agree: (rows, classes)."""
        members, table = self.predict_members(X), self._rows(X)
        agreement = np.exp(self.ensemble_.average(np.log(np.maximum(members, LEAST_SCORE))))
        return agreement * np.exp(-self.ensemble_.inputs.overshoot(table))[:, None]

    def credibility(self, X: ArrayLike) -> Floats:
        """The `membership` of the predicted class."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.membership(X)[np.arange(len(chosen)), chosen]

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"classes": self.classes_.tolist()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self.classes_ = np.array(state["classes"])


def _plain(setting: Any) -> Any:
    return None if isinstance(setting, np.random.RandomState) else np.array(setting).tolist()
