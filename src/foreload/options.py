"""Fields of settings dataclasses, from which the command line and the server derive options."""

from dataclasses import field, fields
from datetime import timedelta
from typing import Any

from foreload.errors import InputError
from foreload.notes import keyword


def option(help: str, default: Any = None, **metadata: Any) -> Any:
    """A field with its line of help. `choices` limits its values; `metavar` names them in help.

    A form shows it under its `label`, and among the first fields if it is `main`.
    """
    return field(default=default, metadata={"help": help, **metadata})


def check_choices(settings: Any) -> None:
    """Refuse a value that is neither a field's default nor one of its `choices`."""
    for declared in fields(settings):
        value, choices = getattr(settings, declared.name), declared.metadata.get("choices")
        if choices and value != declared.default and value not in choices:
            *others, last = map(repr, choices)
            allowed = f"{', '.join(others)} or {last}"
            raise InputError(f"{keyword(declared.name)} is {allowed}, not {value!r}.")


def duration_text(span: timedelta, option: str) -> str:
    """`36h` or `90min`. A timedelta is elapsed time, so its days are 24 hours each."""
    minutes = span / timedelta(minutes=1)
    if not (minutes >= 0 and minutes.is_integer()):
        raise InputError(f"`{option}` takes a whole number of minutes from zero, not {span}.")
    return f"{minutes:.0f}min" if minutes % 60 else f"{minutes / 60:.0f}h"
