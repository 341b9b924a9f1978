"""The installed capacity over time: it holds still unless the readings show that it has grown."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.generation.model import Capacity

# A rise counts at so many standard errors, and this share of the size after it. Lower takes a
# bright season for new panels.
STANDARD_ERRORS, LEAST_RISE = 4.0, 0.2
LEAST_DAYS, LEAST_ERRORS = 14, 5  # On either side of a rise: days, and independent errors.
# Growth too slow for that is sought in so many days or more, and counts at so many standard errors.
# It is given as a step every so many days.
GROWTH_DAYS, GROWTH_ERRORS, GROWTH_STEP_DAYS = 540, 2.0, 182


def capacity_steps(days: Floats, unit: Floats, output: Floats, lasting: float = 2) -> Capacity:
    """From the output of one `unit` of capacity and the noisy whole `output`, at rising `days`.

    The days are split where a rise fits best, again and again (binary segmentation).
    An error is `lasting` so many days.
    """
    dates, day = np.unique(np.floor(days), return_inverse=True)
    products = np.bincount(day, unit * output).astype(float)
    squares = np.bincount(day, unit**2) + 1e-300

    least = int(max(LEAST_DAYS, LEAST_ERRORS * lasting))

    def steps(start: int, stop: int) -> list[tuple[float, float]]:
        own, weights = products[start:stop], squares[start:stop]
        size = float(own.sum() / weights.sum())
        if stop - start > 2 * least:
            splits = np.arange(least, stop - start - least + 1)
            sums, before = np.cumsum(own)[splits - 1], np.cumsum(weights)[splits - 1]
            after = np.maximum(weights.sum() - before, 1e-300)
            low, high = sums / before, (own.sum() - sums) / after
            scores = (high - low) / np.sqrt(1 / before + 1 / after)
            best = int(scores.argmax())
            fitted = np.where(np.arange(len(own)) < splits[best], low[best], high[best])
            noise = np.sqrt(lasting * np.mean((own - fitted * weights) ** 2 / weights))
            if scores[best] > STANDARD_ERRORS * noise and low[best] < (1 - LEAST_RISE) * high[best]:
                return steps(start, start + splits[best]) + steps(start + splits[best], stop)
        return [(float(dates[start]), max(size, 0.0))]

    found = steps(0, len(dates))
    if len(found) == 1 and np.ptp(dates) > GROWTH_DAYS:
        found = _steady_growth(dates, products, squares) or found
    return Capacity(*zip(*found, strict=True))


def _steady_growth(dates: Floats, products: Floats, squares: Floats) -> list[tuple[float, float]]:
    middle, size = np.average(dates, weights=squares), products.sum() / squares.sum()
    apart = dates - middle
    rate = apart @ products / (apart**2 @ squares)
    errors = apart * (products - (size + rate * apart) * squares)
    errors = np.bincount(((dates - dates[0]) // LEAST_DAYS).astype(int), errors)
    if rate * (apart**2 @ squares) < GROWTH_ERRORS * np.linalg.norm(errors):
        return []
    edges = np.linspace(dates[0], dates[-1], 1 + int(np.ptp(dates) / GROWTH_STEP_DAYS)).round()
    sizes = np.maximum(size + rate * ((edges[:-1] + edges[1:]) / 2 - middle), 0)
    return list(zip(edges.tolist(), sizes.tolist(), strict=False))
