"""Columns that are parts of one meter: its tariffs, its two directions, or a total's terms."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.meters import Meters
from foreload.data.layout.sum_terms import with_offline_blank, with_values_held
from foreload.data.options import ReadOptions
from foreload.data.regular.registers import looks_cumulative
from foreload.data.sources.numbers import NumberReader
from foreload.data.timing.instants import MINUTE, in_order
from foreload.data.timing.steps import is_uneven, parse_step
from foreload.data.units import conversion, driver_kind, is_price, parse_unit
from foreload.errors import InputError
from foreload.wording import listed, quoted

Terms = dict[str, int]  # Each column with its sign.

_BAND_NUMBER = re.compile(r"\b([tfp] \d|[12] 8 [1-9])\b")  # T1, F2, P3 and OBIS 1.8.1.
_SUPPLIED = (words.IMPORT, words.EXPORT, words.ELECTRICITY)
_RATE = words.Words("max* demand load power")
_TOTAL_LABEL = words.Words("total totaal gesamt summe 1_8_0")
_IN_TURN = 0.9  # In this share of the rows with any use, only one tariff has some.
_FEWEST_ALIKE = 5  # Fewer readings may be equal by chance.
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
    terms: Terms, numbers: NumberReader, times: Ints, meters: Meters, options: ReadOptions
) -> tuple[Floats, str | None]:
    """The terms' sum and its unit."""
    values, unit = signed_terms(terms, numbers, options)
    if options.cumulative is None and any(map(_is_register, np.abs(values))):
        numbers.findings.ask(
            "may-be-register",
            f"{listed(terms, 3)} look like a meter's registers. Give `cumulative=True` to read the "
            "use between readings, or `cumulative=False` if they are the load itself.",
            {"cumulative": True},
        )
    held = are_held(terms, numbers, times, options)
    return sum_of(values, times, meters.rows().values() if held else (), held, options), unit


def signed_terms(
    terms: Terms, numbers: NumberReader, options: ReadOptions
) -> tuple[Floats, str | None]:
    """A row of values for each term, with its sign, and the unit that they are all in."""
    asked = options.unit and parse_unit(options.unit).name
    loads = [numbers.load(name, asked) for name in terms]
    unit = next((own for _, own in loads if own), None)
    factors = [conversion(own or unit, unit) for _, own in loads]
    if None in factors:
        units = listed(dict.fromkeys(own for _, own in loads if own))
        raise InputError(f"The columns of `sum` are in {units}, which do not add up.")
    signed = np.array(factors) * list(terms.values())
    return np.array([column for column, _ in loads]) * signed[:, None], unit


def sum_of(
    values: Floats, times: Ints, meters: Collection[Ints], held: bool, options: ReadOptions
) -> Floats:
    """The sum of signed terms. Those that are `held` need the rows of each of the `meters`.

    Where most rows have a blank, it is an unchanged register or signal, or else a tariff that is
    not in force. Elsewhere it is a gap.
    """
    blank = np.isnan(values)
    used, read = ~blank.all(axis=1), ~blank.all(axis=0)
    staggered = blank[used][:, read].any(axis=0).sum() > read.sum() / 2
    if options.cumulative:
        values = with_offline_blank(values, times, meters)
    if held and (staggered or options.hold):
        hold = parse_step(options.hold).minutes * MINUTE if options.hold else 0
        values = with_values_held(values, times, meters, hold)
    # A signal that has no row in a later delivery is unknown there, and not idle.
    needed = np.ones_like(used) if held else used
    known = read if staggered and not held else read & ~np.isnan(values[needed]).any(axis=0)
    return np.where(known, np.nansum(values, axis=0), np.nan)


def are_held(terms: Terms, numbers: NumberReader, times: Ints, options: ReadOptions) -> bool:
    """Whether a term's value lasts until its next: a register's, or a rate's logged on change."""
    if options.cumulative:
        return True
    units = filter(None, (options.unit, *map(numbers.unit_of, terms)))
    if any(parse_unit(unit).is_amount for unit in units) or all(map(_names_tariff, terms)):
        return False
    return bool(options.hold) or is_uneven(in_order(times))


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
    if any(flow.within(name) for flow in _SUPPLIED) and not words.METER.within(name):
        rest = re.sub(r"\b[1-4]\b", "", rest)  # As in electricity_delivered_1.
    return None if rest == folded else " ".join(re.sub(r"\b\w\b", "", rest).split())


def _names_tariff(name: str) -> bool:
    return bool(re.search(r"tari|fascia|\b[12]\.8\.", name.casefold()) or words.BAND.within(name))


def tariffs_among_labels(labels: Sequence[str]) -> bool:
    """Whether the labels of a column name nothing but one meter's tariffs, and their total."""
    bands = [label for label in labels if not _TOTAL_LABEL.spell(label)]
    stems = {_without_tariff(label) for label in bands}
    plain = all(map(_names_tariff, bands)) and not any(map(words.EXPORT.within, bands))
    return plain and len(bands) > 1 and stems == {""}


def _are_tariffs(group: list[str], numbers: NumberReader) -> bool:
    """They take turns. Over a day or more all have some use, so then the names must be plain."""
    columns = [numbers[name].values for name in group]
    if not any(map(_is_metered, columns)):
        return False
    in_use = _counts_in_use(columns)
    named = all(map(_names_tariff, group))
    if (in_use == 1).sum() >= _IN_TURN * (in_use > 0).sum() > 0:
        return named or (in_use > 0).mean() > 0.5
    units = [numbers.unit_of(name) for name in group]
    amounts = all(parse_unit(unit).is_amount for unit in units if unit)
    amounts = amounts and (all(units) or not any(map(_RATE.within, group)))
    return named and (amounts or len(in_use) < len(numbers.table))


def take_turns(names: Sequence[str], numbers: NumberReader) -> bool:
    """Whether, whatever their names, just one of the columns is in use in nearly every row."""
    columns = [numbers[name].values for name in names]
    several = len(names) > 1 and all(map(_is_metered, columns))
    return several and bool(np.mean(_counts_in_use(columns) == 1) >= _IN_TURN)


def _counts_in_use(columns: list[Floats]) -> Ints:
    """How many of the columns show some use in each row. Registers show it between rows."""
    if any(map(_is_register, columns)):
        columns = [np.diff(column) for column in columns]
    return np.asarray(np.count_nonzero(np.nan_to_num(columns), axis=0))


def _is_metered(values: Floats) -> bool:
    """A tariff's flag or price has one value whenever it is in force. Its use has many."""
    used = values[np.abs(values) > 0]
    return len(used) < _FEWEST_ALIKE or bool(np.ptp(used))


def _is_register(values: Floats) -> bool:
    return looks_cumulative(values) or looks_cumulative(values[::-1])
