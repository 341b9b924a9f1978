"""A hidden Markov model of the load's regimes, with one regression for each."""

import warnings
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.experts.base import training_rows
from foreload.forecasting.experts.regression import RowExpert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.day_types.profiles import day_mean
from foreload.learners.ridge import ridge_layer

# Days that the chain is fitted on, days filtered before an issue, and EM steps: more is slower.
FITTED_DAYS, FILTERED_DAYS, EM_STEPS = 730, 14, 25
# EM starts from regimes with this variance, which are drawn afresh with this daily chance.
FIRST_VARIANCE, FIRST_SWITCHING = 0.5, 0.2
# Each regime's spread is kept above this share of the overall one, or it collapses on a few days.
LEAST_SPREAD = 0.1
# Each regime needs so many days of history: fewer lets noise make regimes.
DAYS_PER_REGIME = 40


@dataclass
class HiddenMarkov(RowExpert):
    """A regime is a level and a spread of the daily mean residual.

    Its probabilities are filtered up to the issue, carried on to the target's day by the chain,
    and there mix the regimes' regressions.
    """

    regimes: int = 3
    penalty: float = 0.02

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        training_rows(batch, self.least_days)
        daily = _daily_residuals(batch.latest, FITTED_DAYS)[0]
        daily = daily[~np.isnan(daily)]
        count = int(np.clip(len(daily) // DAYS_PER_REGIME, 2, self.regimes))
        self.transitions_, self.means_, self.spreads_ = fit_chain(daily, count)
        super().fit(batch, rng)

    def probabilities(self, batch: ForecastBatch) -> Floats:
        """Issues × leads × regimes."""
        belief = np.full((len(batch.issues), len(self.means_)), 1 / len(self.means_))
        for daily in _daily_residuals(batch, FILTERED_DAYS).T:
            distance = np.square((daily[:, None] - self.means_) / self.spreads_)
            relative = distance.min(axis=1, keepdims=True) - distance
            likelihood = np.exp(relative / 2) / self.spreads_
            belief = (belief @ self.transitions_) * (np.nan_to_num(likelihood, nan=1) + 1e-9)
            belief /= belief.sum(axis=1, keepdims=True)
        spans, index = np.unique(-(-batch.leads // batch.per_day), return_inverse=True)
        onward = np.array([belief @ np.linalg.matrix_power(self.transitions_, n) for n in spans])
        return onward[index.reshape(batch.targets.shape), np.arange(len(belief))[:, None]]

    def table(self, batch: ForecastBatch) -> Floats:
        gates = self.probabilities(batch)
        pull = batch.expected + gates @ self.means_ - batch.features.anchor
        columns = [super().table(batch), pull[..., None], gates]
        return np.concatenate(columns, axis=-1, dtype=np.float32)

    def fit_rows(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        gates = self.gates(X, len(self.means_))
        self.slopes_ = np.array([ridge_layer(X, y, self.penalty, gate) for gate in gates.T]).T

    def predict_rows(self, X: Floats) -> Floats:
        by_regime = X @ self.slopes_[:-1] + self.slopes_[-1]
        return (by_regime * self.gates(X, len(self.means_))).sum(axis=1)


def fit_chain(values: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Transitions (from × to), means and spreads of a Gaussian chain, by Baum-Welch."""
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    centre, spread = float(values.mean()), float(values.std()) + 1e-6
    standard = (values - centre) / spread
    model = MarkovRegression(standard, count, switching_variance=True)
    sticky = (1 - FIRST_SWITCHING) * np.eye(count) + FIRST_SWITCHING / count
    means = np.quantile(standard, (np.arange(count) + 0.5) / count)
    parameters = start = np.r_[sticky[:-1].ravel(), means, np.full(count, FIRST_VARIANCE)]
    if np.ptp(means) > 0:
        with warnings.catch_warnings(action="ignore"):  # About the likelihood's Hessian, unused.
            parameters = model.fit(
                start, em_iter=EM_STEPS, maxiter=0, cov_type="none", return_params=True
            )
    if not np.isfinite(parameters).all():
        parameters = start
    transitions = np.clip(model.regime_transition_matrix(parameters)[..., 0].T, 1e-4, 1)
    means, variances = parameters[-2 * count :].reshape(2, count)
    spreads = spread * np.sqrt(np.maximum(variances, LEAST_SPREAD**2))
    return transitions / transitions.sum(axis=1, keepdims=True), centre + spread * means, spreads


def _daily_residuals(batch: ForecastBatch, days: int) -> Floats:
    """Issues × days, oldest first: the mean residual of each 24 hours up to the last reading."""
    positions = batch.clock.latest_days(batch.last_observed, days)[1][:, ::-1]
    return day_mean(batch.residuals(positions))[..., 0]
