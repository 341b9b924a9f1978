"""Who changed what through the server, and deleted models that can be restored."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"


def upgrade() -> None:
    op.create_table(
        "foreload_changes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("who", "route", "action")),
        sa.Column("model", sa.Text),
        sa.Column("status", sa.Integer),
    )
    op.create_index("foreload_changes_model", "foreload_changes", ["model", "id"])
    op.add_column("foreload_models", sa.Column("deleted_name", sa.Text))
