"""What is made of one series, and the file in which it waits for the rest of the fleet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foreload import serialization, store
from foreload.data.writing import csv_chunks
from foreload.forecasting.model.series_model import SeriesModel
from foreload.jobs.staging import KIND, changes_of
from foreload.report.digest import Accuracy, Digest
from foreload.report.fleet import SeriesStatus


@dataclass(frozen=True, eq=False)
class SeriesOutput:
    """One series' share of each CSV file, what to tell about it, and its model if that is kept."""

    tables: dict[str, pd.DataFrame]
    digest: Digest
    standing: SeriesStatus
    model: SeriesModel | None = None


def save(output: SeriesOutput, path: Path) -> None:
    tables = {name: _array(b"".join(csv_chunks(rows))) for name, rows in output.tables.items()}
    summary = [serialization.dump(output.standing), output.digest.assumptions, list(tables)]
    parts = {"summary": summary, "digest": _packed(serialization.dump(output.digest)), **tables}
    parts["changes"] = output.model and changes_of(output.model)
    store.write(path, KIND, parts.items())


def part(path: Path, name: str) -> store.Document:
    with store.Archive(path, KIND) as archive:
        return archive.read(name)


def summary(path: Path) -> tuple[SeriesStatus, list[str], list[str]]:
    """The series' standing, its assumptions, and the names of its tables."""
    standing, assumptions, tables = part(path, "summary")
    return serialization.build(SeriesStatus, standing), assumptions, tables


def digest(path: Path) -> Digest:
    fields = _unpacked(part(path, "digest"))
    accuracy = fields["accuracy"]
    if accuracy is not None:  # Its times are on the local clock, without a zone.
        accuracy = Accuracy(
            **accuracy | {end: pd.Timestamp(accuracy[end]) for end in ("first", "last")}
        )
    return replace(serialization.build(Digest, fields | {"accuracy": None}), accuracy=accuracy)


def table_chunks(paths: Iterable[Path], name: str) -> Iterator[bytes]:
    """The content of one CSV file, series by series."""
    for number, path in enumerate(paths):
        content = part(path, name).tobytes()
        yield content.partition(b"\n")[2] if number else content


def _array(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def _packed(node: Any) -> store.Document:
    """Frames as the bytes of Arrow streams."""
    if isinstance(node, pd.DataFrame):
        return _array(pa.ipc.serialize_pandas(node, nthreads=1).to_pybytes())
    return {key: _packed(value) for key, value in node.items()} if isinstance(node, dict) else node


def _unpacked(node: store.Document) -> Any:
    if isinstance(node, np.ndarray):
        return pa.ipc.deserialize_pandas(node.tobytes(), use_threads=False)
    return {key: _unpacked(v) for key, v in node.items()} if isinstance(node, dict) else node
