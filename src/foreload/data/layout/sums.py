"""Columns that are parts of one meter: its tariffs, its two directions, or a total's terms."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from foreload.arrays import Floats
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.regular.registers import looks_cumulative
from foreload.data.sources.numbers import NumberReader
from foreload.data.units import conversion, driver_kind, is_price, parse_unit
from foreload.errors import InputError
from foreload.wording import listed, quoted

Terms = dict[str, int]  # Each column with its sign.

_BAND_NUMBER = re.compile(r"\b([tfp] \d|[12] 8 [1-9])\b")  # T1, F2, P3 and OBIS 1.8.1.
_RATE = words.Words("max* demand load power")
_IN_TURN = 0.9  # In this share of the rows with any use, only one tariff has some.
_ROUNDING = 2e-3  # Rounded terms add up to their total within this share of it.


def terms_among(given: Sequence[str], names: Sequence[str]) -> tuple[Terms, list[str]]:
    """The names that `sum` lists or matches, and its items that match none."""
    terms, unmatched = Terms(), list[str]()
    for item in (item for text in given for item in words.split_names(text, names)):
        sign = -1 if item.startswith("-") and item not in names else 1
        item = item[1:].strip() if sign < 0 else item
        pattern = ".*".join(map(re.escape, item.split("*")))
        pattern = re.sub(r"_|\\ ", "[ _]", pattern)
        found = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        if not found and "*" not in item:
            found = list(filter(None, [words.match_column(item, names)]))
        terms |= dict.fromkeys(found, sign)
        unmatched += ["-" * (sign < 0) + item] * (not found)
    return terms, unmatched


def named_terms(given: Sequence[str], names: Sequence[str], numbers: NumberReader) -> Terms:
    terms, unmatched = terms_among(given, [name for name in names if numbers.is_numeric(name)])
    if unmatched:
        raise InputError(
            f"No column of numbers matches {listed(unmatched)} (`sum`). The columns are "
            f"{listed(names, 40)}.",
            code="no-such-column",
            option="sum",
        )
    return terms


def without_parts_of_totals(terms: Terms, numbers: NumberReader, findings: Findings) -> Terms:
    """A total that stands beside its parts is counted, and they are not."""
    for sign in (1, -1):
        side = [name for name in terms if terms[name] == sign]
        if total := total_among(side, numbers):
            text = f"{quoted(total)} is the total of the other columns, which are not added to it."
            findings.note("total-column", text, column=total)
            terms = {name: s for name, s in terms.items() if s != sign or name == total}
    return terms


def as_option(terms: Terms) -> tuple[str, ...]:
    return tuple("-" * (sign < 0) + name for name, sign in terms.items())


def is_net(given: Sequence[str]) -> bool:
    return any(re.search(r"(^|,)\s*-", text) for text in given)


def summed(
    terms: Terms, numbers: NumberReader, asked: str | None, cumulative: bool | None
) -> tuple[Floats, str | None]:
    """The terms' sum and its unit. A blank is zero where tariffs take turns, and else a gap."""
    loads = [numbers.load(name, asked) for name in terms]
    unit = next((own for _, own in loads if own), None)
    factors = [conversion(own or unit, unit) for _, own in loads]
    if None in factors:
        units = listed(dict.fromkeys(own for _, own in loads if own))
        raise InputError(f"The columns of `sum` are in {units}, which do not add up.")
    signed = np.array(factors) * list(terms.values())
    values = np.array([column for column, _ in loads]) * signed[:, None]
    if cumulative is None and any(map(_is_register, np.abs(values))):
        numbers.findings.ask(
            "may-be-register",
            f"{listed(terms, 3)} look like a meter's registers. Give `cumulative=True` to read the "
            "use between readings, or `cumulative=False` if they are the load itself.",
            {"cumulative": True},
        )
    blank = np.isnan(values)
    used, read = ~blank.all(axis=1), ~blank.all(axis=0)
    in_turn = not cumulative and blank[used][:, read].any(axis=0).sum() > read.sum() / 2
    known = read if in_turn else read & ~blank[used].any(axis=0)
    return np.where(known, np.nansum(values, axis=0), np.nan), unit


def total_among(names: Sequence[str], numbers: NumberReader) -> str | None:
    """The column that the others add up to, row by row. They may do so in several runs."""
    if len(names) < 3:
        return None
    sums = {name: np.nansum(numbers[name].values) for name in names}
    top = max(sums.values())
    largest = [name for name in names if sums[name] >= top * (1 - _ROUNDING)]
    if not top > 0 or len(largest) == len(names):
        return None
    total = next(filter(words.TOTAL.within, largest), largest[-1])
    whole, run, longest = np.nan_to_num(numbers[total].values), list[str](), 0
    for name in (name for name in names if name != total and sums[name]):
        run.append(name)
        if abs(sum(sums[part] for part in run) - top) <= _ROUNDING * top:
            parts = sum(np.nan_to_num(numbers[part].values) for part in run)
            if np.abs(parts - whole).sum() > 10 * _ROUNDING * top:
                return None
            run, longest = [], max(longest, len(run))
    return total if longest > 1 and not run else None


def tariff_groups(names: Sequence[str], numbers: NumberReader) -> list[list[str]]:
    """The sets of columns whose names differ only in a tariff, and that count as tariffs do."""
    groups = defaultdict(list)
    for name in names:
        priced = words.COST.within(name) or is_price(name, numbers.unit_of(name))
        if not priced and not driver_kind(name) and (stem := _without_tariff(name)) is not None:
            groups[stem, words.EXPORT.within(name)].append(name)
    return [group for group in groups.values() if len(group) > 1 and _are_tariffs(group, numbers)]


def _without_tariff(name: str) -> str | None:
    """The rest of a name that holds a tariff."""
    folded = words.fold(name)
    rest = words.TARIFF.removed_from(words.BAND.removed_from(_BAND_NUMBER.sub("", folded)))
    return None if rest == folded else " ".join(re.sub(r"\b\w\b", "", rest).split())


def _are_tariffs(group: list[str], numbers: NumberReader) -> bool:
    """They take turns. Over a day or more all have some use, so then the names must be plain."""
    columns = [numbers[name].values for name in group]
    if any(map(_is_register, columns)):
        columns = [np.diff(column) for column in columns]
    in_use = np.count_nonzero(np.nan_to_num(columns), axis=0)
    named = all(
        re.search(r"tari|fascia|\b[12]\.8\.", name.casefold()) or words.BAND.within(name)
        for name in group
    )
    if (in_use == 1).sum() >= _IN_TURN * (in_use > 0).sum() > 0:
        return named or (in_use > 0).mean() > 0.5
    units = [numbers.unit_of(name) for name in group]
    amounts = all(parse_unit(unit).is_amount for unit in units if unit)
    amounts = amounts and (all(units) or not any(map(_RATE.within, group)))
    return named and (amounts or len(columns[0]) < len(numbers.table))


def _is_register(values: Floats) -> bool:
    return looks_cumulative(values) or looks_cumulative(values[::-1])
