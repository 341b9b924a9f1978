"""An analysis' form, from the fields of its settings.

The schema gives each field a `title`, and marks with `x-main` those that a page shows first. An
option that takes a file is offered as an upload, NAME_file, and never as a path.
"""

import re
from collections.abc import Iterator
from dataclasses import Field as Declared
from dataclasses import fields
from typing import Any

from fastapi import UploadFile
from pydantic import BaseModel, Field, create_model

from foreload.decisions.tariff import is_tariff
from foreload.errors import InputError
from foreload.notes import keyword
from foreload.server import forms
from foreload.server.uploads import Scratch

_TARIFF = "40,mon-fri 07:00-23:00=90"
# What the command line's help says of how a value or a file is given. A form shows that itself.
_HOW_GIVEN = re.compile(r" (A number, a tariff .*?)?FILE or FILE#COLUMN\.")
_ELSEWHERE = re.compile(r" May be repeated\.| \(in Python[^)]*\)")


def form_of(name: str, kinds: tuple[type, ...]) -> Any:
    """The fields of these dataclasses as one multipart form."""
    declared: dict[str, Any] = {n: f for k in kinds for o in fields(k) for n, f in _fields(o)}
    return create_model(f"{name.title()}Analysis", __base__=forms.Strict, **declared)


def settings_from(kind: type, form: BaseModel, scratch: Scratch) -> Any:
    """The dataclass `kind` as the form sets it. Uploads are saved in `scratch`."""
    given = forms.given(kind, form)
    for name in (option.name for option in fields(kind) if _takes_file(option)):
        file = scratch.keep(getattr(form, f"{name}_file"))
        if name in given and file:
            raise InputError(f"Give {keyword(name)} as a value or as a file, not both.")
        if isinstance(given.get(name), str) and not is_tariff(given[name]):
            raise InputError(
                f"{keyword(name)} takes a number, a tariff such as '{_TARIFF}', or "
                "an uploaded file."
            )
        if file:
            column = getattr(form, f"{name}_column", None)
            given[name] = f"./{file}#{column}" if column else file
    return kind(**given)


def _takes_file(option: Declared[Any]) -> bool:
    metavar = option.metadata.get("metavar", "")
    return metavar == "VALUES" or "FILE" in metavar


def _fields(option: Declared[Any]) -> Iterator[tuple[str, tuple[Any, Any]]]:
    name, about = option.name, option.metadata
    title, text = about.get("label") or name.replace("_", " ").capitalize(), about["help"]

    def described(kind: Any, text: str, **more: Any) -> tuple[Any, Any]:
        extra = {"x-main": about.get("main", False)}
        return kind, Field(None, title=title, description=text, json_schema_extra=extra, **more)

    if not _takes_file(option):
        kind, field = forms.field_of(option)
        yield name, described(kind, _ELSEWHERE.sub("", field.description))
        return
    plain = _HOW_GIVEN.sub("", text)
    if "tariff" in text:
        yield name, described(forms.Text | None, plain, examples=[_TARIFF])
    elif about["metavar"] == "VALUES" and plain == text:
        yield name, described(forms.Number | None, plain)
    yield f"{name}_file", described(UploadFile | None, plain)
    if "#COLUMN" in text:
        yield f"{name}_column", described(forms.Text | None, "The column, if the file has several.")
