"""A learned table model: its predictions, its scores and what it can show of itself."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.atomic import PathLike
from foreload.data.options import ReadOptions
from foreload.data.tables import read_table
from foreload.data.vocabulary import match_column
from foreload.errors import InputError
from foreload.notes import Note
from foreload.tables.credibility import CredibilityModel
from foreload.tables.examples import Examples
from foreload.tables.families import title
from foreload.tables.fitted import Fitted
from foreload.tables.preprocessing import Recipe
from foreload.tables.settings import METRICS, LearnSettings
from foreload.threads import one_thread
from foreload.wording import counted, listed

if TYPE_CHECKING:
    from foreload.learners.equations import Equations
    from foreload.tables.coefficients import Coefficients


@dataclass(frozen=True)
class HeldOut:
    """Rows that had no part in choosing or fitting the winner, and what it answered for them."""

    y: Floats
    answers: Floats


@dataclass(eq=False, repr=False)
class TableModel:
    """The result of `learn`: the winning model, its scores, and what it can show of itself.

    Attributes:
        leaderboard: Each family's cross-validated scores, best first.
        notes: What was assumed or left out, and what makes the scores doubtful.
        examples: All training rows; `examples.to_frame()` spells them out.
        reference: Cross-validated rows, by whose errors the credibility of new rows is judged.

    Examples:
        `model.predict(new)[["prediction", "low", "high"]]`
    """

    settings: LearnSettings
    examples: Examples
    recipe: Recipe
    fitted: Fitted
    metric: str
    folds: int
    leaderboard: pd.DataFrame
    held_out: HeldOut
    shares: Floats
    reference: Examples
    reference_answers: Floats
    notes: list[Note]
    date_order: str | None = None  # Of the training table; a few new rows seldom show theirs.
    changed: bool = False  # Fitting it again on loading gave other answers than it was saved with.

    def __repr__(self) -> str:
        score = f"held-out {METRICS[self.metric]} {self.scores[self.metric]:.3g}"
        return f"<TableModel: {self.title} for {self.examples.target.name!r}, {score}>"

    def _repr_html_(self) -> str:
        table = self.leaderboard.to_html(index=False, float_format="{:.3g}".format)
        return f"<p>{escape(repr(self)[1:-1])}</p>{table}"

    @property
    def winner(self) -> str:
        """The winning family, as `models=` names it."""
        return self.fitted.name

    @property
    def title(self) -> str:
        return title(self.winner, bool(self.examples.classes))

    @property
    def scores(self) -> dict[str, float]:
        """The winner's scores on the held-out rows: the ones to quote."""
        from foreload.tables.scores import score

        return score(self.held_out.y, self.held_out.answers, len(self.examples.columns))

    @cached_property
    def score_range(self) -> tuple[float, float]:
        """A 90% interval for `scores[metric]`."""
        from foreload.tables.scores import score_range

        return score_range(self.held_out.y, self.held_out.answers, self.metric, self.settings.seed)

    @property
    def importance(self) -> pd.Series:
        """Each input's share of the held-out error that shuffling it adds, largest first."""
        names = [column.name for column in self.examples.columns]
        return pd.Series(self.shares, names).sort_values(ascending=False, kind="stable")

    def predict(self, table: Any, *, family: str | None = None, **reading: Any) -> pd.DataFrame:
        """Predict the target for new rows.

        Args:
            table: A data frame, a path or a database URL, with the columns of training.
            family: Another family of the leaderboard to answer, such as "game", which the
                report's sliders show. It is fitted first, and has no interval or credibility.
            **reading: Fields of `ReadOptions`.

        Returns:
            For each row: `prediction`; `low` and `high` (a 90% interval) for a number, or
            `p(CLASS)` for each class; and `credibility`, from 0 to 1. `attrs["notes"]` says what
            was amiss.
        """
        answers = self.answer(self.read(table, ReadOptions().updated(**reading)), family)
        return answers.set_axis(table.index) if isinstance(table, pd.DataFrame) else answers

    def read(self, table: Any, reading: ReadOptions) -> pd.DataFrame:
        """`table` as typed columns; the model's categories stay text."""
        categories = [column.source for column in self.examples.columns if column.levels]
        order = reading.date_order or self.date_order
        return read_table(table, reading, text=categories, date_order=order)

    def answer(self, frame: pd.DataFrame, family: str | None = None) -> pd.DataFrame:
        """`predict` for a frame that `read` returned."""
        if family is not None and family not in (raced := list(self.leaderboard["model"])):
            raise InputError(f"`family` must be one that raced: {listed(raced, 20)}.")
        X = self.inputs(frame)
        with one_thread():
            notes = [*frame.attrs.get("notes", ()), *self._differences(X)]
            answers = self.rival(family or self.winner).answers(X)
            trust = self._credibility(X, answers)
        columns: dict[str, Any]
        if trust.half_width is None:
            classes = self.examples.classes
            columns = {"prediction": self.examples.target.typed_levels()[answers.argmax(axis=1)]}
            columns |= {f"p({name})": p for name, p in zip(classes, answers.T, strict=True)}
        else:
            value, floor = answers[:, 0], 0 if self.examples.y.min() >= 0 else -np.inf
            low, high = np.maximum(value - trust.half_width, floor), value + trust.half_width
            columns = {"prediction": value, "low": low, "high": high}
        result = pd.DataFrame(columns, index=frame.index)
        result["credibility"] = trust.credibility
        if family not in (None, self.winner):  # Those rest on the errors of the winner.
            result = result.drop(columns=["low", "high", "credibility"], errors="ignore")
            text = f"The answers are {family}'s. Only the winner has intervals and credibility."
            notes.append(Note("other-family", text, family=family))
        if self.changed:
            text = (
                "The model was fitted again under other library versions, and its answers have "
                "changed. Learn it again to renew its scores."
            )
            notes.append(Note("answers-changed", text, "warning"))
        result.attrs["notes"] = notes
        return result

    def inputs(self, frame: pd.DataFrame) -> Floats:
        """New rows in the form of `examples.X`."""
        columns, names = self.examples.columns, list(frame.columns)
        sources = dict.fromkeys(column.source for column in columns)
        # A near match must not be another input: "flow" may not stand in for "Flow".
        spare = [name for name in names if name not in sources]
        matches = {name: name if name in frame else match_column(name, spare) for name in sources}
        if absent := [source for source, match in matches.items() if match is None]:
            raise InputError(
                f"The model needs {listed(absent)}, and the table has {listed(names)}. "
                "Add each missing column; its cells may be blank."
            )
        found = {source: frame[match] for source, match in matches.items()}
        X = np.array([column.values(found[column.source]) for column in columns]).T
        for column, values in zip(columns, X.T, strict=True):
            unread = not column.levels and np.isnan(values).all()
            if unread and len(cells := found[column.source].dropna()) > 1:
                raise InputError(
                    f"{column.source!r} should hold {column.kind}s, and holds text such as "
                    f"{str(cells.iloc[0])!r}. Correct the column."
                )
        return X

    def _differences(self, X: Floats) -> list[Note]:
        """How new rows differ from those of training."""
        notes, known, columns = [], self._credibility, self.examples.columns
        for code, what, marked in (
            ("missing-inputs", "Missing or unreadable values are estimated", np.isnan(X)),
            ("unseen-categories", "Unseen categories lower the credibility", known.unseen(X)),
            (
                "out-of-range",
                "Values well outside the training range lower the credibility",
                known.extrapolated(X),
            ),
        ):
            if rows := int(marked.any(axis=1).sum()):
                affected = np.flatnonzero(marked.any(axis=0))
                where = list(dict.fromkeys(columns[at].source for at in affected))
                text = f"{what} in {counted(rows, 'row')}: {listed(where)}."
                notes.append(Note(code, text, "warning", rows=rows, columns=where))
        return notes

    def rival(self, name: str) -> Fitted:
        """The winner, or another family fitted to as many rows as the race had."""
        if name not in self._rivals:
            sample = self.examples.sample(self.settings.budget.race_rows, self.settings.seed)
            with one_thread():
                self._rivals[name] = Fitted(name, self.recipe, sample, self.settings)
        return self._rivals[name]

    def equations(self, family: str = "game", member: int | None = None) -> "Equations":
        """The formulas of the family "game", "gmdh" or "combi", in the table's own terms."""
        if family not in ("game", "gmdh", "combi"):
            raise InputError(f"Equations come from game, gmdh or combi, not from {family!r}.")
        return self.rival(family).equations(member)

    def rules(self, family: str = "cart") -> pd.DataFrame:
        """IF-THEN rules from the family "cart" or, for classes, "c45"; the widest first."""
        from foreload.tables.rules import rules

        if family != "cart" and not (family == "c45" and self.examples.classes):
            raise InputError(f"Rules come from cart or, for classes, c45; not from {family!r}.")
        return rules(self.rival(family))

    def coefficients(self, least_squares: str | None = None) -> list["Coefficients"]:
        """Linear ("ols", "wls" or "gls") or logistic coefficients with their tests."""
        from foreload.tables.coefficients import coefficient_tables

        method = LearnSettings(least_squares=least_squares or self.settings.least_squares)
        return coefficient_tables(self.examples, method.least_squares, self.settings.seed)

    def save(self, path: PathLike) -> None:
        """Write a model file. It holds the training rows."""
        from foreload.tables.saving import save

        save(self, path)

    @cached_property
    def _rivals(self) -> dict[str, Fitted]:
        return {self.winner: self.fitted}

    @cached_property
    def _credibility(self) -> CredibilityModel:
        return CredibilityModel(self.examples, self.reference, self.reference_answers, self.shares)
