"""Read, run and write for a table: the steps behind `learn` and `predict`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from foreload import store
from foreload.data.options import ReadOptions
from foreload.data.writing import write_csv
from foreload.errors import InputError, ModelFileError
from foreload.forecasting.storage.address import MODEL
from foreload.report.table_scores import held_out_table
from foreload.tables.model import TableModel
from foreload.tables.saving import KIND, load

REPORT_FILE, LEADERBOARD, HELD_OUT = "report.html", "leaderboard.csv", "held_out.csv"


def check_folder(folder: Path) -> None:
    """Refuse, before any work is done, a folder in which the results would destroy something."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give `out` a folder.")
    with suppress(ModelFileError):
        if store.kind_of(folder / MODEL) == KIND:
            return
    if (folder / MODEL).exists():
        raise InputError(
            f"{folder / MODEL} is not a table model, and learn would replace it. "
            "Give `out` another folder."
        )


def write_results(model: TableModel, folder: Path, report: bool) -> Iterator[Path]:
    """Write the model, its scores and the report, and yield each path when it is done."""
    model.save(folder / MODEL)
    yield folder / MODEL
    for name, table in {LEADERBOARD: model.leaderboard, HELD_OUT: held_out_table(model)}.items():
        write_csv(table, folder / name)
        yield folder / name
    if report:
        from foreload.report.page import write_page
        from foreload.report.table import table_page

        write_page(table_page(model, [LEADERBOARD, HELD_OUT]), folder / REPORT_FILE)
        yield folder / REPORT_FILE


def predict_table(
    model_path: Path, source: object, reading: ReadOptions, family: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The table with the model's answers beside it, and notes on what was amiss."""
    model = load(model_path)
    frame = model.read(source, reading)
    answers = model.answer(frame, family)
    notes = answers.attrs.pop("notes")
    # A column of the user's, such as "low", keeps its name and its values.
    while taken := [name for name in answers if name in frame]:
        answers = answers.rename(columns={name: f"model_{name}" for name in taken})
    return pd.concat([frame, answers], axis=1), notes
