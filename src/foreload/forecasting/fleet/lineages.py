"""Which series lie under the totals that events name, and their shares of what those add."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from foreload.arrays import Floats
from foreload.data.cleaning.sentinels import resembles_code
from foreload.data.series import LoadSeries
from foreload.errors import ForeloadError, WriteError
from foreload.forecasting.asof.relatives import Lineage, is_shared_out
from foreload.forecasting.asof.timeline import span_of
from foreload.forecasting.config.events import changes_by_series, spelling
from foreload.forecasting.config.hierarchy import Totals
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.base import Storage
from foreload.workers import attempt

SIZE_DAYS = 28  # Parts share what is added to their total by their load over so many days before.


def lineages_of(storage: Storage, totals: Totals, named: Collection[str]) -> dict[str, Lineage]:
    """Those of the series at the bottom that lie under one of the `named`."""
    changes, lineages = changes_by_series(storage.header.settings.events), dict[str, Lineage]()
    for total in sorted(totals.keys() & named):
        starts = sorted({e.start for e in changes[spelling(total)] if is_shared_out(e, total)})
        sizes = np.full((len(totals[total]), len(starts)), np.nan)
        if starts and (whole := fitting(storage, total)):
            for row, part in enumerate(totals[total]):
                if model := fitting(storage, part, whole.series):
                    sizes[row] = _sizes(model, whole.series, starts)
        sizes += np.nansum(sizes, axis=0) == 0  # Without any load, they share alike.
        shares = np.nan_to_num(sizes / np.nansum(sizes, axis=0).clip(1e-300))
        for part, own in zip(totals[total], shares.tolist(), strict=True):
            lineages.setdefault(part, {})[total] = dict(zip(starts, own, strict=True))
    return lineages


def lineage_of(name: str, totals: Totals, lineages: Mapping[str, Lineage]) -> Lineage:
    """A total lies under those that all its parts do, and has the sum of their shares."""
    parts = [lineages.get(part, {}) for part in totals.get(name, [name])]
    return {
        total: {start: sum(own[total][start] for own in parts) for start in starts}
        for total, starts in parts[0].items()
        if total != name and all(total in own for own in parts)
    }


def fitting(storage: Storage, name: str, like: LoadSeries | None = None) -> SeriesModel | None:
    """The model, unless it cannot be read, or has another step or unit than `like`."""
    model = attempt(partial(storage.read, name))
    if isinstance(model, WriteError):
        raise model
    if isinstance(model, ForeloadError):
        return None
    own, like = model.series, like or model.series
    return model if (own.grid.step, own.unit) == (like.grid.step, like.unit) else None


def _sizes(part: SeriesModel, total: LoadSeries, starts: Sequence[str]) -> Floats:
    """Its mean load before each start, from readings that every forecast of that time knows.

    One that is off for good by then has none.
    """
    readings, grid = part.series.readings, part.series.grid
    load, sizes = np.abs(np.where(resembles_code(readings), np.nan, readings)), []
    read_until, per_day = grid.locate(total.grid.times([total.end]))[0], grid.step.per_day
    for start in starts:
        begins = int(span_of(start, None, grid)[0])
        [factor] = part.adjustments.lasting_at(begins + 1).terms(np.array([begins])).factor
        known = begins - part.schedule.reach_days * per_day
        stop = max(int(min(known, read_until)), 0)
        last = load[max(stop - SIZE_DAYS * per_day, 0) : stop]
        sizes.append((factor > 0) * np.nansum(last) / max(np.isfinite(last).sum(), 1))
    return np.array(sizes)
