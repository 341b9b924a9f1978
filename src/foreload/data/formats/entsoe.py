"""ENTSO-E's market documents (IEC 62325-451), as its transparency platform gives them.

A time series has periods, each with a start, a resolution and numbered points. Under curve type
A01 a point fills one interval. Under A03 it holds until the next point or the period's end.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from xml.etree.ElementTree import Element
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from foreload.data import limits
from foreload.data.formats.intervals import Interval, interval_table
from foreload.data.sources.table import Table
from foreload.data.units import unit_in_header
from foreload.errors import InputError
from foreload.wording import quoted

_RESOLUTION = re.compile(r"P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:0S)?)?")
_QUANTITIES = ("quantity", "out_Quantity.quantity", "in_Quantity.quantity")
_VALUES = (*_QUANTITIES, "price.amount", "imbalance_Price.amount")
_UNIT = re.compile(r"(quantity_Measure(ment)?|measure(ment)?)_Unit\.name")
_PRICE_UNIT = re.compile(r"price_Measure(ment)?_Unit\.name")
_NOT_AVAILABLE, _ESTIMATED = ("A02", "A05"), "A03"  # Qualities. A05 is an incomplete sum.
_MARKET_ZONE = "Europe/Brussels"  # Days, weeks and months follow Europe's summer time.
_LOAD = "A65"  # The document type of a system's total load.
_FORECASTS = {"A01": "day-ahead", "A31": "week-ahead", "A32": "month-ahead", "A33": "year-ahead"}
_PRICE_CATEGORIES = {"A04": "surplus", "A05": "shortfall"}  # Excess and insufficient balance.
# Time series that differ in these are not parts of one series.
_DISTINCTIONS = (
    "MarketEvaluationPoint/mRID/name",
    "MarketEvaluationPoint/mRID",
    "marketEvaluationPoint.mRID",
    "MktPSRType/psrType",
    "MktPSRType/PowerSystemResources/mRID",
    "flowDirection.direction",
    "classificationSequence_AttributeInstanceComponent.position",
)


def read_entsoe(root: Element, origin: str) -> Table:
    if root.tag.startswith("Acknowledgement"):
        reason = quoted(root.findtext("Reason/text", ""))
        raise InputError(f"{origin} holds no data, but the platform's answer {reason}.")
    return interval_table(_intervals(root, origin), origin)


def _intervals(root: Element, origin: str) -> Iterator[Interval]:
    every = list(root.iter("TimeSeries"))
    businesses = {series.findtext("businessType") for series in every}
    count = 0
    for series in every:
        curve = series.findtext("curveType", "A01").strip()
        if curve not in ("A01", "A02", "A03"):
            raise InputError(f"{origin} has curve type {quoted(curve)}. Ask for A01 or A03.")
        domains = [(e.text or "").strip() for e in series if e.tag.endswith("Domain.mRID")]
        marks = [series.findtext(path, "").strip() for path in _DISTINCTIONS]
        marks.append(series.findtext("businessType", "") * (len(businesses) > 1))
        meter = " ".join(filter(None, dict.fromkeys([*domains, *marks])))
        channel = _channel(root, series)
        unit = _unit(series, channel)
        for period in series.iter("Period"):
            start, end = (_time(period, f"timeInterval/{edge}") for edge in ("start", "end"))
            step = _resolution(period.findtext("resolution", ""))
            length = round((end - start) / (start + step - start))
            if start + step - start >= timedelta(days=1) and (start.hour or end.hour):
                start = start.astimezone(ZoneInfo(_MARKET_ZONE))
            count += length
            limits.check("intervals", count, origin)
            for category, points in _points(period).items():
                name = f"{category} {channel}".strip()
                value, estimated = None, False
                for at in range(length):
                    omitted = (value, estimated) if curve == "A03" else (None, False)
                    value, estimated = points.get(at + 1, omitted)
                    if value is not None:
                        edges = _after(start, step, at), _after(start, step, at + 1)
                        yield Interval(meter, name, *edges, value, unit, estimated)


def _points(period: Element) -> dict[str, dict[int, tuple[float | None, bool]]]:
    """The values by position, for each category of imbalance price. Others have the category ""."""
    found: dict[str, dict[int, tuple[float | None, bool]]] = {}
    for point in period.iter("Point"):
        category = point.findtext("imbalance_Price.category", "").strip()
        own = found.setdefault(_PRICE_CATEGORIES.get(category, category), {})
        own[int(point.findtext("position", ""))] = _value(point)
    return found


def _channel(root: Element, series: Element) -> str:
    if all(series.find(f"Period/Point/{tag}") is None for tag in _QUANTITIES):
        return "price" if series.find(".//imbalance_Price.amount") is None else "imbalance price"
    name = "quantity"
    if root.findtext("type") == _LOAD:
        name = "load"
    elif series.find("inBiddingZone_Domain.mRID") is not None:
        name = "generation"
    elif series.find("outBiddingZone_Domain.mRID") is not None:
        name = "consumption"
    lead = _FORECASTS.get(root.findtext("process.processType", ""))
    return f"{lead} {name} forecast" if lead else name


def _unit(series: Element, channel: str) -> str | None:
    stated = {element.tag: (element.text or "").strip() for element in series}
    if channel.endswith("price"):
        per = next((text for tag, text in stated.items() if _PRICE_UNIT.fullmatch(tag)), "")
        return unit_in_header(f"[{stated.get('currency_Unit.name', '')}/{per}]")
    return unit_in_header(f"[{next((t for tag, t in stated.items() if _UNIT.fullmatch(tag)), '')}]")


def _value(point: Element) -> tuple[float | None, bool]:
    """A point's value, unless its quality says that it has none, and whether it is an estimate."""
    quality = next((e.text for e in point if e.tag.endswith("quality")), None)
    if quality in _NOT_AVAILABLE:
        return None, False
    return float(next(filter(None, map(point.findtext, _VALUES)), "")), quality == _ESTIMATED


def _time(period: Element, path: str) -> datetime:
    time = datetime.fromisoformat(period.findtext(path, "").strip())
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _resolution(text: str) -> timedelta | relativedelta:
    found = _RESOLUTION.fullmatch(text.strip())
    years, months, days, hours, minutes = map(int, found.groups("0")) if found else [0] * 5
    if years or months:
        return relativedelta(months=12 * years + months)
    if not (days or hours or minutes):
        raise ValueError(text)
    return timedelta(days=days, hours=hours, minutes=minutes)


def _after(start: datetime, step: timedelta | relativedelta, count: int) -> datetime:
    """Further east, a month starts on the eve of the 1st here, so months are counted from noon."""
    noon = timedelta(hours=12)
    return start + noon + step * count - noon
