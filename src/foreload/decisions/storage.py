"""When to charge a battery or fill a tank: the plan that the best policy implies."""

from typing import Any

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.decisions import phrases
from foreload.decisions.bellman import Policy
from foreload.decisions.month_peak import daily_peaks, months_of
from foreload.decisions.outcome import SeriesDecision
from foreload.decisions.profiles import Profiles
from foreload.decisions.settings import StorageSettings
from foreload.decisions.site import Site
from foreload.decisions.storage_policy import amounts, best_policy, flat_out, sample_paths
from foreload.decisions.stores import Battery, Run, Tank
from foreload.decisions.tank_checks import assurance, below_minimum, shortage_of
from foreload.decisions.window import Window
from foreload.errors import InputError
from foreload.notes import Note

# The points of the policy that are written out.
TABLE_LEVELS, TABLE_PEAKS, TABLE_STATES = 11, 5, (0, 2, 4, 6, 8)


def decide(window: Window, settings: StorageSettings, profiles: Profiles) -> SeriesDecision:
    site, edges = (
        Site.over(window, window.edges, settings, profiles),
        window.grid.shown(window.edges),
    )
    store, median = site.store, amounts(window, window.quantiles([0.5]))
    paths = amounts(window, sample_paths(window, site, settings.reliability))
    shortage = shortage_of(window, site, edges, median, "pump_rate")
    # On an ordinary day it means a wrong setting. During a burst, the operator needs a plan.
    if shortage and not window.doubtful:
        raise shortage
    so_far, notes = peak_so_far(window, site, settings)
    policy = best_policy(window, site, paths, so_far, settings.reliability)
    runs = policy.follow(np.vstack([median, paths]), site.level, store)
    if shortage and isinstance(store, Tank):
        runs = flat_out(store, site.level, np.vstack([median, paths]))
    rows, summary = (
        plan_rows(window, site, edges, runs, median),
        costs_of(site, runs, paths, so_far, shortage),
    )
    summary |= {f"total_{verb}": own.sum() for verb, own in _amounts(rows, site).items()}
    advice, warnings = _advice(rows, site), below_minimum(site)
    advice += "" if shortage else saving_phrase(site, summary["saving"])
    if isinstance(store, Tank):
        safest = flat_out(store, site.level, paths)
        figures, sentence, warnings = assurance(window, site, settings, runs, safest, shortage)
        summary |= figures
        advice = f"{shortage} " * bool(shortage) + f"{advice} {sentence}"
    text = (
        f"The plan starts {wording.moment(window.times[0])} and shows the policy on the median "
        "load. The expected cost assumes that the policy is followed as the load turns out."
    )
    notes = [*site.notes, Note("plan-basis", text, start=window.times[0].isoformat()), *notes]
    table, details = pd.DataFrame([summary]), {"policy": _policy_table(window, site, policy)}
    if shortage:
        details["policy"]["flow"] = store.rate / site.rate.factor
    return SeriesDecision(window.name, advice, rows, table, notes, warnings, details)


def plan_rows(
    window: Window, site: Site, edges: pd.DatetimeIndex, runs: Run, median: Floats
) -> pd.DataFrame:
    """A plan's table, from its `runs` on the median and then on sample paths."""
    low, high = np.quantile(runs.level[1:], [0.05, 0.95], axis=0)
    return pd.DataFrame(
        {"issued": window.issued, "time": edges[:-1], "end": edges[1:]}
        | {"flow": site.rates(runs.flow[0]), "load": site.rates(median[0]), "unit": site.rate.name}
        | {"level": runs.level[0], "level_q0.05": low, "level_q0.95": high}
        | {"level_unit": site.rate.amount_name}
        | {"draw": runs.draw[0] / site.store.hours, "draw_unit": site.meter.name}
        | {"price": site.bill.prices, "price_per": site.meter.amount_name}
    )


def costs_of(
    site: Site, runs: Run, paths: Floats, so_far: float, shortage: InputError | None
) -> dict[str, Any]:
    """A plan's expected figures, from its `runs` on the median and then on the `paths`."""
    idle, hours = site.idle_draw(paths), site.store.hours
    cost, idle_cost = (_expected_cost(site, draw, so_far) for draw in (runs.draw[1:], idle))
    refill = site.refill_cost(Run(*(table[1:] for table in runs)), paths).mean()
    saving = idle_cost - cost - refill
    if abs(saving) < 1e-9 * max(abs(idle_cost), abs(cost)):  # Rounding is no gain or loss.
        saving = 0.0
    return {
        "expected_cost": cost,
        "cost_without": idle_cost,
        "saving": np.nan if shortage else saving,  # Water that is not supplied is no saving.
        "refill_cost": refill,
        "peak": (runs.draw[1:] / hours).max(axis=1).mean(),
        "peak_without": (idle / hours).max(axis=1).mean(),
        "draw_unit": site.meter.name,
        "end_level": runs.level[1:, -1].mean(),
        "level_unit": site.rate.amount_name,
    }


def _expected_cost(site: Site, draw: Floats, so_far: float) -> float:
    rise = site.bill.peaks(draw / site.store.hours, so_far).sum(axis=1) - so_far
    energy = site.bill.energy_cost(slice(None), draw).sum(axis=1)
    return float((energy + site.bill.peak_charge * rise).mean())


def peak_so_far(window: Window, site: Site, settings: StorageSettings) -> tuple[float, list[Note]]:
    if not settings.peak_charge:
        return 0.0, []
    so_far = settings.peak_so_far
    if so_far is None and isinstance(site.store, Battery) and window.history is not None:
        peaks = daily_peaks(window, window.forecast.cutoff)
        month = months_of(window.history.local_days[window.first])
        so_far = float(np.fmax(peaks[months_of(peaks.index) == month].max(), 0))
        if window.rate_name != site.rate.name:
            so_far /= window.hours[0]
    so_far, unit = float(so_far or 0), site.meter.name
    text = (
        f"Each {unit} of draw above {phrases.figure(so_far, unit)}, the month's peak so far, "
        f"costs {phrases.setting(settings.peak_charge)}; see `peak_so_far`."
    )
    turn = Note("new-month", "The plan runs into another month, whose peak is charged anew from 0.")
    notes = [Note("peak-so-far", text, peak=so_far, unit=unit)]
    return so_far, [*notes, turn] if len(site.bill.turns) > 1 else notes


def _amounts(rows: pd.DataFrame, site: Site) -> dict[str, Floats]:
    """What the plan moves in each interval, apart for each way that it can."""
    moved = rows["flow"].to_numpy() * site.store.hours * site.rate.factor
    verbs = {"charge": 1, "discharge": -1} if isinstance(site.store, Battery) else {"pump": 1}
    return {verb: np.maximum(sign * moved, 0) for verb, sign in verbs.items()}


def _advice(rows: pd.DataFrame, site: Site) -> str:
    store, unit = site.store, site.rate
    parts, opening = [], "Stay idle" if isinstance(store, Battery) else "Rest the pump"
    for verb, own in _amounts(rows, site).items():
        if own.sum() < 1e-3 * store.capacity:
            continue
        active = np.r_[False, own / store.hours > 0.25 * (own / store.hours).max(), False]
        spells = np.flatnonzero(np.diff(active)).reshape(-1, 2)
        begin, end = max(spells, key=lambda spell: own[slice(*spell)].sum())
        start, stop = rows["time"][begin], rows["end"][end - 1]
        whole, part = (phrases.figure(one.sum(), unit.amount_name) for one in (own, own[begin:end]))
        parts.append(
            f"{verb} {whole}, {'all' if part == whole else part} of it from "
            f"{wording.day(start, with_year=False)} {wording.time_of_day(start)} to "
            f"{wording.day(stop, with_year=False)} {wording.time_of_day(stop)}"
        )
        if own[0] > 1e-3 * store.rate * store.hours[0]:
            opening = f"{verb.capitalize()} at {phrases.figure(abs(rows['flow'][0]), unit.name)}"
    in_all = f" In all, {', and '.join(parts)}." * bool(parts)
    return f"{opening} from {wording.moment(rows['time'][0])}.{in_all}"


def saving_phrase(site: Site, saving: float) -> str:
    without = "no battery" if isinstance(site.store, Battery) else "pumping as the water is used"
    amount = phrases.figure(abs(saving))
    outcome = f"save {amount} against" if saving >= 0 else f"pay {amount} more than with"
    return f" Expect to {outcome} {without}."


def _policy_table(window: Window, site: Site, policy: Policy) -> pd.DataFrame:
    """The flow to set, by time, the load of the interval before, the level and the peak so far."""
    store, chain = site.store, policy.chain
    median = np.median(chain.loads, axis=1)
    levels = np.linspace(store.min_level, store.capacity, TABLE_LEVELS)
    # A grid of two points means that the month's peak is out of reach.
    shares = np.linspace(0, 1, TABLE_PEAKS if policy.peaks.shape[1] > 2 else 1)
    state, level, share = (
        a.ravel() for a in np.meshgrid(TABLE_STATES, levels, shares, indexing="ij")
    )
    peaks = (policy.peaks[:, :1] + np.ptp(policy.peaks, axis=1)[:, None] * share)[policy.months]
    flows = [
        store.move(at, level, policy.action(at, state, level, peak), median[at]).flow
        for at, peak in enumerate(peaks)
    ]
    count, loads = len(store.hours), site.rates(chain.loads.T).T
    table = pd.DataFrame(
        {
            "time": window.times.repeat(len(state)),
            "last_load": np.vstack([np.full(len(state), np.nan), loads[:-1, state]]).ravel(),
            "level": np.tile(level, count),
            "peak_so_far": peaks.ravel(),
            "flow": site.rates(np.transpose(flows)).T.ravel(),
        }
    ).drop_duplicates(["time", "last_load", "level", "peak_so_far"], ignore_index=True)
    table = table.assign(unit=site.rate.name, level_unit=site.rate.amount_name)
    if site.bill.peak_charge:
        return table.assign(draw_unit=site.meter.name)
    return table.drop(columns="peak_so_far")
