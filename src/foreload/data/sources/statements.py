"""Which SQL may be sent to a user's database: one statement that selects rows."""

import re

from foreload.errors import InputError

TABLE_NAME = re.compile(r"\w+(\.\w+)?")
_SELECTS = re.compile(
    r"(?:[\s(]|--[^\r\n]*|/\*.*?\*/)*+(select|with|values|table|from)\b", re.I | re.S
)
_ENDING = re.compile(r";[;\s]*+(?:--[^\r\n;]*+\s*+)*+$")
_READ_DIFFERENTLY = re.compile(r"[\\$#`\[]|--|/\*|q'", re.I)
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")


def check_only_reads(query: str) -> None:
    """Refuse what a rollback may not undo.

    A second statement could commit, and some databases commit a DROP or a PRAGMA at once. Text
    passes as quoted only in a query without the marks that dialects read differently.
    """
    text = _ENDING.sub("", query).strip()
    if not _READ_DIFFERENTLY.search(text):
        text = _QUOTED.sub("''", text)
    # SQL Server needs no semicolon between statements.
    if found := re.search(r";|\bcommit\b", text, re.I):
        message = f"`query` must be one statement. Remove the {found[0]!r} within it."
        raise InputError(message, code="not-a-select")
    if not (_SELECTS.match(text) or TABLE_NAME.fullmatch(query.strip())):
        message = "`query` must be a SELECT statement or a table's name: Foreload only reads."
        raise InputError(message, code="not-a-select")
