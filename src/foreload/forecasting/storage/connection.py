"""Transactions on a store, whose tables are made or migrated on first use."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import tenacity

from foreload.atomic import LOCK_WAIT_SECONDS
from foreload.errors import InputError, ModelFileError, WriteError
from foreload.forecasting.storage import schema
from foreload.forecasting.storage.address import StoreAddress

CONNECT_SECONDS = 10
_MIGRATION_LOCK = 0x666F72656C6F6164  # Any number that other programs are unlikely to lock.
_SQLITE_SETTINGS = (
    "page_size=1024",  # A write touches a few rows in each of many pages, and logs each page whole.
    *("journal_mode=WAL", "wal_autocheckpoint=4000", "synchronous=FULL"),
    *("foreign_keys=ON", "secure_delete=FAST"),
)
_DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
_sqlite_engines: dict[Path, sa.Engine] = {}


@contextmanager
def transaction(address: StoreAddress, writes: bool = False) -> Iterator[sa.Connection]:
    """One that is on disk when the block ends. A reading one sees the store at one moment."""
    with worded(address), _begun(_engine(address.store, os.getpid()), writes) as connection:
        yield connection


def create(address: StoreAddress) -> None:
    """Make a SQLite store that only its owner can read, unless it exists."""
    if address.is_sqlite and not (path := Path(address.store)).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)


def insert(db: sa.Connection, table: sa.Table, row: dict[str, Any]) -> int:
    """Add a row and return its id. RETURNING would need SQLite 3.35, which RHEL 9 lacks."""
    key: Any = db.execute(table.insert(), row).inserted_primary_key
    return int(key.id)


@atexit.register
def settle() -> None:
    """Move what SQLite holds in its log into each store's own file, and close idle connections.

    Otherwise that file, when copied or moved alone, lacks the latest writes.
    """
    for path, engine in list(_sqlite_engines.items()):
        if path.is_file():  # Connecting would make it again.
            with suppress(sa.exc.DBAPIError), engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
        engine.dispose()


@contextmanager
def _begun(engine: sa.Engine, writes: bool) -> Iterator[sa.Connection]:
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
        elif writes:  # Whatever the server's defaults: a writer waits for a row, and for the disk.
            connection.execution_options(isolation_level="READ COMMITTED")
            connection.exec_driver_sql(_DURABLE)
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection
        connection.commit()


@cache
def _engine(store: str, process: int) -> sa.Engine:
    """One for each process, since a connection must not cross a fork."""
    options: dict[str, Any] = {"max_overflow": -1, "hide_parameters": True}
    if "://" in store:
        try:
            url = sa.make_url(store)
        except (ValueError, sa.exc.ArgumentError):  # Their messages quote the URL.
            raise InputError("Write a store as postgresql://user@host:port/database.") from None
        url = url.set(drivername=f"postgresql+{url.drivername.partition('+')[2] or 'psycopg'}")
        if "@" in f"{url.host}{url.database}":
            raise InputError("The store's URL has a second @. In a password, write it as %40.")
        arguments = {"connect_timeout": CONNECT_SECONDS}
        engine = sa.create_engine(url, pool_pre_ping=True, connect_args=arguments, **options)
    elif Path(store).is_file():
        arguments = {"timeout": LOCK_WAIT_SECONDS}
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=store), connect_args=arguments, **options
        )
        sa.event.listen(engine, "connect", _set_up_sqlite)
        _sqlite_engines[Path(store).absolute()] = engine
        # SQLite's locks go wrong in a child that inherits them.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=engine.dispose)
    else:
        raise ModelFileError(f"There is no store {store}. Check the path.", code="no-model")
    _migrate(engine)
    return engine


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # Transactions are begun here, not by the driver.
    # SQLite does not wait for the lock that it needs to turn a new file to WAL.
    patiently = tenacity.Retrying(
        retry=tenacity.retry_if_exception_message(match="database is locked"),
        stop=tenacity.stop_after_delay(LOCK_WAIT_SECONDS),
        wait=tenacity.wait_random(0, 0.1),
        reraise=True,
    )
    for setting in _SQLITE_SETTINGS:
        patiently(connection.execute, f"PRAGMA {setting}")


def _migrate(engine: sa.Engine) -> None:
    with _begun(engine, writes=False) as connection:
        found = None
        if sa.inspect(connection).has_table(schema.VERSION_TABLE):
            found = connection.scalar(sa.text(f"SELECT version_num FROM {schema.VERSION_TABLE}"))
    if found == schema.REVISION:
        return
    if found is not None and found > schema.REVISION:
        raise ModelFileError(
            f"The store has schema {found}, from a newer release; this one reads up to "
            f"{schema.REVISION}. Upgrade with: pip install -U foreload"
        )
    from alembic import command, config

    with _begun(engine, writes=True) as connection:
        if engine.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        settings = config.Config(
            attributes={"connection": connection, "version_table": schema.VERSION_TABLE}
        )
        scripts = str(Path(__file__).with_name("migrations"))
        settings.set_main_option("script_location", scripts.replace("%", "%%"))
        command.upgrade(settings, "head")


@contextmanager
def worded(address: StoreAddress) -> Iterator[None]:
    """A database's errors, without its statements or any password."""
    try:
        yield
    except (ImportError, sa.exc.NoSuchModuleError):
        raise InputError("A PostgreSQL store needs: pip install 'foreload[postgres]'") from None
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        if not address.is_sqlite and (password := sa.make_url(address.store).password):
            cause = cause.replace(password, "***")
        kind = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", "")
        if kind in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001"):
            raise ModelFileError(f"{address} is damaged or is not in a store: {cause}.") from None
        raise WriteError(
            f"The store of {address} failed: {cause}. What it had acknowledged is kept. Check the "
            "database and its disk, then try again.",
            code="store-failed",
        ) from None
