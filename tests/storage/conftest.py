"""The same tests run on a model file, on SQLite and on PostgreSQL."""

import sqlite3

import pytest
import sqlalchemy as sa


@pytest.fixture(autouse=True)
def sqlite_without_returning(monkeypatch):
    """As before SQLite 3.35, which systems still in service have."""
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))

    def check(connection, cursor, statement, *_):
        assert connection.engine.name != "sqlite" or "RETURNING" not in statement

    sa.event.listen(sa.Engine, "before_cursor_execute", check)
    yield
    sa.event.remove(sa.Engine, "before_cursor_execute", check)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    is_file = request.param == "sqlite"
    return str(tmp_path / "ops.db") if is_file else request.getfixturevalue("postgres_store")


@pytest.fixture(params=["file", "sqlite", "postgres"])
def place(request, tmp_path):
    """Where a model is to be, as a user writes it."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_store") + "#feeder"
    return str(tmp_path / {"file": "feeder.foreload", "sqlite": "ops.db#feeder"}[request.param])
