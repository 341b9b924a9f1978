"""A job's files. Each is replaced whole, and either all of them are or none."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from foreload.atomic import atomic_path, restored_on_failure
from foreload.data.writing import csv_chunks
from foreload.errors import InputError
from foreload.forecasting.storage.address import SUFFIX

# A table, a text, bytes piece by piece, or a function that writes to the path it is given.
Content: TypeAlias = pd.DataFrame | str | Iterator[bytes] | Callable[[Path], None]


def check_writable(paths: Iterable[Path], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, outputs that cannot be written or would replace an input."""
    read = {os.path.realpath(name) for name in inputs if isinstance(name, str | Path)}
    for path in paths:
        if os.path.realpath(path) in read:
            raise InputError(f"{path} is an input, and would be replaced. Choose another `out`.")
        try:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Move it, or choose another `out`.")
            nearest = next(folder for folder in path.absolute().parents if folder.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}. Choose another `out`."
            raise InputError(message) from None


def write_together(files: Mapping[Path, Content]) -> list[Path]:
    """Write the files and return their paths. The last one given is the first to be replaced."""
    with ExitStack() as undoing, ExitStack() as drafts:
        for path, content in files.items():
            draft = drafts.enter_context(atomic_path(path, private=path.suffix == SUFFIX))
            try:
                _write(content, draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), str(path))) from None
        for path in list(files)[1:]:  # Nothing can fail after the first one given is replaced.
            undoing.enter_context(restored_on_failure(path))
    return list(files)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, as the name of `path` asks."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        message = f"`out` {path} must name a .csv or a .parquet file."
        raise InputError(message, {"out": path.parent / f"{path.stem or 'table'}.csv"})
    check_writable([path])
    write_together({path: frame})


def _write(content: Content, path: Path) -> None:
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", errors="replace")
    elif callable(content):
        content(path)
    elif isinstance(content, pd.DataFrame) and path.suffix.lower() == ".parquet":
        content.to_parquet(path, index=False)
    else:
        with path.open("wb") as file:
            file.writelines(content if isinstance(content, Iterator) else csv_chunks(content))
