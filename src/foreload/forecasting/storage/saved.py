"""A saved model, open for reading, whether it is in a file or in a store."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from foreload import progress
from foreload.errors import DamagedSeriesError, InputError, WriteError
from foreload.forecasting.config.hierarchy import families, members, totals_of
from foreload.forecasting.model.persistence import Header, from_document, part_of
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.forecast import named
from foreload.notes import Note
from foreload.store import Document
from foreload.wording import quoted


class SavedModel(ABC):
    """Series are read one at a time, so that memory does not grow with the fleet."""

    location: Any
    header: Header
    regressors: Mapping[str, Any]  # The user's own are not saved, and must be given again.
    damaged: dict[str, Note]  # The series that `models` has passed over.

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The series, in the fleet's order."""

    @abstractmethod
    def _document(self, name: str, parts: Sequence[str] | None) -> Document:
        """At least the named `parts` of a series' document; with None, all."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def document(self, name: str) -> Document:
        with self.whole(name):
            return self._document(name, None)

    def read(self, name: str) -> SeriesModel:
        with self.whole(name):
            return from_document(self._document(name, None), self.header.settings, self.regressors)

    def durable(self, name: str) -> SeriesModel:
        """The model without what it has learned."""
        with self.whole(name):
            return from_document(self._document(name, None) | {"cache": None}, self.header.settings)

    def part(self, name: str, field: str) -> Any:
        """One field of a series' `SeriesRecord`. A store reads nothing else."""
        with self.whole(name):
            return part_of(self._document(name, ["format", field]), field)

    def chosen(self, series: Sequence[str] = ()) -> list[str]:
        """The named series, which must exist, or else all."""
        known = {name: name for name in self.names}
        return [named(known, name) for name in dict.fromkeys(series)] or list(known)

    def with_families(self, series: Collection[str]) -> list[str]:
        """These series and all that are reconciled with them, which must be issued together."""
        own, groups = set(series), map(members, families(totals_of(self.header.settings.hierarchy)))
        related = own.union(*(group for group in groups if not own.isdisjoint(group)))
        return [name for name in self.names if name in related]

    def models(self, series: Sequence[str] = ()) -> Iterator[SeriesModel]:
        """The named series, or all. A damaged one goes to `damaged`, unless all of them are."""
        names = self.chosen(series)
        for done, name in enumerate(names):
            progress.report("Series", done / len(names))
            try:
                yield self.read(name)
            except DamagedSeriesError as error:
                self.damaged[name] = error.note
                if len(self.damaged) == len(names):
                    raise
        progress.report("Series", 1)

    @contextmanager
    def whole(self, name: str) -> Iterator[None]:
        """Name the series whose record cannot be read."""
        try:
            yield
        except Exception as error:
            if isinstance(error, WriteError) or name not in self.names:
                raise
            raise DamagedSeriesError(
                f"{self.location} is damaged where it holds {quoted(name)}. Copy that series "
                "from a backup, or fit the model again.",
                series=name,
            ) from error

    def _take_header(self, header: Header, regressors: Mapping[str, Any] | None) -> None:
        """With `regressors` None, the model is only to be copied or listed, and needs none."""
        self.header, self.regressors, self.damaged = header, {}, {}
        for name in header.regressors if regressors is not None else ():
            if name not in (regressors or {}):
                raise InputError(
                    f"This model blends a regressor of your own, {name!r}. Open it from Python "
                    f"with foreload.load(path, regressors={{{name!r}: ...}}).",
                    code="regressor-missing",
                    regressor=name,
                )
            self.regressors = {**self.regressors, name: (regressors or {})[name]}
