"""What experts see: many issues at once, each with only what it could know."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.features import Features, feature_rows
from foreload.forecasting.knowledge import Knowledge
from foreload.forecasting.schedule import Issues, Routine
from foreload.forecasting.structure import Baseline


@dataclass(frozen=True, eq=False)
class View:
    """Issues and the positions that they forecast (`targets`, issues × leads).

    Loads are on the structure's scale, and arrays have the issues on their first axis. A view
    to learn from has `judged_at`, the cut from which each target's outcome is read. A view to
    forecast may bring a `lesson`: the rows whose outcomes arrived since the last forecast.
    """

    baseline: Baseline
    routine: Routine
    issues: Issues
    targets: Ints
    judged_at: Ints | int = 0
    lesson: "View | None" = None

    @property
    def knowledge(self) -> Knowledge:
        return self.baseline.knowledge

    @cached_property
    def edges(self) -> Ints:
        """For each issue, the position after its last usable reading."""
        return self.knowledge.edges(self.issues.cut)

    @property
    def leads(self) -> Ints:
        """Steps from the last usable reading; 1 is the interval right after it."""
        return self.targets - self.edges[:, None] + 1

    @property
    def wanted(self) -> Bools:
        """False on the padding of horizons that are shorter than others."""
        return self.targets < self.issues.stop[:, None]

    @cached_property
    def outcomes(self) -> Floats:
        """The load at the targets, where it may be learned from; otherwise NaN."""
        load = self.knowledge.load(self.targets, self.judged_at)
        return np.where(self.wanted, self.baseline.structure.scale.forward(load), np.nan)

    def load(self, positions: Ints) -> Floats:
        """The load at any positions as each issue knew it; otherwise NaN."""
        load = self.knowledge.load(positions, self._cuts(positions))
        return self.baseline.structure.scale.forward(load)

    def residuals(self, positions: Ints) -> Floats:
        """The same less the structure."""
        values = self.baseline.residuals.take(positions, mode="clip")
        return np.where(self.knowledge.visible(positions, self._cuts(positions)), values, np.nan)

    def driver(self, rank: int, positions: Ints) -> tuple[Floats, Bools]:
        """Input number `rank` as each issue knew it, standardised, and where it is no guess."""
        hindsight = self.judged_at if isinstance(self.judged_at, int) else 0
        item = self.baseline.structure.inputs[rank]
        return item.seen(self.knowledge, positions, self.issues, hindsight)

    @cached_property
    def window(self) -> Ints:
        """Every position from each issue's cut to the end of the longest horizon."""
        width = int((self.targets.max(axis=1) + 1 - self.issues.cut).max())
        return self.issues.cut[:, None] + np.arange(
            max(width, int((self.issues.stop - self.issues.cut).max()))
        )

    def at_targets(self, over_window: Floats) -> Floats:
        """Pick the targets from values whose last two axes match `window`."""
        offsets = self.targets - self.issues.cut[:, None]
        return over_window[..., np.arange(len(offsets))[:, None], offsets]

    @cached_property
    def window_traces(self) -> list[Floats]:
        """For each input, traces × issues × window."""
        inputs, traces = self.baseline.structure.inputs, []
        for rank, (item, past) in enumerate(zip(inputs, self.baseline.traces, strict=True)):
            before = past.take(self.issues.cut - 1, axis=1, mode="clip")
            traces.append(item.traces(self.knowledge, self.driver(rank, self.window)[0], before))
        return traces

    @cached_property
    def traces(self) -> list[Floats]:
        """For each input, traces × issues × leads."""
        return [self.at_targets(own) for own in self.window_traces]

    @cached_property
    def weather_terms(self) -> Floats:
        """The structure's driver terms × issues × leads."""
        return self.baseline.weather_terms(self.traces, self.targets)

    @cached_property
    def weather(self) -> Floats:
        """What the drivers add at the targets."""
        return self.baseline.weather_effect(self.traces, self.targets)

    @cached_property
    def expected(self) -> Floats:
        """The structure's forecast."""
        return self.baseline.calendar_effect(self.targets) + self.weather

    @cached_property
    def features(self) -> Features:
        return feature_rows(self)

    @property
    def latest(self) -> "View":
        """Of a view to learn from: one issue that knows every outcome, for models of the series."""
        cut = np.array([np.max(self.judged_at)])
        issue = Issues(self.routine.grid.times(cut), cut, cut, cut + 1)
        return View(self.baseline, self.routine, issue, issue.targets())

    def aimed_at(self, targets: Ints) -> "View":
        """The same issues with other targets, none before the cut."""
        return replace(self, targets=targets, lesson=None)

    def last(self, days: int, most: int | None = None) -> "View":
        """Of a view to learn from: the issues of its last `days`, and at `most` so many."""
        cuts = self.issues.cut
        first = int(np.searchsorted(cuts, cuts[-1] - days * self.knowledge.per_day))
        kept = slice(max(first, len(cuts) - (most or len(cuts))), None)
        return replace(self, issues=self.issues[kept], targets=self.targets[kept])

    def _cuts(self, positions: Ints) -> Ints:
        return self.issues.cut.reshape(-1, *[1] * (positions.ndim - 1))
