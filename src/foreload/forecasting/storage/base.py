"""The interface through which the runner reads and writes one series at a time."""

import hashlib
import pickle
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from foreload.data.grid import Step
from foreload.forecasting.model.persistence import Header, to_document
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.transfer.cold_start import ALONE_DAYS
from foreload.store import Document


@dataclass(frozen=True)
class SeriesInfo:
    """The little that a fleet must know of each of its series."""

    name: str
    step: Step
    zoned: bool
    may_donate: bool  # A sum of other series has nothing of its own to teach.
    since: pd.Timestamp | None  # The first reading.
    due: pd.Timestamp | None  # When the last one arrived.
    fingerprint: str  # Of the readings and drivers.

    @classmethod
    def of(cls, model: SeriesModel) -> Self:
        grid, read = model.series.grid, np.flatnonzero(~np.isnan(model.series.readings))
        since, due = (grid.times(read[:1])[0], model.default_time()) if len(read) else (None, None)
        may_donate = len(read) >= ALONE_DAYS * grid.step.per_day and not model.summed
        fingerprint = hashlib.sha256(pickle.dumps(model.series)).hexdigest()[:32]
        return cls(model.name, grid.step, bool(grid.zone), may_donate, since, due, fingerprint)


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

    def document(self, name: str) -> Document:
        """The series as it is saved."""
        return to_document(self.read(name))


class MemoryStorage(Storage):
    """Models that are used as they are, with no copy."""

    is_shared = False

    def __init__(
        self,
        header: Header,
        regressors: Mapping[str, Any] | None = None,
        models: Mapping[str, SeriesModel] | None = None,
    ) -> None:
        self.header, self.regressors, self.models = header, regressors or {}, dict(models or {})

    def read(self, name: str) -> SeriesModel:
        return self.models[name]

    def write(self, model: SeriesModel) -> None:
        self.models[model.name] = model
