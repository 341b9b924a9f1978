"""What Foreload says, as data, and how each interface words it.

A text names an option as a Python keyword in backticks: `issue_at`, or with a value `unit="kW"`.
That is what a Python user reads. `as_flags` words it for a terminal, and `as_labels` for a page.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

Severity = Literal["note", "warning", "alarm", "error"]

# Users' own text is quoted, and is matched only so that it is passed over.
_OPTION = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)|`([a-z][a-z0-9_]*)(?:=([^`]+))?`""")


class Note(str):
    """A sentence for people that programs can act on without reading it.

    Attributes:
        code: What kind of thing is said, such as `stale-readings`. It outlasts any rewording.
        severity: A `warning` makes a result doubtful, and an `alarm` needs someone to act.
        fields: The facts in the sentence, as JSON values.
    """

    code: str
    severity: Severity
    fields: dict[str, Any]

    def __new__(cls, code: str, text: str, severity: Severity = "note", /, **fields: Any) -> Self:
        note = super().__new__(cls, text)
        note.code, note.severity, note.fields = code, severity, fields
        return note

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.code, str(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "severity": self.severity,
            "message": str(self),
            "fields": self.fields,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(saved["code"], saved["message"], saved["severity"], **saved["fields"])


def keyword(name: str) -> str:
    """How a text names the option `name`."""
    return f"`{name}`"


def flag(name: str) -> str:
    """The command line's spelling of an option: `--date-order` for `date_order`."""
    return "--" + name.replace("_", "-")


def as_flags(text: str, renamed: Mapping[str, str] | None = None) -> str:
    """`text` for a terminal. `renamed` has the options that a command calls otherwise."""

    def spell(name: str, value: str | None) -> str:
        name = (renamed or {}).get(name, name)
        if value in (None, "True", "False"):
            return flag(f"no_{name}" if value == "False" else name)
        return f"{flag(name)} {value}"

    return with_options(text, spell)


def as_labels(text: str) -> str:
    """`text` for a page, where an option is a labelled field."""

    def spell(name: str, value: str | None) -> str:
        label = name.replace("_", " ").capitalize()
        value = {"True": "yes", "False": "no"}.get(value or "", value)
        return f"“{label}: {value}”" if value else f"“{label}”"

    return with_options(text, spell)


def names_options(text: str) -> bool:
    return any(found[2] for found in _OPTION.finditer(text))


def with_options(text: str, spell: Callable[[str, str | None], str]) -> str:
    """`text` with each option that it names replaced by `spell(name, value)`."""
    return _OPTION.sub(lambda m: spell(m[2], m[3] and m[3].strip("'\"")) if m[2] else m[0], text)
