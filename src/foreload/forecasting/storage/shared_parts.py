"""The parts that many series of a model have alike. Each is saved once, under its content's key."""

from collections.abc import Callable, Iterable, Iterator

from foreload.forecasting.storage.blocks import Block, split
from foreload.store import Document

NETWORK = "network"
SHARED_PARTS = ("weather", NETWORK)
SHARED_PREFIX = "shared/"


class SharedParts:
    """Remembers the last network, since thousands of series in a row have the same one."""

    def __init__(self) -> None:
        self._read: tuple[str, Document] = "", None
        self._split: tuple[Document, tuple[str, dict[str, Block]]] | None = None

    def split(self, part: str, content: Document) -> tuple[str, dict[str, Block]]:
        """As `blocks.split`."""
        if part != NETWORK:
            return split(content)
        last = self._split
        # Its arrays are never changed, so one of them stands for all.
        if not (last and last[0]["widening"] is content["widening"]) or (
            last[0]["training"] != content["training"]
        ):
            last = self._split = content, split(content)
        return last[1]

    def read(self, part: str, key: str, read: Callable[[str], Document]) -> Document:
        """The part that is saved under `key`."""
        if part != NETWORK:
            return read(key)
        if (last := self._read)[0] != key:
            last = self._read = key, read(key)
        return last[1]

    def without_copies(
        self, documents: Iterable[tuple[str, Document]]
    ) -> Iterator[tuple[str, Document]]:
        """Named documents, in which each shared part is the name of a document of its own."""
        written: set[str] = set()
        for name, document in documents:
            parts = [part for part in SHARED_PARTS if part in document]
            names = {part: SHARED_PREFIX + self.split(part, document[part])[0] for part in parts}
            yield name, document | names
            yield from ((own, document[part]) for part, own in names.items() if own not in written)
            written.update(names.values())

    def with_copies(self, document: Document, read: Callable[[str], Document]) -> Document:
        """Such a document, whole again."""
        parts = [part for part in SHARED_PARTS if part in document]
        return document | {part: self.read(part, document[part], read) for part in parts}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()  # It would be sent along with every task.
