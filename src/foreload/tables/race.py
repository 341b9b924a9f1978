"""Cross-validates the families on the same folds, stops the beaten ones, and ranks them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from foreload import progress
from foreload.arrays import Floats, Ints
from foreload.errors import InputError
from foreload.notes import Note
from foreload.tables.examples import Examples
from foreload.tables.families import title
from foreload.tables.fitted import Fitted
from foreload.tables.preprocessing import Recipe
from foreload.tables.scores import as_loss, score
from foreload.tables.search import search_recipe
from foreload.tables.settings import LearnSettings
from foreload.threads import one_thread
from foreload.wording import counted

# Once so many rows are tested, a family that trails the leader by so many standard errors, taken
# over so many batches of the rows, runs no further fold. Less would stop some that might have won.
DECISIVE_ROWS, DECISIVE_ERRORS, BATCHES = 1500, 3.0, 10


@dataclass(frozen=True)
class Race:
    """The `leaderboard`, best first, and the winner's `answers` for the `tested` rows."""

    leaderboard: pd.DataFrame
    tested: Examples
    answers: Floats
    folds: int
    notes: list[Note]


@dataclass(frozen=True)
class _FoldResult:
    rows: Ints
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
    """Each fold searches its own preprocessing, so no test row has a say in how it is predicted.

    The race ends with the last fold, or when one family is left.
    """
    folds = examples.folds(settings.budget.folds, settings.seed)
    waiting = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    opening = int(np.cumsum([len(rows) for rows in waiting]).searchsorted(DECISIVE_ROWS)) + 1
    results: dict[str, list[_FoldResult]] = {name: [] for name in names}
    running, notes = list(names), []
    for tested in (waiting[:opening], *([rows] for rows in waiting[opening:])):
        for name, result in _round(examples, tested, running, metric, settings, jobs):
            if isinstance(result, _FoldResult) and name in results:
                results[name].append(result)
            elif results.pop(name, None) is not None:
                text = f"{title(name, bool(examples.classes))} sat out: {result}"
                notes.append(Note("model-failed", text, model=name))
        if len(results) <= (len(names) > 1):
            raise InputError(" ".join(["No model could be fitted.", *notes]), code="no-model")
        entries = {name: _Entry.of(own, examples) for name, own in results.items()}
        ranked = sorted(entries, key=lambda name: entries[name].rank(metric))
        leader = entries[ranked[0]]
        running = [n for n in running if n in entries and not entries[n].trails(leader, metric)]
        if len(running) <= 1:
            break
    count = len(leader.results)
    board = pd.DataFrame(entries[name].row(name, count) for name in ranked)
    return Race(board, leader.tested, leader.answers, count, notes)


@dataclass(frozen=True)
class _Entry:
    """A family's fold results so far, and its answers for the rows that they tested."""

    results: list[_FoldResult]
    tested: Examples
    answers: Floats

    @classmethod
    def of(cls, results: list[_FoldResult], examples: Examples) -> Self:
        rows = np.concatenate([result.rows for result in results])
        answers = np.concatenate([result.answers for result in results])
        return cls(results, examples.take(np.sort(rows)), answers[np.argsort(rows)])

    def loss(self, metric: str, rows: slice = slice(None)) -> float:
        return as_loss(metric, score(self.tested.y[rows], self.answers[rows])[metric])

    def rank(self, metric: str) -> tuple[float, ...]:
        # Counts of right answers often tie; then the better probabilities win.
        squared_error = np.square(self.answers - self.tested.outcomes).mean()
        return -len(self.results), self.loss(metric), squared_error

    def trails(self, leader: Self, metric: str) -> bool:
        if len(self.tested) < DECISIVE_ROWS:
            return False
        batches = [slice(first, None, BATCHES) for first in range(BATCHES)]
        gaps = [self.loss(metric, rows) - leader.loss(metric, rows) for rows in batches]
        if not np.isfinite(gaps).all():  # A class is too rare to be scored in every batch.
            return False
        return bool(np.mean(gaps) > DECISIVE_ERRORS * np.std(gaps, ddof=1) / BATCHES**0.5)

    def row(self, name: str, folds: int) -> dict[str, Any]:
        limits = max((result.limits for result in self.results), key=len)
        stopped = [counted(len(self.results), "fold")] if len(self.results) < folds else []
        inputs = 0 if name == "baseline" else len(self.tested.columns)
        return {
            "model": name,
            **score(self.tested.y, self.answers, inputs),
            "fit_seconds": np.mean([fold.seconds for fold in self.results]),
            "limited_to": ", ".join([*limits, *stopped]),
        }


def _round(
    examples: Examples,
    tested: Sequence[Ints],
    names: list[str],
    metric: str,
    settings: LearnSettings,
    jobs: int,
) -> list[tuple[str, _FoldResult | str]]:
    """Each family on each of the folds whose rows are in `tested`."""
    searches = [(examples, rows, metric, settings) for rows in tested]
    recipes = _run("Searching the preprocessing", _search, searches, jobs)
    calls = [
        (name, recipe, examples, rows, settings)
        for name in names
        for recipe, rows in zip(recipes, tested, strict=True)
    ]
    results = _run("Racing the models", _run_fold, calls, jobs)
    return [(call[0], result) for call, result in zip(calls, results, strict=True)]


def _run(task: str, function: Callable[..., Any], calls: list[tuple], jobs: int) -> list[Any]:
    results: list[Any] = []
    progress.report(task, 0)
    pool = Parallel(jobs, "loky", return_as="generator")
    for result in pool(delayed(function)(*call) for call in calls):
        results.append(result)
        progress.report(task, len(results) / len(calls))
    return results


@one_thread()
def _search(examples: Examples, tested: Ints, metric: str, settings: LearnSettings) -> Recipe:
    return choose_recipe(examples.without(tested), metric, settings)


@one_thread()
def _run_fold(
    name: str, recipe: Recipe, examples: Examples, tested: Ints, settings: LearnSettings
) -> _FoldResult | str:
    """One family on one fold, or the reason why it failed."""
    try:
        started = time.process_time()
        with progress.listening(None):
            fitted = Fitted(name, recipe, examples.without(tested), settings)
        seconds = time.process_time() - started
        return _FoldResult(tested, fitted.answers(examples.X[tested]), seconds, fitted.limits)
    except Exception as error:  # Each library fails in its own way, and the others race on.
        return str(error).strip().partition("\n")[0] or type(error).__name__
