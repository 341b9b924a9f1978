"""How far to trust an answer, for any family: judged by the known rows that are most like it."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from foreload.arrays import Bools, Floats, Ints
from foreload.learners.calibration import conformal_quantile
from foreload.tables.blocks import map_blocks
from foreload.tables.columns import UNSEEN
from foreload.tables.examples import Examples
from foreload.tables.features import encode, features_of

# Of an interval, and its half-width in standard deviations of a normal distribution.
COVERAGE, NORMAL_WIDTH = 0.9, 1.645
# Known rows that a new one is judged by: more give a steadier error, fewer a more local one.
NEIGHBOURS, PRIOR_NEIGHBOURS = 25, 3
MAX_FEATURES = 30
# The share of the weight that is spread evenly, so that even a minor input counts for something.
EVEN_SHARE = 0.1
# A gap is no surprise in a column that lacked more than this share of its values in training.
USUAL_GAPS = 0.05
# A row is remote once its mean distance to so many nearest rows passes this quantile of the known
# rows' own. That is at least the floor, since repeated settings have no distance between them.
CLOSEST, USUAL_QUANTILE, LEAST_DISTANCE = 5, 0.95, 0.25
# An input counts as mostly unknown at this share of its range beyond it: less distrusts sooner.
EXCESS_SCALE = 0.25
# A row extrapolates if it leaves the ranges so many times as far as a usual training row leaves
# those of the others, and by this share of a range at least. Less of either warns of usual rows.
EXCESS_FACTOR, LEAST_EXCESS = 2, 0.05


@dataclass(frozen=True)
class Trust:
    """For each row: credibility from 0 to 1, and for a number the half-width of a 90% interval."""

    credibility: Floats
    half_width: Floats | None


class CredibilityModel:
    """Credibility is familiarity times confidence.

    Familiarity is 1 among the training rows, and falls with the distance from them and with the
    importance of inputs that are missing, unseen or out of range. Confidence is the probability
    of the class, or for a number v / (v + e): v is the target's variance, and e the squared error
    made on similar rows. Both are about 0.5 where a model knows nothing.
    """

    def __init__(
        self, training: Examples, tested: Examples, answers: Floats, importance: Floats
    ) -> None:
        """`answers` are for the rows `tested`, each from a model that had not seen that row."""
        self._low, self._high = np.nanmin(training.X, axis=0), np.nanmax(training.X, axis=0)
        self._amounts = np.array([not column.levels for column in training.columns])
        self._gappy = np.isnan(training.X).mean(axis=0) > USUAL_GAPS
        even = np.full(len(importance), 1 / len(importance))
        shares = importance / importance.sum() if importance.any() else even
        self._weights = (1 - EVEN_SHARE) * shares + EVEN_SHARE * even
        self._excess_limits = np.fmax(EXCESS_FACTOR * self._usual_excess(training.X), LEAST_EXCESS)

        features = features_of(tested, "one-hot", "median")
        self._features = sorted(features, key=lambda f: -self._weights[f.column])[:MAX_FEATURES]
        encoded = encode(self._features, tested.X)
        spread = np.where([f.is_indicator for f in self._features], 1, encoded.std(axis=0))
        weights = self._weights[[feature.column for feature in self._features]]
        self._centre = encoded.mean(axis=0)
        self._scale = np.sqrt(weights) / np.where(spread > 0, spread, np.inf)
        self._mean, self._variance = float(training.y.mean()), float(training.y.var())

        self._search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(tested) - 1))
        distances, nearest = self._search.fit(self._coordinates(tested.X, answers)).kneighbors()
        closeness = distances[:, :CLOSEST].mean(axis=1)
        self._usual_distance = max(np.quantile(closeness, USUAL_QUANTILE), LEAST_DISTANCE)
        self._errors = None if training.classes else np.abs(answers[:, 0] - tested.y)
        if self._errors is not None:
            # Conformal calibration: the errors, in units of what their neighbours made likely.
            ratios = self._errors / self._expected_error(nearest)
            self._stretch = conformal_quantile(ratios, COVERAGE)

    def __call__(self, X: Floats, answers: Floats) -> Trust:
        parts = map_blocks(self._trust, X, answers)
        widths = [part.half_width for part in parts if part.half_width is not None]
        credibility = np.concatenate([part.credibility for part in parts])
        return Trust(credibility, np.concatenate(widths) if widths else None)

    def _trust(self, X: Floats, answers: Floats) -> Trust:
        distances, nearest = self._search.kneighbors(self._coordinates(X, answers))
        remoteness = np.maximum(distances[:, :CLOSEST].mean(axis=1) / self._usual_distance - 1, 0)
        familiarity = np.exp(-remoteness / 2)
        unknown = np.nonzero((np.isnan(X) & ~self._gappy) | self.unseen(X))
        np.multiply.at(familiarity, unknown[0], 1 - np.sqrt(self._weights[unknown[1]]))
        rows, columns, excess = self._excess(X)
        doubt = 1 - np.exp(-excess / EXCESS_SCALE)
        np.multiply.at(familiarity, rows, 1 - doubt * np.sqrt(self._weights[columns]))
        if self._errors is None:
            return Trust(familiarity * answers.max(axis=1), None)
        expected = self._expected_error(nearest)
        confidence = self._variance / (self._variance + np.pi / 2 * expected**2)
        # On strange rows the interval grows toward what one would say with no model at all.
        blind = NORMAL_WIDTH * np.sqrt(self._variance) * (1 - familiarity) ** 2
        return Trust(familiarity * confidence, np.hypot(self._stretch * expected, blind))

    def unseen(self, X: Floats) -> Bools:
        """Rows × columns: a category that training did not have."""
        return (X == UNSEEN) & ~self._amounts

    def extrapolated(self, X: Floats) -> Bools:
        """Rows × columns: a number further outside its training range than chance would put it.

        Nearly every row of a wide table is a little outside some range, as its training rows are
        outside those of the others. So a number counts if it goes much further than they do, as it
        is or weighted by importance; and a row's lesser ones count if their weighted sum does.
        """
        rows, columns, excess = self._excess(X)
        weighted = excess * np.sqrt(self._weights[columns])
        plain_limit, weighted_limit, sum_limit = self._excess_limits
        far = (excess > plain_limit) | (weighted > weighted_limit)
        sums = np.bincount(rows, np.where(far, 0, weighted))
        marked = np.zeros_like(X, dtype=bool)
        marked[rows, columns] = far | (sums[rows] > sum_limit)
        return marked

    def _excess(self, X: Floats) -> tuple[Ints, Ints, Floats]:
        """The row and column of each number outside its training range, and by how many widths."""
        rows, columns = np.nonzero(((self._low > X) | (self._high < X)) & self._amounts)
        values, low, high = X[rows, columns], self._low[columns], self._high[columns]
        beyond = np.maximum(low - values, values - high)
        return rows, columns, beyond / np.where(high > low, high - low, 1)

    def _usual_excess(self, X: Floats) -> Floats:
        """The largest, largest weighted and summed weighted excess of a training row left out."""
        largest, weighted, summed = measures = np.zeros((3, len(X)))
        for column in np.flatnonzero(self._amounts & (self._high > self._low)):
            rows, weight = np.flatnonzero(~np.isnan(X[:, column])), np.sqrt(self._weights[column])
            for values in (X[rows, column], -X[rows, column]):
                second, first = np.argpartition(values, -2)[-2:]
                gap, width = values[first] - values[second], values[second] - values.min()
                row, excess = rows[first], gap / (width or gap)
                largest[row] = max(largest[row], excess)
                weighted[row] = max(weighted[row], weight * excess)
                summed[row] += weight * excess
        return np.quantile(measures, USUAL_QUANTILE, axis=1, method="lower")

    def _coordinates(self, X: Floats, answers: Floats) -> Floats:
        point = (encode(self._features, X) - self._centre) * self._scale
        if answers.shape[1] > 1:
            return point
        # Errors often grow with the answer, so rows with like answers are neighbours too.
        return np.c_[point, (answers - self._mean) / np.sqrt(self._variance)]

    def _expected_error(self, nearest: np.ndarray) -> Floats:
        assert self._errors is not None
        total = self._errors[nearest].sum(axis=1) + PRIOR_NEIGHBOURS * self._errors.mean()
        return total / (nearest.shape[1] + PRIOR_NEIGHBOURS) + 1e-12 * np.sqrt(self._variance)
