"""Lengths of time as users type them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from foreload.errors import InputError

# Minutes and hours are elapsed time; the others follow the local calendar.
_NOMINAL_MINUTES = {"min": 1, "h": 60, "d": 1440, "w": 10080, "mo": 43830, "y": 525960}
_SPELLINGS = {
    "min": "min(ute)?s?",
    "h": "h|hrs?|hours?",
    "d": "d|days?",
    "w": "w|weeks?",
    "mo": "mo|months?",
    "y": "y|years?",
}
CALENDAR_HORIZONS = {"next-day": "1d", "next-week": "1w", "next-month": "1mo"}


@dataclass(frozen=True)
class Duration:
    """A whole number of minutes, hours, days, weeks, months or years."""

    count: int
    unit: str

    @classmethod
    @lru_cache
    def parse(cls, text: str, option: str) -> "Duration":
        """Read `36h` or `7d`; `option` names the setting in the message if it cannot be read."""
        typed = str(text).strip().lower()
        if typed == "0":
            return cls(0, "h")
        for unit, spelling in _SPELLINGS.items():
            if match := re.fullmatch(rf"(\d{{1,9}})\s*(?:{spelling})", typed):
                return cls(int(match[1]), unit)
        periods = f", or {', '.join(CALENDAR_HORIZONS)}" if option == "horizon" else ""
        raise InputError(
            f"`{option}` {text!r} is not a length of time. "
            f"Write a whole number and a unit, such as 15min, 36h, 7d, 2w, 3mo or 1y{periods}."
        )

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"

    @property
    def minutes(self) -> int:
        """Nominal length."""
        return self.count * _NOMINAL_MINUTES[self.unit]

    @property
    def is_elapsed(self) -> bool:
        return self.unit in ("min", "h")
