"""The pieces of a sentence that says what to do."""

from datetime import datetime

import numpy as np

from foreload.notes import Note
from foreload.wording import moment


def figure(value: float, unit: str | None = None) -> str:
    """Three significant digits, but every whole one: `31,204 MW`, `0.831`."""
    text = np.format_float_positional(value + 0.0, precision=3, fractional=False, trim="-")
    return f"{f'{value:,.0f}' if abs(value) >= 100 else text} {unit or ''}".rstrip()


def setting(value: float, unit: str | None = None) -> str:
    """A figure that the user gave, with all its digits."""
    return f"{value:,.10g} {unit or ''}".rstrip()


def level(share: float) -> str:
    """A reliability or quantile level: `99.9%`."""
    return f"{100 * share:.6g}%" if share > 0.99 else f"{100 * share:.3g}%"


def chance(share: float) -> str:
    """An estimated chance, which never claims certainty."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def saving(amount: float) -> str:
    """`a saving of 1,200`, or `a loss of 30`."""
    return f"a {'loss' if amount < 0 else 'saving'} of {figure(abs(amount))}"


def span(start: datetime, end: datetime) -> str:
    return f"{moment(start)} to {moment(end)}"


def extrapolation(asked: float, supported: float) -> list[Note]:
    """A warning if the level `asked` lies further out than past errors reach."""
    text = (
        f"The {level(asked)} level is extrapolated: past errors support levels up to about "
        f"{100 * supported:.3g}%. Beyond that a heavy tail is assumed, not observed."
    )
    note = Note("extrapolated-level", text, "warning", level=asked, supported=supported)
    return [note] if asked > supported else []
