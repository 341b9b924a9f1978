"""The report of `learn`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from foreload import progress
from foreload.notes import as_labels
from foreload.plots.accuracy import against_actual
from foreload.plots.explanations import shares_chart
from foreload.report import blocks, table_scores
from foreload.report.blocks import Block, Tile
from foreload.report.page import page
from foreload.report.table_ensemble import EQUATIONS_LINK, ensemble_sections
from foreload.tables.coefficients import Coefficients
from foreload.tables.families import FAMILIES
from foreload.tables.model import TableModel
from foreload.tables.scores import confusion
from foreload.tables.settings import METRICS
from foreload.wording import counted

MAX_BARS, MAX_TERMS, SHOWN_RULES = 10, 15, 8
_TASK = "Writing the report"
_STEPS = {
    "imputation": "Missing values",
    "encoding": "Categories",
    "outliers": "Outliers",
    "scaling": "Scaling",
    "pca": "Principal components",
    "balance": "Class balance",
}


def table_page(model: TableModel, files: Sequence[str] = ()) -> str:
    """The whole page. Families other than the winner are fitted for it, if they raced.

    `files` names the tables beside it.
    """
    progress.report(_TASK, 0)
    with progress.listening(None):
        ensembles = ensemble_sections(model)
        grave = [blocks.warning(note) for note in model.notes if note.severity != "note"]
        html = page(
            f"Predicting {model.examples.target.name}",
            blocks.first_screen(
                _tiles(model), *grave, _held_out(model), EQUATIONS_LINK if ensembles else None
            ),
            _leaderboard(model),
            *ensembles,
            _rules(model),
            blocks.section(
                "Coefficients", *(_coefficients(model, c) for c in model.coefficients())
            ),
            blocks.assumptions([table_scores.task(model), *model.notes]),
            kind="Table model",
            summary=table_scores.verdict(model),
            files=files,
        )
    progress.report(_TASK, 1)
    return html


def _tiles(model: TableModel) -> list[Tile]:
    """The held-out scores, first the one that decided the race."""
    low, high = (table_scores.shown(model.metric, end) for end in model.score_range)
    remarks = {model.metric: f"90% range {low} to {high}"}
    names = [model.metric, *(name for name in model.scores if name != model.metric)]
    return [
        Tile(
            METRICS[name],
            table_scores.shown(name, model.scores[name]),
            remarks.get(name, "on held-out rows"),
        )
        for name in names
    ]


def _leaderboard(model: TableModel) -> Block:
    sees = FAMILIES[model.winner].sees
    recipe = model.recipe if sees == "scaled" else model.recipe.readable()
    steps = [f"{_STEPS[gene]}: {choice}" for gene, choice in asdict(recipe).items()]
    return blocks.section(
        "The race",
        blocks.paragraph(
            f"Cross-validated on {counted(model.folds, 'fold')} without the held-out rows, and "
            f"ranked by {METRICS[model.metric]}. The first place is partly luck, so quote the "
            "scores above."
        ),
        blocks.table(*table_scores.leaderboard(model), highlight=[0]),
        blocks.folded("The winner's preprocessing", blocks.bullets(steps if sees != "raw" else [])),
    )


def _held_out(model: TableModel) -> Block:
    y, answers, classes = model.held_out.y, model.held_out.answers, model.examples.classes
    if classes:
        counts = pd.DataFrame(confusion(y, answers), columns=[f"Called {c}" for c in classes])
        counts.insert(0, "Actual", classes)
        fit = blocks.join(blocks.table(counts), blocks.remark("The held-out rows, by class."))
    else:
        fit = blocks.figure(
            against_actual(y, answers[:, 0]),
            "The held-out rows. A perfect prediction lies on the line.",
        )
    return blocks.columns(fit, _importance(model))


def _importance(model: TableModel) -> Block:
    shares = model.importance[lambda share: share > 0].head(MAX_BARS)
    if shares.empty:
        return None
    caption = "Each input's share of the error that shuffling it adds."
    return blocks.figure(shares_chart(shares), caption)


def _rules(model: TableModel) -> Block:
    parts: list[Block] = []
    for name in ("cart", "c45"):
        if name not in set(model.leaderboard["model"]) or (rules := model.rules(name)).empty:
            continue
        rules = rules.rename(columns={"if": "IF", "then": "THEN", "rows": "Rows", "right": "Right"})
        first, rest = rules[:SHOWN_RULES], rules[SHOWN_RULES:]
        parts += [
            blocks.heading(FAMILIES[name].title),
            blocks.table(first, {"Right": ".0%"}),
            blocks.folded(f"{len(rest):,} narrower", blocks.table(rest, {"Right": ".0%"})),
        ]
    rows = "training rows" + ", with those added for balance" * (model.recipe.balance != "none")
    lead = f"One rule for each leaf of a tree, the widest first. The counts are of {rows}."
    if "c45" in set(model.leaderboard["model"]) and np.isnan(model.examples.X).any():
        lead += " C4.5 shares a row with a missing value among its branches."
    return blocks.section("Rules", blocks.paragraph(lead), *parts) if parts else None


def _coefficients(model: TableModel, table: Coefficients) -> Block:
    terms = table.terms.rename(
        columns={
            "term": "Term",
            "coefficient": "Coefficient",
            "std_error": "Std. error",
            "statistic": "z" if model.examples.classes else "t",
            "p_value": "p",
            "low": "95% from",
            "high": "to",
        }
    )
    checks = pd.DataFrame(table.checks, columns=["Test", "Statistic", "p", "Reading"])
    checks["Reading"] = checks["Reading"].map(as_labels)
    formats = dict.fromkeys(terms.select_dtypes(np.number), "z,.4g")
    formats |= {"t": "z.2f", "z": "z.2f", "p": ".2g", "Statistic": ",.2f"}
    return blocks.join(
        blocks.heading(f"{table.method}: {table.outcome}"),
        blocks.table(terms[:MAX_TERMS], formats),
        blocks.folded("More terms", blocks.table(terms[MAX_TERMS:], formats)),
        blocks.table(checks, formats),
        *(blocks.remark(as_labels(note)) for note in table.notes),
    )
