"""A pump as people type it: `North: flow=60, power=45, min_run=2h, max_starts=4`."""

import math
from dataclasses import dataclass

from foreload.errors import InputError
from foreload.forecasting.config.durations import Duration
from foreload.wording import quoted

EXAMPLE = "North: flow=60, power=45"
_KEYS = ("flow", "power", "min_run", "max_starts", "on_for", "starts")


@dataclass(frozen=True)
class Pump:
    """Its rating, its limits, and its state when a plan starts."""

    name: str
    flow: float  # As a rate.
    power: float  # kW.
    min_run: float  # Hours.
    max_starts: int  # In a local day.
    on_for: float | None = None  # Hours since it started; None if it is off.
    starts: int = 0  # So far that day.


def parse_pump(text: str, number: int, min_run: str, max_starts: int) -> Pump:
    """The pump in `text`, with these limits unless it has its own. Unnamed, it has its `number`."""
    name, _, listed = text.rpartition(":")
    items = [item.partition("=") for item in listed.split(",") if item.strip()]
    given = {key.strip().lower().replace("-", "_"): value.strip() for key, _, value in items}
    if len(given) < len(items) or not {"flow", "power"} <= set(given) <= set(_KEYS):
        raise InputError(
            f"`pumps`: cannot read {quoted(text)}. Write {quoted(EXAMPLE)} with a point as the "
            f"decimal mark, and add any of {', '.join(_KEYS[2:])} in the same way."
        )
    name = name.strip() or f"Pump {number}"
    return Pump(
        name,
        _rating(given["flow"], "flow", name),
        _rating(given["power"], "power", name),
        _hours(given.get("min_run", min_run)),
        _count(given.get("max_starts", str(max_starts)), "max_starts", name),
        _hours(given["on_for"]) if "on_for" in given else None,
        _count(given.get("starts", "0"), "starts", name),
    )


def _rating(text: str, key: str, name: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise InputError(
            f"`pumps`: the {key} of {quoted(name)} must be a number above zero, with no unit, not "
            f"{quoted(text)}. A flow is in the load's unit as a rate, and a power in kW."
        )
    return value


def _count(text: str, key: str, name: str) -> int:
    if not (text.isdecimal() and len(text) < 7):
        raise InputError(
            f"`pumps`: {key} of {quoted(name)} must be a whole number, not {quoted(text)}."
        )
    return int(text)


def _hours(text: str) -> float:
    return Duration.parse(text, "pumps").minutes / 60
