"""The inventory of a store. A deleted model keeps its rows, and only loses its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from foreload.forecasting.storage import connection
from foreload.forecasting.storage.address import MODEL, Location, StoreAddress
from foreload.forecasting.storage.database import StoredModel
from foreload.forecasting.storage.places import open_model
from foreload.forecasting.storage.schema import models
from foreload.running.journal import utc
from foreload.server.inventory import Deleted, Inventory, gone, name_taken


@dataclass(frozen=True)
class StoreInventory(Inventory):
    store: StoreAddress

    def add(self, out: Path, name: str, overwrite: bool) -> None:
        self._add(out / MODEL, name, overwrite)

    def copy(self, name: str, to: str) -> None:
        self._add(StoreAddress(self.store.store, name), to, overwrite=False)

    def rename(self, name: str, to: str) -> None:
        with self._writing() as db:
            _give_name(db, models.c.name == name, to, overwrite=False)

    def delete(self, name: str) -> Deleted:
        with self._writing() as db:
            if (number := _locked(db, models.c.name == name)) is None:
                raise gone()
            return _take_name(db, number, name)

    def deleted(self) -> list[Deleted]:
        query = sa.select(models.c.id, models.c.deleted_name, models.c.changed)
        query = query.where(models.c.deleted_name.is_not(None)).order_by(models.c.changed.desc())
        with connection.transaction(self.store) as db:
            return [Deleted(id=n, name=name, deleted=utc(at)) for n, name, at in db.execute(query)]

    def restore(self, number: int, name: str, overwrite: bool) -> None:
        with self._writing() as db:
            _give_name(db, _is_deleted(number), name, overwrite)

    def purge(self, number: int) -> None:
        with self._writing() as db:
            db.execute(models.delete().where(_is_deleted(number)))

    def _add(self, source: Location, name: str, overwrite: bool) -> None:
        with open_model(source, None) as saved:
            draft = StoredModel.draft(StoreAddress(self.store.store, name), saved.header, {})
            for series in saved.names:
                draft.write_document(series, saved.document(series))
        with self._writing() as db:
            _give_name(db, models.c.id == draft.id, name, overwrite, updates=saved.header.updates)

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with connection.transaction(self.store, writes=True) as db:
            yield db


def _is_deleted(number: int) -> sa.ColumnElement[bool]:
    return sa.and_(models.c.id == number, models.c.deleted_name.is_not(None))


def _locked(db: sa.Connection, which: sa.ColumnElement[bool]) -> int | None:
    """The model's id, once the writes to it that are under way have ended."""
    number: int | None = db.scalar(sa.select(models.c.id).where(which).with_for_update())
    return number


def _give_name(
    db: sa.Connection, which: sa.ColumnElement[bool], name: str, overwrite: bool, **values: Any
) -> None:
    if (number := _locked(db, which)) is None:
        raise gone()
    if (holder := _locked(db, models.c.name == name)) is not None:
        if not overwrite:
            raise name_taken(name)
        _take_name(db, holder, name)
    values |= {"name": name, "draft_of": None, "deleted_name": None, "changed": datetime.now(UTC)}
    try:
        db.execute(models.update().where(models.c.id == number), values)
    except sa.exc.IntegrityError:
        raise name_taken(name) from None


def _take_name(db: sa.Connection, number: int, name: str) -> Deleted:
    now = datetime.now(UTC)
    values = {"name": None, "deleted_name": name, "changed": now}
    db.execute(models.update().where(models.c.id == number), values)
    return Deleted(id=number, name=name, deleted=now)
