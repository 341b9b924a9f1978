"""What an analysis hands back, and how that is kept for the client to fetch."""

import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, Field

from foreload import wording
from foreload.server.answers import Noted, Remarks, Rows

MOST_ROWS = 1000  # Of a table to be shown. The files hold them all.
FILES, _ARCHIVE, _OVERVIEW = "files", "result.zip", "overview"


class ShownTable(BaseModel):
    """A table in words, as the report has it."""

    title: str
    headings: list[str]
    numeric: list[bool]
    cells: list[list[str]]
    folded: bool = Field(
        default=True, description="A page may fold it away, unless it is the first."
    )
    left_out: int = Field(description="Further rows, which only the files have.")


class SeriesHeadline(BaseModel):
    series: str
    answer: str = Field(description="In a sentence or two.")
    doubts: list[str] = Field(default=[], description="Why it cannot be relied on.")
    expired: bool = Field(default=False, description="Its whole period has passed.")


class SeriesResult(SeriesHeadline, Noted):
    warnings: list[str] = Field(default=[], description="To be read before acting.")
    notes: list[str] = Field(default=[], description="What was assumed.")
    timezone: str | None = None
    unit: str | None = None
    rows: Rows = Field(default=[], description="By period, to be drawn.")
    levels: dict[str, float] = Field(default={}, description="Limits to draw, by name.")
    tables: list[ShownTable]


class Overview(Remarks):
    series: list[SeriesHeadline] = Field(description="The most urgent first.")
    files: list[str] = Field(description="Those that the command line writes.")


@dataclass(frozen=True)
class Findings:
    """Of one analysis. `failures` says why each other series has no result."""

    series: Iterable[SeriesResult]
    failures: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


def shown(
    title: str, frame: pd.DataFrame, formats: Mapping[str, str] | None = None, folded: bool = True
) -> ShownTable:
    """`formats` are those of `wording.cells`, by column."""
    columns = [wording.cells(frame[n][:MOST_ROWS], (formats or {}).get(n)) for n in frame]
    return ShownTable(
        title=title,
        headings=list(frame),
        numeric=[kind.kind in "fiu" for kind in frame.dtypes],
        cells=[list(row) for row in zip(*columns, strict=True)],
        folded=folded,
        left_out=max(len(frame) - MOST_ROWS, 0),
    )


def keep(folder: Path, findings: Findings) -> None:
    """Write each series' result apart, so that one of a fleet is read without the others."""
    headlines = []
    with zipfile.ZipFile(folder / _ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, one in enumerate(findings.series):
            archive.writestr(str(number), one.model_dump_json())
            headlines.append(
                SeriesHeadline(**one.model_dump(include={*SeriesHeadline.model_fields}))
            )
        overview = Overview(
            series=headlines,
            files=sorted(path.name for path in (folder / FILES).glob("[!.]*")),
            failures=dict(findings.failures),
            notes=list(findings.notes),
        )
        archive.writestr(_OVERVIEW, overview.model_dump_json())


def read(folder: Path, number: int | None = None) -> bytes | None:
    """The `Overview` as JSON, or the `SeriesResult` at this place in it, if there is one."""
    name = _OVERVIEW if number is None else str(number)
    with zipfile.ZipFile(folder / _ARCHIVE) as archive:
        return archive.read(name) if name in archive.namelist() else None
