"""Cross-validates every family on the same folds and ranks them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from foreload import progress
from foreload.arrays import Floats
from foreload.errors import InputError
from foreload.tables.examples import Examples
from foreload.tables.families import title
from foreload.tables.fitted import Fitted
from foreload.tables.preprocessing import Recipe
from foreload.tables.scores import as_loss, score
from foreload.tables.search import search_recipe
from foreload.tables.settings import LearnSettings


@dataclass(frozen=True)
class Race:
    """The `leaderboard`, best first, and the winner's `answers` for rows it had not seen."""

    leaderboard: pd.DataFrame
    answers: Floats
    folds: int
    notes: list[str]


@dataclass(frozen=True)
class _Lap:
    answers: Floats
    seconds: float
    limits: list[str]


def choose_recipe(examples: Examples, metric: str, settings: LearnSettings) -> Recipe:
    """The preprocessing that a search within `examples` favours."""
    balanced = metric in ("f_score", "recall")
    return search_recipe(examples, settings.budget.recipes, balanced, settings.seed)


def race(
    examples: Examples, names: Sequence[str], metric: str, settings: LearnSettings, jobs: int
) -> Race:
    """Each fold searches its own preprocessing, so no test row has a say in how it is predicted."""
    folds = examples.folds(settings.budget.folds, settings.seed)
    tested = [folds == fold for fold in np.unique(folds)]
    searches = [(examples, rows, metric, settings) for rows in tested]
    recipes = _run("Searching the preprocessing", _search, searches, jobs)
    entries = [
        (name, recipe, examples, rows, settings)
        for name in names
        for recipe, rows in zip(recipes, tested, strict=True)
    ]
    laps = iter(_run("Racing the models", _lap, entries, jobs))

    rows: list[dict[str, Any]] = []
    answers, notes = {}, []
    order = np.argsort(np.concatenate([np.flatnonzero(rows) for rows in tested]))
    for name in names:
        own, shown = [next(laps) for _ in tested], title(name, bool(examples.classes))
        if failures := [lap for lap in own if isinstance(lap, str)]:
            notes.append(f"{shown} sat out: {failures[0]}")
            continue
        answers[name] = np.concatenate([lap.answers for lap in own])[order]
        rows.append(
            {"model": name}
            | score(examples.y, answers[name], len(examples.columns) * (name != "baseline"))
            | {"fit_seconds": np.mean([lap.seconds for lap in own])}
            | {"limited_to": ", ".join(max((lap.limits for lap in own), key=len))}
        )
    if len(rows) <= (len(names) > 1):
        raise InputError(" ".join(["No model could be fitted.", *notes]))

    def rank(row: dict[str, Any]) -> tuple[float, float]:
        # Counts of right answers often tie; then the better probabilities win.
        squared_error = np.square(answers[row["model"]] - examples.outcomes).mean()
        return as_loss(metric, row[metric]), squared_error

    rows.sort(key=rank)
    return Race(pd.DataFrame(rows), answers[rows[0]["model"]], len(tested), notes)


def _run(task: str, function: Callable[..., Any], calls: list[tuple], jobs: int) -> list[Any]:
    results: list[Any] = []
    progress.report(task, 0)
    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(jobs, return_as="generator")
        for result in pool(delayed(function)(*call) for call in calls):
            results.append(result)
            progress.report(task, len(results) / len(calls))
    return results


def _search(examples: Examples, tested: np.ndarray, metric: str, settings: LearnSettings) -> Recipe:
    return choose_recipe(examples.take(~tested), metric, settings)


def _lap(
    name: str, recipe: Recipe, examples: Examples, tested: np.ndarray, settings: LearnSettings
) -> _Lap | str:
    """One family on one fold, or the reason why it failed."""
    try:
        started = time.process_time()
        with progress.listening(None):
            fitted = Fitted(name, recipe, examples.take(~tested), settings)
        seconds = time.process_time() - started
        return _Lap(fitted.answers(examples.X[tested]), seconds, fitted.limits)
    except Exception as error:  # Each library fails in its own way, and the others race on.
        return str(error).strip().partition("\n")[0] or type(error).__name__
