"""Linear or logistic coefficients with their tests."""

import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import GLSAR, OLS, WLS
from statsmodels.stats.diagnostic import acorr_ljungbox, het_breuschpagan
from statsmodels.stats.stattools import durbin_watson, jarque_bera

from foreload.arrays import Floats
from foreload.notes import Note
from foreload.tables.examples import Examples
from foreload.tables.features import encode, features_of, strongest
from foreload.wording import listed

MAX_TERMS, MAX_ROWS, MAX_CLASSES = 60, 50_000, 6
SIGNIFICANCE = 0.05
_METHODS = {
    "ols": "Ordinary least squares",
    "wls": "Weighted least squares, with the errors' spread estimated from the inputs",
    "gls": "Generalised least squares, with each row's error following the last (AR(1))",
}


class Check(NamedTuple):
    """A hypothesis test, and what it says in plain words."""

    name: str
    statistic: float
    p_value: float
    verdict: str


@dataclass(frozen=True)
class Coefficients:
    """`terms` has the columns term, coefficient, std_error, statistic (t or z), p_value, low and
    high (95%). It is empty, and a note says why, if the model cannot be estimated.
    """

    outcome: str
    method: str
    terms: pd.DataFrame = field(default_factory=pd.DataFrame)
    checks: tuple[Check, ...] = ()
    notes: tuple[Note, ...] = ()


def coefficient_tables(examples: Examples, least_squares: str, seed: int) -> list[Coefficients]:
    """One table for a number or two classes; else one for each of the largest classes."""
    sample = examples.sample(MAX_ROWS, seed)
    design = _Design(sample)
    if len(sample) < len(examples):
        text = f"Estimated on {len(sample):,} of the rows."
        design.notes.append(Note("sampled-rows", text, rows=len(sample)))
    with warnings.catch_warnings():
        # Failures are read from the results, and explained in the notes.
        warnings.simplefilter("ignore")
        if not examples.classes:
            return [_linear(design, sample, least_squares)]
        largest = np.argsort(-np.bincount(sample.labels), kind="stable")[:MAX_CLASSES]
        labels = [1] if len(examples.classes) == 2 else sorted(largest)
        return [_logistic(design, sample, label) for label in labels]


class _Design:
    """An intercept and standardised, linearly independent features."""

    def __init__(self, examples: Examples) -> None:
        features = features_of(examples, "one-hot", "median")
        chosen = strongest(features, examples, min(MAX_TERMS, len(examples) // 3))
        self.notes: list[Note] = []
        if len(chosen) < len(features):
            text = (
                f"Only the {len(chosen)} of {len(features):,} terms that correlate best with the "
                "target are used, so the p-values are smaller than they should be."
            )
            self.notes.append(Note("selected-terms", text, "warning", terms=len(chosen)))
        X = encode(chosen, examples.X, own=examples)
        means, scales = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        X = (X - means) / scales
        kept = _independent(X.T @ X / len(X))
        if implied := [feature.name for at, feature in enumerate(chosen) if at not in kept]:
            text = f"Implied by the other terms, and so the baseline: {listed(implied)}."
            self.notes.append(Note("implied-terms", text, terms=implied))
        self.names = ["intercept", *(chosen[at].name for at in kept)]
        self.X = np.c_[np.ones(len(X)), X[:, kept]]
        self._to_units = np.diag(np.r_[1, 1 / scales[kept]])
        self._to_units[0, 1:] = -means[kept] / scales[kept]

    def terms(self, fit: Any) -> pd.DataFrame:
        """The fit's coefficients in the user's units."""
        test = fit.t_test(self._to_units)
        low, high = test.conf_int().T
        columns = {
            "coefficient": test.effect,
            "std_error": test.sd,
            "statistic": test.tvalue,
            "p_value": test.pvalue,
            "low": low,
            "high": high,
        }
        return pd.DataFrame({"term": self.names} | {k: np.ravel(v) for k, v in columns.items()})


def _independent(correlations: Floats) -> list[int]:
    """The columns that the ones before them do not determine, by Gaussian elimination."""
    rest, kept = correlations.copy(), []
    for at in range(len(rest)):
        if rest[at, at] > 1e-9:
            kept.append(at)
            rest -= np.outer(rest[at], rest[at]) / rest[at, at]
    return kept


def _check(name: str, result: Any, rejected: str, accepted: str) -> Check:
    statistic, p_value, *_ = result
    verdict = rejected if p_value < SIGNIFICANCE else accepted
    return Check(name, float(statistic), float(p_value), verdict)


def _overall(name: str, statistic: float, p_value: float) -> Check:
    found = "The inputs together explain more than chance would."
    return _check(name, (statistic, p_value), found, "No linear effect of the inputs is evident.")


def _linear(design: _Design, examples: Examples, method: str) -> Coefficients:
    X, y = design.X, examples.y
    fit = OLS(y, X).fit()
    heading = examples.target.name, _METHODS[method]
    if fit.rsquared > 1 - 1e-12 or X.shape[1] == 1:
        why = "The fit is exact" if X.shape[1] > 1 else "No term varies"
        notes = (*design.notes, Note("no-tests", f"{why}: no tests."))
        return Coefficients(*heading, design.terms(fit), (), notes)
    if method == "wls":
        log_variance = OLS(np.log(fit.resid**2 + 1e-3 * fit.mse_resid), X).fit().fittedvalues
        fit = WLS(y, X, weights=np.exp(log_variance.mean() - log_variance)).fit()
    elif method == "gls":
        fit = GLSAR(y, X, rho=1).iterative_fit(maxiter=10)
    errors = fit.wresid
    streaks = acorr_ljungbox(errors, lags=[max(1, min(10, len(errors) // 5))]).iloc[0]
    checks = (
        _overall("F test", fit.fvalue, fit.f_pvalue),
        _check(
            "Jarque-Bera",
            jarque_bera(errors),
            "The errors are not normal; with few rows, the intervals are rough.",
            "The errors look normal.",
        ),
        _check(
            "Breusch-Pagan",
            het_breuschpagan(errors, X[-len(errors) :]),
            "The errors' spread varies." + " Try `least_squares='wls'`." * (method != "wls"),
            "The errors' spread looks even.",
        ),
        _check(
            "Ljung-Box",
            streaks,
            "Neighbouring rows have like errors."
            + " If the rows are in time order, try `least_squares='gls'`." * (method != "gls"),
            "The errors of neighbouring rows look independent.",
        ),
        Check("Durbin-Watson", durbin_watson(errors), np.nan, "Near 2 for independent errors."),
    )
    return Coefficients(*heading, design.terms(fit), checks, tuple(design.notes))


def _logistic(design: _Design, examples: Examples, label: int) -> Coefficients:
    outcome = f"log-odds that {examples.target.name} is {examples.classes[label]}"
    heading, notes = (outcome, "Logistic regression"), design.notes.copy()
    try:
        fit = Logit(examples.outcomes[:, label], design.X).fit(disp=False)
    except np.linalg.LinAlgError:
        fit = None
    if fit is None or not fit.prsquared < 0.999 or not np.isfinite(fit.bse).all():
        why = "The inputs separate this class from the rest, so no coefficients are finite."
        return Coefficients(*heading, notes=(Note("separated-class", why),))
    if not fit.mle_retvals["converged"]:
        text = "A term with a huge standard error decides the class of some rows outright."
        notes.append(Note("not-converged", text, "warning"))
    check = _overall("Likelihood ratio", fit.llr, fit.llr_pvalue)
    return Coefficients(*heading, design.terms(fit), (check,), tuple(notes))
