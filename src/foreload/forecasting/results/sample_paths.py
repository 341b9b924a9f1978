"""How errors move together through time, as normal scores from which sample paths are read off.

The dependence is a smoothed bootstrap of past error paths (an empirical copula). Where those are
few, a default correlation takes their place. With one seed all series pick the same past issues, so
their errors also move together as they did.
"""

from functools import lru_cache

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.errors import InputError, LimitError
from foreload.forecasting.numerics.sampling import name_hash
from foreload.forecasting.results.distribution import normal_scores
from foreload.forecasting.results.mixture import OtherCase

MOST_PATHS, MOST_VALUES = 100_000, 100_000_000
# The default correlation: shares of the variance, and over how many hours each is forgotten.
DEFAULT_MEMORIES = ((0.15, 0.5), (0.45, 6.0), (0.4, 96.0))
# The default counts as this many past paths.
DEFAULT_WEIGHT = 4
# Share of a sample's variance that comes from other past paths. More gives greater variety; less
# keeps more of the way in which a bad day is bad throughout.
SMOOTHING = 0.25
# The same for an ensemble's members, which are possible courses as they stand. A mixture of them
# is extreme at more times than any one is, and so has higher peaks.
MEMBER_SMOOTHING = 0.01
_PICKS = 3  # The past paths in a sample: its own, and those that smooth it.
# Ranks among fewer paths than this would cut off the tails.
LEAST_DRAWN = 200
# Past paths are used if this share of their leads is known, and if there are so many of them.
LEAST_COVERAGE, LEAST_PAST_PATHS = 0.9, 3


def path_scores(
    error_paths: Floats | None,
    count: int,
    intervals: int,
    step_hours: float,
    seed: int = 0,
    other_cases: tuple[OtherCase, ...] = (),
    error_keys: Ints | None = None,
    name: str = "",
    are_members: bool = False,
) -> Floats:
    """Intervals × `count` standard normal scores, spread evenly over each interval's levels.

    `error_keys` tell which past paths of different series belong together. All else that is drawn
    differs with the `name`. Paths that `are_members` of an ensemble need no default beside them.
    """
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"The number of paths must be a whole number from 1, not {count!r}.")
    drawn = max(count, LEAST_DRAWN)
    if count > MOST_PATHS or drawn * intervals > MOST_VALUES:
        most = min(MOST_PATHS, MOST_VALUES // intervals)
        raise LimitError(f"{count:,} paths are past the limit of {most:,} for this horizon.")
    rng = np.random.default_rng((seed + name_hash(name)) % 2**32)
    past, rows = _past_scores(error_paths, intervals)
    default_share = DEFAULT_WEIGHT / (DEFAULT_WEIGHT + past.shape[1])
    smoothing = SMOOTHING
    if are_members and past.shape[1]:
        default_share, smoothing = MEMBER_SMOOTHING / _PICKS, MEMBER_SMOOTHING
    shares = (1 - smoothing, smoothing / 2, smoothing / 2)
    latent = correlated_noise(rng, intervals, drawn, step_hours) * np.float32(default_share**0.5)
    if past.shape[1]:
        if error_keys is None:
            chosen = [rng.permutation(max(drawn, len(rows)))[:drawn] % len(rows) for _ in shares]
        else:
            chosen = list(_picks(seed % 2**32, tuple(error_keys[rows].tolist()), drawn))
        for share, picks in zip(shares, chosen, strict=True):
            latent += past[:, picks] * np.float32((share * (1 - default_share)) ** 0.5)
    for case in other_cases:  # Its paths take the highest ranks, or the lowest.
        latent += 2 * np.ptp(latent) * case.sides(drawn, step_hours, rng)
    return rank_scores(latent)[:, :count]


def correlated_noise(
    rng: np.random.Generator, intervals: int, count: int, step_hours: float
) -> Floats:
    """Intervals × `count` of a sum of autoregressions with `DEFAULT_MEMORIES`."""
    total = np.zeros((intervals, count), np.float32)
    for share, hours in DEFAULT_MEMORIES:
        keep = np.float32(np.exp(-step_hours / hours))
        noise = rng.standard_normal((intervals, count), np.float32)
        noise[1:] *= np.sqrt(1 - keep**2)
        for row in range(1, intervals):
            noise[row] += keep * noise[row - 1]
        total += noise * np.float32(share**0.5)
    return total


def rank_scores(values: Floats) -> Floats:
    """Each row's values replaced by the normal scores of their ranks."""
    scores = np.empty(values.shape, np.float32)
    np.put_along_axis(scores, np.argsort(values, axis=1), _ladder(values.shape[1])[None], axis=1)
    return scores


@lru_cache(maxsize=8)
def _ladder(count: int) -> Floats:
    return normal_scores((np.arange(count) + 0.5) / count)


@lru_cache(maxsize=8)
def _picks(seed: int, keys: tuple[int, ...], count: int) -> Ints:
    """`_PICKS` × `count` random indices of `keys`.

    Each key draws lots of its own and the lowest wins (min-wise hashing), so two series pick alike
    as far as they have keys in common, without knowing of each other.
    """
    lowest, picks = np.ones((count, _PICKS)), np.zeros((count, _PICKS), np.int64)
    for index, key in enumerate(keys):
        lots = np.random.default_rng([seed, key % 2**64]).random(lowest.shape)
        picks[lots < lowest] = index
        np.minimum(lowest, lots, out=lowest)
    return picks.T


def _past_scores(error_paths: Floats | None, intervals: int) -> tuple[Floats, Ints]:
    """Intervals × past paths that are nearly whole, each gap bridged from the lead before, and the
    rows of those paths."""
    paths = np.empty((0, intervals)) if error_paths is None else error_paths[:, :intervals]
    whole = np.isfinite(paths).sum(axis=1) >= LEAST_COVERAGE * intervals
    paths, rows = paths[whole].astype(np.float32), np.flatnonzero(whole)
    if len(paths) < LEAST_PAST_PATHS:
        return np.empty((intervals, 0), np.float32), rows[:0]
    known = np.isfinite(paths)
    latest = np.maximum.accumulate(np.where(known, np.arange(paths.shape[1]), 0), axis=1)
    paths = np.take_along_axis(paths, np.maximum(latest, known.argmax(axis=1)[:, None]), axis=1)
    return rank_scores(paths.T.take(np.arange(intervals), axis=0, mode="clip")), rows
