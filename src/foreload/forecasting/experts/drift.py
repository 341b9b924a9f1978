"""A running correction for experts that are fitted only now and then."""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.experts.regression import RowExpert
from foreload.forecasting.view import View

# Errors are remembered for about so many days: fewer follows a change sooner, and noise too.
MEMORY_DAYS = 20
# The ridge penalty, in days of errors of the usual size.
PENALTY = 5.0
# Errors count up to this many times their usual size, so that an outage is not taken for a drift.
ERROR_LIMIT = 2.0


class FollowsDrift(RowExpert):
    """Whether the load reverts to its usual level or has changed for good is not for a fit to
    know. So the latest errors are regressed on the level features, and the result is added."""

    def fit(self, view: View, rng: np.random.Generator) -> None:
        super().fit(view, rng)
        self.edge_ = int(view.latest.edges[0])
        rows, times = self._lessons(view.last(3 * MEMORY_DAYS))
        days = len(np.unique(view.knowledge.clock.day(times)))
        self.row_weight_ = days / max(len(times), 1)
        self.gram_ = self._gram(view, rows, self.edge_ - times)

    def predict(self, view: View) -> Floats:
        assert view.lesson is not None
        rows, times = self._lessons(view.lesson)
        forecast, levels = super().predict(view), _levels(view)
        penalty = (PENALTY * self.size_**2 + 1e-6) * np.eye(levels.shape[-1])
        for issue, edge in enumerate(view.edges.tolist()):
            if edge > self.edge_:
                new = (times >= self.edge_) & (times < edge)
                kept = _fading(view, edge - self.edge_)
                self.gram_ = kept * self.gram_ + self._gram(view, rows[new], edge - times[new])
                self.edge_ = edge
            slopes = np.linalg.solve(self.gram_[:-1, :-1] + penalty, self.gram_[:-1, -1])
            forecast[issue] += levels[issue] @ slopes
        return forecast

    def _lessons(self, view: View) -> tuple[Floats, Ints]:
        """Rows of [level features, error] where the outcome is known, and their positions."""
        limit = ERROR_LIMIT * self.size_
        errors = np.clip(view.outcomes - super().predict(view), -limit, limit)
        known = ~np.isnan(errors)
        return np.c_[_levels(view)[known], errors[known]], view.targets[known]

    def _gram(self, view: View, rows: Floats, age: Ints) -> Floats:
        return self.row_weight_ * (rows.T * _fading(view, age)) @ rows


def _levels(view: View) -> Floats:
    return view.features.table(list(view.features.levels))


def _fading(view: View, steps: Ints | int) -> Floats:
    return np.exp(-np.asarray(steps) / (MEMORY_DAYS * view.knowledge.per_day))
