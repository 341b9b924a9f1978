"""What has happened to a load, from the verdicts on its readings, in the meter's own terms."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.cleaning import standing
from foreload.data.cleaning.runs import PATIENCE_DAYS
from foreload.data.repairs import STEPS, Change, Repair
from foreload.forecasting.model.series_model import SeriesModel
from foreload.notes import Note, Severity
from foreload.wording import number

# A meter is called flat after so many equal readings, and so many hours of them.
FLAT_READINGS, FLAT_HOURS = 3, 3
UNDER_WAY, FLAT, SUSPECT = "event-under-way", "flat-readings", "suspect-reading"


@dataclass(frozen=True)
class Incident:
    """Positions `start` up to `stop` were not as expected, as has been known since `known_at`.

    A step stops where it was recognised, and multiplied the load by `factor`.
    """

    note: Note
    start: int
    stop: int
    known_at: int
    factor: float = 1.0

    @property
    def kind(self) -> str:
        """`event`, `step`, `return`, or one of the three that are open."""
        return self.note.code

    @property
    def is_open(self) -> bool:
        """It includes the latest reading, and what it is has not been settled."""
        return self.kind in (UNDER_WAY, FLAT, SUSPECT)


def incidents(model: SeriesModel, cutoff: int, since: int = 0) -> list[Incident]:
    """Those known at `cutoff` that are open or were settled after position `since`, in order.

    The readings are judged even for a model that learns from all of them.
    """
    read = np.flatnonzero(~np.isnan(model.series.readings[: max(cutoff, 0)]))
    if not len(read):
        return []
    if not model.settings.clean:
        model = copy(model)
        model.settings = replace(model.settings, clean=True)
    verdicts = _Verdicts(model, cutoff, int(read[-1]) + 1)
    return [*verdicts.settled(since), *filter(None, [verdicts.open()])]


class _Verdicts:
    """Those on the readings before position `end`, the last that had come by `cutoff`."""

    def __init__(self, model: SeriesModel, cutoff: int, end: int) -> None:
        self.series, self.adjustments = model.series, model.adjustments
        self.cutoff, self.end, self.repairs = cutoff, end, model.judged.repairs
        self.held = standing(self.repairs, cutoff)

    def settled(self, since: int) -> Iterator[Incident]:
        for verdict in self.held:
            if verdict.known_at > since and verdict.kind in STEPS:
                yield self._step(verdict)
            elif verdict.known_at > since and verdict.passed:
                yield self._event(verdict, "event", verdict.stop)

    def open(self) -> Incident | None:
        if flat := self._flat():
            return flat
        if going := [verdict for verdict in self.held if verdict.kind == "under way"]:
            return self._event(going[-1], UNDER_WAY, self.end)
        last = [v for v in self.held if v.kind == "spike" and v.start < self.end <= v.stop]
        return self._suspect(last[0]) if last else None

    def _flat(self) -> Incident | None:
        runs = [
            run
            for run in self.repairs
            if run.kind in ("dead", "stuck")
            and run.known_at <= self.cutoff
            and run.start < self.end <= run.stop
        ]
        if not runs:
            return None
        readings, step = self.series.readings[: self.end], self.series.grid.step
        value, read = float(readings[-1]), ~np.isnan(readings)
        other = int(np.flatnonzero(read & (readings != value)).max(initial=-1))
        flat = other + 1 + np.flatnonzero(read[other + 1 :])
        start, hours = int(flat[0]), (self.end - flat[0]) * step.minutes / 60
        # The forecast comes to believe a long run, which makes the meter no less flat.
        doubted = any(run.holds_at(self.cutoff) for run in runs) or hours > 24 * PATIENCE_DAYS
        if not doubted or len(flat) < FLAT_READINGS or hours < FLAT_HOURS:
            return None
        since = self._shown(start)
        text = f"The meter has read {self._amount(value)} since {since}."
        facts = {"since": since, "value": value, "unit": self.series.unit, "causes": [runs[0].kind]}
        return Incident(Note(FLAT, text, "warning", **facts), start, self.end, runs[0].known_at)

    def _event(self, event: Repair, kind: str, stop: int) -> Incident:
        assert event.usual is not None
        positions = np.arange(event.start, min(stop, event.start + len(event.usual)))
        factor, addition, _ = self.adjustments.at(positions)
        usual, load = event.usual[: len(positions)] * factor + addition, self._sound(positions)
        both = ~np.isnan(load + usual)
        actual, expected = (float(v[both].sum() / max(both.sum(), 1)) for v in (load, usual))
        since, until = self._shown(event.start), self._shown(stop)
        opening = f"Since {since} the load has"
        if kind != UNDER_WAY:
            opening = f"From {since} to {until} the load"
        text = (
            f"{opening} averaged {self._amount(actual)}, where {self._amount(expected)} was "
            "expected."
        )
        facts = {"since": since, "until": until, "actual": actual, "expected": expected}
        severity: Severity = "warning" if kind == UNDER_WAY else "note"
        note = Note(kind, text, severity, **facts, unit=self.series.unit)
        return Incident(note, event.start, stop, event.known_at)

    def _step(self, step: Repair) -> Incident:
        change, since = step.change or Change(), self._shown(step.start)
        offset = change.offset * float(self.adjustments.at(np.array([step.start]))[0][0])
        size = f"{self._amount(abs(offset))} {'higher' if offset > 0 else 'lower'}"
        if change.factor != 1:
            size = f"{change.factor:.3g} times what it was" + f", and {size}" * bool(offset)
        what = "went back to an earlier level" if step.kind == "return" else "took a lasting step"
        facts = {"factor": change.factor, "offset": offset, "unit": self.series.unit}
        note = Note(step.kind, f"At {since} the load {what}: {size}.", since=since, **facts)
        return Incident(note, step.start, step.known_at, step.known_at, change.factor)

    def _suspect(self, spike: Repair) -> Incident:
        value, time = float(self.series.readings[self.end - 1]), self._shown(self.end - 1)
        text = (
            f"The latest reading, {self._amount(value)} at {time}, is a jump that may be a fault "
            "or the start of an event."
        )
        note = Note(SUSPECT, text, "warning", time=time, value=value, unit=self.series.unit)
        return Incident(note, spike.start, self.end, spike.known_at)

    def _sound(self, positions: Ints) -> Floats:
        load = self.series.readings[positions].copy()
        for code in (verdict for verdict in self.held if verdict.kind == "sentinel"):
            load[(positions >= code.start) & (positions < code.stop)] = np.nan
        return load

    def _amount(self, value: float) -> str:
        return number(value, self.series.unit, digits=3)

    def _shown(self, position: int) -> str:
        return f"{self.series.grid.stamps([position])[0]:%Y-%m-%d %H:%M}"
