"""The amount and the money that prices refer to."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foreload.data.units import parse_unit
from foreload.decisions.profiles import Profile, amount_factor
from foreload.errors import InputError

# Tables of one market whose usual prices differ by more than this factor are in different units.
MOST_SIZE_RATIO = 30
_SPELLINGS = {
    "€": "€|eur|euros?",
    "£": "£|gbp",
    "$": r"\$|usd|aud|nzd|cad",
    "ct": "ct|cents?|[c¢p]",
}


def price_basis(profile: Profile, price_per: str | None, amount: str) -> tuple[float, str]:
    """The factor that makes prices refer to one `amount`, and the unit they did refer to."""
    stated = price_per or _per(profile)
    basis = parse_unit(stated).amount_name if stated else amount
    return amount_factor(amount, basis, profile.option), basis


def market_bases(prices: Sequence[Profile], price_per: str | None) -> list[str | None]:
    """What each of a market's prices is for: as its header says, or `price_per`, or the others.

    A cost is the small difference of two prices, so they must not be read in different units.
    """
    named = [profile for profile in prices if _money(profile)]
    if other := next((one for one in named if _money(one) != _money(named[0])), None):
        raise InputError(
            f"{named[0].option} is in {named[0].unit} and {other.option} in {other.unit}. "
            "Convert them to one currency and scale.",
            code="prices-differ-in-unit",
        )
    usual = price_per or next(filter(None, map(_per, prices)), None)
    return [_per(profile) or usual for profile in prices]


def per_amount(profile: Profile, price_per: str | None, amount: str) -> Profile:
    """The prices for one `amount`."""
    return replace(profile, values=price_basis(profile, price_per, amount)[0] * profile.values)


def check_sizes(one: Profile, other: Profile) -> None:
    """Refuse two tables of prices for the same amount that cannot be in the same unit."""
    if one.grid is None or other.grid is None:
        return
    low, high = sorted(np.nanquantile(np.abs(own.values), 0.9) for own in (one, other))
    if high > MOST_SIZE_RATIO * low > 0:
        raise InputError(
            f"{one.option} and {other.option} differ by a factor of about {high / low:,.0f}. "
            "State each one's unit in its header, as in 'price [EUR/MWh]'.",
            code="prices-differ-in-unit",
        )


def _per(profile: Profile) -> str:
    return (profile.unit or "").partition("/")[2]


def _money(profile: Profile) -> str:
    money, slash, _ = (profile.unit or "").casefold().partition("/")
    money = money.strip() if slash else ""
    return next((name for name, form in _SPELLINGS.items() if re.fullmatch(form, money)), money)
