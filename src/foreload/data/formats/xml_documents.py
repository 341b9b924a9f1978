"""XML, parsed without entities and to a bounded depth, and handed to the reader of its schema."""

import io
from xml.etree.ElementTree import Element, ParseError

from foreload.data import limits
from foreload.data.formats.entsoe import read_entsoe
from foreload.data.formats.espi import read_espi
from foreload.data.sources.table import Table
from foreload.errors import InputError


def read_xml(text: str, origin: str) -> Table:
    return read_document(_parsed(text, origin), origin)


def read_document(root: Element, origin: str) -> Table:
    if root.tag.endswith("MarketDocument"):
        reader, schema = read_entsoe, "ENTSO-E"
    elif root.tag in ("feed", "entry") or next(root.iter("IntervalBlock"), None) is not None:
        reader, schema = read_espi, "Green Button"
    else:
        raise InputError(
            f"{origin} is XML, but neither Green Button nor an ENTSO-E market document. Save it as "
            "CSV, Excel or Parquet.",
            code="unknown-format",
        )
    try:
        return reader(root, origin)
    except InputError:
        raise
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{origin} is not a valid {schema} document: a time or a number in it is missing or "
            "unreadable. Export it again."
        ) from None


def _parsed(text: str, origin: str) -> Element:
    """The document's root. Tags lose their namespaces, which change with each schema version."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    depth = 0
    try:
        for event, element in iterparse(io.StringIO(text.lstrip()), ("start", "end")):
            depth += 1 if event == "start" else -1
            limits.check("nesting", depth, origin)
            element.tag = element.tag.rpartition("}")[2]
    except DefusedXmlException:
        raise InputError(f"{origin} declares XML entities, which are not read.") from None
    except ParseError as error:
        raise InputError(f"{origin} is damaged XML ({error}). Export it again.") from None
    return element
