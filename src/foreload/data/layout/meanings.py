"""What a column of numbers is about, going by its header and values."""

import re

import numpy as np

from foreload.data import vocabulary as words
from foreload.data.sources.numbers import NumberReader
from foreload.data.units import driver_kind, is_price, unit_in_header

_BAND_T = words.Words(r"t_\d")


def describes_surroundings(name: str) -> bool:
    """Whether a header names weather, a calendar, money, a forecast or the state of the supply."""
    meanings = (words.PRICE, words.COST, words.FORECAST, words.ELECTRICAL)
    metered = (words.LOAD, words.ELECTRICITY, words.IMPORT, words.EXPORT, words.REGISTER)
    unit = unit_in_header(name)
    used = not is_price(name, unit) and (unit or any(meaning.within(name) for meaning in metered))
    if used and (words.TARIFF.within(name) or _BAND_T.within(name)):  # No price, or temperature.
        name = _BAND_T.removed_from(words.TARIFF.removed_from(name))
    if any(meaning.within(name) for meaning in meanings):
        return True
    if words.METER.within(name) and not words.WEATHER.within(name) and not driver_kind(name):
        return False
    weather = driver_kind(name) or words.WEATHER.within(name) or words.EVENT.within(name)
    return bool(weather) and not (words.LOAD.within(name) and driver_kind(name) is None)


def has_values(name: str, numbers: NumberReader) -> bool:
    return not np.isnan(numbers[name].values).all()


def is_bookkeeping(name: str, numbers: NumberReader) -> bool:
    """Whether a column of numbers holds identifiers, row numbers, parts of the time or flags."""
    if words.CALENDAR.spell(name) or name in numbers.table.estimated.values():
        return True
    if name == "#" or re.search(r"\b(load|energy|power|flow) (type|code|id)$", words.fold(name)):
        return True
    if words.LOAD.within(name) or unit_in_header(name) or driver_kind(name):
        return False
    if words.is_quality(name) and not words.VALUE.within(name):
        return True
    if not (words.ID.within(name) or words.METER.spell(name) or re.fullmatch(r"column \d+", name)):
        return False
    values = numbers[name].values
    changes = np.diff(values[~np.isnan(values)])
    counting = not len(changes) or np.isin(np.abs(changes), (0, 1)).mean() > 0.9
    return not (values % 1 > 0).any() and bool(
        counting or re.search(r"(id|code)$", words.fold(name))
    )


def family_of(name: str) -> str | None:
    """What a numbered or lettered header shares with others: `dma` for `DMA A` and `DMA_2`."""
    tokens = words.fold(name).split()
    shared = [token for token in tokens if len(token) > 1 and not token.isdecimal()]
    if len(tokens) > 1 and words.METER.spell(tokens[0]) and not words.VALUE.within(name):
        return tokens[0]
    numbered = any(map(str.isdecimal, tokens))
    return " ".join(shared) if numbered or (shared and len(shared) < len(tokens)) else None
