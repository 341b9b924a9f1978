"""A model's successive fits: which may serve, and the earlier ones that can be brought back."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any, Literal

import numpy as np
import pandas as pd

from foreload import serialization
from foreload.arrays import Floats, Ints
from foreload.data.repairs import Change
from foreload.forecasting.baseline.model import BaselineModel
from foreload.forecasting.ensemble.expert_set import ExpertSet

# A refit is checked on so many days before it, and is then on trial for so many after it.
CHECK_DAYS, TRIAL_DAYS = 7, 14
# On fewer days than this, two fits are not compared.
LEAST_DAYS = 4
# Two equally good fits differ by chance. One is worse if its error is higher by this share and by
# so many standard errors of the daily differences, or by `PLAINLY` whatever they are.
TOLERANCE, STANDARD_ERRORS, PLAINLY = 0.03, 2.0, 0.5
# A fit takes up to a few megabytes of the model file, and an entry of the history next to nothing.
KEPT_FITS, KEPT_VERSIONS = 2, 40

Status = Literal["in use", "on trial", "replaced", "refused", "withdrawn"]
_SERVING = ("in use", "on trial")


@dataclass(frozen=True, eq=False)
class Fit:
    """All that a refit renews. Outcomes before position `trained_until` have been passed to it."""

    baseline_model: BaselineModel
    expert_set: ExpertSet
    fitted_at: int  # Microseconds since 1970.
    trained_until: int

    def after(self, step: Change) -> "Fit":
        """The same fit for a load that has taken a step."""
        scale = self.baseline_model.scale
        scale = replace(scale, change=scale.change.then(step))
        return replace(self, baseline_model=replace(self.baseline_model, scale=scale))

    def copy(self) -> "Fit":
        """One that can forecast, and so learn, without changing this one."""
        return replace(self, expert_set=deepcopy(self.expert_set))

    def state(self) -> dict[str, Any]:
        return {
            "baseline_model": serialization.dump(self.baseline_model),
            "expert_set": self.expert_set.state(),
            "fitted_at": self.fitted_at,
            "trained_until": self.trained_until,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], expert_set: ExpertSet) -> "Fit":
        """`expert_set` is a new one, which takes the experts' state."""
        expert_set.restore(state["expert_set"])
        baseline_model = serialization.build(BaselineModel, state["baseline_model"])
        return cls(baseline_model, expert_set, state["fitted_at"], state["trained_until"])


@dataclass(frozen=True)
class RefitComparison:
    """The mean absolute errors of a refit and of the version before it, on the same rows."""

    error: float = nan
    previous_error: float = nan
    worse: bool = False

    @classmethod
    def of(cls, actual: Floats, new: Floats, old: Floats, days: Ints) -> "RefitComparison":
        errors = pd.DataFrame({"new": np.abs(new - actual), "old": np.abs(old - actual)})
        daily = errors.dropna().groupby(pd.Series(days)).mean()
        if len(daily) < LEAST_DAYS:
            return cls()
        error, previous = daily.mean()
        chance = STANDARD_ERRORS * (daily["new"] - daily["old"]).sem()
        allowed = np.clip(chance, TOLERANCE * previous, PLAINLY * previous)
        rounding = 1e-6 * np.nanmean(np.abs(actual))
        return cls(float(error), float(previous), bool(error - previous > allowed + rounding))


@dataclass(frozen=True)
class Version:
    number: int
    fitted_at: int
    status: Status
    comparison: RefitComparison = RefitComparison()


@dataclass
class Versions:
    """The history of a model's fits, by version number."""

    history: dict[int, Version] = field(default_factory=dict)
    serving: int = 0
    kept: dict[int, Fit] = field(default_factory=dict)  # Restorable, as they left service.
    retired: list[int] = field(default_factory=list)  # Those numbers, in the order that they left.
    on_trial: Fit | None = None  # The serving fit as it began, until its trial is over.
    first_number: int = 1  # Numbers go on from the versions of a state that was learned afresh.

    @property
    def predecessor(self) -> int:
        return self.retired[-1]

    def after(self, earlier: tuple[Version, ...]) -> tuple[Version, ...]:
        """The latest of these versions and of `earlier` ones, which can no longer serve."""
        if not self.history:
            return earlier
        ended = {
            old.number: replace(old, status="replaced") if old.status in _SERVING else old
            for old in earlier[-KEPT_VERSIONS:]
        }
        return tuple(version for _, version in sorted((ended | self.history).items()))

    def begin(self, fit: Fit) -> None:
        self.serving = self._add(fit, "in use", RefitComparison())

    def propose(self, candidate: Fit, current: Fit, comparison: RefitComparison) -> Fit:
        """The fit that serves from now on: the candidate, on trial, unless it was worse."""
        number = self._add(candidate, "refused" if comparison.worse else "on trial", comparison)
        if comparison.worse:
            return current
        self._retire(current, "replaced")
        self.serving, self.on_trial = number, candidate.copy()
        return candidate

    def end_trial(self, current: Fit, comparison: RefitComparison) -> Fit:
        """The fit that serves from now on: the predecessor, if the current one was worse."""
        self.on_trial = None
        self._mark(self.serving, status="in use")
        if not np.isnan(comparison.error):
            self._mark(self.serving, comparison=comparison)
        if comparison.worse:
            return self.bring_back(self.predecessor, current, "withdrawn")
        return current

    def bring_back(self, number: int, current: Fit, status: Status = "replaced") -> Fit:
        """Exchange the current fit for a kept one."""
        fit = self.kept.pop(number)
        self.retired.remove(number)
        self._retire(current, status)
        self.serving, self.on_trial = number, None
        self._mark(number, status="in use")
        return fit

    def state(self) -> dict[str, Any]:
        return {
            "history": serialization.dump(list(self.history.values())),
            "serving": self.serving,
            "kept": [[number, self.kept[number].state()] for number in self.retired],
            "on_trial": self.on_trial and self.on_trial.state(),
        }

    @classmethod
    def from_state(
        cls, state: dict[str, Any], new_expert_set: Callable[[], ExpertSet]
    ) -> "Versions":
        return cls(
            {saved["number"]: serialization.build(Version, saved) for saved in state["history"]},
            state["serving"],
            {number: Fit.from_state(saved, new_expert_set()) for number, saved in state["kept"]},
            [number for number, _ in state["kept"]],
            state["on_trial"] and Fit.from_state(state["on_trial"], new_expert_set()),
        )

    def _add(self, fit: Fit, status: Status, comparison: RefitComparison) -> int:
        number = max(self.history, default=self.first_number - 1) + 1
        self.history = {
            n: version
            for n, version in self.history.items()
            if n > number - KEPT_VERSIONS or n == self.serving or n in self.kept
        } | {number: Version(number, fit.fitted_at, status, comparison)}
        return number

    def _retire(self, fit: Fit, status: Status) -> None:
        self._mark(self.serving, status=status)
        self.kept[self.serving] = fit
        self.retired.append(self.serving)
        if len(self.retired) > KEPT_FITS:
            del self.kept[self.retired.pop(0)]

    def _mark(self, number: int, **changes: Any) -> None:
        self.history[number] = replace(self.history[number], **changes)
