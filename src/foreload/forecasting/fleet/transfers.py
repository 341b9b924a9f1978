"""What events need of other series: a receiver the giver's load, and a total that of its parts."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from foreload.data.cleaning.sentinels import resembles_code
from foreload.data.series import LoadSeries
from foreload.errors import ForeloadError, InputError, WriteError
from foreload.forecasting.asof.relatives import Lineage, Relatives, is_shared_out
from foreload.forecasting.asof.timeline import span_of
from foreload.forecasting.config.events import TRANSFERS, Event, changes_by_series, spelling
from foreload.forecasting.config.hierarchy import Totals, totals_of
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Storage
from foreload.wording import quoted
from foreload.workers import attempt

SIZE_DAYS = 28  # Parts share what is added to their total by their load over so many days before.


@dataclass(frozen=True, eq=False)
class Givers:
    """`names` has the series whose load an event changes by name, by the `spelling` of that.

    `lineages` has that of each series at the bottom which lies under such a total.
    """

    storage: Storage
    names: dict[str, str]
    totals: Totals
    lineages: dict[str, Lineage]

    @classmethod
    def of(cls, storage: Storage, fleet: Iterable[str]) -> "Givers":
        settings, lineages = storage.header.settings, dict[str, Lineage]()
        changes = changes_by_series(settings.events)
        names = {spelling(name): name for name in [*fleet][::-1] if spelling(name) in changes}
        totals = totals_of(settings.hierarchy) if settings.events else {}
        for total in sorted(totals.keys() & names.values()):
            starts = {e.start for e in changes[spelling(total)] if is_shared_out(e, total)}
            shares = _shares(storage, total, totals[total], sorted(starts))
            for part, own in zip(totals[total], shares, strict=True):
                lineages.setdefault(part, {})[total] = own
        return cls(storage, names, totals, lineages)

    def read(self, name: str) -> SeriesModel:
        """A series' model, with its relatives and the usual load of each that it has a share of."""
        return self._supplied(self.storage.read(name), (name,))

    def _supplied(self, model: SeriesModel, chain: tuple[str, ...]) -> SeriesModel:
        name, changes = model.name, changes_by_series(model.settings.events)
        loads: dict[str, LoadSeries] = {}
        covering = {name, *self._lineage(name)}

        def take(giver: str, event: Event) -> None:
            if giver not in (name, *loads):
                other = copy(self.storage.read(giver))
                if other.series.grid.step != model.series.grid.step:
                    message = f"To {event}, both series need the same step."
                    raise InputError(message, code="bad-transfer")
                other.giver_loads = {}
                other = other if giver in chain else self._supplied(other, (*chain, giver))
                loads[giver] = _usual_load(other)

        def take_for(series: str, named: Iterable[str]) -> None:
            """What the events of the `named` need, in their effect on `series`."""
            for own in named:
                for event in changes.get(spelling(own), ()):
                    giver = self._giver(event) if event.action in TRANSFERS else own
                    if not is_shared_out(event, own):
                        take(series, event)
                    elif event.action == "transfer-share":
                        take(giver, event)

        def is_taken_in(part: str) -> bool:
            """A total is not reconciled with a part that fails, or does not fit it."""
            named = sorted({part, *self.lineages.get(part, ())} - covering)
            if not any(self.names.get(spelling(own)) == own for own in named):
                return False
            fits = _fitting(self.storage, part, model.series) is not None
            return fits and not isinstance(attempt(partial(take_for, part, named)), ForeloadError)

        take_for(name, sorted(covering))
        parts = tuple(filter(is_taken_in, self.totals.get(name, ())))
        lineages = {other: self._lineage(other) for other in (name, *parts, *loads)}
        is_related = len(lineages) > 1 or lineages[name]
        size = len(self.totals.get(name, [name]))
        model.relatives = Relatives(lineages if is_related else {}, parts, size)
        if loads or model.giver_loads:
            model.giver_loads = loads
        return model

    def _lineage(self, name: str) -> Lineage:
        """A total lies under those that all its parts do, and has the sum of their shares."""
        parts = [self.lineages.get(part, {}) for part in self.totals.get(name, [name])]
        return {
            total: {start: sum(own[total][start] for own in parts) for start in starts}
            for total, starts in parts[0].items()
            if total != name and all(total in own for own in parts)
        }

    def _giver(self, transfer: Event) -> str:
        for name in (transfer.receiver or "", transfer.series or ""):
            if spelling(name) not in self.names:
                message = f"A transfer names {quoted(name)}, which is no series of this model."
                raise InputError(message, code="bad-transfer", series=name)
        return self.names[spelling(transfer.series or "")]


def _fitting(storage: Storage, name: str, like: LoadSeries | None = None) -> SeriesModel | None:
    """The model, unless it cannot be read or has another step or unit."""
    model = attempt(partial(storage.read, name))
    if isinstance(model, WriteError):
        raise model
    if isinstance(model, ForeloadError):
        return None
    own, like = model.series, like or model.series
    return model if (own.grid.step, own.unit) == (like.grid.step, like.unit) else None


def _shares(
    storage: Storage, total: str, parts: tuple[str, ...], starts: list[str]
) -> list[dict[str, float]]:
    """Each part's share of its total at each start, from readings that every forecast of that time
    knows. Parts that have none so early share alike."""
    sizes, whole = np.zeros((len(parts), len(starts))), starts and _fitting(storage, total)
    for row, part in enumerate(parts):
        if whole and (model := _fitting(storage, part, whole.series)):
            load, grid = np.abs(model.series.readings), model.series.grid
            load[resembles_code(model.series.readings)] = np.nan
            read_until = whole.series.grid.times([whole.series.end])
            for column, start in enumerate(starts):
                stop = span_of(start, None, grid)[0] - model.schedule.reach_days * grid.step.per_day
                stop = max(int(min(stop, grid.locate(read_until)[0])), 0)
                last = load[max(stop - SIZE_DAYS * grid.step.per_day, 0) : stop]
                last = last[~np.isnan(last)]
                sizes[row, column] = 1e-12 + last.sum() / max(len(last), 1)
    shares = sizes / sizes.sum(axis=0).clip(1e-300)
    return [dict(zip(starts, own, strict=True)) for own in shares.tolist()]


def _usual_load(model: SeriesModel) -> LoadSeries:
    """Without its events and its codes."""
    series, adjustments = model.series, model.adjustments
    counts = adjustments.counts_at(np.arange(len(series.readings)))
    usual = adjustments.removed(series).measured * counts
    for repair in model.screened.repairs:
        if repair.kind == "sentinel":
            usual[repair.start : repair.stop] = np.nan
    return LoadSeries(series.name, series.grid, usual[: series.end])
