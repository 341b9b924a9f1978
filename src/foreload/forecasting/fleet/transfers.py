"""A transfer of a share: the receiver needs the load that the giver would have had."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.data.series import LoadSeries
from foreload.errors import InputError
from foreload.forecasting.asof.event_adjustments import PROFILE_WEEKS, same_name
from foreload.forecasting.config.events import TRANSFERS, Event
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Storage
from foreload.wording import quoted


@dataclass(frozen=True, eq=False)
class Givers:
    """`names` gives the series that each name in a transfer stands for, if there is one."""

    storage: Storage
    names: dict[str, str | None]

    @classmethod
    def of(cls, storage: Storage, fleet: Iterable[str]) -> "Givers":
        transfers = [e for e in storage.header.settings.events if e.action in TRANSFERS]
        named, fleet = {n or "" for e in transfers for n in (e.series, e.receiver)}, list(fleet)
        found = {name: next((n for n in fleet if same_name(name, n)), None) for name in named}
        return cls(storage, found)

    def read(self, name: str) -> SeriesModel:
        """A series' model, with the usual load of each series that gives it a share."""
        return self._supplied(self.storage.read(name), (name,))

    def _supplied(self, model: SeriesModel, chain: tuple[str, ...]) -> SeriesModel:
        events = [event for event in model.adjustments.events if event.action in TRANSFERS]
        loads: dict[str, LoadSeries] = {}
        for event in sorted(events, key=lambda event: model.series.grid.instant(event.start)):
            giver = self._checked(event)
            if event.action == "transfer-share" and giver != model.name and giver not in loads:
                other = copy(self.storage.read(giver))
                if other.series.grid.step != model.series.grid.step:
                    raise InputError(
                        f"To {event}, both series need the same step.", code="bad-transfer"
                    )
                other.giver_loads = {}
                other = other if giver in chain else self._supplied(other, (*chain, giver))
                loads[giver] = _usual_load(other, event)
        if loads or model.giver_loads:
            model.giver_loads = loads
        return model

    def _checked(self, event: Event) -> str:
        for name in (event.receiver or "", event.series or ""):
            if (found := self.names[name]) is None:
                message = f"A transfer names {quoted(name)}, which is no series of this model."
                raise InputError(message, code="bad-transfer", series=name)
        return found or ""


def _usual_load(model: SeriesModel, first: Event) -> LoadSeries:
    """Without its events and its codes, from some weeks before the `first` transfer on."""
    series, adjustments = model.series, model.adjustments
    usual = adjustments.removed(series).measured * (
        1 if adjustments.counts is None else adjustments.counts
    )
    for repair in model.judged.repairs:
        if repair.kind == "sentinel":
            usual[repair.start : repair.stop] = np.nan
    start = int(series.grid.locate(pd.DatetimeIndex([series.grid.instant(first.start)]))[0])
    start = max(min(start, series.end) - 2 * PROFILE_WEEKS * 7 * series.grid.step.per_day, 0)
    grid = replace(series.grid, start=series.grid.times([start])[0])
    return LoadSeries(series.name, grid, usual[start : series.end])
