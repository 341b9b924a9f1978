"""Numbers written as text, with any decimal mark, thousands mark, sign and missing-value word."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreload.arrays import Bools, Floats
from foreload.data.findings import Findings
from foreload.data.sources.table import TEXT, Table, distinct, is_text, sample
from foreload.data.units import conversion, unit_in_header
from foreload.data.vocabulary import Words, is_missing
from foreload.wording import counted, listed, quoted

_OTHER_MARK = {".": ",", ",": "."}
_EXACT = r"-?\d+(\.\d+)?[eE][-+]?\d+"  # Reads the same whatever the file's decimal mark is.
_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹]"
_SUFFIX = rf"{_CURRENCY}|%|°[CF]?|[^\W\d_][\w/]{{0,5}}"
_WITH_AFFIX = re.compile(
    rf"([-+(]?) ?({_CURRENCY})? ?(-?)([\d.,][\d.,'’ ]*?) ?({_SUFFIX})? ?([-)]?)"
)
_TRUE, _FALSE = (
    Words("true wahr vrai yes ja oui si y"),
    Words("false falsch faux no nein non nee n"),
)
_COLUMNS_CONSULTED = 50  # So many other columns are asked about the decimal mark.
_FLAG_SPELLINGS = 6  # A column with more distinct cells than this is no yes-or-no flag.
_UNREADABLE_SHARE = 0.02  # Up to this share of a column's numbers may be lost, with a note.


@dataclass(frozen=True)
class NumberColumn:
    values: Floats
    unreadable: Bools | None = None  # Cells that are neither a number nor a word for "missing".
    malformed: int = 0  # How many of those hold a digit.
    affix: str | None = None  # The unit or currency sign written beside the numbers.
    ambiguous_cell: str | None = None  # A cell that reads two ways, if nothing settled the mark.
    from_words: bool = False  # The ones and zeros were written as yes and no.

    @property
    def is_numeric(self) -> bool:
        """Whether this is a column of numbers, if with faults, rather than of text."""
        faults = 0 if self.unreadable is None else int(self.unreadable.sum())
        return faults <= int(np.count_nonzero(~np.isnan(self.values)))


@dataclass
class NumberReader:
    """Reads the columns of one table as numbers.

    A column's decimal mark is settled by its own values, then by `decimal`, then by the other
    columns, and last by the separator: a comma-separated file has decimal points.
    """

    table: Table
    decimal: str | None
    findings: Findings
    marks: dict[str, str] = field(default_factory=dict)  # The mark used in each column.
    _read: dict[str, NumberColumn] = field(default_factory=dict)
    _affixes: dict[str, list[str | None]] = field(default_factory=dict)  # Units, by part.
    _shown: dict[int, set[str]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> NumberColumn:
        if name not in self._read:
            self._read[name] = self._column(name)
        return self._read[name]

    def is_numeric(self, name: str) -> bool:
        column = self.table.columns[name]
        if pa.types.is_timestamp(column.type):
            return False
        if is_text(column) and name not in self._read and len(column) > 1000:
            cells = sample(column).to_pylist()  # Spares a long column of names the full reading.
            if len(cells) > 50 and not any(_may_be_number(cell) for cell in cells):
                return False
        return self[name].is_numeric

    def unit_of(self, name: str) -> str | None:
        """The unit in a load's header, in a row below it, beside its numbers or in a title."""
        units, affix = self.table.units, unit_in_header(self[name].affix or "")
        return unit_in_header(name) or units.get(name) or affix or units.get("")

    def load(self, name: str, asked: str | None) -> tuple[Floats, str | None]:
        """A load's values and their unit. Parts in different units are converted to one."""
        unit, titled = self.unit_of(name), self.table.part_units.get("", ())
        levels = (self.table.part_units.get(name, ()), self._affixes.get(name, ()), titled)
        parts = [next(filter(None, stated), unit) for stated in zip_longest(*levels)]
        if set(parts) <= {unit}:
            return self._reported(name), unit
        unit = asked if conversion(unit, asked) else unit
        factors = [conversion(part, unit) for part in parts]
        if None in factors:
            units = listed(dict.fromkeys(parts))
            self.findings.ask("mixed-units", f"{quoted(name)} comes in {units}. Use one unit.")
        else:
            text = f"{quoted(name)} is converted to {unit} where it has another unit."
            self.findings.note("converted-units", text, column=name, unit=unit)
        return self._reported(name) * np.array(factors, float)[self.table.parts], unit

    def checked(self, name: str) -> Floats:
        """The values of a column that is put to use, in one unit and with its faults reported."""
        return self.load(name, None)[0] if name in self.table.part_units else self._reported(name)

    def _reported(self, name: str) -> Floats:
        read = self[name]
        if read.ambiguous_cell:
            mark = "." if "." in read.ambiguous_cell else ","
            whole = read.ambiguous_cell.replace(mark, "")
            self.findings.ask(
                "which-decimal-mark",
                f"In {quoted(name)}, {read.ambiguous_cell} may be {whole} or a decimal. Give "
                f"`decimal='{mark}'` for a decimal, or else `decimal='{_OTHER_MARK[mark]}'`.",
                {"decimal": "," if self.table.separator == ";" else mark},
                column=name,
            )
        if read.unreadable is not None and read.unreadable.any():
            first = int(read.unreadable.argmax())
            cells = (
                f"{quoted(name)} has {counted(read.unreadable.sum(), 'cell')} without a number, "
                f"such as {quoted(self.table.columns[name][first])} in {self.table.where(first)}"
            )
            if read.malformed > max(1, _UNREADABLE_SHARE * len(read.values)):
                self.findings.ask(
                    "unreadable-numbers",
                    f"{cells}. Write its numbers in one way, or `ignore` it.",
                    column=name,
                )
            else:
                self.findings.note("unreadable-numbers", f"{cells}: read as missing.", column=name)
        return read.values

    def _column(self, name: str) -> NumberColumn:
        column, parts = self.table.columns[name], self.table.parts
        if not is_text(column):
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            return NumberColumn(_finite(values))
        if len(self.table.origins) == 1 or not len(parts):
            return self._text(name, column, 0)
        # Files of one source may have been saved under different locales.
        starts = np.flatnonzero(np.diff(parts, prepend=-1))
        pieces = [
            self._text(name, column[start:stop], parts[start])
            for start, stop in zip(starts, [*starts[1:], len(parts)], strict=True)
        ]
        self._affixes[name] = [None] * len(self.table.origins)
        for start, piece in zip(starts, pieces, strict=True):
            self._affixes[name][parts[start]] = unit_in_header(piece.affix or "")
        faults = [
            np.zeros(len(p.values), bool) if p.unreadable is None else p.unreadable for p in pieces
        ]
        return NumberColumn(
            np.concatenate([piece.values for piece in pieces]),
            np.concatenate(faults),
            sum(piece.malformed for piece in pieces),
            next((piece.affix for piece in pieces if piece.affix), None),
            next((piece.ambiguous_cell for piece in pieces if piece.ambiguous_cell), None),
            any(piece.from_words for piece in pieces),
        )

    def _text(self, name: str, column: pa.Array, part: int) -> NumberColumn:
        if _evidence(sample(column)) == "." and self.decimal != ",":
            try:
                values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
            except pa.ArrowInvalid:
                pass
            else:
                self.marks[name] = "."
                return NumberColumn(_finite(values))
        codes, cells = distinct(column)
        bare, affix = _without_affixes(cells.fill_null(""))
        as_point, as_comma = _parsed(bare, "."), _parsed(bare, ",")
        ambiguous = np.abs(as_point - as_comma) > 0
        mark = _evidence(bare, 0.05 * bool(self.decimal)) or self.decimal
        if mark is None and ambiguous.any():
            mark = _thousands_among_hundreds(bare) or self._mark_of_others(part)
            if mark is None and self.table.separator == ",":
                mark = "."
                if "," in bare[int(ambiguous.argmax())].as_py():
                    self.findings.note(
                        "thousands-commas",
                        "Commas in numbers are read as thousands marks; if they are decimal "
                        "marks, give `decimal=','`.",
                    )
        if mark:
            self.marks[name] = mark
        values = as_comma if mark == "," else as_point
        unreadable, malformed = np.zeros((2, len(cells)), bool)
        failed = np.flatnonzero(np.isnan(values))
        is_flag = len(cells) <= _FLAG_SPELLINGS and np.isin(np.delete(values, failed), (0, 1)).all()
        for index, cell in zip(failed, bare.take(failed).to_pylist(), strict=True):
            if is_flag and (_TRUE.spell(cell) or _FALSE.spell(cell)):
                values[index] = _TRUE.spell(cell)
            elif not is_missing(cell):
                unreadable[index], malformed[index] = True, any(map(str.isdigit, cell))
        ambiguous_cell = (
            bare[int(ambiguous.argmax())].as_py() if ambiguous.any() and not mark else None
        )
        return NumberColumn(
            values[codes],
            unreadable[codes],
            int(malformed[codes].sum()),
            affix,
            ambiguous_cell,
            bool((~np.isnan(values[failed])).any()),
        )

    def _mark_of_others(self, part: int) -> str | None:
        """The one mark that the other columns of this file show, or else those of all files."""
        for scope in (part, -1):
            if scope not in self._shown:
                rows = np.flatnonzero((self.table.parts == scope) | (scope < 0))
                stop = rows[-1] + 1
                texts = [c[rows[0] : stop] for c in self.table.columns.values() if is_text(c)]
                cells = [
                    _without_affixes(sample(column, 2000))[0]
                    for column in texts[:_COLUMNS_CONSULTED]
                ]
                shown = {_evidence(c, 0.05) or _thousands_among_hundreds(c) for c in cells}
                self._shown[scope] = {mark for mark in shown if mark}
            if len(self._shown[scope]) == 1:
                return next(iter(self._shown[scope]))
        return None


def _may_be_number(cell: str) -> bool:
    return (
        bool(re.match(r"\W*\d", cell))
        or is_missing(cell)
        or _TRUE.spell(cell)
        or _FALSE.spell(cell)
    )


def _finite(values: Floats) -> Floats:
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _valid(cells: pa.Array, mark: str) -> Bools:
    point, group = re.escape(mark), f"[{_OTHER_MARK[mark]}'’ ]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+{group}\d{{3}})"
    form = rf"^([-+]?({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|{_EXACT})$"
    return pc.match_substring_regex(cells, form).to_numpy(zero_copy_only=False)


def _parsed(cells: pa.Array, mark: str) -> Floats:
    valid = _valid(cells, mark)
    kept = cells.filter(pa.array(valid))
    digits = pc.replace_substring_regex(kept, f"[{_OTHER_MARK[mark]}'’ +]", "")
    if mark == ",":
        exact = pc.match_substring_regex(kept, f"^{_EXACT}$")
        digits = pc.if_else(exact, kept, pc.replace_substring(digits, ",", "."))
    values = np.full(len(cells), np.nan)
    values[valid] = digits.cast(pa.float64()).to_numpy()
    return _finite(values)


def _evidence(cells: pa.Array, least_share: float = 0) -> str | None:
    """The decimal mark under which more of the cells are numbers."""
    point, comma = _valid(cells, "."), _valid(cells, ",")
    lead = int(point.sum()) - int(comma.sum())
    if abs(lead) <= least_share * len(cells):
        return None
    # One odd cell among many that read both ways is a typing error, not evidence.
    if abs(lead) == 1 and (point & comma & _marked(cells)).sum() > 100:
        return None
    return "." if lead > 0 else ","


def _marked(cells: pa.Array) -> Bools:
    return pc.match_substring_regex(cells, "[.,]").to_numpy(zero_copy_only=False)


def _thousands_among_hundreds(cells: pa.Array) -> str | None:
    """Beside 987, 1.012 is a thousand and twelve: decimals would not come with whole hundreds."""
    hundreds = pc.match_substring_regex(cells, r"^-?[1-9]\d\d$").to_numpy(zero_copy_only=False)
    marked = cells.filter(pc.match_substring_regex(cells, r"^-?1[.,]\d{3}$"))
    if hundreds.sum() < 3 or not len(marked):
        return None
    return "," if "." in marked[0].as_py() else "."


def _without_affixes(cells: pa.Array) -> tuple[pa.Array, str | None]:
    """The cells as a sign, digits and marks; and the unit or currency written beside them."""
    cells = pc.utf8_trim_whitespace(cells)
    odd = pc.match_substring_regex(cells, r"[^\d.,' eE+-]|-$|^'|^[-+] ")
    texts = [
        unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-").strip("'=\" ")
        for cell in cells.filter(odd).to_pylist()
    ]
    matches = [_WITH_AFFIX.fullmatch(text) for text in texts]
    affixes = Counter(found[2] or found[5] for found in matches if found and (found[2] or found[5]))
    affix = affixes.most_common(1)[0][0] if affixes else None
    if affix and affix[0].isalpha() and "$" not in affix and not unit_in_header(affix):
        affix = None
    for at, found in enumerate(matches):
        if (
            found
            and (found[2] or found[5]) in (affix, None)
            and (found[1] == "(") == (found[6] == ")")
        ):
            negative = found[1] in ("-", "(") or found[3] or found[6]
            texts[at] = "-" * bool(negative) + found[4].strip()
    return pc.replace_with_mask(cells, odd, pa.array(texts, TEXT)), affix
