"""Tables with a day in each row and a column for each hour or period of it."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from foreload.data import limits
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.sources.table import TEXT, Table, alike, is_text
from foreload.data.timing.columns import TimeColumns
from foreload.data.units import driver_kind, unit_in_header
from foreload.wording import listed, quoted

_FEWEST_SLOTS = 23
_WHOLE_DAYS = (24, 48, 96, 144, 288)
_CLOCK = re.compile(r"(.*?)(\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?(?: ?[-–] ?\d\d?:\d\d\S*)?)(.*)")
_HOURS = re.compile(r"(\D*)(\d\d?h? ?[-–] ?\d\d?h?)(\D*)")
_NUMBERED = re.compile(r"(\D*?)(\d{1,4})(?:[abxABX*]| \(\d\))?(\D*)")
_SLOT_WORDS = words.Words("p v q t i int val he hb hr hh ending beginning")


def slot_columns(table: Table, targets: tuple[str, ...]) -> tuple[dict[str, str], str]:
    """The columns that each hold one time of day, with that time; and the words that they share."""
    families: dict[tuple[bool, str], dict[str, str]] = defaultdict(dict)
    for name in table.columns:
        timed = _CLOCK.fullmatch(name) or _HOURS.fullmatch(name)
        if found := timed or _NUMBERED.fullmatch(name):
            shared = re.sub(r"\(\d\)|\b(DST|[ABX])\b|\*", "", f"{found[1]} {found[3]}").strip(" _-")
            families[bool(timed), shared][name] = found[2]
    fitting = [
        (slots, shared)
        for (timed, shared), slots in families.items()
        if len(slots) >= _FEWEST_SLOTS
        and (timed or _numbers_a_day(slots, shared))
        and not words.QUALITY.within(shared)
        and not any(target in slots for target in targets)
    ]
    # Of two families, such as H1 and V1, the one without words in its cells holds the readings.
    return min(fitting, key=lambda family: _is_not_load(table, *family), default=({}, ""))


def unstack_days(
    table: Table, time: TimeColumns, slots: dict[str, str], shared: str, findings: Findings
) -> tuple[Table, TimeColumns]:
    """One row for each day and slot, with the slots' values in a column `load`."""
    limits.check("rows", len(table) * len(slots))
    labels = list(slots.values())
    if re.fullmatch(r"0?0:00(:00)?|12:00(:00)? ?[Aa][Mm]", labels[-1]) and labels[-1] != labels[0]:
        labels[-1] = "24:00"
    others = [name for name in table.columns if name not in slots]
    summaries = [name for name in others if name not in time.date and _summarises(name)]
    findings.note(
        "day-per-row",
        f"Each row is a day, with its times in the columns {quoted(next(iter(slots)))} to "
        f"{quoted(list(slots)[-1])}." + (f" Left out {listed(summaries, 5)}." * bool(summaries)),
        left_out=summaries,
    )
    days, slot = np.divmod(np.arange(len(table) * len(slots)), len(slots))
    long = table.without([*slots, *summaries, "load", "time of day"]).take(days)
    values = pa.concat_arrays(alike([table.columns[name] for name in slots]))
    columns = {
        "time of day": pa.array(labels, TEXT).take(slot),
        "load": values.take(slot * len(table) + days),
    }
    unit = unit_in_header(shared) or table.units.get(next(iter(slots)))
    units = long.units | ({"load": unit} if unit else {})
    long = replace(long, columns=long.columns | columns, units=units)
    return long, replace(time, within_day=("time of day",))


def _numbers_a_day(slots: dict[str, str], shared: str) -> bool:
    """Numbered columns are times of day, not meters, if they fill a day and are so called."""
    meanings = (words.HOUR, words.PERIOD, words.VALUE, words.LOAD, _SLOT_WORDS)
    called = (
        not words.fold(shared) or unit_in_header(shared) or any(m.within(shared) for m in meanings)
    )
    numbers = sorted({int(label) for label in slots.values()})
    counts_on = numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    clock = numbers[-1] >= 2300 and all(number % 100 < 60 for number in numbers)
    whole = any(count <= len(numbers) <= count * 25 / 24 for count in _WHOLE_DAYS)
    return bool(called) and not words.METER.within(shared) and whole and (counts_on or clock)


def _is_not_load(table: Table, slots: dict[str, str], shared: str) -> tuple[bool, bool]:
    column = table.columns[next(iter(slots))]
    cells = column.drop_null()[:20].to_pylist() if is_text(column) else []
    return any(cell.strip().isalpha() for cell in cells), driver_kind(shared) is not None


def _summarises(name: str) -> bool:
    """A day's total or peak would give its readings away."""
    if driver_kind(name) or words.EVENT.within(name) or words.METER.within(name):
        return False
    figure = words.TOTAL.within(name) or re.search(r"\b(min|max|peak|avg|daily)", words.fold(name))
    return bool(figure or _NUMBERED.fullmatch(name) or _CLOCK.fullmatch(name))
