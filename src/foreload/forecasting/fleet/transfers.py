"""What events need of other series: a receiver the giver's load, and a total that of its parts."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from foreload.data.series import LoadSeries
from foreload.errors import ForeloadError, InputError
from foreload.forecasting.asof.relatives import Lineage, Relatives, is_shared_out
from foreload.forecasting.config.events import TRANSFERS, Event, changes_by_series, spelling
from foreload.forecasting.config.hierarchy import Totals, totals_of
from foreload.forecasting.fleet.lineages import fitting, lineage_of, lineages_of
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Storage
from foreload.wording import quoted
from foreload.workers import attempt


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
        settings = storage.header.settings
        changes = changes_by_series(settings.events)
        names = {spelling(name): name for name in [*fleet][::-1] if spelling(name) in changes}
        totals = totals_of(settings.hierarchy) if settings.events else {}
        return cls(storage, names, totals, lineages_of(storage, totals, set(names.values())))

    def read(self, name: str) -> SeriesModel:
        """A series' model, with its relatives and the usual load of each that it has a share of."""
        return self._supplied(self.storage.read(name), (name,))

    def _supplied(self, model: SeriesModel, chain: tuple[str, ...]) -> SeriesModel:
        name, changes = model.name, changes_by_series(model.settings.events)
        loads: dict[str, LoadSeries] = {}
        lineage = partial(lineage_of, totals=self.totals, lineages=self.lineages)
        covering = {name, *lineage(name)}

        def take(giver: str, event: Event) -> None:
            if giver != name and giver not in loads:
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
            fits = fitting(self.storage, part, model.series) is not None
            return fits and not isinstance(attempt(partial(take_for, part, named)), ForeloadError)

        take_for(name, sorted(covering))
        parts = tuple(filter(is_taken_in, self.totals.get(name, ())))
        lineages = {other: lineage(other) for other in (name, *parts, *loads)}
        is_related = len(lineages) > 1 or lineages[name]
        size = len(self.totals.get(name, [name]))
        model.relatives = Relatives(lineages if is_related else {}, parts, size)
        if loads or model.giver_loads:
            model.giver_loads = loads
        return model

    def _giver(self, transfer: Event) -> str:
        for name in (transfer.receiver or "", transfer.series or ""):
            if spelling(name) not in self.names:
                message = f"A transfer names {quoted(name)}, which is no series of this model."
                raise InputError(message, code="bad-transfer", series=name)
        return self.names[spelling(transfer.series or "")]


def _usual_load(model: SeriesModel) -> LoadSeries:
    """Without its events and its codes."""
    series, adjustments = model.series, model.adjustments
    counts = adjustments.counts_at(np.arange(len(series.readings)))
    usual = adjustments.removed(series).measured * counts
    for repair in model.screened.repairs:
        if repair.kind == "sentinel":
            usual[repair.start : repair.stop] = np.nan
    return LoadSeries(series.name, series.grid, usual[: series.end])
