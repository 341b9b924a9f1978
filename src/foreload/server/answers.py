"""What the routes answer with, as the OpenAPI schema describes it."""

import math
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, computed_field, model_validator

from foreload.data.writing import csv_chunks
from foreload.jobs.routine import Suggestion
from foreload.notes import Note, Severity

Rows: TypeAlias = list[dict[str, Any]]
MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "html": "text/html"}


class Status(BaseModel):
    version: str
    token_required: bool
    max_upload: int = Field(description="Megabytes.")


class Listed(BaseModel):
    name: str
    kind: str | None = Field(description="forecaster or table; null if the file cannot be read.")
    changed: datetime


class Message(BaseModel):
    """A note, warning or failure as data."""

    code: str = Field(description="What kind of thing is said. It outlasts any rewording.")
    severity: Severity
    message: str
    fields: dict[str, Any] = Field(description="The facts in the message.")


class Noted(BaseModel):
    messages: list[Message] = Field(default=[], description="The texts of this answer, as data.")

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, given: Any) -> Any:
        """Every `Note` among the values. One that is listed under a series gets its name."""
        if not isinstance(given, dict) or "messages" in given:
            return given
        found = []
        for value in given.values():
            listed = enumerate(value if isinstance(value, list | tuple) else [value])
            for key, note in value.items() if isinstance(value, dict) else listed:
                if isinstance(note, Note):
                    series = {"series": key} if isinstance(key, str) else {}
                    found.append(note.to_dict() | {"fields": note.fields | series})
        return given | {"messages": found}


class Remarks(Noted):
    notes: list[str] = Field(default=[], description="What was assumed, revised or left out.")
    failures: dict[str, str] = Field(
        default={}, description="Why each series without a forecast has none."
    )


class Job(Remarks):
    id: str
    model: str
    submitted: datetime = Field(default_factory=lambda: datetime.now(UTC))
    state: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    task: str = Field(default="", description="The step in hand.")
    share_done: float = Field(default=0, description="Of that step, from 0 to 1.")
    error: str | None = None
    suggested: dict[str, Any] = {}

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "running")


class Inspected(Noted):
    unresolved: str | None = Field(
        default=None, description="What must be settled before training."
    )
    suggested: dict[str, Any] = Field(default={}, description="Fields that would settle it.")
    series: Rows = Field(default=[], description="As in `foreload inspect --json`.")
    notes: list[str] = []
    repairs: int = Field(default=0, description="How many faults cleaning found.")
    outline: list[float | None] = Field(
        default=[], description="The first series, averaged for a sketch."
    )
    columns: list[str] = []
    first_rows: list[list[str]] = []
    upload: Literal["file", "weather"] = Field(
        default="file", description="The one that `unresolved` is about."
    )
    routine: Suggestion = Suggestion()


class Routine(BaseModel):
    settings: dict[str, Any] = Field(description="As they can be set. Null is the default.")
    in_force: dict[str, str] = Field(description="The routine, with its defaults filled in.")
    suggested: Suggestion
    timezone: str | None
    configured: list[str] = Field(default=[], description="Those that foreload.toml sets.")


class Changed(BaseModel):
    """What a delivery changed of one kind, in all series together."""

    series: int = 0
    added: int = 0
    revised: int = 0
    first: datetime | None = None
    last: datetime | None = None


class Receipt(Remarks):
    stored: dict[str, int] = Field(
        default={}, description="Readings now on disk from this request."
    )
    refused: dict[str, str] = Field(default={}, description="Why a series' rows were not stored.")
    readings: Changed = Changed()
    weather: Changed = Changed()
    delivery: int | None = Field(default=None, description="Its number; null if nothing was new.")
    issued: bool = Field(default=False, description="Whether a new forecast was issued.")
    problem: str | None = Field(default=None, description="Why not, if one was asked for.")


class Preview(Receipt):
    revisions: Rows = Field(default=[], description="The readings that would change the most.")


class Finding(Message):
    subject: str
    check: str
    alarm: bool


class Health(BaseModel):
    """As `foreload monitor --json` prints it."""

    kind: str
    alarm: bool
    alarms: list[Finding]
    notes: list[Finding]
    rows: Rows


class Table(Noted):
    notes: list[str]
    rows: Rows = Field(description="The rows of the CSV file of the same command.")


class Numbered(BaseModel):
    number: int


class Adjusted(BaseModel):
    """An interval is scored if it began while the adjustment held, and has a sound reading."""

    listing: Rows = Field(description="Each adjustment, with who made it, why, and its scores.")
    scores: Rows = Field(description="By series: the mean absolute errors of both versions.")
    rows: Rows = Field(description="Both versions beside the reading, by adjustment and interval.")


class Forecast(Table):
    expired: bool = Field(description="The period that it covers has ended.")

    @computed_field(description="Some series has low credibility. The first notes say why.")
    def doubtful(self) -> bool:
        return any(message.code == "low-credibility" for message in self.messages)

    @computed_field(description="Some series is adjusted by hand. A note says how and why.")
    def adjusted(self) -> bool:
        return any(message.code == "adjusted" for message in self.messages)


class Decision(Table):
    advice: str
    warnings: list[str]
    unassessed: dict[str, str]
    summary: Rows
    details: dict[str, Rows]

    @computed_field(description="Some series' decision cannot be relied on. Its advice says why.")
    def doubtful(self) -> bool:
        return any(row["doubtful"] for row in self.summary)

    @computed_field(description="Some series' period has passed.")
    def expired(self) -> bool:
        return any(row["expired"] for row in self.summary)


def records(frame: pd.DataFrame) -> Rows:
    """Rows of plain JSON values: times are ISO 8601 with their offset, and NaN is null."""
    columns = [_cells(column) for _, column in frame.items()]
    names = [str(name) for name in frame.columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def csv_bytes(frame: pd.DataFrame) -> bytes:
    return b"".join(csv_chunks(frame))


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":  # Times repeat, and are slow to write.
        codes, times = pd.factorize(column)
        return np.array([*map(_plain, times), None], object)[codes].tolist()
    if column.dtype == np.float64:
        return [cell if math.isfinite(cell) else None for cell in column.tolist()]
    return [_plain(cell) for cell in column.tolist()]


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is pd.NaT or cell is pd.NA or (isinstance(cell, float) and not math.isfinite(cell)):
        return None
    return cell.isoformat() if hasattr(cell, "isoformat") else cell
