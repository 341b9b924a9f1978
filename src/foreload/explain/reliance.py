"""Which drivers were kept and why, and what the NARX network relies on."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.errors import UnsuitableError
from foreload.explain.history import History, Subject, history_of
from foreload.forecasting.experts.narx import DirectNarx
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import training_batch
from foreload.threads import one_thread
from foreload.wording import Displayed

# The network is tried on the scheduled forecasts of so many days, at so many issues and leads.
TRIED_DAYS, TRIED_ISSUES, TRIED_LEADS = 365, 120, 24

# Inputs with one wording are shuffled together. Any other is shown under its own name.
_WORDING = {
    r"hour(_sin|_cos)?": "time of day",
    r"year_(sin|cos)": "time of year",
    r"working": "working day or not",
    r"day_effect": "usual effect of the weekday or holiday",
    r"usual": "usual load at that time",
    r"lead": "how far ahead it is",
    r"day_1": "load at the same time on the last day",
    r"week_ago": "load a week before",
    r"last_like_day": "load on the last similar day",
    r"like_days|median_of_\d+": "load on recent similar days",
    r"last_reading.*": "the latest reading",
    r"last_hours": "load in the last hours",
    r"last_day": "load over the last day",
    r"last_week": "load over the last week",
    r"rescaled.*": "recent change in the pattern's size",
    r"weather_effect": "effect of the weather",
    r"weather_vs_.*": "weather against that of recent days",
    r"weather_next_.*": "weather of the coming hours",
}


@dataclass(frozen=True, eq=False, repr=False)
class Reliance(Displayed):
    """`inputs` has each `input`'s `share` of the change in the network's output when inputs are
    shuffled one at a time. Of each network's `weights`, the data determine `effective_weights`.
    `expert` is its name in the blend, or None if it is no part of the forecast."""

    expert: str | None
    inputs: pd.DataFrame
    weights: int
    effective_weights: float

    @property
    def idle(self) -> bool:
        """Whether the network learned so little that the shares rank only noise."""
        return self.effective_weights < 1

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"{self.effective_weights:.1f} of {self.weights} weights effective", self.inputs


def kept_inputs(model: Subject) -> pd.DataFrame:
    """Which drivers the baseline uses, and why.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        Every `driver`, whether it was `kept`, and the `reason`; those kept come first.

    Examples:
        >>> kept_inputs(model).query("kept")
    """
    history = history_of(model)
    if history.own_baseline is None:
        raise UnsuitableError("this forecast's method does not choose drivers", code="no-baseline")
    if not (reasons := history.own_baseline.reasons):
        raise UnsuitableError("the data has no driver", code="no-driver")
    frame = pd.DataFrame(reasons.items(), columns=["driver", "reason"])
    frame.insert(1, "kept", frame["driver"].isin(history.drivers_used))
    return frame.sort_values("kept", ascending=False, kind="stable", ignore_index=True)


@one_thread()
def network_reliance(model: Subject) -> Reliance:
    """What the model's direct NARX relies on. If it has none, one is trained on the last year.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        Its `inputs`, each with its share of how far shuffling moves the network's output, and how
        many of its weights the data determine.

    Examples:
        >>> network_reliance(model).inputs.head()
    """
    history = history_of(model)
    experts = history.model.learned().experts
    if not experts or history.own_baseline is None:
        raise UnsuitableError("this series has no NARX network of its own", code="no-network")
    held = ((name, e) for name, e in experts.items() if isinstance(e, DirectNarx))
    name, network = next(held, None) or (None, _trained(history))
    batch = _scheduled_batch(history)
    X = network.scaled(network.table(batch))[batch.wanted]
    labels = [_worded(column, history) for column in network.columns(batch)]
    labels += ["type of day"] * (X.shape[1] - len(labels))
    output, order = network.predict_rows(X), np.random.default_rng(0).permutation(len(X))
    changes = {}
    for label in dict.fromkeys(labels):
        shuffled = np.where(np.array(labels) == label, X[order], X)
        changes[label] = np.abs(network.predict_rows(shuffled) - output).mean()
    shares = pd.Series(changes, dtype=float) / (sum(changes.values()) or 1)
    inputs = shares.sort_values(ascending=False).rename_axis("input").reset_index(name="share")
    return Reliance(name, inputs, network.weights_.shape[-1], float(network.effective_))


def _trained(history: History) -> DirectNarx:
    past = training_batch(history.baseline, history.model.schedule, history.issue)
    network = DirectNarx()
    network.fit(past.last(TRIED_DAYS), np.random.default_rng(0))
    return network


def _scheduled_batch(history: History) -> ForecastBatch:
    schedule, per_day = history.model.schedule, history.clock.slots
    first = max(history.start + 7 * per_day, history.end - TRIED_DAYS * per_day)
    issues = schedule.training_issues(first, schedule.arrival(history.end))
    issues = issues[issues.stop <= history.end]
    chosen = np.random.default_rng(0).permutation(len(issues))[:TRIED_ISSUES]
    issues = issues[np.sort(chosen)] if len(issues) else history.issue
    return ForecastBatch(history.baseline, schedule, issues, issues.targets(TRIED_LEADS))


def _worded(column: str, history: History) -> str:
    if driver := re.match(r"driver(\d+)", column):
        return history.baseline.model.inputs[int(driver[1])].name
    known = (words for pattern, words in _WORDING.items() if re.fullmatch(pattern, column))
    return next(known, column.replace("_", " "))
