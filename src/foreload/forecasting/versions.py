"""A model's successive fits: which may serve, and the earlier ones that can be brought back."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any, Literal

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.forecasting import documents
from foreload.forecasting.panel import Panel
from foreload.forecasting.structure import Structure

# A refit is checked on so many days before it, and is then on trial for so many after it.
CHECK_DAYS, TRIAL_DAYS = 7, 14
# On fewer days than this, nothing can be told.
LEAST_DAYS = 4
# Two equally good fits differ by chance. One is worse if its error is higher by this share and by
# so many standard errors of the daily differences, or by `PLAINLY` whatever they are.
TOLERANCE, STANDARD_ERRORS, PLAINLY = 0.03, 2.0, 0.5
# A fit takes up to a few megabytes of the model file, and a line in the list next to nothing.
KEPT_FITS, KEPT_LINES = 2, 40

Status = Literal["in use", "on trial", "replaced", "refused", "withdrawn"]


@dataclass(frozen=True, eq=False)
class Fit:
    """All that a refit renews. Outcomes before position `taught` have been passed to it."""

    structure: Structure
    panel: Panel
    fitted_at: int  # Microseconds since 1970.
    taught: int

    def copy(self) -> "Fit":
        """One that can forecast, and so learn, without changing this one."""
        return replace(self, panel=deepcopy(self.panel))


@dataclass(frozen=True)
class Verdict:
    """The mean absolute errors of a refit and of the version before it, on the same rows."""

    error: float = nan
    previous_error: float = nan
    worse: bool = False

    @classmethod
    def of(cls, actual: Floats, new: Floats, old: Floats, days: Ints) -> "Verdict":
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
    verdict: Verdict = Verdict()


@dataclass
class Versions:
    """`kept` has the fits that last left service, in that order and as they were then. While one
    is on trial, `entrant` is that fit as it began, and the last one kept is its predecessor."""

    lines: dict[int, Version] = field(default_factory=dict)
    serving: int = 0
    kept: dict[int, Fit] = field(default_factory=dict)
    entrant: Fit | None = None

    @property
    def predecessor(self) -> int:
        return next(reversed(self.kept))

    def begin(self, fit: Fit) -> None:
        self.serving = self._add(fit, "in use", Verdict())

    def propose(self, candidate: Fit, current: Fit, verdict: Verdict) -> Fit:
        """The fit that serves from now on: the candidate, on trial, unless it was worse."""
        number = self._add(candidate, "refused" if verdict.worse else "on trial", verdict)
        if verdict.worse:
            return current
        self._retire(current, "replaced")
        self.serving, self.entrant = number, candidate.copy()
        return candidate

    def end_trial(self, current: Fit, verdict: Verdict) -> Fit:
        """The fit that serves from now on: the predecessor, if the current one was worse."""
        self.entrant = None
        self._mark(self.serving, status="in use")
        if not np.isnan(verdict.error):
            self._mark(self.serving, verdict=verdict)
        return self.bring_back(self.predecessor, current, "withdrawn") if verdict.worse else current

    def bring_back(self, number: int, current: Fit, status: Status = "replaced") -> Fit:
        """Exchange the current fit for a kept one."""
        fit = self.kept.pop(number)
        self._retire(current, status)
        self.serving, self.entrant = number, None
        self._mark(number, status="in use")
        return fit

    def state(self) -> dict[str, Any]:
        return {
            "lines": documents.dump(list(self.lines.values())),
            "serving": self.serving,
            "kept": [[number, _state(fit)] for number, fit in self.kept.items()],
            "entrant": self.entrant and _state(self.entrant),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], new_panel: Callable[[], Panel]) -> "Versions":
        def fit(saved: dict[str, Any]) -> Fit:
            panel = new_panel()
            panel.restore(saved["panel"])
            return Fit(documents.build(Structure, saved["structure"]), panel, *saved["marks"])

        return cls(
            {line["number"]: documents.build(Version, line) for line in state["lines"]},
            state["serving"],
            {number: fit(saved) for number, saved in state["kept"]},
            state["entrant"] and fit(state["entrant"]),
        )

    def _add(self, fit: Fit, status: Status, verdict: Verdict) -> int:
        number = max(self.lines, default=0) + 1
        self.lines = {
            n: line
            for n, line in self.lines.items()
            if n > number - KEPT_LINES or n == self.serving or n in self.kept
        } | {number: Version(number, fit.fitted_at, status, verdict)}
        return number

    def _retire(self, fit: Fit, status: Status) -> None:
        self._mark(self.serving, status=status)
        self.kept = dict([*self.kept.items(), (self.serving, fit)][-KEPT_FITS:])

    def _mark(self, number: int, **changes: Any) -> None:
        self.lines[number] = replace(self.lines[number], **changes)


def _state(fit: Fit) -> dict[str, Any]:
    return {
        "structure": documents.dump(fit.structure),
        "panel": fit.panel.state(),
        "marks": [fit.fitted_at, fit.taught],
    }
