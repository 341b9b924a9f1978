"""Reading many meters: a few at a time, and without letting a bad one stop the others."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.meters import USUAL_KEYS
from foreload.data.layout.roles import assign_roles
from foreload.data.layout.timed_table import timed_table
from foreload.data.options import ReadOptions
from foreload.data.reading import read, series_names
from foreload.data.series import Dataset
from foreload.data.sources.frames import Selection
from foreload.data.sources.loading import is_on_disk, load
from foreload.errors import ForeloadError, InputError

Errors = dict[str, ForeloadError]


def parquet_meters(source: Any, options: ReadOptions) -> tuple[list[str], ReadOptions] | None:
    """The meters of a Parquet file or folder, and options that read any of them apart."""
    import pyarrow.parquet as pq

    if not is_on_disk(source):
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


def read_valid_series(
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
    names = list(only or meter_names(source, options))
    probes = dict.fromkeys(names[at] for at in (0, len(names) // 2, -1)) if len(names) > 1 else {}
    if not any(isinstance(attempt([name]), Dataset) for name in probes):
        raise error
    parts, errors, doubtful = [], Errors(), [(names, error)]
    while doubtful:
        group, error = doubtful.pop()
        if len(group) == 1:
            errors[group[0]] = error
            continue
        blamed = {meter_of(name, group) for name in error.fields.get("series", ())}
        named = [name for name in group if name in blamed]
        half = named if 0 < len(named) < len(group) else group[: len(group) // 2]
        for some in (half, sorted(set(group) - set(half), key=group.index)):
            if isinstance(outcome := attempt(some), Dataset):
                parts.append(outcome)
            else:
                doubtful.append((some, outcome))
    rank = {name: at for at, name in enumerate(names)}
    found = sorted((s for part in parts for s in part), key=lambda s: rank[meter_of(s.name, rank)])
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


def meter_of(name: str, meters: Collection[str]) -> str:
    """With several targets, a series is named meter/target."""
    return name if name in meters else name.rpartition("/")[0]


def meter_names(source: Any, options: ReadOptions) -> list[str]:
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
