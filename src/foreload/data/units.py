"""Units of load: rates such as MW and L/s, the amounts they add up to, and what headers say."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from foreload.arrays import Floats
from foreload.data.vocabulary import fold, unaccented
from foreload.errors import InputError

DriverKind = Literal["temperature", "sun", "wind", "rain"]


@dataclass(frozen=True)
class Unit:
    """A rate (MW, L/s), an amount (MWh, m³), or neither (a price, a current).

    Only amounts are summed over time. `counterpart` names the amount that a rate adds up to, or
    the rate that an amount is spread into; one of this unit makes `factor` of it in an hour.
    """

    name: str
    is_rate: bool
    counterpart: str | None = None
    factor: float = 1.0

    @property
    def is_amount(self) -> bool:
        return not self.is_rate and self.counterpart is not None

    @property
    def amount_name(self) -> str:
        """The unit of `to_amount`: MWh for MW and for MWh."""
        return self._convertible() if not self.is_amount else self.name

    @property
    def rate_name(self) -> str:
        """The unit of `to_rate`: MW for MWh and for MW."""
        return self._convertible() if not self.is_rate else self.name

    def to_amount(self, values: ArrayLike, hours: ArrayLike) -> Floats:
        """The amount, in `amount_name`, of each interval that lasts `hours`."""
        self._convertible()
        values = np.asarray(values, dtype=float)
        return values * np.asarray(hours) * self.factor if self.is_rate else values

    def to_rate(self, values: ArrayLike, hours: ArrayLike) -> Floats:
        """The mean rate, in `rate_name`, of each interval that lasts `hours`."""
        self._convertible()
        values = np.asarray(values, dtype=float)
        return values if self.is_rate else values / np.asarray(hours) * self.factor

    def _convertible(self) -> str:
        if self.counterpart is None:
            raise InputError(
                f"Values in {self.name} are neither a rate nor an amount, so they have no total. "
                "Use a column in a unit such as MW, kWh, L/s or m3."
            )
        return self.counterpart


_PREFIXES = {"": "", "k": "kilo", "M": "mega", "G": "giga", "T": "tera"}
_POWERS = {"W": "watts?", "VA": "voltamperes?", "VAr": "voltamperes?reactive"}
_ENERGIES = {prefix + power + "h" for prefix in _PREFIXES for power in _POWERS}
_LITRES = "(lit(re|er|ro)s?)"
# Patterns match the folded text: lower case, no accents, spaces, dots or hyphens.
_AMOUNTS = {
    **{
        f"{prefix}{power}h": f"({prefix.lower()}|{word})({power.lower()}|{words})"
        "(h|hrs?|hours?|stunden?|heures?)"
        for prefix, word in _PREFIXES.items()
        for power, words in _POWERS.items()
    },
    "L": f"l|ltr?|{_LITRES}",
    "dL": f"dl|deci{_LITRES}",
    "hL": f"hl|he[ck]to{_LITRES}",
    "kL": f"kl|kilo{_LITRES}",
    "ML": f"ml|mega{_LITRES}",
    "m³": "m3|cbm|cubicmet(re|er)s?|kubikmeter",
    "Nm³": "nm3",
    "Sm³": "sm3|smc",
    "hm³": "hm3",
    "gal": "(us)?gal(lon)?s?",
    "imp gal": "(imp|imperial|uk)gal(lon)?s?",
    "kgal": "kgal",
    "Mgal": "mgal|milliongallons?",
    "ft³": "ft3|cuft|cubicf(ee|oo)t",
    "CCF": "ccf|hcf",
    "MCF": "mcf",
    "therm": "therms?",
    **{name: name.lower() for name in ("MJ", "GJ", "TJ", "Btu", "kBtu", "MMBtu", "Gcal")},
}
_PERIODS = {  # Name: pattern and length in hours.
    "s": ("s|secs?|seconds?|seg", 1 / 3600),
    "min": ("mins?|minutes?", 1 / 60),
    "h": ("h|hrs?|hours?|hora|std|u|uur", 1.0),
    "d": ("d|days?|dia|tag|j|jour", 24.0),
}
_SIZES: dict[str, dict[str, float]] = {
    power: {f"{prefix}{power}h": 1000.0**at for at, prefix in enumerate(_PREFIXES)}
    for power in _POWERS
}
_SIZES["W"] |= {"MJ": 1e6 / 3600, "GJ": 1e9 / 3600, "TJ": 1e12 / 3600, "Gcal": 1.163e6}
_SIZES["W"] |= {"Btu": 0.29307107, "kBtu": 293.07107, "therm": 29307.107, "MMBtu": 293071.07}
_SIZES["volume"] = {
    "L": 1,
    "dL": 0.1,
    "hL": 100,
    "kL": 1e3,
    "m³": 1e3,
    "ML": 1e6,
    "hm³": 1e9,
    "gal": 3.785411784,
    "kgal": 3785.411784,
    "Mgal": 3785411.784,
    "imp gal": 4.54609,
    "ft³": 28.316846592,
    "CCF": 2831.6846592,
    "MCF": 28316.846592,
}
_SHORT_FORMS = {
    "lps": "l/s",
    "ls1": "l/s",
    "lpm": "l/min",
    "lph": "l/h",
    "m3h": "m3/h",
    "m3h1": "m3/h",
    "cmh": "m3/h",
    "m3s": "m3/s",
    "m3s1": "m3/s",
    "cumecs": "m3/s",
    "m3d": "m3/d",
    "mld": "ml/d",
    "gpm": "gal/min",
    "gph": "gal/h",
    "gpd": "gal/d",
    "mgd": "mgal/d",
    "cfs": "ft3/s",
    "maw": "mw",  # The code for megawatts in European market messages.
}
_MULTIPLES = {
    1e2: r"hundreds?|100",
    1e3: r"thousands?|tausend|tsd|milliers?|miles|1[,. ]?000s?|'?000s?|10\^3",
    1e6: r"millions?|millionen|millones|mio|10\^6",
}
_AN_INTERVAL = r"hh|halfhour|(5|10|15|30)min(ute)?s?|intervall?|period"  # As in kWh/15min.
CURRENCY_CODES = "eur|usd|gbp|aud|nzd|cad|chf|dkk|nok|sek|pln|czk|huf|ron|bgn|rsd|bam|mkd|uah"
_MONEY = f"[€$£¢]|euros?|{CURRENCY_CODES}|ct|cents?|c|p"
# Outside brackets a number may be a meter's, as in "Site 100 kWh", so there only words scale.
_SCALED = re.compile(
    rf"(?i)(?:(?<=[(\[])[x×]? ?(?:{'|'.join(_MULTIPLES.values())})(?!\d)"
    r"|(?<![^\W_])(?:hundred|thousand|million)s?)[ _]?([^()\[\]]+)"
)
_CURRENTS = {"A": "a|amps?|amperes?", "kA": "ka"}


def _named(text: str, patterns: dict[str, str]) -> str | None:
    return next((name for name, form in patterns.items() if re.fullmatch(form, text)), None)


def _recognise(text: str) -> Unit | None:
    for factor, form in _MULTIPLES.items():
        if found := re.fullmatch(rf"(?:in )?[x×]? ?(?:{form}) ?(?:of |de )?(\D.*)", text, re.I):
            return _multiple(_recognise(found[1]), factor)
    spelling = re.sub(r"[ _](per|pro|je|par|por)[ _]", "/", unaccented(text))
    spelling = re.sub(rf"^([€$£]|ct|{CURRENCY_CODES})[ _](?=[km]wh$)", r"\1/", spelling)
    spelling = re.sub(r"[\s.^*·_−-]", "", spelling)
    spelling = _SHORT_FORMS.get(spelling, spelling)
    top, slash, bottom = spelling.partition("/")
    amount = _named(top, _AMOUNTS)
    if not slash or (amount and re.fullmatch(_AN_INTERVAL, bottom)):
        if amount:
            return Unit(amount, False, amount[:-1] if amount in _ENERGIES else f"{amount}/h")
        if (energy := _named(top + "h", _AMOUNTS)) in _ENERGIES:
            return Unit(energy[:-1], True, energy)
        current = _named(top, _CURRENTS)
        return Unit(current, False) if current else None
    if re.fullmatch(_MONEY, top) and (_named(bottom, _AMOUNTS) or _named(bottom + "h", _AMOUNTS)):
        return Unit(text.strip(), False)
    period = _named(bottom, {name: form for name, (form, _) in _PERIODS.items()})
    if amount is None or period is None:
        return None
    name, per_hour = f"{amount}/{period}", 1 / _PERIODS[period][1]
    if amount == "L":
        return Unit(name, True, "m³", per_hour / 1000)
    return Unit(
        amount[:-1] if amount in _ENERGIES and period == "h" else name, True, amount, per_hour
    )


def _multiple(unit: Unit | None, factor: float) -> Unit | None:
    """The unit that is `factor` times as large, if it has a name: kgal for a thousand gallons."""
    if unit is None:
        return None
    per = "".join(unit.name.partition("/")[1:])
    names = (amount + per for amount in (*reversed(_AMOUNTS), *(e[:-1] for e in _ENERGIES)))
    alike = (n for n in names if math.isclose(conversion(n, unit.name) or 0, factor))
    return _recognise(next(alike, ""))


def conversion(source: str | None, wanted: str | None) -> float | None:
    """How many of `wanted` make one of `source`; None if they do not measure the same thing."""
    if source == wanted:
        return 1.0
    (kind, size), (other, other_size) = _measure(source or ""), _measure(wanted or "")
    return size / other_size if kind == other else None


def _measure(name: str) -> tuple[str, float]:
    """What a unit measures, and its size in the first unit of `_SIZES` for that."""
    amount, _, period = (f"{name}h/h" if f"{name}h" in _ENERGIES else name).partition("/")
    for kind, sizes in _SIZES.items():
        if amount in sizes and period in ("", *_PERIODS):
            return kind + " rate" * bool(period), sizes[amount] / _PERIODS[period or "h"][1]
    return name, 1.0


def quantity_named(header: str) -> tuple[str, str]:
    """A header without its unit, and what that measures. `Use (Wh)` and `use_kwh` give the same."""
    unit = unit_in_header(header)
    if unit is None:
        return fold(header), ""
    pieces = re.findall(r"[(\[][^()\[\]]*[)\]]|[^\s_()\[\]]+", header)
    kept = [piece for piece in pieces if unit_in_header(f"[{piece.strip('()[]')}]") != unit]
    return fold(" ".join(kept)), _measure(unit)[0]


def parse_unit(text: str) -> Unit:
    """The unit that `text` spells. Case is ignored: utilities meter no milliwatts."""
    unit = _recognise(text)
    if unit is None:
        raise InputError(
            f"{text!r} is not a known unit. Use a rate such as kW, MW, MVA, L/s, m3/h or gpm, "
            "or an amount such as kWh, MWh, m3, ML or gallons."
        )
    return unit


_PRICE = "price|preis|prix|precio|prezzo|prijs"
_PRICE_WORDS = _PRICE + r"|cost|[€$£]|\b(eur|usd|gbp|aud|per(?! (half|interval|period)))\b"


def is_price(name: str, unit: str | None) -> bool:
    """Whether a column holds a price, by its unit if that is known and else by its name."""
    if known := unit and _recognise(unit):
        return known.counterpart is None and known.name not in _CURRENTS
    return bool(re.search(_PRICE, unaccented(name)))


def unit_in_header(name: str) -> str | None:
    """The unit that a column name states, as in `Load [MW]`, `flow_l_s` or `kWh`."""
    name = unicodedata.normalize("NFKC", name) if "\uff08" in name else name  # Full-width brackets.
    for bracketed in re.findall(r"[(\[]([^()\[\]]{1,40})[)\]]", name):
        unit = _recognise(bracketed)
        # "Feeder (A)" is a label far more often than a current.
        if unit and (unit.name != "A" or re.search("curr|strom|courant|corr", unaccented(name))):
            return unit.name
    if scaled := _SCALED.search(name):  # The unit within, read alone, would be wrong.
        unit = _recognise(scaled[0].replace("_", " ").strip())
        if unit or _recognise(scaled[1]) or _recognise(re.split("[ _]", scaled[1])[0]):
            return unit.name if unit else None
    spaced = re.sub(r"(?<=[a-z]{3})(?=[kKMG][Ww][Hh]?$)", " ", name)
    spaced = re.sub(r"(?i)(watts?|\b[kmg]w)[ _-](h|hrs?|hours?)\b(?! ?\d)", r"\1\2", spaced)
    words = re.split(r"[\s_,;:()\[\]-]+", re.sub(r"\s*/\s*", "/", spaced.strip()))
    priced = re.search(_PRICE_WORDS, unaccented(" ".join(words)))
    for at, word in reversed(list(enumerate(words))):
        # Flows written without a slash: flow_l_s, m3_per_h.
        for tail in (" ".join(words[at : at + 3]), "/".join(words[at : at + 2])):
            if tail != word and (unit := _recognise(tail)) and unit.is_rate and "/" in unit.name:
                return unit.name
        # Bare, these are more often a phase, a meter's number or part of a word than a unit.
        if len(word) < 2 or word.casefold() in ("ka", "va", "var", "ml", "hl") or word == "M3":
            continue
        over_area = "m2" in map(unaccented, words[at + 1 : at + 3])
        if (unit := _recognise(word)) and not over_area and not (priced and unit.counterpart):
            return unit.name
    return None


_NOT_WEATHER = (
    r"\bdir\b|winddir|direc[tcç]?(ion|ao)|direz|richt|retning|riktning|kierunek|bearing|angle|zenith"
    r"|azimuth|\bdew|taupunkt|rosee|rocio|dauwpunt|sunrise|sunset|sunday|window|wind deg\b"
)
_DRIVER_WORDS: dict[DriverKind, str] = {
    "temperature": r"temperat|\btemps?\b(?! de\b)|\b(air|app|out|avg|min|max|mean)temp|°[cf]|teplot"
    r"|lampotil|homersek|気温|\b(t2m|tmk|tt tu|tavg|tmean|tmin|tmax|tair|tmp|degc|degf)\b"
    r"|\b(tt 10|tmp[cf])\b|dry ?bulb|wind ?chill",
    "sun": r"\bsun|solar|solaire|soleil|radia[ntcz]|straling|strahlung|stralning|\bsonne|\bzon\b"
    r"|zonne|rayonnement|insola|soleggia|naslonecz|\b(sol|ghi|dni|dhi|ssrd|pv)\b|w ?/? ?m2",
    "wind": r"\bwind|\bvind|\bvent\b|\bvento|\bviento|\bwiatr|\btuul|\beoli|\bgusts?\b|\bws\b",
    "rain": r"\brain|precip|niederschlag|\bregen(?!era)|neerslag|pluie|pluvi|lluvia|pioggia|chuva"
    r"|\bopad|nedb[oø]r|nederbord|srazk|\bprcp\b",
}


def driver_kind(name: str) -> DriverKind | None:
    """What kind of weather a column holds, judged by its name in the usual European languages."""
    text = re.sub(r"[\s_.-]+", " ", unaccented(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    text = re.sub(r"(?<=[a-z]{3})(?=\d)", " ", text)
    for kind, words in _DRIVER_WORDS.items():
        if re.search(words, text):
            return None if re.search(_NOT_WEATHER, text) else kind
    return None


def per_degree(name: str) -> int:
    """How many of a column's units make a degree: 10 if its name says `0.1 °C`, and else 1."""
    return 10 if re.search(r"(?<![\d.,])0[.,]1 ?°[CF]", name) else 1
