"""A store run through a past period: by the policy, on the median, by a timer, with foresight."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from foreload import progress
from foreload.arrays import Floats, Ints
from foreload.decisions import phrases
from foreload.decisions.bellman import LoadChain, solve
from foreload.decisions.foresight import perfect_run
from foreload.decisions.outcome import OURS, PERFECT, SeriesDecision
from foreload.decisions.profiles import Profiles
from foreload.decisions.settings import StorageSettings
from foreload.decisions.site import Site
from foreload.decisions.storage_policy import amounts, best_policy, sample_paths
from foreload.decisions.stores import Run, Store, Tank, simulate
from foreload.decisions.window import Window
from foreload.errors import InputError
from foreload.notes import Note

MEDIAN, TIMER, IDLE = "plan on the median", "timer", "no storage"
# A tank's timer runs this much longer than the mean demand needs.
TIMER_SPARE = 1.15
_BASIS = Note(
    "storage-replay-basis",
    "Prices are known ahead. The policy sees the level and each finished interval's load; the "
    "plan on the median is fixed when it is made. What is left in the store at the end counts "
    "at the mean price. Where a reading is missing, the median stands in.",
)


def replay(
    windows: Sequence[Window], settings: StorageSettings, profiles: Profiles
) -> SeriesDecision:
    """Every rule carries its own level and monthly peak from one plan to the next."""
    first, grid = windows[0], windows[0].grid
    check_gapless(windows)
    positions = np.arange(first.first, windows[-1].superseded)
    edges, wall = grid.times(np.r_[positions, positions[-1] + 1]), grid.wall(positions)
    site = Site.over(first, edges, settings, profiles)
    median, load = np.hstack([_median_and_actual(window) for window in windows])
    load, so_far = np.where(np.isnan(load), median, load), settings.peak_so_far or 0.0

    if timer := profiles.get("timer", first.name, grid):
        setting = np.clip(timer.over(edges, grid), site.store.actions.min(), 1)
    else:
        setting = _timer(site, median, (60 * wall.hour + wall.minute).to_numpy())
    runs = {rule: _planned(rule, windows, site, load, settings) for rule in (OURS, MEDIAN)}
    # A tank's float switch starts the pump one interval's peak demand above the minimum.
    switch = site.store.min_level + median.max() if isinstance(site.store, Tank) else -np.inf
    runs[TIMER] = Run(*np.vstack(_scheduled(site.store, site.level, setting, load[None], switch)))
    runs[PERFECT] = perfect_run(site.store, site.level, load, site.bill, so_far)
    summary, advice = compared(site, runs, load, so_far, "The policy", TIMER)
    rows = replay_rows(site, grid.shown(edges), runs, load, timer_level=runs[TIMER].level)
    notes = list(site.notes)
    if settings.peak_charge:
        text = f"The first month starts from a peak of {phrases.setting(so_far, site.meter.name)}."
        notes.append(Note("peak-so-far", text, peak=so_far, unit=site.meter.name))
    return SeriesDecision(first.name, advice, rows, summary, [*notes, _BASIS])


def check_gapless(windows: Sequence[Window]) -> None:
    if any(one.superseded < later.first for one, later in pairwise(windows)):
        raise InputError(
            "The forecasts leave gaps in which the store would have no plan. Forecast with a "
            "`horizon` at least as long as `every`."
        )


def compared(
    site: Site, runs: dict[str, Run], load: Floats, so_far: float, subject: str, usual: str
) -> tuple[pd.DataFrame, str]:
    """The scores of each rule and of no storage, and a sentence on ours, which is the `subject`."""
    idle = np.zeros(len(load))
    flow = np.maximum(load, 0) if isinstance(site.store, Tank) else idle
    runs = runs | {IDLE: Run(idle + site.level, flow, site.idle_draw(load), idle)}
    summary = pd.DataFrame(
        {"rule": rule} | _scores(site, runs[rule], load, so_far)
        for rule in (OURS, MEDIAN, usual, IDLE, PERFECT)
    )
    costs = summary.set_index("rule")["cost"]
    savings, best = costs[IDLE] - costs, costs[IDLE] - costs[PERFECT]
    summary.insert(2, "saving", savings.to_numpy())
    worthwhile = best > 1e-9 * abs(costs[IDLE])
    summary.insert(3, "share", summary["saving"] / best if worthwhile else np.nan)
    advice = (
        f"{subject} would have saved {phrases.figure(savings[OURS])}"
        + (f", {savings[OURS] / best:.0%} of the" if worthwhile else ", against")
        + f" {phrases.figure(best)} that perfect foresight saves; a plan on the median "
        f"{phrases.figure(savings[MEDIAN])}, and {'a ' * (usual == TIMER)}{usual} "
        f"{phrases.figure(savings[usual])}."
    )
    if isinstance(site.store, Tank):
        hours = summary.set_index("rule")["hours_below_min"]
        below = [phrases.figure(hours[rule], "h") for rule in (OURS, MEDIAN, usual)]
        if hours[[OURS, MEDIAN, usual]].any():
            advice += " They were below the minimum level for {}, {} and {}.".format(*below)
        else:
            advice += " None of them fell below the minimum level."
    return summary, advice


def replay_rows(
    site: Site, edges: pd.DatetimeIndex, runs: dict[str, Run], load: Floats, **usual_level: Floats
) -> pd.DataFrame:
    return pd.DataFrame(
        {"time": edges[:-1], "end": edges[1:], "price": site.bill.prices, "load": site.rates(load)}
        | {"flow": site.rates(runs[OURS].flow), "unit": site.rate.name, "level": runs[OURS].level}
        | {"median_level": runs[MEDIAN].level, **usual_level}
        | {"perfect_level": runs[PERFECT].level, "level_unit": site.rate.amount_name}
        | {"draw": runs[OURS].draw / site.store.hours, "draw_unit": site.meter.name}
        | {"price_per": site.meter.amount_name}
    )


def _median_and_actual(window: Window) -> Floats:
    """The median and what happened, as amounts, until the next forecast takes over."""
    both = amounts(window, np.vstack([window.quantiles([0.5]), window.actual()]))
    return both[:, : window.superseded - window.first]


def _planned(
    rule: str, windows: Sequence[Window], site: Site, load: Floats, settings: StorageSettings
) -> Run:
    """Plan over each whole window, and act until the next one."""
    run, level, origin = np.zeros((4, len(load))), site.level, windows[0].first
    months = site.bill.months
    for done, window in enumerate(windows):
        progress.report(f"Replaying {rule}", done / len(windows))
        begin, end = window.first - origin, window.superseded - origin
        part = replace(site.part(slice(begin, window.stop - origin)), level=level)
        earlier = (Run(*run).draw / site.store.hours)[:begin][months[:begin] == months[begin]]
        so_far = earlier.max(initial=(settings.peak_so_far or 0.0) * (months[begin] == 0))
        actual = load[None, begin:end]
        if rule == OURS:
            paths = amounts(window, sample_paths(window, part, settings.reliability))
            policy = best_policy(window, part, paths, so_far, settings.reliability)
            outcome = policy.follow(actual, level, part.store)
        else:
            median, store = amounts(window, window.quantiles([0.5])), part.store
            policy = solve(store, LoadChain.certain(median[0]), part.bill, so_far)
            plan = policy.follow(median, level).flow[0] / (store.rate * store.hours)
            outcome = _scheduled(store, level, plan, actual)
        run[:, begin:end], level = np.vstack(outcome), outcome.level[0, -1]
    progress.report(f"Replaying {rule}", 1)
    return Run(*run)


def _timer(site: Site, median: Floats, minutes: Ints) -> Floats:
    """The same each day: fill at the cheapest times and, for a battery, empty at the dearest.
    Among equal prices, it fills where the load is low."""
    store = site.store
    usual = pd.DataFrame({"price": site.bill.prices, "load": median}).groupby(minutes).mean()
    order = usual.round({"price": 9}).sort_values(["price", "load"]).index
    rank, full = order.get_indexer(minutes), store.rate * np.median(store.hours)
    if isinstance(store, Tank):
        return np.clip(TIMER_SPARE * usual["load"].sum() / full - rank, 0, 1)
    room, half, gain = store.capacity - store.min_level, len(order) // 2, store.efficiency
    filling = np.clip(min(room / gain / full, half) - rank, 0, 1)
    emptying = np.clip(min(room * gain / full, half) - (len(order) - 1 - rank), 0, 1)
    return filling - emptying


def _scheduled(
    store: Store, level: float, actions: Floats, loads: Floats, switch: float = -np.inf
) -> Run:
    """Shares of the full rate that are fixed ahead; below the level `switch`, the full rate."""
    return simulate(store, level, loads, lambda at, now, _: np.where(now < switch, 1, actions[at]))


def _scores(site: Site, run: Run, load: Floats, so_far: float) -> dict[str, object]:
    store, bill = site.store, site.bill
    billed = bill.peaks(run.draw / store.hours, so_far)
    cost = bill.energy_cost(slice(None), run.draw).sum() + bill.peak_charge * billed.sum()
    rounding = 1e-9 * store.capacity
    below = (run.lack > rounding) | (run.level < store.min_level - rounding)
    return {
        "cost": cost + site.refill_cost(run, load),
        "peak": (run.draw / store.hours).max(),
        "draw_unit": site.meter.name,
        "lowest_level": run.level.min(),
        "level_unit": site.rate.amount_name,
        "hours_below_min": store.hours[below].sum(),
    }
