"""When to charge a battery or fill a tank: the plan that the best policy implies."""

from dataclasses import replace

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
from foreload.decisions.stores import Battery, Tank
from foreload.decisions.window import Window
from foreload.errors import InputError
from foreload.notes import Note

# The points of the policy that are written out.
TABLE_LEVELS, TABLE_PEAKS, TABLE_STATES = 11, 5, (0, 2, 4, 6, 8)


def decide(window: Window, settings: StorageSettings, profiles: Profiles) -> SeriesDecision:
    site = Site.over(window, window.edges, settings, profiles)
    store, unit = site.store, site.rate.amount_name
    median = amounts(window, window.quantiles([0.5]))
    paths = sample_paths(window, site, settings.reliability)
    shortage = _shortage(window, site, store, median) if isinstance(store, Tank) else None
    # On an ordinary day it means a wrong setting. During a burst, the operator needs a plan.
    if shortage and not window.doubtful:
        raise shortage
    so_far, notes = _peak_so_far(window, site, settings)
    policy = best_policy(window, site, paths, so_far, settings.reliability)
    runs = policy.follow(np.vstack([median, paths]), site.level, store)
    if shortage and isinstance(store, Tank):
        runs = flat_out(store, site.level, np.vstack([median, paths]))
    flow, draw = site.rates(runs.flow[0]), runs.draw / store.hours
    low, high = np.quantile(runs.level[1:], [0.05, 0.95], axis=0)
    rows = pd.DataFrame(
        {"issued": window.issued, "time": window.times, "end": window.grid.shown(window.edges[1:])}
        | {"flow": flow, "load": site.rates(median[0]), "unit": site.rate.name}
        | {"level": runs.level[0], "level_q0.05": low, "level_q0.95": high, "level_unit": unit}
        | {"draw": draw[0], "draw_unit": site.meter.name, "price": site.bill.prices}
        | {"price_per": site.meter.amount_name}
    )
    idle = site.idle_draw(paths)
    cost, idle_cost = (_expected_cost(site, d, so_far) for d in (runs.draw[1:], idle))
    summary = {
        "expected_cost": cost,
        "cost_without": idle_cost,
        "saving": idle_cost - cost,
        "peak": draw[1:].max(axis=1).mean(),
        "peak_without": (idle / store.hours).max(axis=1).mean(),
        "draw_unit": site.meter.name,
        "end_level": runs.level[1:, -1].mean(),
        "level_unit": unit,
    }
    advice, warnings = _advice(rows, site), []
    advice += "" if shortage else _saving(site, summary["saving"])
    if site.level < store.min_level:
        text = "`level` is below `min_level`, so the plan begins by filling up."
        warnings.append(Note("below-min-level", text, "warning", level=site.level))
    if isinstance(store, Tank):
        held = float((runs.lack[1:].max(axis=1) == 0).mean())
        supported = min(window.forecast.supported_level, 1 - 3 / len(paths))
        summary |= {"reliability": held, "extrapolated": settings.reliability > supported}
        least, chance = phrases.setting(store.min_level, unit), phrases.chance(held)
        if window.doubtful and held >= settings.reliability - 1e-9:
            advice += f" Whether the tank stays above {least} is unsure: watch its level."
        else:
            advice += f" The chance of staying above {least} is {chance}"
            advice += " (extrapolated)" * bool(summary["extrapolated"]) + "."
        if shortage:
            advice = f"{shortage} {advice}"
            warnings.append(Note(shortage.code, str(shortage), "warning"))
        if held < settings.reliability - 1e-9:
            best = float((flat_out(store, site.level, paths).lack.max(axis=1) == 0).mean())
            text = (
                f"`reliability` {settings.reliability:g} is not met: the plan keeps `min_level` on "
                f"{held:.1%} of the sample paths, and the pump at full rate on {best:.1%}."
            )
            warnings.append(Note("reliability-not-met", text, "warning", reached=held, best=best))
        warnings += phrases.extrapolation(settings.reliability, supported)
    text = (
        f"The plan starts {wording.moment(window.times[0])} and shows the policy on the median "
        "load. The expected cost assumes that the policy is followed as the load turns out."
    )
    notes = [*site.notes, Note("plan-basis", text, start=window.times[0].isoformat()), *notes]
    table, details = pd.DataFrame([summary]), {"policy": _policy_table(window, site, policy)}
    if shortage:
        details["policy"]["flow"] = store.rate / site.rate.factor
    return SeriesDecision(window.name, advice, rows, table, notes, warnings, details)


def _expected_cost(site: Site, draw: Floats, so_far: float) -> float:
    rise = site.bill.peaks(draw / site.store.hours, so_far).sum(axis=1) - so_far
    energy = site.bill.energy_cost(slice(None), draw).sum(axis=1)
    return float((energy + site.bill.peak_charge * rise).mean())


def _peak_so_far(window: Window, site: Site, settings: StorageSettings) -> tuple[float, list[Note]]:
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


def _shortage(window: Window, site: Site, tank: Tank, median: Floats) -> InputError | None:
    """How a tank fails on the median demand even with its pump at full rate, if it does."""
    unit, least = site.rate, min(tank.min_level, site.level)
    run = flat_out(replace(tank, min_level=least), site.level, median)
    pump = f"`pump_rate` {phrases.setting(tank.rate / unit.factor, unit.name)}"
    demand = phrases.figure(median.sum() / tank.hours.sum() / unit.factor, unit.name)
    if run.lack.any():
        when = wording.moment(window.times[(run.lack[0] > 0).argmax()])
        remedy = f" Check `pump_rate`, `capacity`, `level` and `min_level` (in {unit.amount_name})."
        return InputError(
            f"The tank cannot meet the demand: with {pump} running all the time it falls below "
            f"its minimum at {when}. The demand averages {demand} and peaks at "
            f"{phrases.figure(site.rates(median).max(), unit.name)}."
            + remedy
            * (not window.doubtful),
            code="demand-not-met",
        )
    if run.level[0, -1] < tank.end_level * (1 - 1e-9):
        reached = float(np.floor(100 * run.level[0, -1]) / 100)
        return InputError(
            f"The tank cannot end at {phrases.setting(tank.end_level, unit.amount_name)}: with "
            f"{pump} running all the time against a demand of {demand} it reaches {reached:g}."
            + " Lower `end_level`, or check `pump_rate`."
            * (not window.doubtful),
            {"end_level": reached},
            code="end-level-not-met",
        )
    return None


def _advice(rows: pd.DataFrame, site: Site) -> str:
    store, unit = site.store, site.rate
    moved = rows["flow"].to_numpy() * store.hours * unit.factor
    verbs = {"charge": 1, "discharge": -1} if isinstance(store, Battery) else {"pump": 1}
    parts, opening = [], "Stay idle" if isinstance(store, Battery) else "Rest the pump"
    for verb, sign in verbs.items():
        own = np.maximum(sign * moved, 0)
        if own.sum() < 1e-3 * store.capacity:
            continue
        active = np.r_[False, own / store.hours > 0.25 * (own / store.hours).max(), False]
        spells = np.flatnonzero(np.diff(active)).reshape(-1, 2)
        begin, end = max(spells, key=lambda spell: own[slice(*spell)].sum())
        start, stop = rows["time"][begin], rows["end"][end - 1]
        parts.append(
            f"{verb} {phrases.figure(own.sum(), unit.amount_name)}, mostly from "
            f"{wording.day(start, with_year=False)} {start:%H:%M} to "
            f"{wording.day(stop, with_year=False)} {stop:%H:%M}"
        )
        if own[0] > 1e-3 * store.rate * store.hours[0]:
            opening = f"{verb.capitalize()} at {phrases.figure(abs(rows['flow'][0]), unit.name)}"
    in_all = f" In all, {', and '.join(parts)}." * bool(parts)
    return f"{opening} from {wording.moment(rows['time'][0])}.{in_all}"


def _saving(site: Site, saving: float) -> str:
    without = "no battery" if isinstance(site.store, Battery) else "pumping as the water is used"
    amount = phrases.figure(abs(saving))
    outcome = f"save {amount}" if saving >= 0 else f"pay {amount} more"
    return f" Expect to {outcome} against {without}."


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
