"""What a decision, or a replay of one, hands back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from foreload.decisions.settings import DecisionSettings
from foreload.forecasting.results.forecast import named
from foreload.notes import Note
from foreload.wording import Displayed, by_series, counted

# The rules that every replay compares; the usual one has a name of its own.
OURS, PERFECT = "foreload", "perfect foresight"


@dataclass(frozen=True, eq=False, repr=False)
class SeriesDecision(Displayed):
    """For one series: a sentence, a row for each period, and the figures over all periods."""

    name: str
    advice: str
    rows: pd.DataFrame
    summary: pd.DataFrame  # In a replay, a row for each rule.
    notes: Sequence[Note] = ()  # What it assumed.
    warnings: Sequence[Note] = ()  # What must be read before acting.
    details: dict[str, pd.DataFrame] = field(default_factory=dict)
    urgency: float = 0.0  # Series are listed from the most urgent down.
    doubts: Sequence[Note] = ()  # Why it cannot be relied on. They also lead the warnings.
    expired: bool = False  # Its whole period has passed.

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"{self.name}. {self.advice}", self.summary


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Displayed):
    """The decisions for a model's series. Index it by name, or iterate over it."""

    settings: DecisionSettings
    series: tuple[SeriesDecision, ...]
    unassessed: dict[str, str]  # For each series without a decision, a `Note` that says why.
    is_replay: bool = False

    def __iter__(self) -> Iterator[SeriesDecision]:
        return iter(self.series)

    def __getitem__(self, name: str | None) -> SeriesDecision:
        """The named series; `None` stands for the only one."""
        decision: SeriesDecision = named({one.name: one for one in self}, name)
        return decision

    @property
    def advice(self) -> str:
        """What to do; with several series, a line for each."""
        several = len(self.series) + len(self.unassessed) > 1
        return "\n".join(f"{one.name}: " * several + one.advice for one in self)

    @property
    def notes(self) -> list[str]:
        return by_series({one.name: one.notes for one in self})

    @property
    def warnings(self) -> list[str]:
        return by_series({one.name: one.warnings for one in self})

    @property
    def doubts(self) -> list[str]:
        """Why some series' decisions cannot be relied on. Empty if all can."""
        return by_series({one.name: one.doubts for one in self})

    def to_frame(self) -> pd.DataFrame:
        """A row for each series and period."""
        return self._stacked({one: one.rows for one in self})

    def summary(self, with_unassessed: bool = False) -> pd.DataFrame:
        """The figures over all periods, the most urgent series first."""
        table = self._stacked({one: one.summary for one in self})
        if not (with_unassessed and self.unassessed):
            return table
        left_out = pd.DataFrame(self.unassessed.items(), columns=["series", "unassessed"])
        return pd.concat([table, left_out], ignore_index=True)

    def details(self) -> dict[str, pd.DataFrame]:
        """Further tables by name: `days` for a peak, `policy` for storage, `runs` for pumps."""
        names = dict.fromkeys(name for one in self for name in one.details)
        return {
            name: self._stacked({one: one.details[name] for one in self if name in one.details})
            for name in names
        }

    def _overview(self) -> tuple[str, pd.DataFrame]:
        kind = self.settings.kind + " replay" * self.is_replay
        title = f"{kind} for {len(self.series):,} series, {counted(len(self.warnings), 'warning')}"
        return title + ", doubtful" * bool(self.doubts), self.summary(with_unassessed=True)

    def _stacked(self, frames: dict[SeriesDecision, pd.DataFrame]) -> pd.DataFrame:
        """Every row of a live decision says whether it may be acted on."""
        marked = {
            one.name: frame if self.is_replay else frame.assign(**_marks(one))
            for one, frame in frames.items()
        }
        return pd.concat(marked, names=["series"]).reset_index("series").reset_index(drop=True)


def _marks(one: SeriesDecision) -> dict[str, object]:
    codes = " ".join(note.code for note in one.doubts)
    return {"expired": one.expired, "doubtful": bool(codes), "doubts": codes}
