"""Dataclasses to and from the plain documents of a model file.

The types come from our own annotations, never from the file.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import pandas as pd

from foreload.notes import Note

T = TypeVar("T")


def dump(value: Any) -> Any:
    if isinstance(value, Note):
        return value.to_dict()
    if is_dataclass(value):
        return {field.name: dump(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    return [dump(item) for item in value] if isinstance(value, tuple | list) else value


def build(kind: type[T], document: Any) -> T:
    """The `kind` that `dump` turned into `document`; fields that it lacks take their defaults."""
    built: T = _build(kind, document)
    return built


_hints = cache(get_type_hints)


def _build(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return _build(next(option for option in arguments if option is not NoneType), value)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _build(_hints(kind)[name], item) for name, item in value.items()})
    if kind is Note or (kind is str and isinstance(value, dict)):
        return Note.from_dict(value) if isinstance(value, dict) else Note("saved", value)
    if kind is pd.Timestamp:
        return pd.Timestamp(value).tz_convert("UTC").as_unit("us")
    if origin in (tuple, list):
        return origin(_build(arguments[0], item) for item in value)
    if origin is dict:
        return {key: _build(arguments[1], item) for key, item in value.items()}
    return value
