"""A model in a store. A series is written in one transaction, alone or with others.

Writers do not wait for one another's work. A write goes through unless someone else has changed
the same part of the same series since it was read: so a reading can be posted during a refit.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any, Self, TypeAlias
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from foreload.errors import (
    ConflictError,
    DamagedSeriesError,
    ModelFileError,
)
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
from foreload.forecasting.storage.base import MOST_AT_ONCE, ReplacedError, SeriesInfo, Storage
from foreload.forecasting.storage.saved import SavedModel
from foreload.forecasting.storage.shared_parts import NETWORK, SHARED_PARTS, SharedParts
from foreload.serialization import build, dump, migrate
from foreload.store import FORMAT_VERSION, Document
from foreload.wording import quoted

MODELS, SERIES, BLOCKS, SHARED = schema.models, schema.series, schema.blocks, schema.shared_blocks
# Listed among a series' parts. When it changes, all that was learned before is void.
EPOCH = "epoch"
UNREAD = ""  # In place of the key of a part that a model was read without.

_Keys: TypeAlias = dict[str, str]  # Of a series' parts.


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
        self._closing, self._shared = ExitStack(), SharedParts()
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
            number = connection.insert(db, MODELS, values)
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
            return self._model(*self._fetch_one(name, lambda part: part not in without), without)

    def read_all(self, names: Sequence[str], without: Sequence[str] = ()) -> dict[str, SeriesModel]:
        models = {}
        with self._reading() as db:
            for at in range(0, len(names), MOST_AT_ONCE):
                found = self._fetch(db, names[at : at + MOST_AT_ONCE], lambda p: p not in without)
                for name, fetched in found.items():
                    with suppress(DamagedSeriesError), self.whole(name):  # `read` says so.
                        models[name] = self._model(*fetched(), without)
        return models

    def write(self, model: SeriesModel) -> None:
        if self.write_all([model]):
            raise _conflict(model.name)

    def write_all(self, models: Sequence[SeriesModel]) -> list[str]:
        changes = []
        for model in models:
            seen = self._seen.get(model, {})
            document = {p: v for p, v in to_document(model).items() if seen.get(p) != UNREAD}
            if "cache" not in document and _epoch(model) != seen[EPOCH]:
                document["cache"] = None
            changes.append(_Change.of(model, document, seen, self._shared))
        refused = self._put(changes)
        for model, change in zip(models, changes, strict=True):
            if model.name not in refused:
                self._seen[model] = change.seen | change.keys
        return refused

    def write_document(self, name: str, document: Document) -> None:
        """Write a series without building what it has learned, as when a model is copied."""
        cache = migrate(document, SERIES_MIGRATIONS).pop("cache", None)
        model = from_document(document | {"format": FORMAT_VERSION}, self.header.settings)
        if self._put([_Change.of(model, to_document(model) | {"cache": cache}, {}, self._shared)]):
            raise _conflict(name)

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
        return self._fetch_one(name, lambda part: parts is None or part in parts)[0]

    def _model(self, document: Document, keys: _Keys, without: Sequence[str]) -> SeriesModel:
        model = from_document(document, self.header.settings, self.regressors)
        self._seen[model] = {part: UNREAD if part in without else key for part, key in keys.items()}
        return model

    def _fetch_one(self, name: str, wanted: Callable[[str], bool]) -> tuple[Document, _Keys]:
        with self._reading() as db:
            if fetched := self._fetch(db, [name], wanted):
                return fetched[name]()
        self.chosen([name])  # Says which series there are.
        raise self._replaced()

    def _fetch(
        self, db: sa.Connection, names: Sequence[str], wanted: Callable[[str], bool]
    ) -> dict[str, Callable[[], tuple[Document, _Keys]]]:
        """For each series that there is, what gives its document and the keys of its parts."""
        rows = db.execute(self._rows(names)).all()
        keys = {row.id: json.loads(row.parts) for row in rows}
        parts = {part for own in keys.values() for part in own if part != EPOCH and wanted(part)}
        packed: dict[int, dict[str, bytes]] = {number: {} for number in keys}
        query = sa.select(BLOCKS.c.series, BLOCKS.c.key, BLOCKS.c.content)
        query = query.where(BLOCKS.c.series.in_(keys), BLOCKS.c.part.in_(parts))
        for number, key, content in db.execute(query).all():
            packed[number][key] = content

        def shared(key: str) -> Document:
            found = db.execute(
                SHARED.select().where(SHARED.c.model == self.id, SHARED.c.part == key)
            )
            return blocks.join(key, {row.key: row.content for row in found})

        def joined(number: int) -> tuple[Document, _Keys]:
            own = packed.pop(number)
            return {
                part: self._shared.read(part, key, shared)
                if part in SHARED_PARTS
                else blocks.join(key, own)
                for part, key in keys[number].items()
                if part in parts
            }, keys[number]

        return {row.name: partial(joined, row.id) for row in rows}

    def _put(self, changes: list["_Change"]) -> list[str]:
        """Write in one transaction, and return the series that another writer has changed."""
        if not (changes := [change for change in changes if change.changed]):
            return []
        with self._writing() as db:
            query = self._rows([change.name for change in changes]).order_by(SERIES.c.id)
            rows = {row.name: row for row in db.execute(query.with_for_update())}
            refused, updates, written, forecasts = [], [], {}, {}
            shared: dict[tuple[str | None, str | None], dict[str, blocks.Block]] = {}
            for change in changes:
                row = rows.get(change.name)
                current = json.loads(row.parts) if row else {}
                if not self.is_draft and change.conflicts_with(current):
                    refused.append(change.name)
                    continue
                kept = {part: key for part, key in current.items() if part not in change.obsolete}
                info = (json.loads(row.info) if row else {}) | change.info
                values = {"parts": json.dumps(kept | change.changed), "info": json.dumps(info)}
                if row:
                    updates.append(values | {"number": (number := row.id)})
                else:
                    new_row = values | {"model": self.id, "name": change.name}
                    try:
                        number = connection.insert(db, SERIES, new_row)
                    except sa.exc.IntegrityError:
                        raise _conflict(change.name) from None
                for part, found in change.blocks.items():
                    if part in SHARED_PARTS:
                        shared[current.get(part), change.keys.get(part)] = found
                    else:
                        written[number, part] = found
                if change.forecast is not None:
                    forecasts[number] = change.forecast
            if updates:
                db.execute(SERIES.update().where(SERIES.c.id == sa.bindparam("number")), updates)
            for (old, new), found in shared.items():
                _put_shared(db, self.id, old, new, found)
            _put_blocks(db, written)
            _put_forecasts(db, forecasts)
        return refused

    def _rows(self, names: Sequence[str]) -> sa.Select[Any]:
        return SERIES.select().where(SERIES.c.model == self.id, SERIES.c.name.in_(names))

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

    def _replaced(self) -> ReplacedError:
        name = quoted(self.location.name)
        return ReplacedError(f"{name} was replaced, renamed or deleted meanwhile. Try again.")


@dataclass(frozen=True, eq=False)
class _Change:
    """A series that is to be written, worked out before the store is locked."""

    name: str
    seen: _Keys  # As it was read.
    keys: _Keys
    changed: _Keys
    obsolete: list[str]
    blocks: dict[str, dict[str, blocks.Block]]  # Of each part that is changed or obsolete.
    info: dict[str, Any]  # Those fields of its `SeriesInfo` that are changed.
    forecast: list[dict[str, Any]] | None  # The rows of its latest one, if that is changed.

    @classmethod
    def of(cls, model: SeriesModel, document: Document, seen: _Keys, shared: SharedParts) -> Self:
        split = {part: shared.split(part, content) for part, content in document.items()}
        keys = {part: key for part, (key, _) in split.items()} | {EPOCH: _epoch(model)}
        changed = {part: key for part, key in keys.items() if key != seen.get(part)}
        obsolete = [part for part, key in seen.items() if key != UNREAD and part not in keys]
        found = {part: split[part][1] for part in changed if part != EPOCH}
        info = {}
        if changed.keys() & {"series", "deliveries"}:
            info = dump(SeriesInfo.of(model, None if model.weather else keys["series"]))
            del info[NETWORK]
        if NETWORK in (*changed, *obsolete):
            info[NETWORK] = model.network and dump(model.network.training)
        rows = None
        if "latest" in changed:
            rows = forecast_rows(model.latest) if model.latest else []
        gone: dict[str, dict[str, blocks.Block]] = {part: {} for part in obsolete}
        return cls(model.name, seen, keys, changed, obsolete, found | gone, info, rows)

    def conflicts_with(self, current: _Keys) -> bool:
        guarded = self.keys if EPOCH in self.changed else [*self.changed, EPOCH]
        return any(self.seen.get(part) not in (current.get(part), UNREAD) for part in guarded)


def _conflict(name: str) -> ConflictError:
    return ConflictError(f"Another run changed {quoted(name)} meanwhile. Try again.")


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


def _put_blocks(db: sa.Connection, parts: dict[tuple[int, str], dict[str, blocks.Block]]) -> None:
    """Each series' part gets these blocks in place of those that it has."""
    columns = BLOCKS.c.series, BLOCKS.c.part, BLOCKS.c.key
    which = BLOCKS.c.series.in_({n for n, _ in parts}), BLOCKS.c.part.in_({p for _, p in parts})
    found = db.execute(sa.select(*columns).where(*which)).all()
    stored = {(number, part, key) for number, part, key in found if (number, part) in parts}
    wanted = {(*owner, key): block for owner, own in parts.items() for key, block in own.items()}
    if gone := [{"s": number, "p": part, "k": key} for number, part, key in stored - wanted.keys()]:
        one = (column == sa.bindparam(column.name[0]) for column in columns)
        db.execute(BLOCKS.delete().where(*one), gone)
    new = [
        {"series": number, "part": part, "key": key, "content": block.packed()}
        for (number, part, key), block in wanted.items()
        if (number, part, key) not in stored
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


def _put_forecasts(db: sa.Connection, forecasts: dict[int, list[dict[str, Any]]]) -> None:
    table = schema.forecast_rows
    if forecasts:
        db.execute(table.delete().where(table.c.series.in_(forecasts)))
    if rows := [row | {"series": number} for number, own in forecasts.items() for row in own]:
        db.execute(table.insert(), rows)


def forecast_rows(forecast: SeriesForecast) -> list[dict[str, Any]]:
    """A forecast as other programs read it from a database. Times are in UTC."""
    names = "time", "mean", "credibility", *schema.QUANTILE_COLUMNS
    figures = forecast.mean, forecast.credibility, *forecast.quantiles(RECORDED_LEVELS).T
    times = forecast.grid.times(forecast.positions).to_pydatetime()
    shared = {"issued": forecast.issued.to_pydatetime(), "unit": forecast.unit}
    rows = zip(times, *(values.tolist() for values in figures), strict=True)
    return [shared | dict(zip(names, row, strict=True)) for row in rows]
