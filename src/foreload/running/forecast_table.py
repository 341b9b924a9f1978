"""Adding each forecast to a table of the user's own database."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from foreload.data.sources.sql import database_url, without_secrets
from foreload.errors import DamagedSeriesError, WriteError
from foreload.forecasting.storage.database import forecast_rows
from foreload.forecasting.storage.places import open_model
from foreload.forecasting.storage.schema import QUANTILE_COLUMNS
from foreload.running.config import ModelConfig


def write_forecasts(model: ModelConfig) -> None:
    """Add the latest forecast of every series, in one transaction. Doing it twice does no harm."""
    with open_model(model.location, None) as saved, connected(model) as (db, table):
        table.create(db, checkfirst=True)
        for name in saved.names:
            try:
                latest = saved.part(name, "latest")
            except DamagedSeriesError:  # The run has named it.
                continue
            if latest is not None:
                key = {"model": model.name, "series": name, "issued": latest.issued.to_pydatetime()}
                db.execute(table.delete().filter_by(**key))
                db.execute(table.insert(), [row | key for row in forecast_rows(latest)])
        db.commit()


@contextmanager
def connected(model: ModelConfig) -> Iterator[tuple[sa.Connection, sa.Table]]:
    """Nothing is kept unless the block commits."""
    *schema, name = str(model.outputs.table).split(".")
    table = sa.Table(
        name,
        sa.MetaData(schema=schema[0] if schema else None),
        *(sa.Column(key, sa.Unicode(200), primary_key=True) for key in ("model", "series")),
        *(
            sa.Column(key, sa.DateTime(timezone=True), primary_key=True)
            for key in ("issued", "time")
        ),
        sa.Column("unit", sa.Unicode(50)),
        *(sa.Column(key, sa.Double) for key in ("mean", *QUANTILE_COLUMNS, "credibility")),
    )
    url = None
    try:
        url = database_url(str(model.outputs.url))
        engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
        with engine.connect() as db:
            yield db, table
        return
    except (sa.exc.SQLAlchemyError, ImportError) as error:
        cause = str(getattr(error, "orig", None) or error)
        reason = "Its URL is not valid." if url is None else without_secrets(cause, url)
    raise WriteError(f"Cannot write the table {model.outputs.table}. {reason}", code="table-failed")
