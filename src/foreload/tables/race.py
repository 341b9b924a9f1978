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
from foreload.tables.families import FAMILIES, title
from foreload.tables.fitted import Fitted
from foreload.tables.preprocessing import Recipe
from foreload.tables.scores import as_loss, score
from foreload.tables.search import search_recipe
from foreload.tables.settings import LearnSettings
from foreload.threads import one_thread
from foreload.wording import counted

# No family stops before so many rows are tested. Rows in time order resemble their neighbours, so
# it takes more of them.
DECISIVE_ROWS, DECISIVE_DATED_ROWS = 150, 1500
# The winner, or a costly one, runs on to so many rows: more of its errors give finer intervals.
WINNER_ROWS, COSTLY_WINNER_ROWS = 1500, 300
# A family that trails stops once it is so many standard errors from cutting the leader's loss by
# this share, or a costly one by the next. A classifier must also miss more rows, by the last number
# of standard errors. Fewer errors, or larger shares, would stop some that might have won.
DECISIVE_ERRORS, WORTHWHILE_GAIN, COSTLY_GAIN, MISS_ERRORS = 2.0, 0.02, 0.1, 1.5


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

    After each fold the beaten families stop, and the last one left stops soon after.
    """
    folds = examples.folds(settings.budget.folds, settings.seed)
    waiting = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    decisive = DECISIVE_ROWS if examples.time_column is None else DECISIVE_DATED_ROWS
    opening = int(np.cumsum([len(rows) for rows in waiting]).searchsorted(decisive)) + 1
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
        running = [
            name
            for name in running
            if name in entries and not entries[name].trails(leader, metric, FAMILIES[name].costly)
        ]
        wanted = COSTLY_WINNER_ROWS if FAMILIES[ranked[0]].costly else WINNER_ROWS
        if not running or (len(running) == 1 and len(leader.tested) >= wanted):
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

    def loss(self, metric: str) -> float:
        return as_loss(metric, score(self.tested.y, self.answers)[metric])

    def errors(self, metric: str) -> Floats:
        """Each row's squared error, which for classes is its Brier score; for MAE, the root."""
        squares = np.square(self.answers - self.tested.outcomes).sum(axis=1)
        return np.sqrt(squares) if metric == "mae" else self._weighted(squares, metric)

    def misses(self, metric: str) -> Floats:
        return self._weighted(1.0 * (self.answers.argmax(axis=1) != self.tested.labels), metric)

    def _weighted(self, losses: Floats, metric: str) -> Floats:
        """Every class counts the same in a metric other than accuracy."""
        labels = self.tested.labels
        return losses if metric == "accuracy" else losses / np.bincount(labels)[labels]

    def rank(self, metric: str) -> tuple[float, ...]:
        # Counts of right answers often tie; then the better probabilities win.
        return -len(self.results), self.loss(metric), self.errors(metric).mean()

    def trails(self, leader: Self, metric: str, costly: bool) -> bool:
        """Whether further folds are unlikely to put it usefully ahead of the leader."""
        if self is leader:
            return False
        gain = COSTLY_GAIN if costly else WORTHWHILE_GAIN
        gaps = self.errors(metric) - (1 - gain) * leader.errors(metric)
        if not _exceeds(gaps, DECISIVE_ERRORS):
            return False
        # Timid probabilities, such as a forest's, may still pick the right class.
        by_choice = self.tested.classes and metric != "roc_auc" and not costly
        return not by_choice or _exceeds(self.misses(metric) - leader.misses(metric), MISS_ERRORS)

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


def _exceeds(gaps: Floats, standard_errors: float) -> bool:
    """Whether the mean is so far above zero."""
    return bool(gaps.mean() >= standard_errors * gaps.std() / len(gaps) ** 0.5)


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
