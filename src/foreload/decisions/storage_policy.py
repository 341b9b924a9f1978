"""The best policy for a store on a forecast."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Floats
from foreload.decisions.bellman import ERROR_SCORES, LoadChain, Policy, solve
from foreload.decisions.site import Site
from foreload.decisions.stores import Battery, Run, Tank, simulate
from foreload.decisions.window import Window
from foreload.errors import LimitError

MOST_INTERVALS = 3000
# Sample paths for a battery, and the fewest and most with which a tank's reliability is checked.
PATHS, MOST_PATHS = 500, 5000
# Times that a tank's safety margin is raised before the reliability reached is reported as it is.
MARGIN_ROUNDS = 6
# Each raise is what lacked plus this share of the capacity, and grows by this factor a round.
MARGIN_STEP, MARGIN_GROWTH = 0.002, 1.5


def amounts(window: Window, values: Floats) -> Floats:
    return window.known_unit("Storage").to_amount(values, window.hours)


def sample_paths(window: Window, site: Site, reliability: float) -> Floats:
    """Enough paths of the load that about ten of them may fail."""
    if len(window.hours) > MOST_INTERVALS:
        raise LimitError(
            f"Storage plans at most {MOST_INTERVALS:,} intervals at once. Shorten the period.",
            {"end": window.times[MOST_INTERVALS].isoformat()},
        )
    wanted = 10 / (1 - reliability) if isinstance(site.store, Tank) else PATHS
    return window.paths(int(np.clip(round(wanted), PATHS, MOST_PATHS)))


def best_policy(
    window: Window, site: Site, paths: Floats, peak_so_far: float, reliability: float
) -> Policy:
    """For a tank, the minimum that is aimed at is raised until enough paths keep the true one."""
    chain = LoadChain.of(amounts(window, window.at_scores(ERROR_SCORES)).T, paths)
    store, aim = site.store, site.store.min_level
    policy = solve(store, chain, site.bill, peak_so_far)
    if isinstance(store, Battery):
        return policy
    savable = flat_out(store, site.level, paths).lack.max(axis=1) == 0
    allowed = max(int((1 - reliability) * len(paths) + 1e-9) - int((~savable).sum()), 0)
    for turn in range(MARGIN_ROUNDS if savable.sum() > allowed else 0):
        lacks = policy.follow(paths[savable], site.level, store).lack.max(axis=1)
        lack = np.sort(lacks)[-1 - allowed]
        if lack == 0 or aim == store.capacity:
            break
        aim = min(aim + (lack + MARGIN_STEP * store.capacity) * MARGIN_GROWTH**turn, store.capacity)
        policy = solve(replace(store, min_level=aim), chain, site.bill, peak_so_far)
    return policy


def flat_out(tank: Tank, level: float, loads: Floats) -> Run:
    """The pump at full rate throughout, which is the safest policy."""
    return simulate(tank, level, loads, lambda *_: np.ones(len(loads)))
