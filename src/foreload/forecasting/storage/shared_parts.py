"""The parts that many series of a model have alike. Each is saved once, under its content's key."""

from collections.abc import Callable, Iterable, Iterator

from foreload.forecasting.storage.blocks import split
from foreload.store import Document

SHARED_PARTS = ("weather",)
SHARED_PREFIX = "shared/"


def without_copies(documents: Iterable[tuple[str, Document]]) -> Iterator[tuple[str, Document]]:
    """A file's named documents, in which each shared part is the name of a document of its own."""
    written: set[str] = set()
    for name, document in documents:
        names = {p: SHARED_PREFIX + split(document[p])[0] for p in SHARED_PARTS if p in document}
        yield name, document | names
        yield from ((own, document[part]) for part, own in names.items() if own not in written)
        written.update(names.values())


def with_copies(document: Document, read: Callable[[str], Document]) -> Document:
    """A document from such a file, whole again."""
    return document | {part: read(document[part]) for part in SHARED_PARTS if part in document}
