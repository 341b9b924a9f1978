"""Replies that need not be asked for again, kept for all of a user's models.

It holds only what a service has sent, never what a model file holds. It may be deleted at any time,
and a run does without it if it cannot be read or written.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from foreload import store
from foreload.errors import InputError
from foreload.serialization import build, dump

T = TypeVar("T")

FOLDER_VARIABLE = "FORELOAD_CACHE"
_KIND = "weather-cache"


class Cache:
    """The entries of one provider at one address."""

    def __init__(self, provider: str, url: str | None) -> None:
        root = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("foreload")
        self.folder = Path(root) / "weather" / _digest((provider, url))

    def read(self, kind: type[T], *key: object) -> T | None:
        with suppress(InputError), store.Archive(self.folder / _digest(key), _KIND) as archive:
            return build(kind, archive.read(""))
        return None

    def write(self, value: Any, *key: object) -> None:
        with suppress(InputError, OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It says where meters are.
            store.write(self.folder / _digest(key), _KIND, [("", dump(value))])


def _digest(key: object) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:24]
