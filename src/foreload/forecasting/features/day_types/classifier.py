"""A support vector machine that predicts a coming day's type from what an issue knows."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays
from foreload.data.day_labels import parse_labels
from foreload.errors import UnsuitableError
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.day_types import profiles
from foreload.forecasting.features.day_types.clusters import principal_axes
from foreload.forecasting.features.day_types.mining import LEAST_DAYS, DayTypes
from foreload.forecasting.numerics.sampling import evenly_kept
from foreload.learners.distances import squared_distances

# Days are held out in runs of so many, since neighbours share their weather and their type.
FOLDS, FOLD_DAYS = 3, 5
# The machine's time grows with the square of its rows, and its accuracy hardly at all past this.
MOST_ROWS = 1000
# The SVM's C, and its kernel's width for each input: a higher C or a narrower kernel fits closer.
PENALTY, KERNEL_WIDTH = 2.0, 2.0
# Principal components of recent days, and drivers, among the inputs: more dilute the calendar.
RECENT_COMPONENTS, MOST_DRIVERS = 3, 3
# The spread that a flag is scaled by, and the standard deviations at which inputs are clipped.
FLAG_SPREAD, INPUT_LIMIT = 0.5, 5
BLOCK_ROWS = 4096  # Scored at once, which bounds memory.


@dataclass(frozen=True, eq=False)
class TypeClassifier:
    """One Gaussian-kernel machine for each type and fold, and a softmax over their scores.

    A day of the training period is judged by the fold that did not see it, since its true type
    would give its load away. Later days take the mean of all folds. A day that the user labelled
    is certain of its type; one that a label merely spread to was not known to be so in advance.
    """

    names: tuple[str, ...]
    axes: Floats  # The principal components by which recent days are described.
    centre: Floats
    spread: Floats
    rows: Floats
    duals: Floats  # Rows and a constant × folds × types.
    softmax: Floats  # Scores and a constant × types.
    last_date: int
    accuracy: float  # The share of held-out days whose type was the most probable one.

    @classmethod
    def fit(cls, batch: ForecastBatch, types: DayTypes) -> "TypeClassifier":
        """Learn from the issues of `batch`, whose target days have the given types."""
        scaled = batch.baseline.model.scale.forward(types.load)
        axes = principal_axes(scaled - scaled.mean(axis=1, keepdims=True))[:RECENT_COMPONENTS]
        chosen = np.unique(np.linspace(0, len(batch.issues) - 1, 2 * MOST_ROWS).astype(int))
        batch = batch.take(chosen)
        days = _target_days(batch)
        dates = batch.clock.first_day + days
        last = batch.clock.day(batch.issues.stop - 1)[:, None]
        typed = np.flatnonzero(np.isin(dates, types.dates) & (days <= last))
        if len(np.unique(dates.flat[typed])) < LEAST_DAYS // 2:
            raise UnsuitableError(f"it needs {LEAST_DAYS} complete days")
        typed = typed[evenly_kept(len(typed), MOST_ROWS / len(typed))]
        X = _conditions(batch, days, axes).reshape(days.size, -1)[typed]
        dates = dates.flat[typed]
        truth, count = types.types[np.searchsorted(types.dates, dates)], len(types.names)
        # Flags keep their own scale, or a rare one would put its days far from all others.
        is_flag = np.isin(X, (0, 1)).all(axis=0)
        centre, spread = X.mean(axis=0), np.where(is_flag, FLAG_SPREAD, X.std(axis=0)) + 1e-6
        X = (X - centre) / spread
        kernel, fold = _kernel(X, X), dates // FOLD_DAYS % FOLDS
        duals = np.stack([_machines(kernel, truth, count, fold != n) for n in range(FOLDS)], axis=1)
        scores = np.tensordot(kernel, duals, 1)[np.arange(len(X)), fold]
        softmax = _calibration(scores, truth)
        accuracy = float(np.mean(_probabilities(scores, softmax).argmax(axis=1) == truth))
        last_date = int(types.dates[-1])
        return cls(types.names, axes, centre, spread, X, duals, softmax, last_date, accuracy)

    def probabilities(self, batch: ForecastBatch) -> Floats:
        """Issues × leads × types, for the local day of each target."""
        clock, days = batch.clock, _target_days(batch)
        X = (_conditions(batch, days, self.axes).reshape(days.size, -1) - self.centre) / self.spread
        blocks = np.split(
            np.clip(X, -INPUT_LIMIT, INPUT_LIMIT), range(BLOCK_ROWS, len(X), BLOCK_ROWS)
        )
        scores = np.concatenate(
            [np.tensordot(_kernel(b, self.rows), self.duals, 1) for b in blocks]
        )
        dates = clock.first_day + days.ravel()
        held_out = scores[np.arange(len(X)), dates // FOLD_DAYS % FOLDS]
        scores = np.where((dates <= self.last_date)[:, None], held_out, scores.mean(axis=1))
        found = _probabilities(scores, self.softmax)
        for day, label in parse_labels(batch.asof.settings.day_labels).items():
            if label in self.names:
                found[dates == day] = np.array(self.names) == label
        offset = clock.day(batch.targets) - days[:, :1]
        return found.reshape(*days.shape, -1)[np.arange(len(days))[:, None], offset]


def _target_days(batch: ForecastBatch) -> Ints:
    """Issues × the clock's days from each issue's first target on."""
    days = batch.clock.day(batch.targets)
    first = days.min(axis=1, keepdims=True)
    return first + np.arange((days - first).max() + 1)


def _conditions(batch: ForecastBatch, days: Ints, axes: Floats) -> Floats:
    """Issues × days × [calendar, weather, the latest whole day and latest of that weekday]."""
    baseline, clock = batch.baseline, batch.clock
    dates, calendar = clock.first_day + days, baseline.model.calendar
    columns = [weekdays(dates) == weekday for weekday in range(7)]
    holiday = baseline.day_columns["holiday"]
    columns += [holiday.take(days + offset, mode="clip") for offset in (0, -1)]
    columns += [baseline.working.take(days + offset, mode="clip") for offset in (0, 0, -1, 1)]
    if calendar.has_seasons:
        columns += [wave(2 * np.pi * dates / YEAR_DAYS) for wave in (np.sin, np.cos)]
    for rank in range(min(MOST_DRIVERS, len(batch.drivers))):
        columns.append(profiles.driver_means(batch, rank, days))
    latest = clock.day(batch.last_observed)[:, None] - 1
    levels = []
    for earlier in (latest, latest - (latest - days) % 7):
        load = profiles.day_profiles(batch, earlier)
        levels.append(profiles.day_mean(load))
        columns += list(np.moveaxis(np.nan_to_num(load - levels[-1]) @ axes.T, -1, 0))
    columns.append(np.nan_to_num(levels[1] - levels[0])[..., 0])
    return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=float)


def _kernel(X: Floats, rows: Floats) -> Floats:
    """The Gaussian kernel, with a last column of ones for the intercept."""
    similarity = np.exp(-squared_distances(X, rows) / (KERNEL_WIDTH * X.shape[1]))
    return np.c_[similarity, np.ones(len(X))]


def _machines(kernel: Floats, truth: Ints, count: int, used: np.ndarray) -> Floats:
    """Rows and a constant × types: each type against the rest, from the `used` rows."""
    from sklearn.svm import SVC

    rows = np.flatnonzero(used)
    own, duals = kernel[np.ix_(rows, rows)], np.zeros((kernel.shape[1], count))
    for kind in range(count):
        member = truth[rows] == kind
        if member.all() or not member.any():
            duals[-1, kind] = 1 if member.any() else -1
            continue
        machine = SVC(C=PENALTY, kernel="precomputed").fit(own, member)
        duals[rows[machine.support_], kind] = machine.dual_coef_[0]
        duals[-1, kind] = machine.intercept_[0]
    return duals


def _calibration(scores: Floats, truth: Ints) -> Floats:
    """Scores and a constant × types, by multinomial regression on held-out scores."""
    from sklearn.linear_model import LogisticRegression

    seen, count = np.unique(truth), scores.shape[1]
    weights = np.zeros((count + 1, count))
    weights[-1] = np.where(np.isin(np.arange(count), seen), 0, -30)
    if len(seen) > 1:
        model = LogisticRegression(solver="newton-cholesky").fit(scores, truth)
        weights[:, seen[-len(model.coef_) :]] = np.c_[model.coef_, model.intercept_].T
    return weights


def _probabilities(scores: Floats, softmax: Floats) -> Floats:
    logits = scores @ softmax[:-1] + softmax[-1]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
