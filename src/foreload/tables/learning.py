"""`learn`: from a table to a tested model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from foreload import progress
from foreload.data.options import ReadOptions
from foreload.data.tables import read_table
from foreload.errors import InputError
from foreload.notes import Note
from foreload.tables.families import candidates, title
from foreload.tables.fitted import Fitted
from foreload.tables.importance import permutation_importance
from foreload.tables.model import HeldOut, TableModel
from foreload.tables.race import choose_recipe, race
from foreload.tables.scores import choose_metric
from foreload.tables.screening import screen
from foreload.tables.settings import LearnSettings
from foreload.threads import one_thread
from foreload.wording import counted

HELD_OUT_PARTS = 5
# Cross-validated answers kept to judge new rows by: each new row is compared with all of them.
REFERENCE_ROWS = 5000
# With fewer held-out rows than this, their score is mostly luck.
FEW_HELD_OUT = 30


@one_thread()
def learn(
    table: Any,
    target: str,
    settings: LearnSettings | None = None,
    reading: ReadOptions | None = None,
    *,
    task: str | None = None,
    effort: str | None = None,
    models: Sequence[str] | None = None,
    metric: str | None = None,
    ignore: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    descent: str | None = None,
    least_squares: str | None = None,
    seed: int | None = None,
    jobs: int = 1,
    **read_options: Any,
) -> TableModel:
    """Race the model families on a table, and fit the winner.

    A fifth of the rows is set aside first, the latest if they are in time order. It is used only to
    score the winner, which is then fitted again to all rows.

    Args:
        table: A data frame, a path or a database URL.
        target: The column to predict.
        settings: The values of the options that are left as None.
        reading: How to read a file or a database.
        task: "regression" or "classification". By default it is told from the target.
        effort: "fast", "standard" (the default) or "thorough".
        models: The families to race, such as `["game", "linear"]`. By default, all.
        metric: What picks the winner. By default "rmse", "accuracy" or "f_score".
        ignore: Columns to leave out.
        categorical: Columns of numbers that are codes, not amounts.
        keep: Columns to use although they look like identifiers.
        descent: "batch", "mini-batch" (the default) or "stochastic", for gradient descent.
        least_squares: "ols" (the default), "wls" or "gls", for the coefficient table.
        seed: The same table and seed give the same result.
        jobs: Processes for the race, or -1 for one on each core. The result is the same.
        **read_options: Fields of `ReadOptions`, such as `sheet`, `query` or `decimal`.

    Returns:
        The fitted winner, with the leaderboard and its held-out scores.

    Examples:
        `learn("buildings.csv", "use", effort="fast").predict("new.csv")`
    """
    if jobs == 0:
        raise InputError("`jobs` is the number of processes, or -1 for one on each core.")
    given = _given(task=task, effort=effort, models=models, metric=metric, seed=seed, keep=keep)
    given |= _given(categorical=categorical, descent=descent, least_squares=least_squares)
    settings = replace(settings or LearnSettings(), **given)
    reading = (reading or ReadOptions()).updated(**_given(ignore=ignore), **read_options)
    labels = [*settings.categorical, *[str(target)] * (settings.task == "classification")]
    frame = read_table(table, reading, text=labels)
    found, frame.attrs = frame.attrs, {}  # pandas would copy them at every step.
    examples, notes = screen(frame, str(target), settings)
    metric = choose_metric(examples, settings.metric)
    names = candidates(settings.models, bool(examples.classes))

    parts = examples.folds(HELD_OUT_PARTS, settings.seed)
    training, held_out = examples.take(parts < parts.max()), examples.take(parts == parts.max())
    raced = training.sample(settings.budget.race_rows, settings.seed)
    result = race(raced, names, metric, settings, jobs)
    winner = result.leaderboard["model"].iloc[0]

    step = f"Testing and fitting {title(winner, bool(examples.classes))}"
    progress.report(step, 0)
    recipe = choose_recipe(training, metric, settings)
    tested = Fitted(winner, recipe, training, settings)
    answers = tested.answers(held_out.X)
    importance = permutation_importance(tested, held_out, settings.seed)
    progress.report(step, 0.5)
    fitted = Fitted(winner, recipe, examples, settings)
    progress.report(step, 1)

    notes = [*found["notes"], *notes, *result.notes]
    if len(raced) < len(training):
        text = f"The race ran on a sample of {len(raced):,} rows, which `effort` sets."
        notes.append(Note("race-sampled", text, rows=len(raced)))
    if fitted.limits:
        text = f"To stay quick, the saved model uses {' and '.join(fitted.limits)}."
        notes.append(Note("model-limited", text, limits=fitted.limits))
    if len(held_out) < FEW_HELD_OUT:
        text = f"With only {counted(len(held_out), 'row')} held out, the score is a rough guide."
        notes.append(Note("few-held-out", text, "warning", rows=len(held_out)))
    if winner == "baseline":
        text = "No model beat ignoring the inputs: they say little about the target."
        notes.append(Note("no-skill", text, "warning"))
    reference = slice(None, None, -(-len(result.tested) // REFERENCE_ROWS))
    return TableModel(
        settings=settings,
        examples=examples,
        recipe=recipe,
        fitted=fitted,
        metric=metric,
        folds=result.folds,
        leaderboard=result.leaderboard,
        held_out=HeldOut(held_out.y, answers),
        shares=importance,
        reference=result.tested.take(reference),
        reference_answers=result.answers[reference],
        notes=notes,
        date_order=reading.date_order or found.get("date_order"),
    )


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
