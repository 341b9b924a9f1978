"""The first tables, and the view of the latest forecasts."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0001", None

_FIGURES = ("mean", "q01", "q05", "q10", "q25", "q50", "q75", "q90", "q95", "q99", "credibility")


def upgrade() -> None:
    def of(table: str) -> sa.ForeignKey:
        return sa.ForeignKey(f"foreload_{table}.id", ondelete="CASCADE")

    op.create_table(
        "foreload_models",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, unique=True),
        sa.Column("draft_of", sa.Text),
        sa.Column("header", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("updates", "deliveries")),
        sa.Column("changed", sa.DateTime(timezone=True), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "foreload_series",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("model", sa.Integer, of("models"), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "info", "parts")),
        sa.UniqueConstraint("model", "name", name="foreload_series_name"),
    )
    op.create_table(
        "foreload_blocks",
        sa.Column("series", sa.Integer, of("series"), primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("part", "key")),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "foreload_shared_blocks",
        sa.Column("model", sa.Integer, of("models"), primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("part", "key")),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "foreload_forecast_rows",
        sa.Column("series", sa.Integer, of("series"), primary_key=True),
        sa.Column("time", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("issued", sa.DateTime(timezone=True), nullable=False),
        sa.Column("unit", sa.Text),
        *(sa.Column(name, sa.Double) for name in _FIGURES),
        sqlite_with_rowid=False,
    )
    op.execute(
        "CREATE VIEW foreload_latest_forecasts AS SELECT m.name AS model, s.name AS series, "
        f"f.issued, f.time, f.unit, {', '.join(f'f.{name}' for name in _FIGURES)} "
        "FROM foreload_forecast_rows f JOIN foreload_series s ON s.id = f.series "
        "JOIN foreload_models m ON m.id = s.model WHERE m.name IS NOT NULL"
    )
