"""Stamps written as text, taken apart into a date, a clock time and a UTC offset."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreload.arrays import Floats, Ints
from foreload.data.sources.table import TEXT, distinct, sample
from foreload.data.timing.instants import MINUTE, NO_TIME, SECOND

_TO = r"(?:\s+-\s+|\s*[–—~]\s*|\s+(?:to|bis|a|à|tot)\s+)"
_RANGE_ENDS = (
    rf"(:\d\d[^–—~]*?){_TO}\d.*$",
    rf"(\d){_TO}\d{{1,4}}[-/.]\w+[-/.]\d.*$",
    rf"(\d{{4}}){_TO}(?:\d\d? \w{{3,9}}|\w{{3,9}}\.? \d\d?,?) \d{{4}}$",
    r"(:\d\d\S*)/\d{4}-\d\d-\d\d.*$",
    r"(:\d\d)-\d{1,4}[-/.]\d+[-/.]\d.*$",
    r"^(\d\d?[:.]\d\d(?::\d\d)?) ?- ?\d\d?[:.]\d\d.*$",
)
_DATED_END = rf"\d{_TO}(?P<end>(?:\d{{1,4}}[-/. ]\w+[-/. ]\d|\w{{3,9}}\.? \d\d?,? \d{{4}}).*)$"
_TIGHT_RANGE = r"(\d:\d\d)-\d\d?:\d\d$"  # Or an offset west of Greenwich.
_DATE_AND_CLOCK = (
    r"^(?P<date>\D{0,12}\d{1,4}[-/.]\pL*\d*[-/.]\d{1,4})\.?(?:[\sTt_:,-]|klo?\.?|at)+(?P<clock>\d.*)$",
    r"^(?P<date>\d{8})[T _:]?(?P<clock>\d\d.*)$",
    r"^(?P<clock>\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)[\s,]+(?P<date>.*\d\W.*\d.*)$",
    r"^(?P<date>[^:]{5,}?)(?:[\sT_:,-]|at)+(?P<clock>\d\d?(?:[AB]?[:h]\d\d| ?[AaPp][Mm]).*)$",
)
_CLOCK = re.compile(
    r"(?:(\d\d)(\d\d)(\d\d)?|(\d\d?)(?:[ab]?[:.h] ?(\d\d?)?(?:[:.](\d\d?(?:[.,]\d+)?))?)?)"
    r"\s*(?:([ap])\.? ?m\b\.?)?\s*\(?(z\b|utc|gmt)?\s*(?:([-+])(\d\d?):?(\d\d)?)?\)?"
    r"\s*([^\W\d]{1,5}|\*|[(\[].*[)\]])?"
)
_OFFSET_IN_HEADER = re.compile(r"(?<![a-z])(?:utc|gmt)(?![a-z])\s*(?:([-+])\s*(\d\d?):?(\d\d)?)?")


def iso_stamps(column: pa.Array) -> tuple[Ints, Floats | None] | None:
    """The quick way for a column wholly in ISO 8601: clock times and their offsets, if any."""
    cells = sample(column).to_pylist()
    if not cells or not all(re.fullmatch(r"\d{4}-[\d-]{5}([T ][\d:.Z+-]+)?", c) for c in cells):
        return None
    tails = {cell[-6:] for cell in cells if re.search(r":\d\d[-+]\d\d:\d\d$", cell)}
    aware = bool(tails) or cells[0].endswith("Z")
    if len(tails) > 3:
        return None
    try:
        times = column.cast(pa.timestamp("us", "UTC" if aware else None))
    except pa.ArrowInvalid:
        return None
    micros = times.cast(pa.int64()).fill_null(NO_TIME).to_numpy()
    if not tails:
        return micros, np.zeros(len(micros)) if aware else None
    codes, endings = distinct(pc.utf8_slice_codeunits(column, -6))
    found = [re.fullmatch(r"([-+])(\d\d):(\d\d)", text or "") for text in endings.to_pylist()]
    offsets = np.array([_offset(*match.groups()) if match else 0 for match in found])[codes]
    return np.where(micros == NO_TIME, NO_TIME, micros + offsets), offsets.astype(float)


def range_starts(cells: pa.Array) -> tuple[pa.Array, bool]:
    """The cells with each "from - to" cut to its start, and whether they were such ranges."""
    cells = pc.utf8_trim(pc.utf8_normalize(cells.fill_null(""), "NFKC"), " \t'\"=")
    examples = sample(cells).to_pylist()
    forms = [form for form in _RANGE_ENDS if any(re.search(form, cell) for cell in examples)]
    if len({cell[-5:] for cell in examples if re.search(_TIGHT_RANGE, cell)}) > 3:
        forms.append(_TIGHT_RANGE)
    for form in forms:
        cells = pc.replace_substring_regex(cells, form, r"\1")
    return cells, bool(forms)


def range_ends(cells: pa.Array) -> pa.Array:
    """The second half of each "from - to" that has a date there; else null."""
    if not any(re.search(_DATED_END, cell) for cell in sample(cells, 20).to_pylist()):
        return pa.nulls(len(cells), TEXT)
    return pc.struct_field(pc.extract_regex(cells, _DATED_END), "end")


def split_stamps(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The date and the clock text of each cell. The clock text is null for a bare date."""
    dates, clocks = cells, pa.nulls(len(cells), TEXT)
    for form in _DATE_AND_CLOCK:
        waiting = clocks.is_null()
        parts = pc.extract_regex(cells.filter(waiting), form)
        found = pc.replace_with_mask(waiting, waiting, parts.is_valid())
        parts = parts.drop_null()
        dates = pc.replace_with_mask(dates, found, parts.field("date"))
        clocks = pc.replace_with_mask(clocks, found, parts.field("clock"))
    return dates, clocks


def clock_times(cells: pa.Array) -> tuple[Ints, Floats | None]:
    """The time since midnight in each cell (`NO_TIME` if unreadable, 0 if null), and its offset.

    A zone's abbreviation gives no offset: IST, CST and EST each stand for several.
    """
    codes, texts = distinct(cells)
    read = [(0, None, "") if text is None else clock_time(text) for text in texts.to_pylist()]
    times = np.array([time for time, _, _ in read], np.int64)
    offsets = np.array([offset for _, offset, _ in read], float)
    # Beside BST, GMT is the winter name of a local clock.
    if np.isnan(offsets).all() or any(label == "bst" for _, _, label in read):
        return times[codes], None
    return times[codes], offsets[codes]


def clock_time(text: str) -> tuple[int, int | None, str]:
    """The time since midnight, the UTC offset and any label after them."""
    found = _CLOCK.fullmatch(unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-"))
    if found is None:
        return NO_TIME, None, ""
    fields = found.group(1, 2, 3) if found[1] else found.group(4, 5, 6)
    hour, minute, second = (float((field or "0").replace(",", ".")) for field in fields)
    if minute > 59 or second >= 61 or hour + minute / 60 > (12.99 if found[7] else 24):
        return NO_TIME, None, ""
    if found[7]:
        hour = hour % 12 + 12 * (found[7] == "p")
    offset = _offset(*found.group(9, 10, 11)) if found[8] or found[9] else None
    return round((hour * 3600 + minute * 60 + second) * SECOND), offset, found[12] or ""


def offset_in_header(name: str) -> int | None:
    """The UTC offset that a name such as `time_utc` or `Time (GMT+1)` gives its column."""
    found = _OFFSET_IN_HEADER.search(re.sub(r"(?<=[a-z])(?=UTC|Utc|GMT)", " ", name).lower())
    return _offset(*found.groups()) if found and not re.search("bst|local", name.lower()) else None


def _offset(sign: str | None, hours: str | None, minutes: str | None) -> int:
    return (-1 if sign == "-" else 1) * (int(hours or 0) * 60 + int(minutes or 0)) * MINUTE
