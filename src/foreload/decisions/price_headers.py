"""The unit that the header of a price states, in the ways that people write it."""

import re
from contextlib import suppress

from foreload import wording
from foreload.data.units import CURRENCY_CODES, parse_unit
from foreload.data.vocabulary import unaccented
from foreload.errors import InputError

# Patterns match words in lower case and without accents.
_PER = "/|per|pro|je|par|por|pr|za"
_EURO = "€|eur|euros?"
_MONEY = {  # Cents come first, since they may name their currency too.
    "ct": "(euro?)?(cts?|cents?)|centimes?|centimos?|centesimi|pence|penny|¢|[oø]re|rp|rappen"
    f"|c ?({_EURO})|[cp] ({_PER}|kwh)",
    "EUR": _EURO,
    "GBP": "£|gbp|pounds?",
    "$": r"\$|usd|aud|nzd|cad|dollars?",
    "PLN": "pln|zł",
}
_MONEY |= {code.upper(): code for code in CURRENCY_CODES.split("|") if code.upper() not in _MONEY}
# These are found within a word too, as in EURMWh and Megawattstundenpreis.
_WATT_HOURS = (
    r"([km])wh(?!ole)|(?=kilo|mega|giga)(.)...[ _-]?(?:watt|vatio)s?[ _-]?(?:h|st|uur|or|tim)"
)
_ENERGY = r"([kmgt]?wh|[kmg]w h(ou)?r?s?|[mg]j|therms?|mmbtu)\b"
_NUMBER = r"\d+|hundred|thousand|million"


def price_unit(header: str, option: str) -> str | None:
    """The unit in one spelling: `EUR/MWh` for `Euro je MWh`, and `/MWh` if no money is named.

    An energy counts wherever it stands, unless another amount follows "per" or the money.
    """
    text = unaccented(re.sub(r"(?<=[a-z]{2})(?=[A-Z](?!h))|(?=Per[A-Z])", " ", header))
    words = re.findall(r"[^\W_]+|[/€£$¢]", re.sub(_WATT_HOURS, r" \1\2wh ", text))
    after_per, elsewhere = set(), set()
    for at, before in enumerate(["", *words[:-1]]):
        amount, rest = _amount(words[at:]), " ".join(words[at:])
        per = re.fullmatch(_PER, before)
        if amount and (per or _money(before)):
            after_per.add(amount)
        elif per and re.match(rf"(({_NUMBER}) ?)+{_ENERGY}", rest):
            raise InputError(
                f"{option}: {wording.quoted(header)} is for an amount that has no unit of its "
                "own. Give the prices for one kWh or MWh, as in 'price [EUR/MWh]'."
            )
        elif amount and re.match(_ENERGY, rest):
            elsewhere.add(amount)
    amounts = sorted(after_per or elsewhere)
    if len(amounts) > 1:
        raise InputError(
            f"{option}: {wording.quoted(header)} names {wording.listed(amounts)}. Keep the one "
            "that the prices are for, as in 'price [EUR/MWh]'."
        )
    return f"{_money(' '.join(words))}/{amounts[0]}" if amounts else None


def _amount(words: list[str]) -> str | None:
    """The amount that `words` begin with: MWh for `mwh`, `mw`, `1 mwh` and `1 000 kwh`."""
    for count in (4, 3, 2, 1):
        text = re.sub(r"^1 (?=\D)", "", " ".join(words[:count]))
        with suppress(InputError):
            if text != "w":  # More often a zone, as in N/W.
                return parse_unit(text).amount_name
    return None


def _money(text: str) -> str:
    named = (name for name, form in _MONEY.items() if re.search(rf"(?<!\S)({form})(?!\S)", text))
    return next(named, "")
