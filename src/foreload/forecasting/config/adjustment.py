"""A change by hand to the latest forecast, as it is asked for."""

import math
from dataclasses import dataclass
from datetime import datetime
from numbers import Real

from foreload.errors import InputError, LimitError
from foreload.options import option

MOST_LETTERS, MOST_PERCENT, MOST_ADDED = 500, 1000, 1e15


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """An amount or a percentage to put on the latest forecast of one series, and the reason."""

    add: float | None = option("So much more load, in its own unit; negative for less.")
    percent: float | None = option("Percent more load; negative for less.")
    reason: str = option("Why. It is shown with the forecast.", "")
    series: str | None = option("The series, if the model has several.", metavar="NAME")
    start: str | datetime | None = option(
        "From this time. Default: the forecast's start.", metavar="TIME"
    )
    end: str | datetime | None = option(
        "Up to this time; a bare date takes in that day. Default: the forecast's end.",
        metavar="TIME",
    )

    def __post_init__(self) -> None:
        amounts = [value for value in (self.add, self.percent) if value is not None]
        if len(amounts) != 1:
            raise InputError("Give either `add` or `percent`.")
        if not isinstance(amounts[0], Real) or not 0 < math.fabs(amounts[0]) <= MOST_ADDED:
            raise InputError("`add` and `percent` take a number other than zero.")
        if not -100 <= (self.percent or 0) <= MOST_PERCENT:
            raise InputError(f"`percent` must lie between -100 and {MOST_PERCENT}.")
        if not isinstance(self.reason, str) or not self.reason.strip():
            raise InputError("Give a `reason`, so that others know why the forecast was changed.")
        if len(self.reason) > MOST_LETTERS:
            raise LimitError(f"`reason` is past the limit of {MOST_LETTERS} characters.")

    def worded(self, unit: str | None) -> str:
        """`+5%` or `-1.2 MW`."""
        return f"{self.percent:+g}%" if self.add is None else f"{self.add:+g} {unit or ''}".strip()
