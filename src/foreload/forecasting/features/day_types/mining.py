"""The types of the days that a series has seen."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import day_number
from foreload.data.day_labels import parse_labels
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.units import driver_kind
from foreload.errors import InputError, UnsuitableError
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.day_types import profiles
from foreload.forecasting.features.day_types.clusters import cluster_days, group_means
from foreload.forecasting.features.day_types.labels import spread_labels
from foreload.forecasting.features.day_types.names import DayFacts, type_names
from foreload.wording import Displayed, counted

LEAST_DAYS = 28
# A day counts if this share of its hours has readings; the rest are interpolated.
COMPLETE = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class DayTypes(Displayed):
    """Each complete local day (`dates`, counted from 1970), its hourly load and its type.

    Types are numbered as `names`: the mined ones, commonest first, then the user's `labels`.
    """

    dates: Ints
    load: Floats
    types: Ints
    names: tuple[str, ...]
    labels: tuple[str, ...]
    given: Bools  # The days that the user labelled, as opposed to those a label spread to.
    method: str  # "k-means", "som", or "none" if all days are alike.
    silhouettes: dict[str, float]

    @classmethod
    def mine(cls, batch: ForecastBatch, rng: np.random.Generator | None = None) -> "DayTypes":
        """From the days known to the batch's last issue. Raises `UnsuitableError` if too few."""
        batch = batch.take(slice(-1, None))
        days, scaled = _complete_days(batch)
        rng = rng or np.random.default_rng(0)
        dates = batch.clock.days[days]
        vectors = profiles.shape_vectors(scaled, dates)
        given = parse_labels(batch.asof.settings.day_labels)
        labelled = spread_labels(vectors, dates, given)
        types = np.full(len(days), -1)
        for index, rows in enumerate(labelled.values()):
            types[rows] = index
        free, names = types < 0, []
        clustering = cluster_days(vectors[free] if free.any() else vectors[:1], rng)
        if free.any():
            by_size = np.argsort(-np.bincount(clustering.groups), kind="stable")
            types[~free] += len(by_size)
            types[free] = np.argsort(by_size)[clustering.groups]
            members = [types == index for index in range(len(by_size))]
            names = type_names(_facts(batch, days, scaled), members, tuple(labelled))
        return cls(
            dates,
            batch.baseline.model.scale.inverse(scaled),
            types,
            (*names, *labelled),
            tuple(labelled),
            np.isin(dates, list(given)),
            clustering.method,
            clustering.silhouettes,
        )

    def _overview(self) -> tuple[str, pd.DataFrame]:
        types = self.calendar().groupby("type", observed=True)
        table = types.agg(days=("date", "size"), mean=("mean", "mean"), peak=("peak", "mean"))
        title = f"{counted(len(self.names), 'type')} among {counted(len(self.dates), 'day')}"
        return title, table.reset_index()

    def calendar(self) -> pd.DataFrame:
        """One row a day: `date`, `type`, `mean` and `peak` hourly load, and if it was `given`."""
        return pd.DataFrame(
            {
                "date": pd.to_datetime(self.dates, unit="D"),
                "type": pd.Categorical.from_codes(self.types, self.names),
                "mean": self.load.mean(axis=1),
                "peak": self.load.max(axis=1),
                "given": self.given,
            }
        )

    def shapes(self) -> pd.DataFrame:
        """The mean load of each type (columns) by local hour of the day (index)."""
        parts = self.load.shape[1]
        hours = pd.Index(np.arange(parts) * 24 / parts, name="hour")
        return pd.DataFrame(group_means(self.load, self.types).T, hours, list(self.names))

    def similar_days(self, day: date | str | pd.Series, count: int = 5) -> pd.DataFrame:
        """The rows of `calendar` most like a day, with the root mean square `distance` in load.

        `day` is one of the dates, or a load indexed by local time, such as a day of a forecast.
        It may cover only part of a day.
        """
        others = np.ones(len(self.dates), bool)
        if isinstance(day, pd.Series):
            parts, times = self.load.shape[1], pd.DatetimeIndex(day.index)
            part = (60 * times.hour + times.minute) * parts // MINUTES_PER_DAY
            wanted = day.groupby(part.to_numpy()).mean().reindex(range(parts)).to_numpy()
        else:
            others = self.dates != day_number(pd.Timestamp(day).date())
            wanted = self.load[~others].ravel()
        if np.isnan(wanted).all():
            raise InputError("That day has too few readings to compare. Choose another.")
        distance = np.sqrt(np.nanmean(np.square(self.load - wanted), axis=1))
        found = self.calendar().assign(distance=distance)[others]
        return found.nsmallest(count, "distance").reset_index(drop=True)


def _complete_days(batch: ForecastBatch) -> tuple[Ints, Floats]:
    """The clock's days that have enough readings, and their scaled load."""
    clock, cutoff = batch.clock, batch.cutoffs
    if batch.schedule.grid.step.minutes > MINUTES_PER_DAY:
        raise UnsuitableError("it needs daily or finer readings")
    first = max(batch.baseline.model.calendar.first_day - clock.first_day, 0)
    days = np.arange(first, clock.day(cutoff)[0])
    scaled = profiles.day_profiles(batch, days[None])[0]
    complete = (~np.isnan(scaled)).mean(axis=1) >= COMPLETE
    if complete.sum() < LEAST_DAYS:
        raise UnsuitableError(f"it needs {LEAST_DAYS} complete days")
    filled = pd.DataFrame(scaled[complete].T).interpolate(limit_direction="both")
    return days[complete], filled.to_numpy().T


def _facts(batch: ForecastBatch, days: Ints, scaled: Floats) -> DayFacts:
    baseline = batch.baseline
    weather: dict[str, Floats] = {}
    for rank, item in enumerate(batch.drivers):
        if (kind := driver_kind(item.name)) and kind not in weather and item.label is None:
            weather[kind] = profiles.driver_means(batch, rank, days[None])[0]
    holiday = baseline.day_columns["holiday"][days]
    return DayFacts(batch.clock.days[days], baseline.working[days], holiday, weather, scaled)
