import traceback
import uuid

import pytest
import sqlalchemy
from meter_files import assert_reads, frame_of, one, refusal

from foreload.data.reading import read

FRAME = frame_of("2024-10-26", tz="Europe/Berlin")
SECRET = "s3cr3t/pw"


@pytest.fixture(params=["sqlite", "psycopg", "psycopg2"])
def database(request, tmp_path):
    """A URL, and the name of a table of readings in it."""
    sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/meter.db" if sqlite else request.getfixturevalue("postgres_url")
    if not sqlite:
        pytest.importorskip(request.param)
        url = f"postgresql+{request.param}://{url.partition('://')[2]}"
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    table = f"readings_{uuid.uuid4().hex}"
    frame = FRAME.assign(time=FRAME.time.map(str)) if sqlite else FRAME
    types = {"load": sqlalchemy.Float if sqlite else sqlalchemy.Numeric(10, 3)}
    frame.assign(site="north").to_sql(table, engine, index=False, dtype=types)
    yield url, table
    with engine.begin() as connection:
        connection.exec_driver_sql(f"DROP TABLE {table}")


def test_a_query_or_a_table_is_read(database):
    url, table = database
    for query in (table, f"SELECT time, load FROM {table} WHERE site LIKE 'no%' OR site = ':x';"):
        assert_reads(one(url, query=query, timezone="Europe/Berlin"), FRAME.time, FRAME.load)


def test_a_query_cannot_change_the_database(database):
    url, table = database
    for query in (
        f"WITH gone AS (DELETE FROM {table} RETURNING *) SELECT * FROM gone",
        f"WITH one AS (SELECT 1) DELETE FROM {table} RETURNING *",
    ):
        assert "Cannot read the database" in str(refusal(url, query=query))
    for query in (
        f"SELECT * FROM {table}; COMMIT; DELETE FROM {table}; COMMIT",
        f"SELECT * FROM {table} DELETE FROM {table} COMMIT",
        f"/* SELECT */ DROP TABLE {table}",
        "PRAGMA journal_mode = WAL",
    ):
        assert refusal(url, query=query).code == "not-a-select"
    assert one(url, query=table).end == len(FRAME)


def test_a_query_may_have_comments(database):
    url, table = database
    query = f"-- Hourly.\n/* North */ WITH a AS (SELECT * FROM {table}) SELECT * FROM a; -- All.\n"
    assert one(url, query=query).end == len(FRAME)


def test_a_wrong_query_is_explained(database):
    assert "nothing" in str(refusal(database[0], query="SELECT nothing FROM " + database[1]))
    assert "`query`" in str(refusal(database[0]))


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    refusal(f"sqlite:///{tmp_path}/none.db", query="readings")
    assert not list(tmp_path.iterdir())


def assert_keeps_secret(source, secret="s3cr3t"):
    error = refusal(source, query="readings")
    assert secret not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    "url",
    [
        "nosuchdialect://me:s3cr3t@/db",
        "postgresql+nodriver://me:s3cr3t@/db?host={folder}",
        "postgresql+psycopg://me:s3cr3t@/db?host={folder}",
        "postgresql+psycopg://me@/db?host={folder}&password=s3cr3t",
        "postgresql+psycopg://me:x@s3cr3t@/db?host={folder}",
        "postgresql+psycopg://me:s3cr3t/db?host={folder}",
        "postgresql:/me:s3cr3t@/db",
    ],
)
def test_a_password_reaches_no_error(url, tmp_path):
    assert_keeps_secret(url.format(folder=tmp_path))


def test_a_refused_password_reaches_no_error(postgres_url):
    assert_keeps_secret(sqlalchemy.make_url(postgres_url).set(password=SECRET, database="absent"))


def test_nothing_that_is_saved_holds_the_url(database):
    data = read(database[0], query=database[1])
    assert "://" not in repr((data.options, data.notes))


@pytest.mark.parametrize("first", ["SELECT 1", "SELECT '\\'", "SELECT 1 -- '\n", "SELECT $$'$$"])
def test_several_statements_are_refused(first, database):
    url, table = database
    assert "one statement" in str(refusal(url, query=f"{first}; DELETE FROM {table}; SELECT ''"))
    assert one(url, query=f"SELECT time, load FROM {table} WHERE site <> ';';").end == len(FRAME)


def test_a_short_postgres_url_and_a_mixed_case_table(postgres_url):
    engine = sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.NullPool)
    table = f"Readings_{uuid.uuid4().hex}"
    FRAME.to_sql(table, engine, index=False)
    try:
        url = "postgres://" + postgres_url.partition("://")[2]
        assert_reads(one(url, query=f"public.{table}"), FRAME.time, FRAME.load)
    finally:
        with engine.begin() as connection:
            connection.exec_driver_sql(f'DROP TABLE "{table}"')
