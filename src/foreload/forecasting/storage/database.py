"""A model in a store. Each series is written in a transaction of its own.

Writers do not wait for one another's work. A write goes through unless someone else has changed
the same part of the same series since it was read: so a reading can be posted during a refit.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from foreload.errors import ConflictError, InputError, ModelFileError, WriteError
from foreload.forecasting.model.persistence import (
    SERIES_MIGRATIONS,
    Header,
    from_document,
    to_document,
)
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.archive import RECORDED_LEVELS
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage import blocks, connection, schema
from foreload.forecasting.storage.address import StoreAddress
from foreload.forecasting.storage.base import SeriesInfo, Storage
from foreload.forecasting.storage.saved import SavedModel
from foreload.forecasting.storage.shared_parts import SHARED_PARTS
from foreload.serialization import build, dump, migrate
from foreload.store import FORMAT_VERSION, Document
from foreload.wording import quoted

MODELS, SERIES, BLOCKS, SHARED = schema.models, schema.series, schema.blocks, schema.shared_blocks
# Listed among a series' parts. When it changes, all that was learned before is void.
EPOCH = "epoch"
UNREAD = ""  # In place of the key of a part that a model was read without.


class StoredModel(SavedModel, Storage):
    """Inside a `with` block it only reads, and sees the model as it was when the block began."""

    location: StoreAddress

    def __init__(
        self, address: StoreAddress, regressors: Mapping[str, Any] | None, draft: int | None = None
    ) -> None:
        self.location, self.is_draft, self._given = address, draft is not None, regressors
        self._which = MODELS.c.name == address.name if draft is None else MODELS.c.id == draft
        self.__setstate__({})
        self._read_header()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "names" and not k.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._snapshot: sa.Connection | None = None
        self._closing = ExitStack()
        self._seen: WeakKeyDictionary[SeriesModel, dict[str, str]] = WeakKeyDictionary()

    def __enter__(self) -> Self:
        with ExitStack() as opening:
            self._snapshot = opening.enter_context(connection.transaction(self.location))
            self._read_header()
            self._closing = opening.pop_all()
        return self

    def close(self) -> None:
        self._snapshot = None
        self._closing.close()

    @classmethod
    def draft(cls, address: StoreAddress, header: Header, regressors: Mapping[str, Any]) -> Self:
        """An empty model that nobody sees until it is published. An earlier draft is dropped."""
        connection.create(address)
        with connection.transaction(address, writes=True) as db:
            db.execute(MODELS.delete().where(MODELS.c.draft_of == address.name))
            values = _columns(header) | {"draft_of": address.name}
            number = db.execute(MODELS.insert().returning(MODELS.c.id), values).scalar_one()
        draft = cls(address, None, number)
        draft.regressors = regressors
        return draft

    def publish(self, header: Header, check: Callable[[], None] | None) -> None:
        """Put this draft in the place of the model of its name, unless `check` raises."""
        named = MODELS.c.name == self.location.name
        with connection.transaction(self.location, writes=True) as db:
            db.execute(sa.select(MODELS.c.id).where(named).with_for_update())
            if check:
                check()
            db.execute(MODELS.delete().where(named))
            values = _columns(header) | {"name": self.location.name, "draft_of": None}
            if not db.execute(MODELS.update().where(MODELS.c.id == self.id), values).rowcount:
                raise self._replaced()

    @cached_property
    def names(self) -> list[str]:
        query = sa.select(SERIES.c.name).where(SERIES.c.model == self.id).order_by(SERIES.c.id)
        with self._reading() as db:
            return list(db.scalars(query))

    def infos(self) -> dict[str, SeriesInfo]:
        query = sa.select(SERIES.c.name, SERIES.c.info).where(SERIES.c.model == self.id)
        with self._reading() as db:
            rows = db.execute(query).all()
        return {name: build(SeriesInfo, json.loads(info)) for name, info in rows}

    def read(self, name: str, without: Sequence[str] = ()) -> SeriesModel:
        """The parts that it is read `without` are left as they are when it is written."""
        with self.whole(name):
            document, keys = self._fetch(name, lambda part: part not in without)
            model = from_document(document, self.header.settings, self.regressors)
        self._seen[model] = {part: UNREAD if part in without else key for part, key in keys.items()}
        return model

    def write(self, model: SeriesModel) -> None:
        seen = self._seen.get(model, {})
        document = {part: v for part, v in to_document(model).items() if seen.get(part) != UNREAD}
        if "cache" not in document and _epoch(model) != seen[EPOCH]:
            document["cache"] = None
        self._seen[model] = seen | self._put(model, document, seen)

    def write_document(self, name: str, document: Document) -> None:
        """Write a series without building what it has learned, as when a model is copied."""
        cache = migrate(document, SERIES_MIGRATIONS).pop("cache", None)
        model = from_document(document | {"format": FORMAT_VERSION}, self.header.settings)
        self._put(model, to_document(model) | {"cache": cache}, {})

    def remove(self, name: str) -> None:
        with self._writing() as db:
            db.execute(SERIES.delete().where(self._is(name)))

    def change_header(self, change: Callable[[Header], Header]) -> Header:
        own = MODELS.c.id == self.id
        with self._writing() as db:
            row = db.execute(MODELS.select().where(own).with_for_update(key_share=True)).one()
            self.header = change(_header(row))
            values = _columns(self.header).items()
            db.execute(
                MODELS.update().where(own), {k: v for k, v in values if v != row._mapping[k]}
            )
        return self.header

    def _document(self, name: str, parts: Sequence[str] | None) -> Document:
        return self._fetch(name, lambda part: parts is None or part in parts)[0]

    def _fetch(self, name: str, wanted: Callable[[str], bool]) -> tuple[Document, dict[str, str]]:
        with self._reading() as db:
            row = db.execute(sa.select(SERIES.c.id, SERIES.c.parts).where(self._is(name))).first()
            if row is None:
                self.chosen([name])  # Says which series there are.
                raise self._replaced()
            keys = json.loads(row.parts)
            parts = [part for part in keys if part != EPOCH and wanted(part)]
            query = sa.select(BLOCKS.c.key, BLOCKS.c.content)
            found = db.execute(query.where(BLOCKS.c.series == row.id, BLOCKS.c.part.in_(parts)))
            packed = {block.key: block.content for block in found}
            if shared := [keys[part] for part in parts if part in SHARED_PARTS]:
                own = SHARED.c.model == self.id, SHARED.c.part.in_(shared)
                packed |= {row.key: row.content for row in db.execute(SHARED.select().where(*own))}
        return {part: blocks.join(keys[part], packed) for part in parts}, keys

    def _put(self, model: SeriesModel, document: Document, seen: dict[str, str]) -> dict[str, str]:
        """Write the parts that differ from those `seen`, and return the keys of all."""
        split = {part: blocks.split(content) for part, content in document.items()}
        keys = {part: key for part, (key, _) in split.items()}
        keys[EPOCH] = _epoch(model)
        changed = {part: key for part, key in keys.items() if key != seen.get(part)}
        if not changed:
            return keys
        obsolete = [part for part, key in seen.items() if key != UNREAD and part not in keys]
        with self._writing() as db:
            query = sa.select(SERIES.c.id, SERIES.c.parts).where(self._is(model.name))
            row = db.execute(query.with_for_update()).first()
            current = json.loads(row.parts) if row else {}
            guarded = keys if EPOCH in changed else [*changed, EPOCH]
            conflict = ConflictError(
                f"Another run changed {quoted(model.name)} meanwhile. Try again."
            )
            if not self.is_draft and any(
                seen.get(p) not in (current.get(p), UNREAD) for p in guarded
            ):
                raise conflict
            kept = {part: key for part, key in current.items() if part not in obsolete}
            values = {"parts": json.dumps(kept | changed)}
            if "series" in changed:
                values["info"] = json.dumps(dump(SeriesInfo.of(model)))
            if row:
                db.execute(SERIES.update().where(SERIES.c.id == row.id), values)
            else:
                insert = SERIES.insert().values(model=self.id, name=model.name)
                try:
                    row = db.execute(insert.returning(SERIES.c.id, SERIES.c.parts), values).one()
                except sa.exc.IntegrityError:
                    raise conflict from None
            written = {part: split[part][1] for part in changed if part != EPOCH}
            for part in {*written, *obsolete}.intersection(SHARED_PARTS):
                _put_shared(db, self.id, current.get(part), keys.get(part), written.pop(part, {}))
            _put_blocks(db, row.id, written | {part: {} for part in obsolete})
            if "latest" in changed:
                _put_forecast(db, row.id, model.latest)
        return keys

    def _read_header(self) -> None:
        with self._reading() as db:
            row = db.execute(MODELS.select().where(self._which)).first()
        if row is None:
            raise ModelFileError(f"There is no model {self.location}.", code="no-model")
        self.id: int = row.id
        self._take_header(_header(row), self._given)

    def _is(self, name: str) -> sa.ColumnElement[bool]:
        return sa.and_(SERIES.c.model == self.id, SERIES.c.name == name)

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        if self._snapshot is None:
            with connection.transaction(self.location) as db:
                yield db
        else:
            with connection.worded(self.location):
                yield self._snapshot

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        """The model keeps its name meanwhile, and its count of updates protects it after."""
        own = MODELS.c.id == self.id
        if not self.is_draft:
            own &= MODELS.c.name == self.location.name
        with connection.transaction(self.location, writes=True) as db:
            shared = sa.select(MODELS.c.id).where(own).with_for_update(read=True, key_share=True)
            if db.scalar(shared) is None:
                raise self._replaced()
            yield db
            counted = MODELS.update().values(
                updates=MODELS.c.updates + 1, changed=datetime.now(UTC)
            )
            db.execute(counted.where(own))

    def _replaced(self) -> InputError:
        text = f"{self.location} was replaced, renamed or deleted meanwhile. Try again."
        return WriteError(text, code="replaced")


def models_in(store: str, only: str | None = None) -> dict[str, datetime]:
    """When each model of a store last changed."""
    which = MODELS.c.name.is_not(None) if only is None else MODELS.c.name == only
    query = sa.select(MODELS.c.name, MODELS.c.changed).where(which)
    with connection.transaction(StoreAddress(store, "")) as db:
        rows = db.execute(query.order_by(MODELS.c.name))
        return {name: time.replace(tzinfo=time.tzinfo or UTC) for name, time in rows}


def _epoch(model: SeriesModel) -> str:
    """Earlier readings move every position, and an undone delivery may have been learned from."""
    return f"{model.series.grid.start} {model.deliveries.reversals}"


def _columns(header: Header) -> dict[str, Any]:
    text = json.dumps(replace(header, updates=0, deliveries=0).to_document())
    counts = {"updates": header.updates, "deliveries": header.deliveries}
    return {"header": text, "changed": datetime.now(UTC), **counts}


def _header(row: sa.Row[Any]) -> Header:
    header = Header.from_document(json.loads(row.header))
    return replace(header, updates=row.updates, deliveries=row.deliveries)


def _put_blocks(db: sa.Connection, series: int, parts: dict[str, dict[str, blocks.Block]]) -> None:
    own = BLOCKS.c.series == series
    query = sa.select(BLOCKS.c.part, BLOCKS.c.key).where(own, BLOCKS.c.part.in_(parts))
    stored = {(part, key) for part, key in db.execute(query)}
    wanted = {(part, key): block for part, found in parts.items() for key, block in found.items()}
    if gone := [{"p": part, "k": key} for part, key in stored - wanted.keys()]:
        one = BLOCKS.c.part == sa.bindparam("p"), BLOCKS.c.key == sa.bindparam("k")
        db.execute(BLOCKS.delete().where(own, *one), gone)
    new = [
        {"series": series, "part": part, "key": key, "content": block.packed()}
        for (part, key), block in wanted.items()
        if (part, key) not in stored
    ]
    if new:
        db.execute(BLOCKS.insert(), new)


def _put_shared(
    db: sa.Connection, model: int, old: str | None, new: str | None, parts: dict[str, blocks.Block]
) -> None:
    """Add the shared part `new` unless it is there, and drop `old` unless a series still has it."""
    # One writer at a time, or one could drop what another is about to rely on.
    db.execute(sa.select(MODELS.c.id).where(MODELS.c.id == model).with_for_update(key_share=True))
    own = SHARED.c.model == model
    if new and not db.scalar(sa.select(sa.exists().where(own, SHARED.c.part == new))):
        rows = [{"key": key, "content": block.packed()} for key, block in parts.items()]
        db.execute(SHARED.insert().values(model=model, part=new), rows)
    if old:
        in_use = sa.exists().where(SERIES.c.model == model, SERIES.c.parts.contains(old))
        db.execute(SHARED.delete().where(own, SHARED.c.part == old, ~in_use))


def _put_forecast(db: sa.Connection, series: int, forecast: SeriesForecast | None) -> None:
    table = schema.forecast_rows
    db.execute(table.delete().where(table.c.series == series))
    if forecast is not None:
        db.execute(table.insert(), [row | {"series": series} for row in forecast_rows(forecast)])


def forecast_rows(forecast: SeriesForecast) -> list[dict[str, Any]]:
    """A forecast as other programs read it from a database. Times are in UTC."""
    names = "time", "mean", "credibility", *schema.QUANTILE_COLUMNS
    figures = forecast.mean, forecast.credibility, *forecast.quantiles(RECORDED_LEVELS).T
    times = forecast.grid.times(forecast.positions).to_pydatetime()
    shared = {"issued": forecast.issued.to_pydatetime(), "unit": forecast.unit}
    rows = zip(times, *(values.tolist() for values in figures), strict=True)
    return [shared | dict(zip(names, row, strict=True)) for row in rows]
