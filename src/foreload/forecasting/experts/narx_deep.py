"""Wide NARX networks on plain readings, weather and calendar.

Alone they are worse than the other experts. But they owe little to the baseline, so they err
elsewhere, and they learn how holidays, the days beside them and the latest readings act together.
"""

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.forecasting.baseline.driver_terms import MAIN_DRIVERS
from foreload.forecasting.experts import quantile_network
from foreload.forecasting.experts.base import Expert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.results.distribution import MEDIAN

HIDDEN, PAIRS, MOST_ROWS = (64, 64), 2, 45_000
LEAST_DAYS = 300  # With fewer, they learn single days by heart.
# Of the network that starts from the week's level, and of the one that corrects the anchor: the
# training steps, the weight decay, and the output's unit as a share of what is to be explained.
FROM_LEVEL, FROM_ANCHOR = (1500, 0.3, 0.3), (700, 0.4, 1.0)
RATE, HALF_LIFE_DAYS = 0.006, 900
LEAST_SPREAD = 0.3  # Of an input, so that a rare one is not magnified.
LATEST_HOURS = (0, 2, 5, 10, 15, 20)  # Before the last reading.
DAILY_HARMONICS = 4


class DeepNarx(Expert):
    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        rows = training_rows(batch, LEAST_DAYS, MOST_ROWS)
        age = (batch.targets.max() - batch.targets[rows]) / batch.per_day
        importance = (0.5 ** (age / HALF_LIFE_DAYS)).astype(np.float32)
        importance /= importance.mean()
        self.scalings_, self.sizes_, self.weights_ = [], [], []
        for (start, columns), plan in zip(_views(batch), (FROM_LEVEL, FROM_ANCHOR), strict=True):
            steps, decay, share = plan
            X = np.stack([column[rows] for column in columns], axis=-1, dtype=np.float32)
            y = (batch.outcomes - start)[rows].astype(np.float32)
            spread = np.maximum(X.std(axis=0), LEAST_SPREAD)
            scaling = np.array([X.min(axis=0), X.max(axis=0), X.mean(axis=0), spread])
            X, size = _scaled(X, scaling), share * float(y.std()) + 1e-9
            starts = [
                quantile_network.initial_weights(len(spread), HIDDEN, rng) for _ in range(PAIRS)
            ]
            self.scalings_.append(scaling)
            self.sizes_.append(size)
            self.weights_.append(
                [
                    quantile_network.trained(own, X, y / size, importance, steps, rng, RATE, decay)
                    for own in starts
                ]
            )

    def predict(self, batch: ForecastBatch) -> Floats:
        forecasts = []
        fits = zip(_views(batch), self.scalings_, self.sizes_, self.weights_, strict=True)
        for (start, columns), scaling, size, networks in fits:
            X = _scaled(np.stack(columns, axis=-1, dtype=np.float32), scaling)
            for weights in networks:
                found = quantile_network.quantiles(weights, X.reshape(start.size, -1))[:, MEDIAN]
                forecasts.append(start + size * found.reshape(start.shape))
        return np.mean(forecasts, axis=0)


def _scaled(X: Floats, scaling: Floats) -> Floats:
    low, high, centre, spread = scaling
    return (np.clip(X, low, high) - centre) / spread


def _views(batch: ForecastBatch) -> list[tuple[Floats, list[Floats]]]:
    """For each of the two kinds of network, the forecast that it corrects and its inputs."""
    features, last = batch.features, batch.last_observed[:, None] - 1
    level = _filled(batch, last - np.arange(7 * batch.per_day)).mean(axis=1, keepdims=True)
    profile = batch.baseline.model.profile[batch.clock.slot(batch.targets)]
    shared = [*_readings(batch, level), *_weather(batch), *_calendar(batch)]
    engineered = [features.anchor - level, *features.state.values(), *features.effects.values()]
    return [
        (level + profile, [*np.broadcast_arrays(*shared, profile)]),
        (features.anchor, [*np.broadcast_arrays(*shared, *engineered)]),
    ]


def _filled(batch: ForecastBatch, positions: Ints) -> Floats:
    """The load, or else the baseline."""
    baseline = batch.baseline
    expected = baseline.calendar_effect(positions) + baseline.weather.take(positions, mode="clip")
    return expected + np.nan_to_num(batch.residuals(positions))


def _readings(batch: ForecastBatch, level: Floats) -> list[Floats]:
    """The latest, and those at the target's time on four days, each with its day and weather."""
    clock, baseline, last = batch.clock, batch.baseline, batch.last_observed[:, None] - 1
    steps = [round(hours * batch.asof.per_hour) for hours in LATEST_HOURS]
    columns: list[Floats] = [_filled(batch, last - back) - level for back in steps]
    days = clock.day(batch.targets) - clock.day(last)
    days += clock.slot(batch.targets) > clock.slot(last)
    week = -(-days // 7) * 7
    for back in (days, days + 1, week, week + 7):
        then = clock.days_before(batch.targets, back)
        day = clock.day(then)
        columns += [_filled(batch, then) - level, baseline.working[day], baseline.unusual[day]]
        for smoothed in baseline.smoothed[:1]:
            columns += list(smoothed[1:3].take(then, axis=1, mode="clip"))
    return columns


def _weather(batch: ForecastBatch) -> list[Floats]:
    """The main driver at the last reading and in the week before, and all at the target."""
    if not batch.drivers:
        return []
    main, last = batch.baseline.smoothed[0], batch.last_observed[:, None] - 1
    week = main[0].take(last - np.arange(7 * batch.per_day), mode="clip")
    columns = [*main.take(last, axis=1, mode="clip"), week.mean(axis=1, keepdims=True)]
    columns += [mean for own in batch.smoothed[:MAIN_DRIVERS] for mean in own]
    return columns + [own for name, own in batch.features.drivers.items() if name.endswith("next")]


def _calendar(batch: ForecastBatch) -> list[Floats]:
    clock, known = batch.clock, batch.features.calendar
    angle = 2 * np.pi * clock.slot(batch.targets) / clock.slots
    waves = [wave(n * angle) for n in range(1, DAILY_HARMONICS + 1) for wave in (np.sin, np.cos)]
    terms = batch.baseline.day_terms.T[:, clock.day(batch.targets)]
    return [*waves, *terms, known["working"], known["working_before"], known["lead"]]
