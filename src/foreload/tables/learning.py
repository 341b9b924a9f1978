"""`learn`: from a table to a tested model."""

from dataclasses import fields, replace
from typing import Any

from foreload import progress
from foreload.data.options import ReadOptions
from foreload.data.tables import read_table
from foreload.errors import InputError
from foreload.tables.families import entrants, title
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


def learn(
    table: Any,
    target: str,
    settings: LearnSettings | None = None,
    reading: ReadOptions | None = None,
    *,
    jobs: int = 1,
    **options: Any,
) -> TableModel:
    """Race the model families on `table` (a frame, path or database URL) and fit the winner.

    A fifth of the rows is set aside first, and is used only to score the winner, which is then
    fitted again to all rows. `options` are fields of `LearnSettings` or `ReadOptions`, such as
    `effort="fast"` or `ignore=["name"]`. `jobs` processes give the same result as one.
    """
    if jobs == 0:
        raise InputError("`jobs` is the number of processes, or -1 for one on each core.")
    own = {f.name: options.pop(f.name) for f in fields(LearnSettings) if f.name in options}
    settings = replace(settings or LearnSettings(), **own)
    reading = (reading or ReadOptions()).updated(**options)
    labels = [*settings.categorical, *[str(target)] * (settings.task == "classification")]
    frame = read_table(table, reading, text=labels)
    found, frame.attrs = frame.attrs, {}  # pandas would copy them at every step.
    with one_thread():  # Sums split over threads round differently.
        examples, notes = screen(frame, str(target), settings)
        metric = choose_metric(examples, settings.metric)
        names = entrants(settings.models, bool(examples.classes))

        parts = examples.folds(HELD_OUT_PARTS, settings.seed)
        training, held_out = examples.take(parts < parts.max()), examples.take(parts == parts.max())
        raced = training.sample(settings.budget.race_rows, settings.seed)
        result = race(raced, names, metric, settings, jobs)
        winner = result.leaderboard["model"].iloc[0]

        task = f"Testing and fitting {title(winner, bool(examples.classes))}"
        progress.report(task, 0)
        recipe = choose_recipe(training, metric, settings)
        tested = Fitted(winner, recipe, training, settings)
        answers = tested.answers(held_out.X)
        importance = permutation_importance(tested, held_out, settings.seed)
        progress.report(task, 0.5)
        fitted = Fitted(winner, recipe, examples, settings)
        progress.report(task, 1)

    notes = [*found["notes"], *notes, *result.notes]
    if len(raced) < len(training):
        notes.append(f"The race ran on a sample of {len(raced):,} rows, which `effort` sets.")
    if fitted.limits:
        notes.append(f"To stay quick, the saved model uses {' and '.join(fitted.limits)}.")
    if len(held_out) < FEW_HELD_OUT:
        notes.append(
            f"With only {counted(len(held_out), 'row')} held out, the score is a rough guide."
        )
    if winner == "baseline":
        notes.append("No model beat ignoring the inputs: they say little about the target.")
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
