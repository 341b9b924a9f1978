"""A forecast that is made again for an earlier issue time, as after an event, has hindsight."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import numpy as np

from foreload.data.repairs import Change
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.archive import IssuedForecasts
from foreload.forecasting.results.manual_adjustments import ManualAdjustment


@contextmanager
def without_learning(model: SeriesModel) -> Iterator[None]:
    """A forecast that is made again may know how the weather turned out, and must not teach.

    So the method goes back to what it was, unless the past that it had learned from has changed.
    """
    method, before = model.method, model.branch()
    yield
    old, new = before.learned_past, model.learned_past
    per_day = model.series.grid.step.per_day
    if model.method is method and old and new and old.carried_to(new, per_day) == Change():
        model.method, model.learned_past = before.method, old


def keep_begun(
    model: SeriesModel,
    record: IssuedForecasts,
    adjustments: Sequence[ManualAdjustment],
    now: str | datetime,
) -> None:
    """Put back what was on record for the intervals that have begun, so no hindsight is scored."""
    assert model.latest is not None
    grid = model.series.grid
    # The readings of a series without a time zone may be ahead of this computer's clock.
    begun = max(grid.instant(now), grid.times([model.series.end])[0]).value // 1000

    def kept(old: ManualAdjustment, new: ManualAdjustment) -> ManualAdjustment:
        own, followed = np.where(
            old.times < begun, [old.own, old.followed], [new.own, new.followed]
        )
        return replace(new, own=own, followed=followed)

    model.issued = record.including(model.latest.without_adjustments(), begun)
    model.set_manual_adjustments(tuple(map(kept, adjustments, model.manual_adjustments)))
