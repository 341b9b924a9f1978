"""Which challengers earn a place in the blend, judged by their forecasts while warming up."""

from collections.abc import Callable, Sequence

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.ensemble.distribution_blend import KEPT, filled_in, learned_shares, losses
from foreload.forecasting.ensemble.expert_set import ExpertSet
from foreload.forecasting.ensemble.past_forecasts import PastForecasts
from foreload.forecasting.ensemble.weights import blend_weights

MOST_WINNERS = 4  # More would slow every fit for ever smaller gains.
# A challenger must remove this share of the blend's error. Lower lets in more by luck, and each
# winner costs its time at every later fit.
LEAST_GAIN = 0.002
# On fewer days nobody wins. Alternate blocks of the second length are held out in turn.
LEAST_DAYS, FOLD_DAYS = 21, 7


def decide(expert_set: ExpertSet, past: PastForecasts, asof: AsOfData, cutoff: int) -> None:
    """Admit or retire each challenger, by its `past` forecasts of the readings before `cutoff`."""
    chosen: list[str] = []
    if expert_set.challengers and len(past):
        actual = asof.load(past.targets, cutoff)
        known = ~np.isnan(actual + past.blended)
        errors = dict(zip(expert_set.names, past.experts[known].T - actual[known], strict=True))
        days = asof.clock.day(past.targets[known])
        own = expert_set.distributional
        points = {name: values for name, values in errors.items() if name not in own}
        chosen = winners(points, days, expert_set.members, expert_set.challengers)
        if past.distributions.size:
            kept = past.distributions[known].reshape(len(days), -1, len(KEPT))
            chosen += _distribution_winners(expert_set, filled_in(kept), actual[known], days)
    expert_set.end_race([name for name in expert_set.challengers if name not in chosen])


def winners(
    errors: dict[str, Floats], days: Ints, members: Sequence[str], challengers: Sequence[str]
) -> list[str]:
    """Add challengers one by one, while each lowers the error of the blend on held-out weeks.

    `errors` holds each expert's out-of-sample errors, NaN where it has none; `days` dates them.
    """
    running = [name for name in errors if np.isfinite(errors[name]).sum() > len(days) / 2]
    team = [name for name in members if name in running]
    left = [name for name in challengers if name in running]
    if not team or not left:
        return []
    rows = np.isfinite([errors[name] for name in (*team, *left)]).all(axis=0)

    def held_out_error(names: list[str], fold: Bools, per_day: float) -> float:
        table = np.array([errors[name][rows] for name in names]).T
        weights = blend_weights(table[fold], np.zeros(fold.sum()), per_day)
        return float(np.abs(table[~fold] @ weights).sum())

    return _added(team, left, days[rows], held_out_error)


def _distribution_winners(
    expert_set: ExpertSet, past: Floats, actual: Floats, days: Ints
) -> list[str]:
    """The same by pinball loss. `past` is rows × sources × levels."""
    names, rows = expert_set.distributional, ~np.isnan(past[:, 0, 0])
    past, actual = past[rows], actual[rows]

    def held_out_loss(team: list[str], fold: Bools, per_day: float) -> float:
        own = past[:, np.r_[True, np.isin(names, team)]]
        shares = learned_shares(own[fold], actual[fold], np.full(fold.sum(), 1 / per_day))
        return float(losses(shares[None] @ own[~fold], actual[~fold]).sum())

    team = np.array(names)[expert_set.voting_distributions].tolist()
    # The others know nothing of the sun's course: a place won in one season costs in the next.
    left = [name for name in names if name in expert_set.challengers and "generation" not in team]
    return _added(team, left, days[rows], held_out_loss)


def _added(
    team: list[str],
    left: list[str],
    days: Ints,
    held_out: Callable[[list[str], Bools, float], float],
) -> list[str]:
    """`held_out(names, fold, rows per day)` learns on the `fold`, and is the loss on the rest."""
    seen, rank = np.unique(days, return_inverse=True)
    if len(seen) < LEAST_DAYS:
        return []
    odd = rank // FOLD_DAYS % 2 == 1

    def loss(names: list[str]) -> float:
        return sum(held_out(names, fold, len(rank) / len(seen)) for fold in (odd, ~odd))

    chosen: list[str] = []
    least = loss(team)
    while left and len(chosen) < MOST_WINNERS:
        error, best = min((loss([*team, *chosen, name]), name) for name in left)
        if not error < (1 - LEAST_GAIN) * least:
            break
        chosen.append(best)
        left.remove(best)
        least = error
    return chosen
