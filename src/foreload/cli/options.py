"""Command-line options made from settings dataclasses, so that each is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import typer

from foreload.errors import ForeloadError, InputError
from foreload.forecasting.config.settings import Settings, read_settings
from foreload.forecasting.storage.address import Location, locate
from foreload.notes import as_flags, flag

Sources = Annotated[
    list[str],
    typer.Argument(metavar="FILE", help="Files, a folder of files, or a database URL."),
]


def model_argument(metavar: str) -> Any:
    text = "A .foreload file, the folder that holds model.foreload, or STORE#NAME."
    return typer.Argument(metavar=metavar, help=text, parser=_located)


def _located(text: str) -> Any:
    try:
        return locate(text)
    except InputError as error:  # Typer would put its own words in place of a ValueError's.
        raise ForeloadError(str(error)) from None


if TYPE_CHECKING:
    Model = Location
else:
    Model = str  # What help calls it. Typer takes no union.

ModelFile = Annotated[Model, model_argument("MODEL")]
Series = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this series; may be repeated.")
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Folder for the results.")]
BesideModel = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Folder for the results. Default: the model's."),
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Do not write the HTML page.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Weather = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="Drivers in a second file, at any step. With an issued_at column, each forecast "
        "uses the latest vintage before it.",
    ),
]


def source_of(sources: list[str] | None) -> str | list[str] | None:
    """The FILE arguments as `foreload.read` takes them."""
    return sources[0] if sources and len(sources) == 1 else sources or None


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """`command` for Typer, with an option for each field of its dataclass parameters.

    The command is called with instances. `Annotated[ReadOptions, "sheet", "decimal"]` offers only
    the named fields. A field that two classes have is one option, and both get its value.
    """
    parameters: dict[str, inspect.Parameter] = {}
    groups: dict[str, tuple[Any, list[str]]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        annotation = parameter.annotation
        kind, *offered = (
            get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
        )
        if is_dataclass(kind):
            chosen = [field for field in fields(kind) if not offered or field.name in offered]
            groups[name] = kind, [field.name for field in chosen]
            parameters |= {field.name: _option(field) for field in chosen}
        else:
            parameters[name] = parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
    own = [name for name in inspect.signature(command).parameters if name not in groups]

    def run(**values: Any) -> None:
        instances = {
            name: (read_settings if kind is Settings else kind)(
                **{n: _value(values[n]) for n in names if values[n] not in (None, [])}
            )
            for name, (kind, names) in groups.items()
        }
        try:
            command(**{name: values[name] for name in own}, **instances)
        except InputError as error:  # The command to paste can only have this command's options.
            offered = {name.rstrip("_") for name in parameters}
            error.suggested = {n: value for n, value in error.suggested.items() if n in offered}
            raise

    ordered = sorted(parameters.values(), key=lambda parameter: parameter.name not in own)
    run.__doc__ = command.__doc__
    run.__signature__ = inspect.Signature(ordered)  # type: ignore[attr-defined]
    return run


def _option(field: Field[Any]) -> inspect.Parameter:
    """An option that is None unless it is given, so that the dataclass supplies the default."""
    kind: Any = field.type
    if get_origin(kind) in (Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    choices = field.metadata.get("choices")
    if get_origin(kind) is Literal:
        kind, choices = str, get_args(kind)
    elif get_origin(kind) is tuple:
        kind = list[str]
    name, text, default = flag(field.name), as_flags(field.metadata["help"]), field.default
    if kind is bool:
        name += f"/--no-{name[2:]}" * (default is not False)
    elif default not in (None, (), MISSING):
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        text += f" Default: {shown}."
    metavar = "|".join(choices) if choices else "NUMBER" if kind in (int, float) else "TEXT"
    option = typer.Option(
        name, help=text, metavar=field.metadata.get("metavar", metavar), show_default=False
    )
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default if kind is bool and default is not None else None,
        annotation=Annotated[kind | None, option],
    )


def _value(given: Any) -> Any:
    # An option given once stays text: its dataclass knows whether commas separate items there.
    return given[0] if isinstance(given, list) and len(given) == 1 else given
