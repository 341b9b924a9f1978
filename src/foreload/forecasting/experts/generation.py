"""Net load as the gross load less solar and wind, each with its own distribution."""

from functools import cache, lru_cache

import numpy as np

from foreload.arrays import Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.experts.base import DistributionExpert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.generation.output import Range
from foreload.forecasting.generation.spread import UNKNOWN_WEATHER
from foreload.forecasting.results.distribution import GRID_LEVELS

# The errors of so many days, in blocks of so many hours, correct the forecast. More cost time.
WINDOW_DAYS, BLOCK_HOURS = 21, 2
# An error fades over these many days. Of the variance of gross load, solar and wind, these shares
# fade at each rate: clouds pass in hours, while a wind forecast's bias lasts for weeks.
FADING_DAYS = np.array([0.2, 2.0, 20.0])
FADING_SHARES = np.array([[0.35, 0.1, 0.15], [0.8, 0.15, 0.05], [0.55, 0.1, 0.35]])
# The rest of the gross load's recurs within so many hours of its time of day, for so many days, and
# by this share on days of the other kind.
RECURRING_HOURS, RECURRING_DAYS, OTHER_KIND = 2.0, 20.0, 0.5
# Beside that, the gross load's level and daily shape may have left the baseline's for good, by this
# share of its variance. Lower trusts a baseline from another season more.
LASTING = 1.0
NOISE = 0.1  # The share of a block's variance that says nothing of any other time.
# Errors ahead are larger by this factor than those that the fit has seen.
OUT_OF_SAMPLE = 1.08
GROSS_FREEDOM = 6  # Of the Student's t distribution that the gross load's errors follow.
# The three are added over a lattice of so many points, with these generators. Levels beyond the
# third number get the gross load's tail.
DRAWS, STRIDES, OUTER_LEVEL = 251, (1, 70, 104), 0.01
MEANS = np.linspace(0.02, 0.98, 49)  # The beta distributions are tabulated at these.


class NetOfGeneration(DistributionExpert):
    """The baseline, corrected by a Gaussian process on its recent errors.

    Each source's error is a process of its own that scales with the source, so that a gusty night
    moves tomorrow's wind and not its gross load. Around that, an output has a beta distribution
    between nothing and its most, and the gross load a Student's t.
    """

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        if not batch.baseline.model.generation:
            raise UnsuitableError("the readings show no solar or wind", code="no-generation")

    def quantile_grid(self, batch: ForecastBatch) -> Floats:
        model, output = batch.baseline.model, batch.generated
        assert model.spread is not None
        variances = model.spread.variances(output, batch.clock.slot(batch.targets))
        corrections, sizes = _from_recent_errors(batch, np.sqrt(variances))
        student = _student((np.arange(DRAWS) + 0.5) / DRAWS)
        shares = {"sun": model.spread.solar, "wind": model.spread.wind}
        known = {kind: batch.has_weather(kind) for kind in shares}
        grid = np.empty((*batch.targets.shape, len(GRID_LEVELS)))
        inner = GRID_LEVELS.clip(OUTER_LEVEL, 1 - OUTER_LEVEL)
        tails = _student(GRID_LEVELS) - _student(inner)
        ranges = output.solar_range, output.wind_range
        for issue, size in enumerate(OUT_OF_SAMPLE * sizes):
            gross = size * np.sqrt(variances[0, issue])[:, None]
            errors = gross * student
            for (kind, share), own, stride in zip(shares.items(), ranges, STRIDES[1:], strict=True):
                own = Range(own.highest[issue], own.share[issue])
                share = round(min(share * size**2, 0.7), 2) or 0.01
                draws = _departures(own, share)
                if not known[kind][issue].all():
                    guessed = _departures(own, max(share, UNKNOWN_WEATHER))
                    draws = np.where(known[kind][issue, :, None], draws, guessed)
                errors -= draws[:, np.arange(DRAWS) * stride % DRAWS]
            grid[issue] = np.sort(errors)[:, (inner * DRAWS).astype(int)] + gross * tails
        centre = batch.expected + corrections / model.scale.spread
        return model.scale.inverse(centre[..., None] + grid / model.scale.spread)


def _from_recent_errors(batch: ForecastBatch, deviations: Floats) -> tuple[Floats, Floats]:
    """The error to expect at each target, from the three standard `deviations` there, and for each
    issue the size of its recent errors against those."""
    from scipy.linalg import cho_factor, cho_solve

    baseline, per_day = batch.baseline, batch.per_day
    assert baseline.model.spread is not None
    block = max(round(BLOCK_HOURS * batch.asof.per_hour), 1)
    back = 1 + np.arange(WINDOW_DAYS * per_day // block * block).reshape(-1, block)
    ages = back.mean(axis=1) / per_day
    among_past = _correlations(ages[:, None] - ages)

    @lru_cache(maxsize=1)  # Most issues have the leads of the one before.
    def with_past(*leads: int) -> Floats:
        return _correlations(np.array(leads)[:, None] / per_day + ages)

    corrections, sizes = np.zeros(batch.targets.shape), np.ones(len(batch.targets))
    for issue, last in enumerate(batch.last_observed.tolist()):
        positions, targets = last - back, batch.targets[issue]
        errors = (
            baseline.model.scale.spread
            * batch.take(slice(issue, issue + 1)).residuals(positions[None])[0]
        )
        present = ~np.isnan(errors)
        if not (kept := present.any(axis=1)).any():
            continue
        past = baseline.deviations.take(positions, axis=1, mode="clip")
        parts = np.nan_to_num([errors, batch.workday_weight(positions), *past])
        error, working, *own = (parts * present).sum(axis=-1)[:, kept] / present.sum(axis=1)[kept]
        then = np.array(own), working
        among, ahead = among_past, with_past(*(targets - last).tolist())
        if not kept.all():
            among, ahead = among[:, kept][:, :, kept], ahead[:, :, kept]
        covariance = _covariance(among, then, then)
        covariance[np.diag_indices_from(covariance)] *= 1 + NOISE
        now = deviations[:, issue], batch.workday_weight(targets)
        weights = cho_solve(cho_factor(covariance.T, lower=True, overwrite_a=True), error)
        corrections[issue] = _covariance(ahead, now, then) @ weights
        errors, weights = errors[present], 1 / np.linalg.norm(past, axis=0)[present]
        standard = weights * (errors - np.average(errors, weights=weights**2))
        sizes[issue] = (1 + np.abs(standard).mean() / np.abs(_student(MEANS)).mean()) / 2
    return corrections, sizes


def _correlations(days: Floats) -> Floats:
    """Between errors so many `days` apart: of each of the three, and last the recurring part's."""
    days = np.abs(days)
    fading = np.tensordot(FADING_SHARES, np.exp(-days / FADING_DAYS[:, None, None]), 1)
    hours = np.sin(np.pi * days) * 24 / np.pi
    recurring = np.exp(-((hours / RECURRING_HOURS) ** 2))
    recurring = recurring * (
        (1 - FADING_SHARES[0].sum()) * np.exp(-days / RECURRING_DAYS) + LASTING
    )
    fading[0] += LASTING
    return np.concatenate([fading, recurring[None]])


def _covariance(
    correlations: Floats, rows: tuple[Floats, Floats], columns: tuple[Floats, Floats]
) -> Floats:
    """Each side has its three standard deviations and its workday weights."""
    alike = 1 - (1 - OTHER_KIND) * np.abs(rows[1][:, None] - columns[1])
    covariance = (correlations[0] + alike * correlations[3]) * np.outer(rows[0][0], columns[0][0])
    for source in (1, 2):
        if columns[0][source].any():
            covariance += correlations[source] * np.outer(rows[0][source], columns[0][source])
    return covariance


def _student(levels: Floats) -> Floats:
    """Quantiles, for a variance of 1."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(GROSS_FREEDOM, levels)) * np.sqrt(1 - 2 / GROSS_FREEDOM)


def _departures(source: Range, share: float) -> Floats:
    """Leads × `DRAWS`: equally likely departures of a source's output from its mean."""
    if not source.highest.any():
        return np.zeros((len(source.highest), DRAWS))
    nearest = np.abs(source.share[:, None] - MEANS).argmin(axis=1)
    return source.highest[:, None] * _beta_table(share)[nearest]


@cache
def _beta_table(share: float) -> Floats:
    """`MEANS` × `DRAWS`: quantiles less the mean, at this `share` of the most variance."""
    from scipy.special import betainc

    edges, levels = np.linspace(0, 1, 101), (np.arange(DRAWS) + 0.5) / DRAWS
    weight = 1 / share - 1
    below = betainc(weight * MEANS[:, None], weight * (1 - MEANS[:, None]), edges)
    table = np.array([np.interp(levels, own, edges) for own in below])
    return table - table.mean(axis=1, keepdims=True)
