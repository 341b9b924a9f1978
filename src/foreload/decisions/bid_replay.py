"""How past bids would have done, beside buying the median."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.decisions import phrases
from foreload.decisions.bid import (
    basis_notes,
    bid_rows,
    bound_notes,
    decided_at,
    estimate_note,
    furthest_quantile,
    market_prices,
)
from foreload.decisions.imbalance_prices import MarketPrices, incurred
from foreload.decisions.market import settled_rows
from foreload.decisions.newsvendor import Imbalance, cvar
from foreload.decisions.outcome import OURS, PERFECT, SeriesDecision
from foreload.decisions.profiles import Profiles
from foreload.decisions.settings import BidSettings
from foreload.decisions.window import Window
from foreload.errors import InputError
from foreload.notes import Note

MEDIAN = "buying the median"
_HELD = {OURS: "position", MEDIAN: "median", PERFECT: "actual"}  # The column that each rule buys.


def replay(windows: Sequence[Window], settings: BidSettings, profiles: Profiles) -> SeriesDecision:
    """Each bid is decided on expected costs, and settled on the market's prices if given."""
    prices = market_prices(windows, settings, profiles)
    tables = [bid_rows(window, settings, profiles, prices, settle=True)[0] for window in windows]
    rows, notes = settled_rows(tables, settings.period), basis_notes(windows[0], settings, profiles)
    if prices:
        notes += _settlement_notes(rows, prices, settings)
        imbalance = incurred({name: rows[name].to_numpy() for name in rows.filter(like="_price")})
    else:
        imbalance = Imbalance(rows["shortfall_cost"].to_numpy(), rows["surplus_cost"].to_numpy())
    actual = rows["actual"].to_numpy()
    costs = {rule: imbalance.cost(actual, rows[held].to_numpy()) for rule, held in _HELD.items()}
    rows = rows.assign(cost=costs[OURS], median_cost=costs[MEDIAN])
    ours, median, _ = scores = [_score(rows, *own, settings.cvar_level) for own in costs.items()]
    summary = pd.DataFrame(scores)
    summary.insert(2, "saving", median["cost"] - summary["cost"])
    saving = summary["saving"][0]
    # Under a single price a cost may be a gain, of which a share would mislead.
    summary["saving_share"] = summary["saving"] / median["cost"] if median["cost"] > 0 else np.nan
    share = f" ({abs(summary['saving_share'][0]):.1%})" if median["cost"] > 0 else ""
    advice = (
        f"The bids would have {'saved' if saving >= 0 else 'lost'} {phrases.figure(abs(saving))}"
        f"{share} against buying the median: an imbalance cost of {phrases.figure(ours['cost'])} "
        f"against {phrases.figure(median['cost'])}. They fell short in {ours['short']:.0%} of the "
        "periods. Perfect foresight has no imbalance."
    )
    notes += bound_notes(rows, settings)
    if settings.shortfall_cost is not None and not prices:
        text = (
            "The expected costs also settle the bids, as if they had come true. To settle on the "
            "prices that came, give `spot_prices` and the imbalance prices."
        )
        notes.append(Note("costs-known-ahead", text))
    supported = min(window.forecast.supported_level for window in windows)
    warnings = phrases.extrapolation(furthest_quantile(rows), supported)
    if prices and settings.estimates_costs:
        notes.append(estimate_note(prices))
        warnings += prices.warnings([decided_at(window) for window in windows])
    return SeriesDecision(windows[0].name, advice, rows, summary, notes, warnings)


def _score(rows: pd.DataFrame, rule: str, costs: Floats, cvar_level: float) -> dict[str, Any]:
    """Over the periods that were settled. The CVaR is that of whole bids."""
    settled = rows.assign(cost=costs).dropna(subset="cost")
    short = settled["actual"] - settled[_HELD[rule]]
    return {
        "rule": rule,
        "cost": settled["cost"].sum(),
        "cvar": cvar(settled.groupby("issued")["cost"].sum().to_numpy(), cvar_level),
        "short": (short > 0).mean(),
        "shortfall": short.clip(lower=0).sum(),
        "surplus": (-short).clip(lower=0).sum(),
        "unit": rows["unit"][0],
    }


def _settlement_notes(
    rows: pd.DataFrame, prices: MarketPrices, settings: BidSettings
) -> list[Note]:
    """Refuses prices that settle no period."""
    read = rows.dropna(subset="actual")
    count = int(read.filter(like="_price").isna().any(axis=1).sum())
    if count == len(read):
        raise InputError(
            f"No period from {phrases.span(rows['time'].iloc[0], rows['end'].iloc[-1])} has both "
            "a spot and an imbalance price. Give the prices of the days to replay.",
            code="no-prices",
        )
    system = "dual" if settings.imbalance_prices is None else "single"
    text = f"Settled on the {system} imbalance prices that came, against the spot price."
    notes = [Note("settled-on-prices", text, system=system)]
    if count:
        text = f"{wording.counted(count, 'period')} without prices left unsettled."
        notes.append(Note("missing-prices", text, periods=count))
    if (rows["end"] - rows["time"]).median() > prices.settlement_period:
        text = (
            "Each period's imbalance is netted and settled at its mean prices. The market settles "
            "shorter periods, which usually costs more; see `period`."
        )
        notes.append(Note("prices-averaged", text))
    return notes
