"""When a fleet needs its network, which series teach it, and when it is trained again."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter

import pandas as pd

from foreload.errors import ForeloadError, ShortHistoryError, WriteError
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.experts import registry
from foreload.forecasting.experts.narx_fleet.fitted import (
    LEAST_TO_RACE,
    NAME,
    FleetNetwork,
    Training,
)
from foreload.forecasting.experts.narx_fleet.training import LEAST_DAYS, Source, train
from foreload.forecasting.fleet.transfers import Givers
from foreload.forecasting.model.new_meters import ALONE_DAYS
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.numerics.sampling import name_hash
from foreload.forecasting.storage.base import SeriesInfo
from foreload.workers import attempt

# It learns from so many series, chosen by their names. More share the same rows among them.
MOST_SERIES = 300


@dataclass(frozen=True, eq=False)
class Networks:
    """The networks of the series in `infos`, which `givers` reads."""

    givers: Givers
    infos: Collection[SeriesInfo]

    def live(self, now: Time, start: Time) -> list[FleetNetwork]:
        """The one that is to serve at `now`, if any is: the stored one, unless another is due."""
        read = (info for info in self.infos if info.since is not None)
        first = next(self._readable(read), None) if self._may_be_wanted() else None
        if first is None:
            return []
        time = first.default_time() if now is None else first.series.grid.instant(now)
        if first.schedule.is_long or not self._is_wanted(time):
            return []
        holders = [i for i in self.infos if i.network and self._is_good(i.network, time)]
        holders.sort(key=lambda info: -info.network.time if info.network else 0)
        stored = (m.network for m in self._readable(holders[:MOST_SERIES]) if m.network)
        if network := next(stored, None):
            return [network]
        return self._trained(time, partial(_schedule_of, time, start))

    def replayed(self, times_of: Callable[[SeriesModel], pd.DatetimeIndex]) -> list[FleetNetwork]:
        """Those that `live` would have given at the issue times of the series that began
        first, and of the one that ended last."""

        def first_times(infos: list[SeriesInfo]) -> Iterable[pd.Timestamp]:
            models = self._readable(infos[:MOST_SERIES])
            times = (attempt(partial(times_of, m)) for m in models if not m.schedule.is_long)
            return next((own for own in times if isinstance(own, pd.DatetimeIndex)), ())

        found: list[FleetNetwork] = []
        read = [info for info in self.infos if info.since is not None and self._may_be_wanted()]
        oldest = sorted(read, key=attrgetter("since"))
        latest = sorted(oldest, key=attrgetter("due"), reverse=True)
        serving = None
        for time in sorted({*first_times(oldest), *first_times(latest)}):
            if not self._is_wanted(time):
                serving = None
            elif serving is None or not self._is_good(serving.training, time):
                found += (new := self._trained(time, lambda model: model.schedule))
                serving = next(iter(new), None)
        return found

    def _may_be_wanted(self) -> bool:
        return len(self.infos) > 1 or NAME in self.givers.storage.header.settings.models

    def _is_wanted(self, time: pd.Timestamp) -> bool:
        """If it is named, if it races, or if a new meter has older ones to learn from."""
        storage = self.givers.storage
        settings, day = storage.header.settings, pd.Timedelta(days=1)
        if settings.models:
            return NAME in settings.models
        teachers, since = self._teachers(time), time - ALONE_DAYS * day
        if len(teachers) >= LEAST_TO_RACE and NAME in registry.challengers(settings, ()):
            return True
        return not storage.regressors and len({info.since > since for info in teachers}) == 2

    def _teachers(self, time: pd.Timestamp) -> list[SeriesInfo]:
        """No later reading changes them. A sum of other series has nothing of its own to teach."""
        since = time - pd.Timedelta(days=LEAST_DAYS + 1)
        return [i for i in self.infos if i.since is not None and i.since <= since and not i.summed]

    def _is_good(self, training: Training, time: pd.Timestamp) -> bool:
        """Not if it is due, or if a delivery that it knew of has been undone or confirmed since."""
        left_out = tuple(n for n in self._left_out if n <= training.deliveries)
        return training.time <= time.value // 1000 < training.due and left_out == training.left_out

    @cached_property
    def _left_out(self) -> tuple[int, ...]:
        return tuple(sorted({number for info in self.infos for number in info.left_out}))

    def _trained(
        self, time: pd.Timestamp, schedule_of: Callable[[SeriesModel], IssueSchedule]
    ) -> list[FleetNetwork]:
        def read(name: str) -> Source:
            model = self.givers.read(name)
            return Source(model.screened, schedule_of(model), model.known)

        def source(info: SeriesInfo) -> Source | None:
            made = attempt(partial(read, info.name))
            return made if isinstance(made, Source) else None

        teachers = sorted(self._teachers(time), key=lambda i: (name_hash(i.name), i.name))
        with suppress(ShortHistoryError):  # Each series then says so for itself.
            network = train([partial(source, info) for info in teachers[:MOST_SERIES]], time)
            last = self.givers.storage.header.deliveries
            training = replace(network.training, deliveries=last, left_out=self._left_out)
            return [replace(network, training=training)]
        return []

    def _readable(self, infos: Iterable[SeriesInfo]) -> Iterator[SeriesModel]:
        for info in infos:
            model = attempt(partial(self.givers.read, info.name))
            if isinstance(model, WriteError):
                raise model
            if not isinstance(model, ForeloadError):
                yield model


def _schedule_of(time: pd.Timestamp, start: Time, model: SeriesModel) -> IssueSchedule:
    """The one that it has, or that its first fit will give it."""
    if model.latest is not None:
        return model.schedule
    first = None if start is None else model.series.grid.instant(start)
    return IssueSchedule.around(model.series.grid, model.settings, time, first)
