"""What events need of other series: a receiver the giver's load, and a total that of its parts."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np

from foreload.data.series import LoadSeries
from foreload.errors import InputError, WriteError
from foreload.forecasting.asof.event_adjustments import Relatives, changes_by_series, spelling
from foreload.forecasting.config.events import TRANSFERS, Event
from foreload.forecasting.config.hierarchy import Totals, holds, totals_of
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Storage
from foreload.wording import quoted


@dataclass(frozen=True, eq=False)
class Givers:
    """`names` has the series whose load an event changes by name, by the `spelling` of that."""

    storage: Storage
    names: dict[str, str]
    totals: Totals

    @classmethod
    def of(cls, storage: Storage, fleet: Iterable[str]) -> "Givers":
        settings = storage.header.settings
        named = changes_by_series(settings.events)
        found = {spelling(name): name for name in [*fleet][::-1] if spelling(name) in named}
        return cls(storage, found, totals_of(settings.hierarchy) if settings.events else {})

    def read(self, name: str) -> SeriesModel:
        """A series' model, with its relatives and the usual load of each that it has a share of."""
        return self._supplied(self.storage.read(name), (name,))

    def _supplied(self, model: SeriesModel, chain: tuple[str, ...]) -> SeriesModel:
        name, named = model.name, sorted(self.names.values()) if self.totals else []
        changes, loads = changes_by_series(model.settings.events), dict[str, LoadSeries]()

        def take_givers(receiver: str) -> None:
            for event in changes.get(spelling(receiver), ()):
                giver = self._giver(event) if event.action in TRANSFERS else receiver
                if event.action in ("scale", "transfer-share") and giver not in (name, *loads):
                    other = copy(self.storage.read(giver))
                    if other.series.grid.step != model.series.grid.step:
                        raise InputError(
                            f"To {event}, both series need the same step.", code="bad-transfer"
                        )
                    other.giver_loads = {}
                    other = other if giver in chain else self._supplied(other, (*chain, giver))
                    loads[giver] = _usual_load(other)

        def is_taken_in(part: str) -> bool:
            """A total is not reconciled with a part that fails, or does not fit it."""
            try:
                own, theirs = model.series, self.storage.read(part).series
                if fits := (own.grid.step, own.unit) == (theirs.grid.step, theirs.unit):
                    take_givers(part)
            except WriteError:
                raise
            except InputError:
                return False
            return fits

        take_givers(name)
        model.relatives = Relatives(
            tuple(n for n in named if holds(name, n, self.totals) and is_taken_in(n)),
            tuple(n for n in named if holds(n, name, self.totals)),
            len(self.totals.get(name, [name])),
        )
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
