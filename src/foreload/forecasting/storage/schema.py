"""The tables of a store. To change them, add a revision to `migrations/` and name it here."""

import sqlalchemy as sa

REVISION = "0004"
VERSION_TABLE = "foreload_schema"
QUANTILE_COLUMNS = ("q01", "q05", "q10", "q25", "q50", "q75", "q90", "q95", "q99")

metadata = sa.MetaData()


def _owner(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")


models = sa.Table(
    "foreload_models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, unique=True),  # Null while it is a draft, or deleted.
    sa.Column("draft_of", sa.Text),
    sa.Column("deleted_name", sa.Text),  # Of one that can be restored; `changed` says since when.
    sa.Column("header", sa.Text, nullable=False),
    sa.Column("updates", sa.BigInteger, nullable=False),
    sa.Column("deliveries", sa.BigInteger, nullable=False),
    sa.Column("changed", sa.DateTime(timezone=True), nullable=False),
    sqlite_autoincrement=True,  # A writer must never take a new model for the one that it opened.
)
series = sa.Table(
    "foreload_series",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Integer, _owner(models.name), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("info", sa.Text, nullable=False),
    sa.Column("parts", sa.Text, nullable=False),  # JSON: each part's own block.
    sa.UniqueConstraint("model", "name", name="foreload_series_name"),
)
blocks = sa.Table(
    "foreload_blocks",
    metadata,
    sa.Column("series", sa.Integer, _owner(series.name), primary_key=True),
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
# The blocks of a part that series have alike. `part` is the key of its own block.
shared_blocks = sa.Table(
    "foreload_shared_blocks",
    metadata,
    sa.Column("model", sa.Integer, _owner(models.name), primary_key=True),
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
# Other programs read these rows through the view foreload_latest_forecasts.
forecast_rows = sa.Table(
    "foreload_forecast_rows",
    metadata,
    sa.Column("series", sa.Integer, _owner(series.name), primary_key=True),
    sa.Column("time", sa.DateTime(timezone=True), primary_key=True),
    sa.Column("issued", sa.DateTime(timezone=True), nullable=False),
    sa.Column("unit", sa.Text),
    *(sa.Column(name, sa.Double) for name in ("mean", *QUANTILE_COLUMNS, "credibility")),
    sqlite_with_rowid=False,
)

# The requests to the server that asked for a change.
changes = sa.Table(
    "foreload_changes",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("who", "route", "action")),
    sa.Column("model", sa.Text),
    sa.Column("status", sa.Integer),
    sa.Index("foreload_changes_model", "model", "id"),
)

# The journal of `foreload run`. A model is known there by its name, so its runs outlast a new fit.
runs = sa.Table(
    "foreload_runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("model", "state")),
    *(sa.Column(name, sa.DateTime(timezone=True), nullable=False) for name in ("due", "started")),
    sa.Column("ended", sa.DateTime(timezone=True)),
    sa.Column("notes", sa.Text),  # JSON.
    sa.Index("foreload_runs_due", "model", "due"),
)
alarms = sa.Table(
    "foreload_alarms",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("model", "source", "key")),
    sa.Column("alarm", sa.Text, nullable=False),  # JSON.
    # `words` is what a search looks through.
    *(sa.Column(n, sa.Text) for n in ("series", "code", "words", "acknowledged_by", "remark")),
    *(sa.Column(name, sa.DateTime(timezone=True)) for name in ("since", "acknowledged")),
    sa.Index("foreload_alarms_series", "model", "series"),
)
# What the server's last check of each series found. It is `due` for the next when it changes.
status = sa.Table(
    "foreload_status",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("model", "series")),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("revision", "words")),
    sa.Column("due", sa.DateTime(timezone=True), nullable=False),
    *(sa.Column(n, sa.DateTime(timezone=True)) for n in ("checked", "readings_end", "issued")),
    *(sa.Column(name, sa.Text) for name in ("unit", "peak_time")),
    *(sa.Column(name, sa.Double) for name in ("peak", "mae", "against_naive")),
)
# Those that are still to be sent.
alerts = sa.Table(
    "foreload_alerts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("model", "channel", "body")),
    *(sa.Column(n, sa.DateTime(timezone=True), nullable=False) for n in ("created", "next_try")),
    sa.Column("attempts", sa.Integer, nullable=False),
)
feed_files = sa.Table(
    "foreload_feed_files",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("model", "name")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("size", "modified", "delivery")),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("problem", sa.Text),  # Why it was refused.
)
