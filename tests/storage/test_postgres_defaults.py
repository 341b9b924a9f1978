"""A store keeps its promises whatever defaults the database was given."""

import pytest
import sqlalchemy as sa

from foreload.forecasting.storage import connection, schema
from foreload.forecasting.storage.address import StoreAddress


@pytest.fixture
def address(postgres_store):
    url = sa.make_url(postgres_store).set(drivername="postgresql+psycopg")
    with sa.create_engine(url, isolation_level="AUTOCOMMIT").connect() as db:
        for default in ("default_transaction_isolation = serializable", "synchronous_commit = off"):
            db.exec_driver_sql(f"ALTER DATABASE {url.database} SET {default}")
    return StoreAddress(postgres_store, "")


def test_a_write_waits_for_the_disk(address):
    with connection.transaction(address, writes=True) as db:
        assert db.scalar(sa.text("SHOW synchronous_commit")) == "on"


def test_two_writers_of_one_row_both_get_through(address):
    models, first = schema.models, {"header": "", "updates": 0, "deliveries": 0}
    counted = models.update().values(updates=models.c.updates + 1)
    with connection.transaction(address, writes=True) as db:
        db.execute(models.insert().values(changed=sa.func.now(), **first))
    with connection.transaction(address, writes=True) as slow:
        assert slow.scalar(sa.select(models.c.updates)) == 0
        with connection.transaction(address, writes=True) as quick:
            quick.execute(counted)
        slow.execute(counted)
        assert slow.scalar(sa.select(models.c.updates)) == 2
