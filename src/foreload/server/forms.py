"""What requests may hold. Types, defaults and descriptions come from the settings dataclasses.

The library takes some text for a path or a database URL. So an option is offered here only by
name, files come only as uploads, and rows only as JSON objects.
"""

import re
from collections.abc import Collection
from dataclasses import Field as Declared
from dataclasses import fields
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import pandas as pd
from fastapi import UploadFile
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from foreload.data.limits import check
from foreload.data.options import ReadOptions
from foreload.decisions import DecisionSettings
from foreload.errors import InputError
from foreload.forecasting.config.settings import Settings
from foreload.jobs.routine import PLACE, ROUTINE
from foreload.tables.settings import LearnSettings

T = TypeVar("T")

FIRST_YEAR, LAST_YEAR = 1800, 2199
MAX_CELLS = 2_000_000  # Rows that each name other columns would make a huge, empty table.

_POINT_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")

UPLOADED_SETTINGS = ("events", "hierarchy", "locations")
_FORMAT = ("date_order", "decimal", "sheet", "encoding")
_READING = (
    *("target", "time", "series", "ignore", "unit", "timezone", "utc_offset", "stamps"),
    *("cumulative", "compare", "estimated", "country", "step", "resample", *_FORMAT),
    *("sum", "where", "hold", "weather_options"),
)
_FORECASTING = (
    *("horizon", "issue_at", "every", "latency", "known", "country", "holidays", "day_labels"),
    *("quantiles", "effort", "models", "min", "max", "clean", "seed", "keep_issued"),
    *("location", "weather_from"),  # Never an address: only the server's own settings give one.
)
_LEARNING = (
    *("task", "categorical", "keep", "models", "metric", "effort", "descent", "least_squares"),
    "seed",
)


def _checked_time(text: str) -> str:
    try:
        if FIRST_YEAR <= datetime.fromisoformat(text).year <= LAST_YEAR:
            return text
    except ValueError:
        pass
    raise ValueError(
        f"Write a time from {FIRST_YEAR} to {LAST_YEAR} as 2025-03-30T10:00 or "
        "2025-03-30T10:00+02:00; in a URL, + is %2B"
    )


def _exact(cell: Any) -> Any:
    """A long whole number becomes text: as a float, a meter's 18-digit code would be another's."""
    return str(cell) if isinstance(cell, int) and abs(cell) > 2**53 else cell


Text = Annotated[str, Field(max_length=2000)]
Time = Annotated[Text, AfterValidator(_checked_time), Field(examples=["2025-03-30T10:00"])]
Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Rows = list[dict[Text, Annotated[Text | int | float | bool | None, BeforeValidator(_exact)]]]

_PLAIN: dict[Any, Any] = {str: Text, float: Number, int: Annotated[int, Field(ge=0, lt=2**31)]}
_BY_METAVAR: dict[str | None, Any] = {
    "TIME": Time,
    "VALUES": Number | Text | dict[Time, Number],
    "FILE": dict[Text, dict[Literal["upper", "lower"], Number]],
}


class Strict(BaseModel):
    """A mistyped field is refused rather than passed over."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Issue(Strict):
    now: Time | None = Field(default=None, description="The issue time. Default: the clock.")
    start: Time | None = Field(
        default=None, description="The first interval. Default: the issue time."
    )


class _Intake(Issue):
    forecast: bool = Field(default=True, description="Issue a forecast once the rows are stored.")


class NewRows(_Intake):
    readings: Rows = Field(
        default=[], description="With the columns of the file that the model read."
    )
    weather: Rows = Field(default=[], description="A time and drivers; with issued_at, a vintage.")


class _NewFiles(_Intake):
    file: UploadFile | None = Field(default=None, description="New or revised readings.")
    weather: UploadFile | None = Field(default=None, description="New weather.")


class TableRows(Strict):
    rows: Rows = Field(min_length=1, description="Each has the model's input columns.")


class _File(Strict):
    file: UploadFile = Field(description="CSV, Excel or Parquet; it may be compressed.")


class _Files(_File):
    weather: UploadFile | None = Field(default=None, description="Drivers in a second file.")


class _Inspecting(_Files):
    table: bool = Field(default=False, description="Read it as a table with no time axis.")


class _Replacing(Strict):
    overwrite: bool = Field(
        default=False, description="Replace a model of this name. That one can be restored."
    )


class _Training(_Files, _Replacing):
    events: UploadFile | None = Field(
        default=None, description="Periods to ignore, add to or scale."
    )
    hierarchy: UploadFile | None = Field(default=None, description="Which series sum to which.")
    locations: UploadFile | None = Field(default=None, description="Where each series is.")
    now: Time | None = Field(
        default=None, description="Default: the last reading's end plus the latency."
    )
    start: Time | None = Field(
        default=None, description="The first interval. Default: the issue time."
    )


class _Learning(_File, _Replacing):
    target: Text = Field(description="The column to predict.")


def form_of(name: str, base: type[BaseModel], offered: dict[Any, Collection[str]]) -> Any:
    declared = [f for kind, names in offered.items() for f in fields(kind) if f.name in names]
    options: dict[str, Any] = {option.name: field_of(option) for option in declared}
    return create_model(name, __base__=base, **options)


def field_of(option: Declared[Any]) -> tuple[Any, Any]:
    """A field that is None unless it is given, so that the dataclass supplies the default."""
    kind: Any = option.type
    text, metavar = option.metadata["help"], option.metadata.get("metavar")
    if get_origin(kind) in (Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    if option.name == "holidays":
        kind, text = list[date], "Your own special days."
    elif metavar in _BY_METAVAR:
        kind, text = _BY_METAVAR[metavar], text.replace("FILE or FILE#COLUMN", "values by time")
    elif choices := option.metadata.get("choices"):
        kind = Literal[choices]
    elif get_origin(kind) is tuple:
        kind = list[Text]
    if option.default not in (None, ()):
        text += f" Default: {option.default}."
    return _PLAIN.get(kind, kind) | None, Field(None, description=text)


Inspecting = form_of("Inspecting", _Inspecting, {ReadOptions: _READING, Settings: ROUTINE})
Routine = form_of("NewRoutine", Strict, {Settings: (*ROUTINE, *PLACE)})
Training = form_of("Training", _Training, {ReadOptions: _READING, Settings: _FORECASTING})
NewFiles = form_of("NewFiles", _NewFiles, {ReadOptions: ("time", *_FORMAT)})
Learning = form_of(
    "Learning", _Learning, {ReadOptions: ("ignore", *_FORMAT), LearnSettings: _LEARNING}
)
TableFile = form_of("TableFile", _File, {ReadOptions: _FORMAT})


def decision_form(kind: type[DecisionSettings]) -> Any:
    names = [option.name for option in fields(kind) if option.name != "telemetry"]  # Only a file.
    return form_of(kind.kind.title(), Strict, {kind: names})


def given(kind: Any, form: BaseModel) -> dict[str, Any]:
    """The fields of the dataclass `kind` that `form` sets. Uploads are not among them."""
    found = {}
    for option in fields(kind):
        value = getattr(form, option.name, None)
        if isinstance(value, list):
            value = [str(item) for item in value if item != ""] or None
            # An option given once stays text: its dataclass knows whether commas part it.
            value = value[0] if value and len(value) == 1 else value
        if value not in (None, "") and option.name not in UPLOADED_SETTINGS:
            found[option.name] = value
    return found


def settings_of(kind: type[T], form: BaseModel) -> T:
    settings = kind(**given(kind, form))
    if isinstance(settings, DecisionSettings) and settings.files:
        raise InputError(
            f"{settings.files[0]} takes a number, a tariff such as '40,mon-fri 07:00-23:00=90', or "
            'values by time such as {"2025-03-30T10:00": 40}. A request cannot name a file.'
        )
    return settings


def routine_of(form: BaseModel) -> dict[str, Any]:
    """The settings that a `Routine` names. One that is null or empty gets its default."""
    if not (values := form.model_dump(exclude_unset=True)):
        raise InputError("There is nothing to change. Send at least one field.")
    return {name: value or getattr(Settings, name) for name, value in values.items()}


def frame_of(rows: Rows) -> pd.DataFrame | None:
    columns = len({name for row in rows for name in row})
    check("columns", columns)
    if columns * len(rows) > MAX_CELLS:
        raise InputError(f"The rows make more than {MAX_CELLS:,} cells. Upload them as a file.")
    return pd.DataFrame(rows) if rows else None


def check_numbers(posted: pd.DataFrame, reading: ReadOptions) -> None:
    """A program that quotes "9.412" means a decimal point; the model's file meant thousands."""
    for name, cells in posted.items():
        if name == reading.series or name in reading.ignore:
            continue
        for cell in cells:
            if isinstance(cell, str) and _POINT_OR_THOUSANDS.fullmatch(cell.strip()):
                raise InputError(
                    f"{name!r} has the text {cell!r}, which reads two ways, as the model's file "
                    "had decimal commas. Send it as a JSON number, without quotes."
                )
