"""What to buy ahead for each market period."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.data.units import Unit, parse_unit
from foreload.decisions import phrases
from foreload.decisions.imbalance_prices import MarketPrices
from foreload.decisions.market import market_periods, period_columns, period_notes
from foreload.decisions.newsvendor import Imbalance, cvar, quantiles, risk_adjusted
from foreload.decisions.outcome import SeriesDecision
from foreload.decisions.price_units import check_money, market_bases, per_amount, price_basis
from foreload.decisions.profiles import Profile, Profiles, amount_factor
from foreload.decisions.settings import BidSettings
from foreload.decisions.window import Window, hours_between
from foreload.errors import InputError
from foreload.forecasting.config.durations import Duration
from foreload.notes import Note


def decide(window: Window, settings: BidSettings, profiles: Profiles) -> SeriesDecision:
    notes = period_notes(window, settings.period) + basis_notes(window, settings, profiles)
    prices = market_prices([window], settings, profiles)
    rows, costs, median_costs = bid_rows(window, settings, profiles, prices)
    if rows.empty:
        raise InputError("The last period has begun. Update the model.", code="period-passed")
    unit, bought = rows["unit"][0], rows["bought"].sum()
    buy, sell = rows["buy"].clip(lower=0).sum(), -rows["buy"].clip(upper=0).sum()
    summary = {
        "buy": buy,
        "sell": sell,
        "bought": bought,
        "median": rows["median"].sum(),
        "unit": unit,
        "expected_cost": costs.mean(),
        "cvar": cvar(costs, settings.cvar_level),
        "median_expected_cost": median_costs.mean(),
        "median_cvar": cvar(median_costs, settings.cvar_level),
    }
    lean = summary["above_median"] = rows["position"].sum() - summary["median"]
    trades = [f"buy {phrases.figure(buy, unit)}"] * bool(buy or not sell)
    trades += [f"sell {phrases.figure(sell, unit)}"] * bool(sell)
    trade = " and ".join(trades)
    advice = f"{trade[0].upper()}{trade[1:]} over {wording.counted(len(rows), 'period')}"
    expected = phrases.figure(summary["expected_cost"])
    if bought:
        advice += f", on top of the {phrases.figure(bought, unit)} already bought"
    if lean:
        side = "above" if lean > 0 else "below"
        advice += f": {phrases.figure(abs(lean), unit)} {side} the median forecast"
        expected += f" ({phrases.figure(summary['median_expected_cost'])} on the median)"
    advice += (
        f". Expect an imbalance cost of {expected}, and {phrases.figure(summary['cvar'])} in the "
        f"worst {phrases.level(1 - settings.cvar_level)} of cases."
    )
    notes += bound_notes(rows, settings)
    warnings = phrases.extrapolation(furthest_quantile(rows), window.forecast.supported_level)
    if prices and settings.estimates_costs:
        notes.append(estimate_note(prices, decided_at(window)))
        warnings += prices.warnings([decided_at(window)])
    return SeriesDecision(window.name, advice, rows, pd.DataFrame([summary]), notes, warnings)


def bid_rows(
    window: Window,
    settings: BidSettings,
    profiles: Profiles,
    prices: MarketPrices | None,
    settle: bool = False,
) -> tuple[pd.DataFrame, Floats, Floats]:
    """The table, and the cost on each sample path of this bid and of the median."""
    periods, chosen = market_periods(window, settings.period)
    if window.now is not None:  # A period that has begun can no longer be traded.
        chosen = chosen & (periods.edges[:-1] >= window.now)
    if not chosen.any():
        return pd.DataFrame(), np.empty(0), np.empty(0)
    unit = _unit(window)
    edges = periods.edges[np.r_[chosen, False] | np.r_[False, chosen]]
    need = periods.measure(window.paths(), "total", unit.name)[0][:, chosen]
    if prices and settings.estimates_costs:
        imbalance = prices.expected(edges, decided_at(window))
    else:
        imbalance = _given_costs(window, edges, settings, profiles)
    ordered = np.sort(need, axis=0)
    levels = risk_adjusted(need, ordered, imbalance, settings)
    position, median = quantiles(ordered, levels), quantiles(ordered, np.full(len(levels), 0.5))
    bought, costs = _bought(window, edges, profiles), imbalance.cost(need, position)
    amount_per_rate = parse_unit(unit.rate_name).to_amount(1, hours_between(edges))
    rows = pd.DataFrame(period_columns(window, periods))[chosen].reset_index(drop=True)
    rows = rows.assign(
        buy=position - bought,
        bought=bought,
        position=position,
        median=median,
        unit=window.unit and unit.amount_name,
        buy_rate=(position - bought) / amount_per_rate,
        rate_unit=window.unit and unit.rate_name,
        quantile=levels,
        shortfall_cost=imbalance.shortfall,
        surplus_cost=imbalance.surplus,
        expected_cost=costs.mean(axis=0),
        extrapolated=np.maximum(levels, 1 - levels) > window.forecast.supported_level,
        price_per=window.unit and unit.amount_name,
    )
    if settle:
        rows["actual"] = periods.measure(window.actual()[None], "total", unit.name)[0][0, chosen]
        rows = rows.assign(**prices.over(edges)) if prices else rows
    return rows, costs.sum(axis=1), imbalance.cost(need, median).sum(axis=1)


def _unit(window: Window) -> Unit:
    # An hour's rate and amount are the same figure, so hourly data can do without a unit.
    if window.unit is None and window.grid.step.minutes == 60:
        return parse_unit("MW")
    return window.known_unit("A bid")


def decided_at(window: Window) -> pd.Timestamp:
    return window.forecast.issued if window.now is None else window.now


def _per_amount(window: Window, profile: Profile, price_per: str | None) -> Profile:
    """Prices or costs for one of the load's own amount."""
    if profile.unit or price_per:
        window.known_unit(f"Converting {profile.option}")
    return per_amount(profile, price_per, _unit(window).amount_name)


def _published(
    window: Window, settings: BidSettings, profiles: Profiles
) -> list[tuple[Profile, str | None]]:
    """The spot, shortfall and surplus prices as given, each with the amount that it is for."""
    single = settings.imbalance_prices is not None
    sides = ["imbalance_prices"] * 2 if single else ["shortfall_prices", "surplus_prices"]
    given = (profiles.get(name, window.name, window.grid) for name in ("spot_prices", *sides))
    prices = [profile for profile in given if profile]
    return list(zip(prices, market_bases(prices, settings.price_per), strict=True))


def market_prices(
    windows: Sequence[Window], settings: BidSettings, profiles: Profiles
) -> MarketPrices | None:
    if settings.spot_prices is None:
        return None
    window = windows[0]
    spot, shortfall, surplus = (
        _per_amount(window, *given) for given in _published(window, settings, profiles)
    )
    latency = pd.Timedelta(minutes=Duration.parse(settings.price_latency, "price_latency").minutes)
    first, last = decided_at(window), decided_at(windows[-1])
    prices = MarketPrices(spot, shortfall, surplus, latency, window.grid, first, last)
    prices.check()
    return prices


def _given_costs(
    window: Window, edges: pd.DatetimeIndex, settings: BidSettings, profiles: Profiles
) -> Imbalance:
    given = [profiles.get(n, window.name, window.grid) for n in ("shortfall_cost", "surplus_cost")]
    check_money(given)
    costs = []
    for profile, default in zip(given, (settings.ratio or 1.0, 1.0), strict=True):
        if profile is None:
            costs.append(np.full(len(edges) - 1, float(default)))
            continue
        costs.append(_per_amount(window, profile, settings.price_per).over(edges, window.grid))
        if costs[-1].min() < -1e-9 * abs(costs[-1]).max():
            raise InputError(
                f"{profile.option} is negative at "
                f"{wording.moment(window.grid.shown(edges)[costs[-1].argmin()])}, which would "
                "reward any imbalance. Give the expected loss against the price ahead, from 0 "
                "up, or the market's own prices as `spot_prices` and `imbalance_prices`."
            )
    return Imbalance(*np.maximum(costs, 0))


def _bought(window: Window, edges: pd.DatetimeIndex, profiles: Profiles) -> Floats:
    profile = profiles.get("bought", window.name, window.grid)
    if profile is None:
        return np.zeros(len(edges) - 1)
    load = _unit(window)
    if profile.unit is not None:
        own = parse_unit(profile.unit)
        window.known_unit("Converting `bought`")
    elif profile.grid is None or profile.grid.step.minutes == 60:
        own = parse_unit(load.rate_name)
    else:
        raise InputError(
            f"`bought` has a step of {profile.grid.step} and no unit. Name its column "
            f"'bought [{load.rate_name}]' or 'bought [{load.amount_name}]'."
        )
    if own.is_amount and profile.grid is None:
        raise InputError(f"`bought` by time of day must be a rate, in {load.rate_name}.")
    if own.is_amount and profile.grid is not None:
        rates = own.to_rate(profile.values, profile.grid.hours(np.arange(len(profile.values))))
        profile, own = replace(profile, values=rates), parse_unit(own.rate_name)
    amounts = own.to_amount(profile.over(edges, window.grid), hours_between(edges))
    return amounts * amount_factor(own.amount_name, load.amount_name, "`bought`")


def furthest_quantile(rows: pd.DataFrame) -> float:
    return float(max(rows["quantile"].max(), 1 - rows["quantile"].min()))


def bound_notes(rows: pd.DataFrame, settings: BidSettings) -> list[Note]:
    most = settings.furthest_quantile
    costs = rows[["shortfall_cost", "surplus_cost"]]
    count = int((costs.max(axis=1) > (most + 1e-9) * costs.sum(axis=1)).sum())
    text = (
        f"In {wording.counted(count, 'period')} one cost is near zero. The position stays between "
        f"the {phrases.level(1 - most)} and {phrases.level(most)} quantiles; see `max_quantile`."
    )
    return [Note("position-bounded", text, periods=count, quantile=most)] if count else []


def estimate_note(prices: MarketPrices, now: pd.Timestamp | None = None) -> Note:
    """For one bid at `now`, or for all those of a replay."""
    until = None if now is None else prices.published_until(now)
    which = f"up to {wording.moment(until)}" if until else "published before each bid"
    text = (
        f"The expected costs are the mean losses at each hour of the day, at the prices {which}; "
        "see `price_latency`. No gain from an imbalance is counted on."
    )
    return Note("costs-estimated", text, until=until and until.isoformat())


def basis_notes(window: Window, settings: BidSettings, profiles: Profiles) -> list[Note]:
    amount = _unit(window).amount_name
    text = "The load has no unit, so hourly values are added as they are; `unit` names it."
    notes = [] if window.unit else [Note("no-unit", text)]
    bought = profiles.get("bought", window.name, window.grid)
    if window.unit and bought and bought.grid and not bought.unit:
        text = f"`bought` states no unit, and is taken to be in {_unit(window).rate_name}."
        notes.append(Note("bought-unit", text, unit=_unit(window).rate_name))
    priced, per = profiles.get("shortfall_cost", window.name, window.grid), settings.price_per
    if settings.spot_prices is not None:
        priced, per = _published(window, settings, profiles)[0]
    if priced:
        basis = price_basis(priced, per, amount)[1]
        text = f"Costs and prices are taken to be for each {basis}; see `price_per`."
        return [*notes, Note("price-basis", text, per=basis)] if window.unit else notes
    ratio = float(settings.ratio or 1)
    text = (
        f"Each {amount if window.unit else 'unit'} short costs {phrases.setting(ratio)} and each "
        "one over costs 1; see `ratio`, or give `shortfall_cost` and `surplus_cost` for money."
    )
    return [*notes, Note("cost-ratio", text, ratio=ratio)]
