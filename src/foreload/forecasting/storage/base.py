"""The interface through which the runner reads and writes one series at a time."""

import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from foreload.data.deliveries import State
from foreload.data.grid import Step
from foreload.errors import ConflictError, WriteError
from foreload.forecasting.experts.narx_fleet.fitted import Training
from foreload.forecasting.model.persistence import Header, to_document
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.storage.blocks import split
from foreload.serialization import dump
from foreload.store import Document

T = TypeVar("T")

MOST_ATTEMPTS = 50
MOST_AT_ONCE = 50  # Series in one transaction. Other writers wait for it.
NOT_FOR_ROWS = ("issued", "cache")  # The parts of a series that taking in rows does without.


class ReplacedError(WriteError):
    """The model was replaced, renamed or deleted meanwhile, so no series of it can be written."""

    code = "replaced"


@dataclass(frozen=True)
class SeriesInfo:
    """The little that a fleet must know of each of its series."""

    name: str
    step: Step
    zoned: bool
    summed: bool
    since: pd.Timestamp | None  # The first reading.
    due: pd.Timestamp | None  # When the last one arrived.
    fingerprint: str  # Of the readings and drivers.
    left_out: tuple[int, ...] = ()  # The deliveries that are held or undone.
    # Of the network that it has. Issuing changes it, and so it is no part of a run's input.
    network: Training | None = field(default=None, repr=False)

    @classmethod
    def of(cls, model: SeriesModel, fingerprint: str | None = None) -> Self:
        grid, read = model.series.grid, np.flatnonzero(~np.isnan(model.series.readings))
        since, due = (grid.times(read[:1])[0], model.default_time()) if len(read) else (None, None)
        fingerprint, entries = fingerprint or split(dump(model.series))[0], model.deliveries.entries
        left_out = tuple(entries.number[entries.state != State.TAKEN].tolist())
        facts = model.name, grid.step, bool(grid.zone), model.summed, since, due, fingerprint
        return cls(*facts, left_out, model.network.training if model.network else None)


class Storage(ABC):
    """The series of one model, under one header."""

    header: Header
    regressors: Mapping[str, Any]
    is_shared = True  # Whether a copy of it in another process reads and writes the same series.

    @abstractmethod
    def read(self, name: str) -> SeriesModel:
        """The model of a series. What is done to it is kept only once it is written."""

    @abstractmethod
    def write(self, model: SeriesModel) -> None:
        """Keep `model` in place of any of its name."""

    def read_all(self, names: Sequence[str], without: Sequence[str] = ()) -> dict[str, SeriesModel]:
        """Those of the named models that it can read more quickly together."""
        return {}

    def write_all(self, models: Sequence[SeriesModel]) -> list[str]:
        """Write each, and return the names of those that another writer has changed meanwhile."""
        for model in models:
            self.write(model)
        return []

    def document(self, name: str) -> Document:
        """The series as it is saved."""
        return to_document(self.read(name))

    def infos(self) -> dict[str, SeriesInfo]:
        """Of every series, if it keeps them beyond a run."""
        return {}

    @abstractmethod
    def remove(self, name: str) -> None: ...

    def change_header(self, change: Callable[[Header], Header]) -> Header:
        """Apply `change` to the header as it is now, and return the new one."""
        self.header = change(self.header)
        return self.header


class Batch(Storage):
    """Some series of a storage, read together. What is written waits for `commit`."""

    def __init__(self, storage: Storage, names: Sequence[str] = ()) -> None:
        self.header, self.regressors, self._storage = storage.header, storage.regressors, storage
        self._read = storage.read_all(names) if names else {}
        self._written: dict[str, SeriesModel] = {}

    def read(self, name: str) -> SeriesModel:
        return self._read.pop(name, None) or self._storage.read(name)

    def write(self, model: SeriesModel) -> None:
        self._written[model.name] = model

    def remove(self, name: str) -> None:
        self._storage.remove(name)

    def commit(self) -> list[str]:
        """Returns the series that were not written, as another writer came between."""
        models, size = list(self._written.values()), MOST_AT_ONCE
        parts = (models[at : at + size] for at in range(0, len(models), size))
        return [name for part in parts for name in self._storage.write_all(part)]


def retrying(change: Callable[[], T]) -> T:
    """Read, change and write a series; and do it again if another writer came between."""
    for attempt in range(MOST_ATTEMPTS - 1):
        with suppress(ConflictError):
            return change()
        time.sleep(random.uniform(0, 0.01 * attempt))  # Or rivals would keep meeting.
    return change()


@dataclass(eq=False)
class Staging(Storage):
    """Holds the series that a run has changed, until they are saved together."""

    header: Header
    regressors: Mapping[str, Any] = field(default_factory=dict)
    changed: dict[str, bool] = field(default_factory=dict)  # False for one that was removed.

    def remove(self, name: str) -> None:
        self.changed[name] = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"changed": {}}  # It would be sent along with every task.


@dataclass(eq=False)
class MemoryStorage(Staging):
    """Models that are used as they are, with no copy."""

    models: dict[str, SeriesModel] = field(default_factory=dict)
    is_shared = False

    def read(self, name: str) -> SeriesModel:
        return self.models[name]

    def write(self, model: SeriesModel) -> None:
        self.models[model.name], self.changed[model.name] = model, True

    def remove(self, name: str) -> None:
        super().remove(name)
        self.models.pop(name, None)

    def change_header(self, change: Callable[[Header], Header]) -> Header:
        before = self.header.settings
        if super().change_header(change).settings is not before:
            for model in self.models.values():
                model.settings = self.header.settings
                model.set_events(self.header.settings.events)
        return self.header
