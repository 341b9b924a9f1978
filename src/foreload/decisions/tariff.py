"""Time-of-use values as people type them: `0.12,mon-fri 07:00-23:00=0.30`."""

import math
import re

from foreload.errors import InputError

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY_MINUTES = 1440
_DAY = f"({'|'.join(_DAYS)})[a-z]*"
_TIME = r"([01]?\d|2[0-4])(?::([0-5]\d))?"
_RULE = re.compile(rf"(?:{_DAY}(?:\s*-\s*{_DAY})?)?\s*(?:{_TIME}\s*-\s*{_TIME})?\s*=(.+)")


def is_tariff(text: str) -> bool:
    """Whether `text` is meant as typed values rather than as the name of a file."""
    first = text.strip().lower().split(",")[0].strip()
    return bool(re.fullmatch(r"[-+\d.:=\s]*(e[-+]?\d+)?", first) or _RULE.fullmatch(first))


def weekly_values(text: str, option: str) -> list[float]:
    """The value of each local minute of the week from Monday 00:00.

    A leading number holds where no rule does, and a later rule overrides an earlier one. Hours
    that pass midnight belong to the day on which they start.
    """
    rules = [rule.strip() for rule in text.lower().replace("–", "-").split(",")]
    week = [math.nan] * (7 * _DAY_MINUTES)
    if "=" not in rules[0]:
        week = [_value(rules[0], rules.pop(0), option)] * len(week)
    for rule in rules:
        match = _RULE.fullmatch(rule)
        if match is None or rule.startswith("="):
            raise _unreadable(rule, option)
        first_day, last_day, *clock, number = match.groups()
        begin, end = (60 * int(clock[at] or 0) + int(clock[at + 1] or 0) for at in (0, 2))
        length, value = (end - begin) % _DAY_MINUTES or _DAY_MINUTES, _value(number, rule, option)
        first = _DAYS.index(first_day or "mon")
        days = (_DAYS.index(last_day or first_day or "sun") - first) % 7 + 1
        for day in range(first, first + days):
            for minute in range(begin, begin + length):
                week[(day * _DAY_MINUTES + minute) % len(week)] = value
    if (gap := next((at for at, value in enumerate(week) if math.isnan(value)), None)) is not None:
        day, minute = divmod(gap, _DAY_MINUTES)
        raise InputError(
            f"{option} has no value for {_DAYS[day].title()} {minute // 60:02}:{minute % 60:02}. "
            f"Put the value for all other times first, as in '0,{text}'."
        )
    return week


def _value(text: str, rule: str, option: str) -> float:
    try:
        value = float(text)
    except ValueError:
        raise _unreadable(rule, option) from None
    if not math.isfinite(value):
        raise _unreadable(rule, option)
    return value


def _unreadable(rule: str, option: str) -> InputError:
    return InputError(
        f"{option}: cannot read {rule!r}. Write a value and then its exceptions, with a point as "
        "the decimal mark: '0.12,mon-fri 07:00-23:00=0.30,sun=0.10'."
    )
