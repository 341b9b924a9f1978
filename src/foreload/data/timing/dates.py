"""Dates written as text, and the order of day and month in a column of them."""

import re
from collections.abc import Callable, Sequence
from datetime import date

import numpy as np

from foreload.arrays import Bools, Ints
from foreload.data.findings import Findings
from foreload.data.timing.instants import DAY, NO_TIME, commonest
from foreload.data.vocabulary import WEEKDAY, fold, month_number
from foreload.wording import quoted

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_EPOCH = date(1970, 1, 1).toordinal()
_FILLER = re.compile(
    r"[年月日년월일]|(?<=\d)(st|nd|rd|th|er)\b|\b(de|of|\u0433|r)\b", re.IGNORECASE
)
_CENTURY_TURNS_AT = 69  # As POSIX reads a two-digit year.
_CLEAR_LEAD = 2  # An order wins if it fills its span this many times as densely as any other.


def readings_of(text: str) -> tuple[int, int, int]:
    """The midnight that `text` names under each of `ORDERS`, or `NO_TIME` where it names none."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return (_midnight(*text.split("-")),) * 3
    if re.fullmatch(r"[-+]?\d*[.,]\d+", text) and not re.fullmatch(r"[01]\d\.(19|20)\d\d", text):
        return (NO_TIME,) * 3
    tokens = fold(_FILLER.sub(" ", text)).split() if len(text) < 60 else []
    numbers = [token for token in tokens if token.isdecimal()]
    names = [token for token in tokens if not token.isdecimal()]
    month = month_number(names[-1]) if names and len(numbers) < 3 else None
    if names == ["w"] and len(numbers) > 1:
        return (_monday(*numbers[:2]),) * 3
    if names != ["m"] and not all(map(WEEKDAY.spell, names[:-1] if month else names)):
        return (NO_TIME,) * 3
    if month:
        return (_with_month_name(numbers, month),) * 3
    if len(numbers) == 1 and len(numbers[0]) in (6, 8) and not names:
        numbers = _unpacked(numbers[0])
    if len(numbers) == 2:
        year, month_text = sorted(numbers, key=len, reverse=True)
        return (_midnight(year, month_text, "1") if len(year) == 4 else NO_TIME,) * 3
    if len(numbers) != 3:
        return (NO_TIME,) * 3
    first, second, third = numbers
    if len(first) == 4:
        return (_midnight(first, second, third),) * 3
    by_year = _midnight(first, second, third) if len(third) <= 2 else NO_TIME
    return _midnight(third, second, first), _midnight(third, first, second), by_year


def is_date(text: str) -> bool:
    return max(readings_of(text)) != NO_TIME


def settle_dates(
    texts: Sequence[str],
    *,
    order: str | None,
    hint: str | None,
    several_a_day: bool,
    where: Callable[[int], str],
    findings: Findings,
) -> tuple[Ints, str | None]:
    """The midnight of each distinct text, and the order that was needed to read them.

    `order` is obeyed. Otherwise the order is the only one that makes dates of the texts, or else
    the one that gives a regular calendar, or else `hint`.
    """
    table = np.array([readings_of(text) for text in texts], np.int64).reshape(-1, 3)
    days = dict(zip(ORDERS, table.T, strict=True))
    open_texts = (table != table[:, :1]).any(axis=1)
    if not open_texts.any():
        return days["dmy"], None
    failures = {name: open_texts & (days[name] == NO_TIME) for name in ORDERS}
    fewest = min(failed.sum() for failed in failures.values())
    # One mistyped date must not outvote a regular calendar.
    allowed = fewest + (len(texts) > 3)
    fitting = [name for name in ORDERS if failures[name].sum() <= allowed]
    density = {name: _density(days[name], several_a_day) for name in fitting}
    regular = [name for name in fitting if density[name] * _CLEAR_LEAD > max(density.values())]
    if max(density.values()) < 0.5:
        regular = fitting
    least = min(failures[name].sum() for name in regular)
    choices = [name for name in regular if failures[name].sum() == least]
    chosen = order or (hint if hint in choices else choices[0])
    if failures[chosen].sum() > (0 if order and not fewest else 1):
        at = int(failures[chosen].argmax())
        fits_all = {} if fewest else {"date_order": choices[0]}
        findings.ask(
            "unreadable-dates",
            f"{quoted(texts[at])} in {where(at)} is no date with the {ORDERS[chosen]}. "
            + ("Change `date_order`." if fits_all else "Write all dates in one order."),
            fits_all,
        )
        return table.max(axis=1), chosen
    differing = [name for name in choices if (days[name] != days[chosen]).any()]
    if differing and chosen not in (order, hint):
        at = int((days[differing[0]] != days[chosen]).argmax())
        ways = " or ".join(
            f"{np.datetime64(int(days[name][at]), 'us').astype('M8[D]')} (`date_order='{name}'`)"
            for name in (chosen, *differing)
        )
        findings.ask(
            "which-date-order",
            f"{quoted(texts[at])} in {where(at)} may be {ways}.",
            {"date_order": chosen},
        )
    elif not open_texts.all():
        _check_half_converted(days[chosen], open_texts, findings)
    if not order:
        findings.note("date-order", f"Dates are read with the {ORDERS[chosen]}.", order=chosen)
    return days[chosen], chosen


def _check_half_converted(days: Ints, as_text: Bools, findings: Findings) -> None:
    """A spreadsheet in the wrong locale swaps day and month where it can, and keeps the rest."""
    converted = np.flatnonzero(~as_text & (days != NO_TIME))
    dates = days[converted].view("M8[us]").astype("M8[D]").tolist()
    if all(day.day <= 12 for day in dates):
        swapped = days.copy()
        swapped[converted] = [_midnight(f"{d.year:04}", str(d.day), str(d.month)) for d in dates]
        if _steadiness(swapped) > _steadiness(days):
            findings.ask(
                "swapped-dates",
                "A spreadsheet seems to have swapped day and month in the dates up to the 12th "
                "and left the others as text. Use the file as it was before it was opened there.",
            )


def _steadiness(days: Ints) -> int:
    return int((np.abs(np.diff(days[days != NO_TIME])) == DAY).sum())


def _density(midnights: Ints, several_a_day: bool) -> float:
    """The share of the calendar from the first date to the last that has a date."""
    days = np.unique(midnights[midnights != NO_TIME]) // DAY
    if len(days) < 2:
        return float(len(days))
    gaps = np.diff(days)
    if several_a_day:
        return len(days) / (np.ptp(days) + 1)
    usual = commonest(gaps)
    # A year's step is allowed no credit: any run of days looks yearly with the year first.
    step = 30.44 if 28 <= usual <= 31 else min(usual, 92)
    return min(1.0, len(days) / (np.ptp(days) / step + 1))


def _unpacked(digits: str) -> list[str]:
    """20240131, 31012024 and 202401."""
    if digits[:2] in ("19", "20") and int(digits[4:6]) <= 12:
        return [digits[:4], digits[4:6], digits[6:] or "1"]
    return [digits[:2], digits[2:4], digits[4:]]


def _with_month_name(numbers: list[str], month: int) -> int:
    if len(numbers) == 1:
        return _midnight(numbers[0], str(month), "1")
    if len(numbers) != 2:
        return NO_TIME
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _midnight(year, str(month), day)


def _midnight(year: str, month: str, day: str) -> int:
    if len(year) not in (2, 4) or max(len(month), len(day)) > 2:
        return NO_TIME
    number = int(year)
    if len(year) == 2:
        number += 2000 if number < _CENTURY_TURNS_AT else 1900
    try:
        return (date(number, int(month), int(day)).toordinal() - _EPOCH) * DAY
    except ValueError:
        return NO_TIME


def _monday(year: str, week: str) -> int:
    try:
        return (date.fromisocalendar(int(year), int(week), 1).toordinal() - _EPOCH) * DAY
    except (ValueError, OverflowError):
        return NO_TIME
