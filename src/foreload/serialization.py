"""Dataclasses to and from plain documents, and documents of earlier formats brought up to date.

A dataclass is the schema of its documents: the types come from our annotations, never from a file.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import pandas as pd
from cattrs import Converter

from foreload.notes import Note

T = TypeVar("T")

Migration: TypeAlias = Callable[[dict[str, Any]], None]
"""Changes a document of one format, in place, into one of the next."""

_converter = Converter(
    forbid_extra_keys=True,
    detailed_validation=False,
    structure_fallback_factory=lambda _: lambda value, _: value,  # Arrays stay as they are.
)


def dump(value: Any) -> Any:
    """`value` as nested dicts and lists of JSON values and arrays."""
    return _converter.unstructure(value)


def build(kind: type[T], document: Any) -> T:
    """The `kind` that `dump` turned into `document`; fields that it lacks take their defaults."""
    return cast(T, document if document is None else _converter.structure(document, kind))


def migrate(document: dict[str, Any], steps: Mapping[int, Sequence[Migration]]) -> dict[str, Any]:
    """`document` in today's form. `steps` has, by format, the changes that lead to the next."""
    since = document.pop("format", 1)
    for version in sorted(steps):
        for step in steps[version] if version >= since else ():
            step(document)
    return document


def rename(path: str, name: str) -> Migration:
    """The migration that calls the field at `path`, such as `settings.horizon`, by a new `name`."""
    *parents, old = path.split(".")

    def step(document: dict[str, Any]) -> None:
        with suppress(KeyError, AttributeError, TypeError):  # The field or its owner may be absent.
            for parent in parents:
                document = document[parent]
            document[name] = document.pop(old)

    return step


def _note(saved: Any, kind: type) -> Any:
    if isinstance(saved, dict):
        return Note.from_dict(saved)
    return Note("saved", saved) if kind is Note else saved  # Format 1 kept only a note's text.


def _time(saved: str, _: type) -> pd.Timestamp:
    time = pd.Timestamp(saved).as_unit("us")
    return time.tz_convert("UTC") if time.tz else time


def _frame_bytes(frame: pd.DataFrame) -> np.ndarray:
    import pyarrow as pa

    return np.frombuffer(pa.ipc.serialize_pandas(frame, nthreads=1).to_pybytes(), np.uint8)


def _frame(saved: np.ndarray, _: type) -> pd.DataFrame:
    import pyarrow as pa

    return pa.ipc.deserialize_pandas(saved.tobytes(), use_threads=False)


# A whole number in a float's place is read back as a float, and would then be saved differently.
_converter.register_unstructure_hook(float, float)
_converter.register_unstructure_hook(str, lambda s: s.to_dict() if isinstance(s, Note) else s)
_converter.register_structure_hook(str, _note)
_converter.register_unstructure_hook(pd.Timestamp, lambda time: time.isoformat())
_converter.register_structure_hook(pd.Timestamp, _time)
_converter.register_unstructure_hook(pd.DataFrame, _frame_bytes)
_converter.register_structure_hook(pd.DataFrame, _frame)
