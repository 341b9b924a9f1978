"""A plan: the tables of each series, and those of the fleet."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from foreload.forecasting.results.forecast import named
from foreload.notes import Note
from foreload.planning.settings import PlanSettings
from foreload.wording import Displayed, by_series, counted


@dataclass(frozen=True, eq=False, repr=False)
class SeriesPlan(Displayed):
    """The plan of one series. `Plan` describes the tables.

    Attributes:
        name: The series.
        unit: Of peaks and ratings.
        energy_unit: Of energy, or of volume.
        weather_years: How many years of weather it rests on.
        trend: The fitted trend of the daily peaks, as a share a year.
        peaks: The peak for each year and `one_in`.
        years: For each year, the growth, the energy and how the load stands to its rating.
        history: Past years and seasons.
        duration: Each year's load duration curve.
        due: The first year in which the chance of passing the rating is above `risk`.
        parts: Of a total, the series at the bottom that sum to it.
        notes: What the figures rest on, and why they may be doubted.
    """

    name: str
    unit: str | None
    energy_unit: str | None
    weather_years: float
    trend: float
    peaks: pd.DataFrame
    years: pd.DataFrame
    history: pd.DataFrame
    duration: pd.DataFrame
    due: int | None
    parts: tuple[str, ...]
    notes: tuple[Note, ...]

    @property
    def is_rated(self) -> bool:
        return bool(self.years["rating"].notna().any())

    @property
    def exports(self) -> bool:
        """Whether the load falls below zero in any of its planned peaks."""
        return bool((self.peaks["export_peak"] > 0).any())

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"{self.name}, {counted(len(self.years), 'year')}", self.peaks


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayed):
    """Peaks for planning. Iterate over it, or index it by name, for each `SeriesPlan`.

    Attributes:
        series: The series that could be planned.
        settings: What was asked.
        failures: Why each other series could not be.
    """

    series: tuple[SeriesPlan, ...]
    settings: PlanSettings
    failures: dict[str, Note] = field(default_factory=dict)

    def __iter__(self) -> Iterator[SeriesPlan]:
        return iter(self.series)

    def __getitem__(self, name: str | None) -> SeriesPlan:
        found: SeriesPlan = named({one.name: one for one in self}, name)
        return found

    @property
    def notes(self) -> list[str]:
        """What the figures rest on: notes that hold for all series once, then the others."""
        return by_series({one.name: one.notes for one in self})

    @property
    def doubts(self) -> list[str]:
        """The warnings among the notes."""
        return by_series({s.name: [n for n in s.notes if n.severity == "warning"] for s in self})

    def to_frame(self) -> pd.DataFrame:
        """The rows of `plan.csv`: the `peak` that is passed one year in `one_in`, the range from
        `low` to `high` that the true figure lies in four times of five, and the same for export."""
        return self._stacked("peaks")

    def years(self) -> pd.DataFrame:
        """For each year: `growth` in percent, `energy`, the ratings, the `chance` of passing either
        and the `export_chance` alone, and the expected `hours_above` and `energy_above` them."""
        return self._stacked("years")

    def history(self) -> pd.DataFrame:
        """Peak, export peak and energy of each past year and season: `measured`, `adjusted` for
        transfers, steps and outages, and also in `normal` weather."""
        return self._stacked("history")

    def duration(self) -> pd.DataFrame:
        """The `load` that is passed for so many `hours` of an ordinary year, and of years with
        `low` and `high` loads (one in ten each)."""
        return self._stacked("duration")

    def ranking(self) -> pd.DataFrame:
        """The series that have a rating, the most urgent first: by the year `due`, then by the
        `chance` and the `hours_above` in that year, or in the last if it is never due."""
        rows = []
        for one in filter(lambda one: one.is_rated, self):
            year = one.years.set_index("year").loc[one.due or one.years["year"].max()]
            peaks = one.peaks[one.peaks["year"] == year.name]
            use = np.maximum(
                peaks["peak"].max() / max(year["rating"], 1e-12),
                peaks["export_peak"].max() / max(year["export_rating"], 1e-12),
            )
            rows.append((one.name, one.due, *year[_RANKED], one.unit, one.energy_unit, use))
        table = pd.DataFrame(rows, columns=["series", "due", *_RANKED, *_UNITS, "use"])
        table = table.astype({"due": "Int64"}).sort_values(
            ["due", "chance", "hours_above", "use"], ascending=[True, False, False, False]
        )
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        return table.drop(columns="use").reset_index(drop=True)

    def coincidence(self) -> pd.DataFrame:
        """For each total of a hierarchy: its own `peak`, the `sum_of_parts`' peaks, which come at
        different times, and the first over the second as the coincidence `factor`."""
        peaks, tables = {one.name: one.peaks["peak"].to_numpy() for one in self}, []
        for total in filter(lambda one: one.parts, self):
            table = total.peaks[["series", "year", "one_in", "peak"]].copy()
            table["sum_of_parts"] = sum(peaks.get(part, np.nan) for part in total.parts)
            table["factor"] = table["peak"] / table["sum_of_parts"]
            tables.append(table.assign(unit=total.unit))
        columns = ["series", "year", "one_in", "peak", "sum_of_parts", "factor", "unit"]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)

    def _stacked(self, table: str) -> pd.DataFrame:
        return pd.concat([getattr(one, table) for one in self], ignore_index=True)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        years = self.series[0].years["year"]
        return f"{len(self.series):,} series, {years.min()} to {years.max()}", self.to_frame()


_RANKED = ["rating", "export_rating", "chance", "export_chance", "hours_above", "energy_above"]
_UNITS = ["unit", "energy_unit"]
