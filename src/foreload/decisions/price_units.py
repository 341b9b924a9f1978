"""The amount and the money that prices refer to."""

from collections.abc import Sequence
from dataclasses import replace

from foreload.data.units import parse_unit
from foreload.decisions.profiles import Profile, amount_factor
from foreload.errors import InputError


def price_basis(profile: Profile, price_per: str | None, amount: str) -> tuple[float, str]:
    """The factor that makes prices refer to one `amount`, and the unit they did refer to."""
    stated = price_per or _per(profile)
    basis = parse_unit(stated).amount_name if stated else amount
    return amount_factor(amount, basis, profile.option), basis


def market_bases(prices: Sequence[Profile], price_per: str | None) -> list[str | None]:
    """What each of a market's prices is for: as its header says, or `price_per`, or the others.

    A cost is the small difference of two prices, so they must not be read in different units.
    """
    check_money(prices)
    usual = price_per or next(filter(None, map(_per, prices)), None)
    return [_per(profile) or usual for profile in prices]


def check_money(prices: Sequence[Profile | None]) -> None:
    """Refuse prices whose headers name different money, such as EUR and ct."""
    named = [profile for profile in prices if profile and _money(profile)]
    if other := next((one for one in named if _money(one) != _money(named[0])), None):
        raise InputError(
            f"{named[0].option} is in {named[0].unit} and {other.option} in {other.unit}. "
            "Convert them to one currency and scale.",
            code="prices-differ-in-unit",
        )


def per_amount(profile: Profile, price_per: str | None, amount: str) -> Profile:
    """The prices for one `amount`."""
    return replace(profile, values=price_basis(profile, price_per, amount)[0] * profile.values)


def _per(profile: Profile) -> str:
    return (profile.unit or "").partition("/")[2]


def _money(profile: Profile) -> str:
    return (profile.unit or "").partition("/")[0]
