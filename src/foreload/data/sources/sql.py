"""A query on a database. No part of the URL ever reaches a message."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from foreload.data import limits
from foreload.data.sources.statements import TABLE_NAME, check_only_reads
from foreload.data.sources.table import Table, column_of
from foreload.errors import InputError

_ROWS_AT_ONCE = 50_000
_FORM = "Write it as dialect://user:password@host/database, with %40 for an @ in the password."


def is_url(source: object) -> bool:
    if isinstance(source, str):
        return re.match(r"\s*[A-Za-z][\w+]+://", source) is not None
    return hasattr(source, "render_as_string")


def read_query(source: Any, query: str | None, values: dict[str, Any] | None = None) -> Table:
    """The rows of `query`, or of the table that it names, in a transaction that is rolled back.

    `values` are bound to the names that it writes as `:name`.
    """
    text = source.strip() if isinstance(source, str) else source.render_as_string(False)
    if re.match(r"(https?|s?ftp|file|s3|gs)://", text, re.IGNORECASE):
        raise InputError(
            "Foreload reads files and databases, not web addresses. Download it first."
        )
    import sqlalchemy

    if not query:
        raise InputError("A database needs `query`, with a SELECT statement or a table's name.")
    check_only_reads(query)
    url = None
    # Errors are raised after their handlers, so that none carries the driver's along.
    try:
        url = database_url(text)
        if "@" in f"{url.host}{url.database if url.host else ''}":
            reason = f"Its URL has a second @. {_FORM}"
        else:
            return _fetch(url, query, values or {})
    except InputError:
        raise
    except ImportError as error:
        reason = f"Its driver is missing. Install {error.name or 'it'} with pip."
    except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError, OSError) as error:
        cause = str(getattr(error, "orig", None) or error).strip()
        reason = f"Its URL is not valid. {_FORM}" if url is None else without_secrets(cause, url)
    raise InputError(f"Cannot read the database. {reason}")


def database_url(text: str) -> Any:
    """Hosting services write postgres://, and name no driver. Either psycopg will do."""
    import sqlalchemy

    url = sqlalchemy.make_url(text)
    url = url.set(drivername=re.sub(r"^postgres\b", "postgresql", url.drivername))
    if url.drivername == "postgresql":
        driver = next(filter(find_spec, ("psycopg2", "psycopg")), "psycopg")
        return url.set(drivername=f"postgresql+{driver}")
    return url


def _statement(query: str, connection: Any) -> str:
    """`query`, or all rows of the table that it names. A name as it is spelled comes first."""
    import sqlalchemy

    if not TABLE_NAME.fullmatch(query.strip()):
        return query
    *schema, table = query.strip().split(".")
    if sqlalchemy.inspect(connection).has_table(table, *schema):
        query = ".".join(map(connection.dialect.identifier_preparer.quote, (*schema, table)))
    return f"SELECT * FROM {query}"


def _fetch(url: Any, query: str, bound: dict[str, Any]) -> Table:
    import sqlalchemy

    sqlite = url.get_backend_name() == "sqlite"
    # SQLite would create the file that it does not find.
    if sqlite and "uri" not in url.query and not Path(url.database or "").is_file():
        raise InputError("There is no SQLite file at that URL. Write it as sqlite:///path/file.db.")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        connection.execution_options(no_parameters=not bound)
        if sqlite:
            connection.exec_driver_sql("PRAGMA query_only = ON")
        elif url.get_backend_name() == "postgresql":
            connection.execution_options(postgresql_readonly=True)
        query = _statement(query, connection)
        connection.execution_options(stream_results=True)
        if bound:
            result = connection.execute(sqlalchemy.text(query).bindparams(**bound))
        else:
            result = connection.exec_driver_sql(query)
        names = list(result.keys())
        cells: list[list[object]] = [[] for _ in names]
        for batch in result.partitions(_ROWS_AT_ONCE):
            for column, values in zip(cells, zip(*batch, strict=True), strict=True):
                column.extend(values)
            limits.check("rows", len(cells[0]), "The query")
    return Table.of(names, [column_of(column) for column in cells], "the query")


def without_secrets(message: str, url: Any) -> str:
    secrets = [url.password] if url.password else []
    for key, values in url.normalized_query.items():
        if re.search("pass|pwd|secret|token|key|connect", key, re.IGNORECASE):
            secrets += [piece for value in values for piece in re.split("[;=]", value) if piece]
    forms = {
        form for secret in secrets for form in (secret, quote(secret, safe=""), unquote(secret))
    }
    for form in sorted(forms, key=len, reverse=True):
        message = message.replace(form, "***")
    return " ".join(message.split())[:500]
