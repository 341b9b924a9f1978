"""`learn` and `predict`."""

from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.cli.options import ModelFile, NoReport, OutFolder
from foreload.data.options import ReadOptions
from foreload.errors import InputError
from foreload.tables.settings import METRICS, LearnSettings
from foreload.wording import listed

Table = Annotated[
    str, typer.Argument(metavar="TABLE", help="A CSV, Excel or Parquet file, or a database URL.")
]
Reading = Annotated[ReadOptions, "ignore", "sheet", "decimal", "date_order", "query", "encoding"]


def learn(
    table: Table,
    out: OutFolder,
    settings: LearnSettings,
    reading: Reading,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")] = "",
    jobs: Annotated[int, typer.Option(metavar="NUMBER", help="Processes; -1 for all cores.")] = 1,
    no_report: NoReport = False,
) -> None:
    """Race a dozen model families on a table, and save the winner with a report."""
    from foreload import tables
    from foreload.data.tables import read_table
    from foreload.jobs.tables import check_folder, write_results
    from foreload.report import table_scores

    check_folder(out)
    if not target:
        names = list(read_table(table, reading))
        raise InputError(
            f"Name the column to predict with --target. The columns are {listed(names, 40)}.",
            {"target": names[-1]},
        )
    with output.progress_bars():
        model = tables.learn(table, target, settings, reading, jobs=jobs)
    output.note(table_scores.task(model), *model.notes)
    output.result(f"Cross-validated on {model.folds} folds, by {METRICS[model.metric]}:")
    output.result_table(*table_scores.leaderboard(model))
    output.result("", table_scores.verdict(model), table_scores.held_out_line(model))
    with output.progress_bars():
        paths = list(write_results(model, out, report=not no_report))
    if not no_report and {"game", "combi"} & set(model.leaderboard["model"]):
        output.result("The report has equations, also to download.")
    output.written(paths)


def predict(
    model: ModelFile,
    table: Table,
    reading: Reading,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A CSV file, or a folder for predictions.csv. Default: print."
        ),
    ] = None,
    family: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Answer with this family, such as game, not the winner."),
    ] = None,
) -> None:
    """Apply a model from `learn` to new rows, with credibility and intervals or probabilities."""
    from foreload.data.writing import csv_chunks, write_csv
    from foreload.jobs.tables import predict_table

    if not isinstance(model, Path):
        raise InputError("A store holds only forecasting models. Give the file that learn wrote.")
    if out is not None:
        out = out / "predictions.csv" if out.is_dir() or not out.suffix else out
        if out.exists() and any(Path(p).exists() and out.samefile(p) for p in (model, table)):
            raise InputError(f"--out would replace {out}, which is an input. Name another file.")
    frame, notes = predict_table(model, table, reading, family)
    output.note(*notes)
    if out is not None:
        write_csv(frame, out)
        output.written([out])
        return
    for chunk in csv_chunks(frame):
        output.result(chunk.decode().removesuffix("\n"))
