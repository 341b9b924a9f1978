"""The same tests run on a model file, on SQLite and on PostgreSQL."""

import pytest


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
