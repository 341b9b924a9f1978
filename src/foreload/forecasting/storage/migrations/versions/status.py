"""The outcome of each series' last check, and alarms that can be searched and acknowledged."""

import json
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0004", "0003"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "foreload_status",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("model", "series")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("revision", "words")),
        sa.Column("due", time, nullable=False),
        *(sa.Column(name, time) for name in ("checked", "readings_end", "issued")),
        *(sa.Column(name, sa.Text) for name in ("unit", "peak_time")),
        *(sa.Column(name, sa.Double) for name in ("peak", "mae", "against_naive")),
    )
    for name in ("series", "code", "words", "acknowledged_by", "remark"):
        op.add_column("foreload_alarms", sa.Column(name, sa.Text))
    for name in ("since", "acknowledged"):
        op.add_column("foreload_alarms", sa.Column(name, time))
    op.create_index("foreload_alarms_series", "foreload_alarms", ["model", "series"])
    names = "model", "alarm", "code", "words"
    alarms = sa.table("foreload_alarms", *map(sa.column, names), sa.column("since", time))
    for model, text in op.get_bind().execute(sa.select(alarms.c.model, alarms.c.alarm)).all():
        alarm = json.loads(text)
        values = {"code": alarm["code"], "words": f"{model} {alarm['message']}".casefold()}
        since = datetime.fromisoformat(alarm["since"]).astimezone(UTC)
        own = alarms.c.model == model, alarms.c.alarm == text
        op.execute(alarms.update().where(*own).values(**values, since=since))
