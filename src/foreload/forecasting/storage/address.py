"""Where a model is: a file's path, or STORE#NAME for a model in a database."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from foreload.errors import InputError

MODEL, SUFFIX = "model.foreload", ".foreload"
MAX_NAME_BYTES = 200
NAME_RULE = (
    "A model's name starts and ends with a letter or digit, may have spaces and _ . - + ( ) "
    f"between, and takes at most {MAX_NAME_BYTES} bytes."
)

_NAME = re.compile(r"\w([\w .()+-]*[\w)])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


@dataclass(frozen=True, repr=False)
class StoreAddress:
    """A model in a SQLite file or a PostgreSQL database. Its text never shows a password."""

    store: str  # An absolute path, or a URL.
    name: str

    @property
    def is_sqlite(self) -> bool:
        return "://" not in self.store

    @property
    def parent(self) -> Path:
        """Where results go by default, as they go beside a file."""
        return Path()

    def __repr__(self) -> str:
        scheme, _, rest = self.store.partition("://")
        # A password stands before the last @ or after a ?, and may hold either.
        public = f"{scheme}://{rest.partition('?')[0][rest.rfind('@') + 1 :]}"
        return (self.store if self.is_sqlite else public) + f"#{self.name}" * bool(self.name)


Location: TypeAlias = Path | StoreAddress


def locate(model: Any) -> Location:
    """The place that a user means by a file, the folder of a model.foreload, or STORE#NAME."""
    if isinstance(model, StoreAddress):
        return model
    text = _intact(os.fspath(model))
    _, mark, name = text.rpartition("#")
    if "://" not in text:
        if os.path.isdir(text) or text.endswith(("/", os.sep)):  # noqa: PTH112
            return Path(text) / MODEL
        is_file = os.path.exists(text) or text.endswith(SUFFIX) or re.search(r"[/\\]", name)  # noqa: PTH110
        if text.endswith(_SQLITE_SUFFIXES) and not mark:
            raise InputError(f"Name a model in the store, as in {text}#feeder.")
        if is_file or not mark:
            return Path(text)
    return store_address(text)


def store_address(text: str) -> StoreAddress:
    store, _, name = text.rpartition("#")
    if not store or not is_name(name):
        raise InputError(f"Give a model in a store as STORE#NAME. {NAME_RULE}")
    return StoreAddress(_store(store), name)


def store_at(place: str) -> str | None:
    """The store that a server is given, or None for a folder of model files."""
    is_store = "://" in _intact(place) or Path(place).is_file() or place.endswith(_SQLITE_SUFFIXES)
    return _store(place) if is_store and not Path(place[:255]).is_dir() else None


def is_name(text: str) -> bool:
    """Whether `text` is one plain, visible entry of a folder on any system."""
    plain = _NAME.fullmatch(text) and not _DEVICE.fullmatch(text) and not text.endswith(SUFFIX)
    return bool(plain) and len(text.encode()) <= MAX_NAME_BYTES


def _intact(text: str) -> str:
    """A URL that lost a slash, as in a `Path`, must not become a file's name with its password."""
    if re.match(r"postgres(ql)?(\+\w+)?:(?!//)", text):
        raise InputError("Write a store as postgresql://user@host:port/database, and as text.")
    return text


def _store(text: str) -> str:
    if "://" not in _intact(text):
        return str(Path(text).absolute())
    if not re.match(r"postgres(ql)?(\+\w+)?://", text):
        raise InputError("A store is a SQLite file, such as ops.db, or a postgresql:// URL.")
    return text
