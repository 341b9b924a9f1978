"""The same tests run on a model file, on SQLite and on PostgreSQL."""

import secrets

import pytest
import sqlalchemy as sa


@pytest.fixture
def postgres_store(postgres_url):
    """The URL of an empty database."""
    url, name = sa.make_url(postgres_url), f"store_{secrets.token_hex(6)}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT").connect() as server:
        server.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(drivername="postgresql", database=name).render_as_string(hide_password=False)
        server.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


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
