"""A temperature that looks like weather, but not like the weather that the load feels.

Another place's feed, or one with an offset, shows only against the load. Each part of a day is
compared with the same part a week before. A feed is left out once it has foretold changes that
did not come, and is used again once it foretells those that do.

Faults and steps of the load must not count against the feed. The response is made robust to them,
which costs far less than cleaning the load as it was known on each day.
"""

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.calendars import month_days
from foreload.data.cleaning.causes import YEAR_END, local_days
from foreload.data.repairs import Repair
from foreload.data.series import LoadSeries

PARTS, DEGREE = 4, 5  # Each part of a day has its own response, a polynomial in the temperature.
# The response is learned from at least so many days, which end the second number of days before.
LEARNED_DAYS, HELD_BACK_DAYS = 300, 21
# It counts only where it leaves less than this share of the load's changes.
MOST_LEFT = 0.85
# Evidence is the error that the feed adds, in mean errors. A day gives at most the first number.
MOST_A_DAY, EVIDENCE_TO_DROP, EVIDENCE_TO_RESUME = 3.0, 6.0, 4.0
# Each day takes off so much, so that a mild season of small misses adds up to nothing.
ALLOWANCE = 0.15
# A change of over so many median changes may be a fault of the load, and counts the less the larger
# it is. Lower also blunts the response to heat waves.
FAR_CHANGE = 6.0
# The load's level is the median of so many days. Fewer follow a step sooner, and an outage too.
LEVEL_DAYS = 14
# Under this share of its level a year before, a load may have stepped down. Higher finds fewer
# wrong feeds, and lower takes such a step for one.
FALLEN_SHARE, YEAR_DAYS = 0.65, 364
RIDGE = 1e-4


def contradictions(series: LoadSeries, name: str, temperature: Floats) -> list[Repair]:
    """The stretches of cutoffs at which the load before them has shown the feed to be wrong."""
    per_day = series.grid.step.per_day
    days = series.end // per_day
    if days < LEARNED_DAYS + HELD_BACK_DAYS or series.grid.step.minutes > 24 * 60:
        return []
    harm = _harm(*(_by_part(values, days, per_day) for values in (series.measured, temperature)))
    dates = month_days(local_days(series.grid, np.arange(days) * per_day + per_day // 2))
    # Sites close for the year's end, whatever the weather.
    closed = (dates >= YEAR_END[0]) | (dates <= YEAR_END[1])
    harm[closed | np.roll(closed, 7)] = 0
    spans, evidence, dropped = [], 0.0, None
    for day, added in enumerate(harm.tolist()):
        evidence = max(0.0, evidence + (added - ALLOWANCE) * (1 if dropped is None else -1))
        if dropped is None and evidence > EVIDENCE_TO_DROP:
            dropped, evidence = (day + 1) * per_day, 0.0
        elif dropped is not None and evidence > EVIDENCE_TO_RESUME:
            spans.append((dropped, (day + 1) * per_day))
            dropped, evidence = None, 0.0
    spans += [] if dropped is None else [(dropped, max(len(temperature), dropped + 1))]
    detail = "the load does not follow it"
    return [
        Repair("contradicted", start, stop, start, name, detail=detail) for start, stop in spans
    ]


def _by_part(values: Floats, days: int, per_day: int) -> Floats:
    """Days × parts: the mean of each, or NaN if a value is missing."""
    parts = PARTS if per_day % PARTS == 0 else 1
    return values[: days * per_day].reshape(days, parts, -1).mean(axis=2)


def _harm(load: Floats, temperature: Floats) -> Floats:
    """For each day, how much worse the feed foretold the load than no weather would have."""
    # A meter that is dead or stuck follows no weather.
    load = np.where(np.diff(load.ravel(), prepend=np.nan).reshape(load.shape) == 0, np.nan, load)
    sizes = np.abs(load).mean(axis=1)
    recent = pd.Series(np.where(sizes > 0, sizes, np.nan)).rolling(LEVEL_DAYS, min_periods=1)
    level = recent.median().to_numpy()[:, None]
    X, y = (np.concatenate([np.nan * v[:7], v[7:] - v[:-7]]) for v in (_terms(temperature), load))
    usable = ~np.isnan(y + X[..., 0] + level)
    trust = _trust(np.where(usable, np.abs(y) / level, np.nan))
    X, y = np.where(usable[..., None], X, 0), np.where(usable, y, 0)
    foretold = _foretold(X, y, trust**2, level)
    counts = _before(1.0 * usable)
    settled = usable & (counts > LEARNED_DAYS / 3)
    errors, changes = (np.where(settled, np.abs(v), np.nan) for v in (y - foretold, y))
    error, change = (
        pd.DataFrame(v * trust).shift(HELD_BACK_DAYS).ewm(LEARNED_DAYS / 2).mean().to_numpy()
        for v in (errors, changes)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        # A load that changed for a cause of its own says nothing against the feed.
        harm = (errors - changes) / error
        harm = np.where(harm > 0, np.maximum(harm - (changes / error - 1).clip(0), 0), harm)
    harm = np.where((counts >= LEARNED_DAYS) & (error < MOST_LEFT * change), harm, 0)
    return np.nan_to_num(harm).clip(-MOST_A_DAY, MOST_A_DAY).mean(axis=1)


def _terms(temperature: Floats) -> Floats:
    """Days × parts × powers of the temperature as it is felt."""
    slow = pd.Series(temperature.ravel()).ewm(temperature.shape[1], ignore_na=True).mean()
    felt = (temperature + slow.to_numpy().reshape(temperature.shape)) / 2
    # Past the range that it was learned on, the response is not known.
    seen, later = felt[:-HELD_BACK_DAYS], felt[HELD_BACK_DAYS:]
    low, high = np.fmin.accumulate(seen), np.fmax.accumulate(seen)
    felt[HELD_BACK_DAYS:] = np.select([later < low, later > high], [low, high], later)
    first = felt[~np.isnan(felt)][:1].sum()
    return np.cumprod(np.stack([(felt - first) / 20] * DEGREE, axis=-1), axis=-1)


def _trust(changes: Floats) -> Floats:
    """From 0 to 1 for each change, by those up to the day on which it is first learned from."""
    usual = pd.DataFrame(changes).expanding().median().shift(-HELD_BACK_DAYS).to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.minimum(FAR_CHANGE * usual / changes, 1))


def _foretold(X: Floats, y: Floats, weights: Floats, level: Floats) -> Floats:
    """The changes `y` by weighted least squares on the days before each.

    A step down may shrink the response with the load, so it is also learned as a share of the
    `level`. Once the load has fallen, or while it is too new to tell, the smaller change counts.
    """
    fallen = np.ones(level.shape, bool)
    fallen[YEAR_DAYS:] = (level[YEAR_DAYS:] < FALLEN_SHARE * level[:-YEAR_DAYS]).cumsum(axis=0) > 0
    scales = np.stack([np.ones_like(level), np.nan_to_num(level, nan=1)], axis=-1)
    weighted = (X * weights[..., None])[..., None]
    gram = _before(weighted * X[..., None, :]) + RIDGE * np.eye(DEGREE)
    responses = np.linalg.solve(gram, _before(weighted * (y[..., None] / scales)[..., None, :]))
    fixed, scaled = np.moveaxis((X[..., None, :] @ responses)[..., 0, :] * scales, -1, 0)
    return np.where(fallen & (np.abs(scaled) < np.abs(fixed)), scaled, fixed)


def _before(values: Floats) -> Floats:
    """For each day, the sum over the days that are learned from."""
    sums = np.cumsum(values, axis=0)[:-HELD_BACK_DAYS]
    return np.concatenate([np.zeros((HELD_BACK_DAYS, *sums.shape[1:])), sums])
