"""Fields of settings dataclasses, from which the command line and the server derive options."""

from dataclasses import field, fields
from typing import Any

from foreload.errors import InputError


def option(help: str, default: Any = None, **metadata: Any) -> Any:
    """A field with its line of help. `choices` limits its values; `metavar` names them in help."""
    return field(default=default, metadata={"help": help, **metadata})


def flag(name: str) -> str:
    """The option for a Python name: `--date-order` for `date_order`."""
    return "--" + name.replace("_", "-")


def check_choices(settings: Any) -> None:
    """Refuse a value that is neither a field's default nor one of its `choices`."""
    for declared in fields(settings):
        value, choices = getattr(settings, declared.name), declared.metadata.get("choices")
        if choices and value != declared.default and value not in choices:
            *others, last = map(repr, choices)
            allowed = f"{', '.join(others)} or {last}"
            raise InputError(f"{flag(declared.name)} is {allowed}, not {value!r}.")
