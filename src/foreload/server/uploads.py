"""Uploaded files, kept in a scratch folder for as long as their work takes."""

import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from fastapi import UploadFile

from foreload.data.writing import safe_file_name
from foreload.errors import InputError

T = TypeVar("T")

FOLDER = ".uploads"
ABANDONED_SECONDS = 86_400  # Another server on the same folder may still need younger ones.
_PLAIN = re.compile(r"(?!con|prn|aux|nul|com\d|lpt\d)\w[\w .()-]{0,50}\w", re.IGNORECASE)


class Scratch:
    """A private folder under the served one. Workers run in it, so messages show bare names."""

    def __init__(self, root: Path) -> None:
        (root / FOLDER).mkdir(exist_ok=True)
        self.path = Path(tempfile.mkdtemp(dir=root / FOLDER))

    def keep(self, upload: UploadFile | None) -> Path | None:
        """`save` for an optional upload. A browser sends a nameless, empty one for none."""
        return self.save(upload) if upload and (upload.filename or upload.size) else None

    def save(self, upload: UploadFile) -> Path:
        """Write an upload, and return its path from this folder."""
        name = upload.filename or "upload"
        name = name if _PLAIN.fullmatch(name) else safe_file_name(name)
        while (self.path / name).exists():
            name = f"_{name}"
        with (self.path / name).open("xb") as file:
            shutil.copyfileobj(upload.file, file)
        return Path(name)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def blaming(read: Callable[[Path | None], T], weather: Path | None) -> T:
    """`read(weather)`. An error that goes with the weather file gets the field `upload`."""
    try:
        return read(weather)
    except InputError as error:
        if weather is not None:
            read(None)
            error.fields["upload"] = "weather"
        raise


def remove_abandoned(root: Path) -> None:
    """Delete the uploads that a killed server left behind."""
    for scratch in (root / FOLDER).glob("*"):
        with suppress(OSError):
            if time.time() - scratch.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(scratch)
