"""The journal of the service: runs, alarms, alerts and feed files."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0002", "0001"


def upgrade() -> None:
    def required(kind: object, *names: str) -> list[sa.Column[object]]:
        return [sa.Column(name, kind, nullable=False) for name in names]  # type: ignore[arg-type]

    def key(*names: str) -> list[sa.Column[str]]:
        return [sa.Column(name, sa.Text, primary_key=True) for name in names]

    time = sa.DateTime(timezone=True)
    op.create_table(
        "foreload_runs",
        sa.Column("id", sa.Integer, primary_key=True),
        *required(sa.Text, "model", "state"),
        *required(time, "due", "started"),
        sa.Column("ended", time),
        sa.Column("notes", sa.Text),
    )
    op.create_index("foreload_runs_due", "foreload_runs", ["model", "due"])
    op.create_table("foreload_alarms", *key("model", "source", "key"), *required(sa.Text, "alarm"))
    op.create_table(
        "foreload_alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        *required(sa.Text, "model", "channel", "body"),
        *required(time, "created", "next_try"),
        *required(sa.Integer, "attempts"),
    )
    op.create_table(
        "foreload_feed_files",
        *key("model", "name"),
        *required(sa.BigInteger, "size", "modified", "delivery"),
        *required(sa.Text, "digest"),
        sa.Column("problem", sa.Text),
    )
