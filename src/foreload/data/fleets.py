"""Reading many meters: a few at a time, and without letting a bad one stop the others."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from foreload.arrays import Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings, collecting
from foreload.data.layout.meters import USUAL_KEYS, meters_of
from foreload.data.layout.roles import assign_roles
from foreload.data.layout.timed_table import timed_table
from foreload.data.new_rows import add_new_weather, read_new_rows
from foreload.data.options import ReadOptions
from foreload.data.reading import read, series_names
from foreload.data.series import Dataset, LoadSeries
from foreload.data.sources.frames import Selection
from foreload.data.sources.loading import load
from foreload.errors import ForeloadError, InputError
from foreload.wording import quoted

Errors = dict[str, ForeloadError]


def parquet_meters(source: Any, options: ReadOptions) -> tuple[list[str], ReadOptions] | None:
    """The meters of a Parquet file or folder, and options that read any of them apart."""
    import pyarrow.parquet as pq

    if not isinstance(source, str | os.PathLike) or not os.path.exists(source):  # noqa: PTH110
        return None
    path = Path(source)
    file = next(path.rglob("*.parquet"), None) if path.is_dir() else path
    if file is None or file.suffix.lower() not in (".parquet", ".pq"):
        return None
    folders = [unquote(part).partition("=")[0] for part in file.relative_to(path).parts[:-1]]
    columns = list(folders)
    with suppress(pa.ArrowException, OSError):
        columns += pq.read_schema(file).names
    usual = (*USUAL_KEYS, *filter(words.METER.spell, folders))
    if not (key := Selection((options.series,) if options.series else usual).key_among(columns)):
        return None
    options = replace(options, series=key)
    return list(dict.fromkeys(series_names(source, replace(options, target=())))), options


def read_sound(
    source: Any, options: ReadOptions, weather: Any = None, only: Sequence[str] | None = None
) -> tuple[Dataset, Errors]:
    """The series that can be read, and the error of each other meter. If none can, it is raised."""

    def attempt(names: Sequence[str] | None) -> Dataset | InputError:
        try:
            return read(source, options, weather=weather, only=names)
        except InputError as error:
            return error

    if isinstance(error := attempt(only), Dataset):
        return error, {}
    # Irregular stamps are one meter's fault. Any other option settles a question about them all.
    is_general = error.suggested and "resample" not in error.suggested
    if is_general or is_stream(source) or is_stream(weather):
        raise error
    names = list(only or _meters(source, options))
    probes = dict.fromkeys(names[at] for at in (0, len(names) // 2, -1)) if len(names) > 1 else {}
    if not any(isinstance(attempt([name]), Dataset) for name in probes):
        raise error
    parts, errors, doubtful = [], Errors(), [(names, error)]
    while doubtful:
        group, error = doubtful.pop()
        if len(group) == 1:
            errors[group[0]] = error
            continue
        named = [name for name in group if quoted(name) in str(error)]
        half = named if 0 < len(named) < len(group) else group[: len(group) // 2]
        for some in (half, sorted(set(group) - set(half), key=group.index)):
            if isinstance(outcome := attempt(some), Dataset):
                parts.append(outcome)
            else:
                doubtful.append((some, outcome))
    rank = {name: at for at, name in enumerate(names)}
    found = sorted((s for part in parts for s in part), key=lambda s: rank[_meter_of(s.name, rank)])
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    return Dataset(tuple(found), notes, common_options([p.options for p in parts])), errors


def common_options(settled: Sequence[ReadOptions]) -> ReadOptions:
    """The options of parts that were read apart, as for the whole."""
    same_step = len({options.step for options in settled}) == 1
    return settled[0] if same_step else replace(settled[0], step=None)


def is_stream(source: Any) -> bool:
    """Whether the source can be read only once."""
    parts = source if isinstance(source, list | tuple) else [source]
    return any(hasattr(type(part), "read") for part in parts)


class NewRows:
    """The rows that follow the `stored` series, loaded once and handed out a few series at a time.

    `errors` are of the meters whose rows could not be read, and `notes` say what was assumed.
    """

    def __init__(
        self, source: Any, options: ReadOptions, stored: Collection[str], weather: Any = None
    ) -> None:
        self.options, self.errors, self.stored = options, Errors(), stored
        self.given = {s.name: s for s in source} if isinstance(source, Dataset) else {}
        self.table = self.weather = None
        with collecting() as findings:
            if source is not None and not isinstance(source, Dataset):
                self.table = load(source, options, findings)
            if weather is not None:
                self.weather = load(weather, ReadOptions(query=options.weather_query), findings)
        self.notes = findings.notes
        self.rows: dict[str, Ints] | None = None  # By stored meter, if the table names meters.
        self.strangers: list[Ints] = []
        if self.table is not None and len(self.table) and options.series and len(stored) > 1:
            columns = self.table.columns
            keys = [
                words.match_column(k, columns) for k in words.split_names(options.series, columns)
            ]
            if all(keys):
                self._sort_rows(meters_of(self.table, list(filter(None, keys))).rows())

    def of(self, like: Sequence[LoadSeries]) -> list[LoadSeries]:
        """What is new for some of the stored series, ready for `merge`."""
        found = {
            series.name: self.given[series.name] for series in like if series.name in self.given
        }
        if self.rows is not None:
            meters: dict[str, list[LoadSeries]] = {}
            for series in like:
                if (meter := _meter_of(series.name, self.rows)) in self.rows:
                    meters.setdefault(meter, []).append(series)
            found = self._of_meters(meters) if meters else {}
        elif self.table is not None:
            found = self._read(self.table, like)
        return self._with_weather(found, like)

    def unseen(self) -> list[LoadSeries]:
        """The series of meters that are not stored."""
        found = {name: series for name, series in self.given.items() if name not in self.stored}
        if self.strangers and self.table is not None:
            rows = pa.table(self.table.take(np.sort(np.concatenate(self.strangers))).columns)
            options = replace(self.options, cumulative=bool(self.options.cumulative))
            try:
                data, errors = read_sound(rows, options)
                found, self.errors = {series.name: series for series in data}, self.errors | errors
            except InputError as error:
                self.errors |= dict.fromkeys(_meters(rows, options) or ["new meters"], error)
        return self._with_weather(found, list(found.values())) if found else []

    def _sort_rows(self, by_meter: dict[str, Ints]) -> None:
        """A name that differs from a stored one only in case or a full stop is that meter's."""
        meters = {name for stored in self.stored for name in (stored.rpartition("/")[0], stored)}
        spelled = {name.casefold().rstrip("."): name for name in sorted(meters)}
        self.rows = {}
        assert self.table is not None
        for name, rows in by_meter.items():
            meter = name if name in meters else spelled.get(name.casefold().rstrip("."), name)
            if not name or (meter not in meters and len(rows) == 1 and words.TOTAL.within(name)):
                self.notes.append(f"Left out rows of no meter, as {self.table.where(rows[0])}.")
            elif meter in meters:
                self.rows[meter] = np.append(self.rows.get(meter, rows[:0]), rows)
            else:
                self.strangers.append(rows)

    def _of_meters(self, meters: dict[str, list[LoadSeries]]) -> dict[str, LoadSeries]:
        assert self.table is not None and self.rows is not None
        rows = np.sort(np.concatenate([self.rows[meter] for meter in meters]))
        like = [series for group in meters.values() for series in group]
        try:
            return self._read(self.table.take(rows), like)
        except InputError as error:
            if len(meters) == 1:
                self.errors |= dict.fromkeys((series.name for series in like), error)
                return {}
        each = (self._of_meters({meter: group}) for meter, group in meters.items())
        return {name: series for found in each for name, series in found.items()}

    def _read(self, table: Any, like: Sequence[LoadSeries]) -> dict[str, LoadSeries]:
        with collecting() as findings:
            found = read_new_rows(table, like, self.options, findings)
        self.notes += findings.notes
        return found

    def _with_weather(
        self, found: dict[str, LoadSeries], like: Sequence[LoadSeries]
    ) -> list[LoadSeries]:
        if self.weather is not None:
            with collecting() as findings:
                found = add_new_weather(self.weather, found, like, self.options, findings)
            self.notes += findings.notes
        return list(found.values())


def _meter_of(name: str, meters: Collection[str]) -> str:
    """With several targets, a series is named meter/target."""
    return name if name in meters else name.rpartition("/")[0]


def _meters(source: Any, options: ReadOptions) -> list[str]:
    """The meters' names, found without putting any on its grid; none if even that fails."""
    with suppress(InputError):
        if listing := parquet_meters(source, options):
            return listing[0]
        findings = Findings()
        table = load(source, options, findings)
        table = table.without(words.find_column(n, table.columns, "ignore") for n in options.ignore)
        roles = assign_roles(timed_table(table, options, findings), options, findings)
        return list(filter(None, roles.meters.names)) if roles.meters.keys else list(roles.targets)
    return []
