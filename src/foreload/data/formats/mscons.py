"""EDIFACT MSCONS, the report of metered consumption in European energy markets.

LOC names a metering point, LIN and PIA a channel (usually by its OBIS code), and each QTY a value.
The DTM segments after a value give its period. Without them, values follow one another from the
start that the point or channel gives, each as long as its DTM+672 says.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from foreload.data.formats.intervals import Interval, interval_table
from foreload.data.sources.table import Table
from foreload.data.units import unit_in_header
from foreload.errors import InputError

Segment = tuple[str, list[list[str]]]  # A tag, and the components of each element.

_UNITS = {"KWT": "kW", "K3": "kVArh", "KVR": "kVAr", "MTQ": "m³", "MQH": "m³/h", "WHR": "Wh"}
# Substituted, estimated, forecast, proposed, provisional.
_ESTIMATED = ("67", "99", "187", "201", "Z18")
_UNUSABLE = ("20", "Z30")
_START, _END, _PERIOD, _LENGTH, _UTC_OFFSET = "163", "164", "324", "672", "ZZZ"
_MINUTES = {"": 1, "806": 1, "805": 60, "804": 1440, "803": 10080}  # By a length's format.
_GAS_UNITS = {"99.33": "kWh", "99.36": "kWh"}  # The energy of gas, by its OBIS code.
_READ_AT = ("7", "9")
_OBIS = re.compile(r"(\d+)-\d+:(\d+)\.(\d+)\.\d+")
_QUANTITIES = {"1": "import", "2": "export"} | dict.fromkeys("345678", "reactive")
_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?(?:([-+]\d\d?)(?:00)?)?")


def read_mscons(text: str, origin: str) -> Table:
    from pydifact.exceptions import EDISyntaxError

    try:
        segments = list(_segments(text.strip()))
        if {_part(elements, 1) for tag, elements in segments if tag == "UNH"} != {"MSCONS"}:
            raise InputError(f"{origin} is EDIFACT, but not MSCONS.", code="unknown-format")
        if segments[-1][0] not in ("UNT", "UNZ"):
            raise EDISyntaxError("The last message has no end.")
        return interval_table(_intervals(segments), origin)
    except InputError:
        raise
    except (EDISyntaxError, ValueError, TypeError, LookupError, OverflowError):
        raise InputError(
            f"{origin} is not valid MSCONS: it is cut short, or a value lacks its number or its "
            "time. Export it again."
        ) from None


def _segments(text: str) -> Iterator[Segment]:
    """The raw segments. pydifact's own would each be checked against a directory, slowly."""
    from pydifact.control import Characters
    from pydifact.parser import Parser
    from pydifact.tokenizer import Tokenizer

    advised = text.startswith("UNA")
    characters = Characters.from_str(text[:9]) if advised else Characters()
    body = re.sub(r"[\r\n]", "", text[9 * advised :])  # Some senders wrap at a fixed width.
    tokens = Tokenizer().get_tokens(body, characters)
    for tag, *elements in Parser().convert_tokens_to_raw_segments(tokens):
        yield str(tag).strip(), [e if isinstance(e, list) else [e or ""] for e in elements]


def _intervals(segments: list[Segment]) -> Iterator[Interval]:
    meter, code, line_unit, count = "", "", "", 0
    of_message: dict[str, str] = {}  # Dates by their qualifier.
    of_meter = of_channel = of_message
    for at, (tag, elements) in enumerate(segments):
        if tag == "UNH":
            of_message = of_meter = of_channel = _dates(segments, at + 1, skipping=("BGM",))
        elif tag == "LOC":
            meter = _part(elements, 1) or _part(elements, 1, 3)
            offset = {key: date for key, date in of_message.items() if key == _UTC_OFFSET}
            of_meter = of_channel = offset | _dates(segments, at + 1, skipping=("RFF",))
        elif tag == "RFF" and _part(elements, 0) == "MG":
            meter = meter or _part(elements, 0, 1)
        elif tag == "LIN":
            code, line_unit, count = _part(elements, 2), "", 0
            of_channel = of_meter | _dates(segments, at + 1, skipping=("PIA", "MEA", "IMD"))
        elif tag == "PIA":
            # An OBIS code holds a colon, which not every sender escapes.
            joined = ":".join(elements[1][:2])
            code = joined if _OBIS.fullmatch(joined) else _part(elements, 1)
        elif tag == "MEA":
            line_unit = _part(elements, 2)
        elif tag == "QTY":
            own = _dates(segments, at + 1)
            count += 1
            if _part(elements, 0) in _UNUSABLE or "306" in own:  # Or the peak of a month.
                continue
            channel, unit = _channel(code, _part(elements, 0, 2) or line_unit)
            value = float(_part(elements, 0, 1).replace(",", "."))
            period = _period(own, of_channel, count - 1)
            yield Interval(meter, channel, *period, value, unit, _part(elements, 0) in _ESTIMATED)


def _dates(segments: list[Segment], at: int, skipping: tuple[str, ...] = ()) -> dict[str, str]:
    """The DTM segments from `at` on, up to a segment of another kind."""
    dates = {}
    while segments[at][0] in ("DTM", *skipping):
        tag, elements = segments[at]
        if tag == "DTM":
            qualifier, value, form = (_part(elements, 0, part) for part in range(3))
            dates[qualifier] = str(int(value) * _MINUTES[form]) if qualifier == _LENGTH else value
        at += 1
    return dates


def _period(own: dict[str, str], shared: dict[str, str], index: int) -> tuple[datetime, datetime]:
    offset = shared.get(_UTC_OFFSET)
    if _PERIOD in own:
        return _time(own[_PERIOD][:12], offset), _time(own[_PERIOD][-12:], offset)
    if _LENGTH in shared and _START not in own:
        length = timedelta(minutes=int(shared[_LENGTH]))
        start = _time(shared.get(_START, ""), offset) + index * length
        return start, start + length
    dates = own if own.keys() & {_START, _END, *_READ_AT} else shared
    first = next((dates[key] for key in (_START, *_READ_AT, _END) if key in dates), "")
    return _time(first, offset), _time(dates.get(_END, first), offset)


def _time(text: str, offset: str | None) -> datetime:
    if not (found := _TIME.fullmatch(text)):
        raise ValueError(text)
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    offset = found[7] or offset
    zone = timezone(timedelta(hours=int(offset))) if offset else None
    return datetime(year, month, day, tzinfo=zone) + timedelta(
        0, hour * 3600 + minute * 60 + second
    )


def _channel(code: str, stated: str) -> tuple[str, str | None]:
    """The channel's name and unit. An OBIS code of electricity implies both."""
    unit = _UNITS.get(stated) or unit_in_header(f"[{stated}]")
    obis = _OBIS.match(code)
    if obis and obis[1] == "7":
        return f"gas {code}", unit or _GAS_UNITS.get(f"{obis[2]}.{obis[3]}")
    if not obis or obis[1] != "1" or obis[2] not in _QUANTITIES:
        return f"quantity {code}".strip(), unit
    quantity = _QUANTITIES[obis[2]]
    implied = ("kVAr" if quantity == "reactive" else "kW") + "h" * (obis[3] in ("8", "9", "29"))
    tariff = " tariff" * (obis[3] == "8" and not code.endswith(".0"))
    return f"{quantity}{' register' * (obis[3] == '8')}{tariff} {code}", unit or implied


def _part(elements: list[list[str]], element: int, component: int = 0) -> str:
    return "".join(part for parts in elements[element:][:1] for part in parts[component:][:1])
