"""Predictions of table models."""

import json
from functools import partial
from typing import Annotated, Literal

import pandas as pd
from fastapi import APIRouter, File, Response

from foreload.data.options import ReadOptions
from foreload.server import answers, forms, tasks
from foreload.server.access import changes_nothing
from foreload.server.folder import TABLE
from foreload.server.service import Shared, also, formatted

router = APIRouter(prefix="/models/{name}/predictions", tags=["predictions"])
Format = Literal["json", "csv"]
NOTES_IN_HEADER, NOTE_LENGTH = 6, 200  # Proxies refuse long headers.


@router.post("", response_model=answers.Table, responses=also("csv"))
@changes_nothing
def predict_rows(
    name: str, table: forms.TableRows, service: Shared, format: Format = "json"
) -> Response:
    """The model's answer for each row, in order."""
    served = service.folder.open(name, TABLE)
    with service.workers.turn(), served.in_use:
        found = served.model.predict(forms.frame_of(table.rows))
    return _answer(found, found.attrs.pop("notes"), format)


@router.post("/upload", response_model=answers.Table, responses=also("csv"))
@changes_nothing
def predict_file(
    name: str, form: Annotated[forms.TableFile, File()], service: Shared, format: Format = "json"
) -> Response:
    """The uploaded table with the model's answers beside it, as `foreload predict` gives it."""
    served, reading = service.folder.open(name, TABLE), forms.settings_of(ReadOptions, form)
    with service.scratch() as scratch:
        work = partial(tasks.predict, served.location, scratch.save(form.file), reading)
        return _answer(*service.workers.run(work, scratch.path), format)


def _answer(frame: pd.DataFrame, notes: list[str], format: Format) -> Response:
    if format == "json":
        table = answers.Table(notes=notes, rows=answers.records(frame))
        return formatted(table.model_dump_json(), format)
    response = formatted(answers.csv_bytes(frame), format)
    shortened = [note[:NOTE_LENGTH] for note in notes[-NOTES_IN_HEADER:]]
    response.headers["Foreload-Notes"] = json.dumps(shortened)  # CSV has no place for them.
    return response
