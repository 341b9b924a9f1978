"""What the user knows: periods whose load is to be ignored, added to, scaled or moved."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from datetime import datetime, time
from hashlib import sha256
from typing import Any

from foreload.errors import InputError

TRANSFERS = ("transfer", "transfer-share")
NO_STEP = "no-step"
WITHOUT_VALUE = ("ignore", NO_STEP)
ACTIONS = ("ignore", "add", "scale", *TRANSFERS, NO_STEP)


@dataclass(frozen=True)
class Event:
    """A period in which the load is not the usual one.

    Events are taken out of the readings before learning, and put back into the forecast.

    Args:
        start: An ISO 8601 time, local unless it has an offset.
        end: The same. A bare date takes in that whole day; with None the event goes on.
        action: `add` (the load is `value` higher), `scale` (it is `value` times the usual),
            `ignore` (it is not learned from), `transfer` and `transfer-share`, which move
            `value` from `series` to `receiver`, or `no-step`, which overrules any step that was
            judged to begin in the period, or without an `end` at its start.
        value: In the load's unit for `add` and `transfer`, a factor for `scale`, and from 0 to 1
            for `transfer-share`.
        series: The series that it applies to. Default: all.
        note: Your own description, shown in reports.
        receiver: The series that a transfer moves the load to.

    Examples:
        >>> print(Event("2025-08-04", "2025-08-17", "scale", 0.4, note="shutdown"))
        scale by 0.4 from 2025-08-04 to 2025-08-17 (shutdown)
    """

    start: str
    end: str | None
    action: str
    value: float | None = None
    series: str | None = None
    note: str = ""
    receiver: str | None = None

    def __post_init__(self) -> None:
        if self.action not in ACTIONS:
            raise InputError(f"The action {self.action!r} is none of {', '.join(ACTIONS)}.")
        try:
            start, end = (datetime.fromisoformat(t) for t in (self.start, self.end or self.start))
        except (ValueError, TypeError):
            raise InputError(
                f"{self.start!r} to {self.end!r} is not a period. "
                "Write times as 2025-03-30 or 2025-03-30 10:00."
            ) from None
        last = datetime.combine(end, time.max) if self.ends_with_day else end
        if not (start.tzinfo and last.tzinfo):
            start, last = start.replace(tzinfo=None), last.replace(tzinfo=None)
        if self.end and last <= start:
            raise InputError(f"The end, {self.end}, is not after the start, {self.start}.")
        if self.action not in WITHOUT_VALUE and (
            self.value is None or not math.isfinite(self.value)
        ):
            raise InputError(f"To {self.action} takes a value: a number, in the column value.")
        if self.action == "scale" and (self.value or 0) < 0:
            raise InputError("To scale takes a factor from 0, such as 0.8 for a fifth less.")
        if (self.action in TRANSFERS) != bool(self.receiver) or (
            self.receiver and self.series in (None, self.receiver)
        ):
            raise InputError(
                "A transfer, and only that, names a series and another as its receiver."
            )
        if self.action == "transfer-share" and not 0 <= (self.value or 0) <= 1:
            raise InputError("A share lies from 0 to 1, such as 0.25 for a quarter.")

    @property
    def ends_with_day(self) -> bool:
        return self.end is not None and is_bare_date(self.end)

    @property
    def is_outage(self) -> bool:
        return self.action == "scale" and self.value == 0

    @property
    def id(self) -> str:
        """The same for equal events, and so a name by which to remove one."""
        value = None if self.value is None else float(self.value)
        return sha256(ascii(astuple(replace(self, value=value))).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        value = self.value or 0
        what = {"ignore": "ignore", "add": f"add {value:g}", "scale": f"scale by {value:g}"}
        way = f"of {self.series} to {self.receiver}"
        what |= {
            "transfer": f"move {value:g} {way}",
            "transfer-share": f"move {100 * value:g}% {way}",
        }
        what[NO_STEP] = "no step"
        period = f"from {self.start} to {self.end}" if self.end else f"from {self.start} on"
        if self.action == NO_STEP and not self.end:
            period = f"at {self.start}"
        return f"{what[self.action]} {period}" + f" ({self.note})" * bool(self.note)


def is_bare_date(time: str) -> bool:
    return len(time) <= len("2025-03-30")


def read_events(given: Any) -> tuple[Event, ...]:
    """Events from a file, a frame, events themselves, or a list of these."""
    single = isinstance(given, str | os.PathLike | Event) or hasattr(given, "columns")
    events: list[Event] = []
    for item in [given] if single else given:
        if not isinstance(item, str | os.PathLike | Event) and not hasattr(item, "columns"):
            raise InputError("`events` takes a file (in Python, also a frame or Event objects).")
        events += [item] if isinstance(item, Event) else _from_table(item)
    return tuple(events)


def _from_table(source: Any) -> Iterator[Event]:
    from foreload.data.event_tables import event_rows

    for where, row in event_rows(source):
        try:
            yield Event(**row)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None


def concerns(event: Event, name: str) -> bool:
    return event.series is None or any(
        same_name(n, name) for n in (event.series, event.receiver) if n
    )


def changes_by_series(events: Iterable[Event]) -> dict[str, list[Event]]:
    """The events that change the load of a named series, by the `spelling` of its name."""
    found: dict[str, list[Event]] = {}
    for event in (event for event in events if event.action not in WITHOUT_VALUE):
        for name in filter(None, (event.series, event.receiver)):
            found.setdefault(spelling(name), []).append(event)
    return found


def spelling(name: str) -> str:
    """Case and leading zeros do not count, as a spreadsheet drops those of a meter's number."""
    return name.casefold().lstrip("0")


def same_name(typed: str, name: str) -> bool:
    return spelling(typed) == spelling(name)
