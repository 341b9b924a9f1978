"""Which rows belong to which meter."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload.arrays import Ints
from foreload.data import limits
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.sources.table import Table, cell_text, labels_of, sample
from foreload.data.timing.instants import in_order
from foreload.data.timing.steps import is_uneven
from foreload.data.units import unit_in_header
from foreload.wording import listed

USUAL_KEYS = ("series", "unique_id", "item_id")
_REPEATS_OF_A_FLEET = 0.1  # With this share of stamps repeated, any column may be the key.
_TAG = words.Words("tag tag_name tag_id point point_name point_id signal name item topic")
_CANDIDATES = 8  # Pairs are tried among this many columns.


@dataclass(frozen=True, eq=False)
class Meters:
    """Without key columns there is one meter, whose name is empty."""

    keys: tuple[str, ...]
    names: list[str]
    codes: Ints  # For each row, its index into `names`.
    order: Ints  # Row numbers by meter, each meter's in the table's order.

    def rows(self) -> dict[str, Ints]:
        ends = np.cumsum(np.bincount(self.codes, minlength=len(self.names)))
        return dict(zip(self.names, np.split(self.order, ends[:-1]), strict=True))


def meters_of(table: Table, keys: Sequence[str]) -> Meters:
    if not keys:
        return Meters((), [""], np.zeros(len(table), np.int32), np.arange(len(table)))
    codes, names = labels_of(table.columns[keys[0]])
    for key in keys[1:]:
        inner, labels = labels_of(table.columns[key])
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(labels) + inner)
        names = [f"{names[pair // len(labels)]}/{labels[pair % len(labels)]}" for pair in pairs]
    limits.check("series", len(names))
    return _ordered(tuple(keys), names, codes)


def joined_spellings(meters: Meters, times: Ints, findings: Findings) -> Meters:
    """One meter for names such as `north` and `North.`, or `Import day` and `Import night`,
    unless they have rows at the same time."""
    spellings = defaultdict(list)
    for code, name in enumerate(meters.names):
        spelling = unicodedata.normalize("NFKC", without_band(name)).casefold().rstrip(".")
        spellings[spelling].append(code)
    doubtful = [codes for codes in spellings.values() if len(codes) > 1]
    if not doubtful:
        return meters
    rows, joined = list(meters.rows().values()), np.arange(len(meters.names))
    names = list(meters.names)
    for codes in doubtful:
        each = [np.unique(times[rows[code]]) for code in codes]
        if len(np.unique(np.concatenate(each))) == sum(map(len, each)):
            joined[codes] = max(codes, key=lambda code: len(rows[code]))
            names[joined[codes[0]]] = without_band(names[joined[codes[0]]])
            findings.note(
                "joined-meters",
                f"Read as one meter: {listed(meters.names[code] for code in codes)}.",
                series=[names[joined[codes[0]]]],
            )
    codes, kept = pd.factorize(joined[meters.codes])
    return _ordered(meters.keys, [names[code] for code in kept], codes)


def without_band(name: str) -> str:
    """A register's name without the tariff band at its end."""
    marks = (found.start() for found in re.finditer(r"(?<=\S)[ _/]", name))
    return next((name[:at] for at in marks if words.BAND.spell(name[at:])), name)


def _ordered(keys: tuple[str, ...], names: list[str], codes: Ints) -> Meters:
    small = codes.astype(np.min_scalar_type(len(names)))  # Small integers sort in linear time.
    return Meters(keys, names, codes, np.argsort(small, kind="stable"))


def find_keys(table: Table, names: Sequence[str], times: Ints) -> tuple[str, ...]:
    """The column among `names`, or the pair, that tells apart the rows with the same time."""
    usual = next(filter(None, (words.match_column(key, names) for key in USUAL_KEYS)), None)
    if usual:
        return (usual,)
    plausible = [name for name in names if _may_be_key(name, table)]
    plausible.sort(key=lambda name: (words.UNIT.spell(name), _rank(name)))
    moments = pd.factorize(times)[0] if plausible else times
    candidates: dict[str, Ints] = {}
    for name in plausible:
        if len(candidates) < _CANDIDATES and _is_coarse(name, table, int(moments.max()) + 1):
            codes, labels = labels_of(table.columns[name])
            candidates |= {name: codes} if len(labels) > 1 else {}

    def repeats_left(keys: tuple[str, ...]) -> float:
        """The share of the repeated stamps that these columns fail to tell apart."""
        # Between files, rows that repeat are revisions, unless a column plainly names a meter.
        scope = [moments] if all(_rank(key)[0] < 2 for key in keys) else [moments, table.parts]
        before = _repeats(scope)
        if before <= (_rank(keys[0])[0] > 0) * _REPEATS_OF_A_FLEET * len(table):
            return 1
        return round(_repeats([*scope, *(candidates[key] for key in keys)]) / before, 3)

    for size in (1, 2):
        left = {keys: repeats_left(keys) for keys in combinations(candidates, size)}
        if left and min(left.values()) < _REPEATS_OF_A_FLEET:
            return min(left, key=left.__getitem__)
    # Meters whose periods do not overlap follow one another in blocks.
    for name, codes in candidates.items():
        if _rank(name)[0] == 0 and np.count_nonzero(np.diff(codes)) == codes.max():
            return (name,)
    # Signals that are logged on change, and accounts that are billed, each have their own times.
    named = [name for name in candidates if _rank(name)[0] < 2 or _TAG.spell(name)]
    if named and not re.search("serial", words.fold(named[0])) and is_uneven(in_order(times)):
        return (named[0],)
    return ()


def _rank(name: str) -> tuple[int, bool]:
    """0 for a meter's name, 1 for some identifier, 2 for anything else; names before numbers."""
    meter = words.METER.within(name) and not re.search("serial|type|tarif", words.fold(name))
    identifier = words.ID.within(name)
    return 0 if meter else 1 if identifier or words.fold(name) == "name" else 2, identifier


def _may_be_key(name: str, table: Table) -> bool:
    column = table.columns[name]
    if pa.types.is_timestamp(column.type) or pa.types.is_boolean(column.type):
        return False
    calendar = words.CALENDAR.spell(name) and words.fold(name) != "tag"  # Or a historian's tag.
    if words.QUALITY.within(name) or calendar:
        return False
    cells = [cell_text(cell).strip() for cell in sample(column, 50).to_pylist()]
    if any(cell[:1].isalpha() and not words.is_missing(cell) for cell in cells):
        return True
    measured = (words.LOAD, words.VALUE, words.WEATHER, words.EVENT)
    if any(meaning.within(name) for meaning in measured) or unit_in_header(name):
        return False
    return not any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in cells)


def _is_coarse(name: str, table: Table, moments: int) -> bool:
    """Whether a column has few enough values to name meters. A reading has many."""
    count = len(table.columns[name].unique())
    if _rank(name)[0] < 2:
        return count <= len(table) / 2 or (_rank(name)[0] == 0 and moments < len(table))
    return count <= min(len(table) / 2, 2 * len(table) / moments + 1)


def _repeats(columns: list[Ints]) -> int:
    """How many rows repeat an earlier one in all of these columns of codes."""
    combined = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        combined = combined * (int(codes.max()) + 1) + codes
    return len(combined) - len(pd.unique(combined))
