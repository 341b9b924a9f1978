"""Green Button, the Atom feed of the Energy Services Provider Interface (NAESB REQ.21).

A usage point has meter readings. Each links to a reading type, which gives its unit, scale and
direction, and to blocks of interval readings, whose times are Unix seconds.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from xml.etree.ElementTree import Element

from foreload.data.formats.intervals import Interval, interval_table
from foreload.data.sources.table import Table
from foreload.data.timing.instants import SECOND
from foreload.data.timing.zones import zone_with_offset

_UNITS = {
    38: "W",
    61: "VA",
    63: "VAr",
    71: "VAh",
    72: "Wh",
    73: "VArh",
    132: "Btu",
    169: "therm",
    # A volume has a code of its own where it is compensated for temperature, and where it is not.
    **dict.fromkeys((42, 166, 167), "m³"),
    **dict.fromkeys((119, 120), "ft³"),
    128: "gal",
    130: "imp gal",
    **dict.fromkeys((134, 156, 157), "L"),
    **dict.fromkeys((122, 123), "ft³/h"),
    **dict.fromkeys((125, 126, 127), "m³/h"),
    45: "m³/s",
    129: "gal/h",
    **dict.fromkeys((137, 138, 139), "L/h"),
    82: "L/s",
}
_COMMODITIES = {1: "electricity", 2: "electricity", 7: "gas", 9: "water", 10: "steam", 12: "heat"}
_DIRECTIONS = {4: "net", 19: "export"}  # Any other is what the customer was supplied with.
_REGISTERS = (1, 2, 3, 9)  # Accumulation: bulk quantity, cumulative (two kinds) and summation.
_ESTIMATED = {8, 9, 12}  # Quality: from a reference day, interpolated, projected.


def read_espi(root: Element, origin: str) -> Table:
    table = interval_table(_intervals(root), origin)
    clock = next(root.iter("LocalTimeParameters"), None)
    if clock is None:
        return table
    offset, changes = _number(clock, "tzOffset") * SECOND, bool(_number(clock, "dstOffset"))
    return replace(table, zone=zone_with_offset(offset, changes))


def _intervals(root: Element) -> Iterator[Interval]:
    entries = list(root.iter("entry")) or [root]
    linked = _linked_types(entries)
    # Some feeds have no links. A reading type then holds for the blocks that follow it.
    latest = next(root.iter("ReadingType"), Element("ReadingType"))
    for entry in entries:
        latest = next(entry.iter("ReadingType"), latest)
        links = _links(entry, "up") + _links(entry, "self")
        owners = [*links, *(link.partition("/IntervalBlock")[0] for link in links)]
        kind = next((linked[owner] for owner in owners if owner in linked), latest)
        point = re.search(r"UsagePoint/([^/]+)", " ".join(links))
        unit, power = _UNITS.get(_number(kind, "uom")), _number(kind, "powerOfTenMultiplier")
        channel = _channel(kind, unit)
        is_register = _number(kind, "accumulationBehaviour") in _REGISTERS
        for reading, start, end in _timed_readings(entry, _number(kind, "intervalLength")):
            if not (value := reading.findtext("value", "").strip()):
                continue
            qualities = {_number(mark, "quality") for mark in reading.iter("ReadingQuality")}
            yield Interval(
                point[1] if point else "",
                channel + " register" * is_register,
                start,
                end,
                float(value) * 10.0**power if power >= 0 else float(value) / 10.0**-power,
                unit,
                bool((qualities or {_number(kind, "defaultQuality")}) & _ESTIMATED),
            )


def _timed_readings(entry: Element, usual: int) -> Iterator[tuple[Element, datetime, datetime]]:
    """Readings without a period follow one another from their block's start, `usual` s apart."""
    for block in entry.iter("IntervalBlock"):
        following = block.findtext("interval/start", "") if usual else ""
        for reading in block.iter("IntervalReading"):
            start = datetime.fromtimestamp(
                float(reading.findtext("timePeriod/start") or following), UTC
            )
            end = start + timedelta(seconds=_number(reading, "timePeriod/duration") or usual)
            following = str(end.timestamp()) if end > start else ""
            yield reading, start, end


def _linked_types(entries: list[Element]) -> dict[str, Element]:
    """The reading type of each meter reading, under every address that its blocks may name."""
    types = {
        link: kind
        for entry in entries
        for kind in entry.iter("ReadingType")
        for link in _links(entry, "self")
    }
    linked: dict[str, Element] = {}
    for entry in entries:
        if entry.find(".//MeterReading") is not None:
            links = _links(entry, "related") + _links(entry, "self")
            for kind in (types[link] for link in links if link in types):
                linked |= dict.fromkeys(links, kind)
    return linked


def _channel(kind: Element, unit: str | None) -> str:
    electric = unit is not None and unit[0] in "WV"
    commodity = _COMMODITIES.get(_number(kind, "commodity"), "electricity" if electric else "")
    direction = _DIRECTIONS.get(_number(kind, "flowDirection"), "usage")
    reactive = "reactive" * (unit in ("VAr", "VArh"))
    return " ".join(filter(None, (reactive, commodity, direction)))


def _links(entry: Element, relation: str) -> list[str]:
    links = entry.findall(f"link[@rel='{relation}']")
    return [link.get("href", "").rstrip("/") for link in links]


def _number(element: Element, path: str) -> int:
    return int(element.findtext(path, "").strip() or 0)
