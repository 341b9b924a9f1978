"""Text files: their encoding, and which format they hold."""

import codecs
import re

from foreload.data.findings import Findings
from foreload.data.formats.json_tables import read_json
from foreload.data.formats.mscons import read_mscons
from foreload.data.formats.xml_documents import read_xml
from foreload.data.options import ReadOptions
from foreload.data.sources.delimited import read_delimited
from foreload.data.sources.table import Table
from foreload.errors import InputError
from foreload.wording import quoted

_UNICODE = ["utf_8", "utf_16", "utf_32"]


def read_text(
    data: bytes, origin: str, options: ReadOptions, code_page: str | None, findings: Findings
) -> list[Table]:
    """The tables in a text. Unless `options` name its encoding, it is Unicode or in `code_page`."""
    data = _as_utf8(data, origin, options.encoding, code_page).replace(b"\0", b"")
    if re.match(rb"(?i)\s*(<(!doctype +)?(html|table)|%PDF)", data):
        raise InputError(
            f"{origin} holds HTML or PDF, not a table. Save it as CSV, Excel or Parquet.",
            code="unknown-format",
        )
    if re.match(rb"\s*<([?!]|[\w:.-]+(\s+[\w:.-]+=|/?>\s*(<|$)))", data):
        return [read_xml(data.decode(), origin)]
    if re.match(rb"\s*(\{|\[\s*[][{])", data):
        return [read_json(data.decode(), origin, findings)]
    if re.match(rb"\s*(UNA\W{6}\s*UN[BH]|UN[BH]\+)", data):
        return [read_mscons(data.decode(), origin)]
    return read_delimited(data, origin, options, findings)


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)  # Refuses the codecs that are not for text, too.
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        message = f"`encoding` {quoted(encoding)} is unknown. Try cp1250 or cp932."
        raise InputError(message, code="unknown-encoding") from None


def _as_utf8(data: bytes, origin: str, encoding: str | None, code_page: str | None) -> bytes:
    if not encoding and data.isascii() and b"\0" not in data:
        return data
    from charset_normalizer import from_bytes

    refusal = InputError(
        f"{origin} is not text in {encoding or 'Unicode or ' + (code_page or 'Windows-1252')}. If "
        "it is a table, save it as UTF-8 or name its encoding, as in `encoding='cp932'`.",
        code="wrong-encoding",
    )
    if encoding:
        try:
            return data.decode(codec_name(encoding)).removeprefix("\ufeff").encode()
        except UnicodeError:
            raise refusal from None
    # A file of numbers has too few letters to tell code pages apart, so only validity decides.
    choices = [*_UNICODE, code_page or "cp1252"]
    text = from_bytes(data, steps=1, chunk_size=1, threshold=10, cp_isolation=choices).best()
    if text is None:
        raise refusal
    return data if text.encoding == "utf_8" and not text.bom else str(text).encode()
