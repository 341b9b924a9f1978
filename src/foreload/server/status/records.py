"""Writing the outcome of checks to the journal."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from foreload.forecasting.storage import connection
from foreload.forecasting.storage.address import StoreAddress
from foreload.forecasting.storage.schema import alarms, status
from foreload.notes import Note
from foreload.running.journal import SERVER_CHECK, Alarm, Journal, alarm_row
from foreload.server.status.checks import LONGEST_UNCHECKED, Checked

_NO_FIGURES = dict.fromkeys(
    ("readings_end", "issued", "unit", "peak", "peak_time", "mae", "against_naive")
)
_OWN_ALARMS = alarms.c.source == SERVER_CHECK


@dataclass(frozen=True)
class StatusRecords:
    journal: StoreAddress
    folder: Path  # Clients need not learn where the server keeps models.

    def models(self) -> set[str]:
        """Those of which anything is recorded."""
        query = sa.union(sa.select(status.c.model), sa.select(alarms.c.model).where(_OWN_ALARMS))
        with connection.transaction(self.journal) as db:
            return set(db.scalars(query))

    def list_series(self, model: str, revisions: Mapping[str, str], trouble: Note | None) -> None:
        """These are now the model's series. Any that is new or has changed is due for a check.

        `trouble` is why the model cannot be read, if it cannot.
        """
        soon, own = _ahead_of_routine(), status.c.model == model
        one = own, status.c.series == sa.bindparam("name")
        with connection.transaction(self.journal, writes=True) as db:
            known = _revisions(db, model)
            if gone := [{"name": name} for name in known.keys() - revisions.keys()]:
                db.execute(status.delete().where(*one), gone)
                its = alarms.c.model == model, alarms.c.series == sa.bindparam("name")
                db.execute(alarms.delete().where(_OWN_ALARMS, *its), gone)
            new, changed = [], []
            for name, revision in revisions.items():
                if name not in known:
                    words = f"{model} {name}".casefold()
                    new.append({"series": name, "revision": revision, "words": words})
                elif known[name] != revision:
                    changed.append({"name": name, "revision": revision})
            if new:
                db.execute(status.insert().values(model=model, due=soon), new)
            if changed:
                # One that is waiting keeps its place, however often the model changes.
                earlier = sa.case((status.c.due < soon, status.c.due), else_=soon)
                db.execute(status.update().where(*one).values(due=earlier), changed)
            found = [(Alarm("model", trouble), None)] if trouble else []
            self._replace_alarms(db, model, None, found)

    def rename(self, model: str, to: str) -> None:
        """Its checks and their alarms go with a model, and so do the acknowledgements."""
        with connection.transaction(self.journal, writes=True) as db:
            for table, own in ((status, sa.true()), (alarms, _OWN_ALARMS)):
                rest = sa.func.substr(table.c.words, len(model.casefold()) + 1)
                moved = table.update().values(model=to, words=sa.literal(to.casefold()) + rest)
                db.execute(table.delete().where(own, table.c.model == to))
                db.execute(moved.where(own, table.c.model == model))

    def revisions(self, model: str) -> dict[str, str]:
        with connection.transaction(self.journal) as db:
            return _revisions(db, model)

    def due(self, model: str, most: int) -> list[str]:
        query = sa.select(status.c.series).where(status.c.model == model, _is_due())
        with connection.transaction(self.journal) as db:
            return list(db.scalars(query.order_by(status.c.due, status.c.series).limit(most)))

    def models_due(self) -> list[str]:
        with connection.transaction(self.journal) as db:
            return list(db.scalars(sa.select(status.c.model).where(_is_due()).distinct()))

    def keep(self, model: str, checked: Collection[Checked], revisions: Mapping[str, str]) -> None:
        """A series that has changed since its `revisions` were read stays due."""
        now, soon = datetime.now(UTC), _ahead_of_routine()
        with connection.transaction(self.journal, writes=True) as db:
            for one in checked:
                due = sa.case((status.c.revision == revisions.get(one.name), one.due), else_=soon)
                values = _NO_FIGURES | one.figures | {"due": due, "checked": now}
                own = status.c.model == model, status.c.series == one.name
                if db.execute(status.update().where(*own).values(values)).rowcount:
                    self._replace_alarms(db, model, one.name, one.alarms)

    def _replace_alarms(
        self,
        db: sa.Connection,
        model: str,
        series: str | None,
        found: Sequence[tuple[Alarm, datetime | None]],
    ) -> None:
        """An alarm that goes on gets its new text, and keeps its start and its acknowledgement."""
        own = _OWN_ALARMS, alarms.c.model == model, alarms.c.series == series
        known = set(db.scalars(sa.select(alarms.c.key).where(*own)))
        current = {alarm.key: (alarm, since) for alarm, since in found}
        if ended := known - current.keys():
            db.execute(alarms.delete().where(*own, alarms.c.key.in_(ended)))
        for key, (alarm, since) in current.items():
            text = alarm.note.replace(f"{self.folder}{os.sep}", "")
            said = Journal(self.journal, model).safe(alarm.to_dict()) | {"message": text}
            row = alarm_row(model, series, said)
            if key in known:
                db.execute(alarms.update().where(*own, alarms.c.key == key), row)
            else:
                new = {"source": SERVER_CHECK, "key": key, "since": since or datetime.now(UTC)}
                db.execute(alarms.insert(), row | new)


def _revisions(db: sa.Connection, model: str) -> dict[str, str]:
    query = sa.select(status.c.series, status.c.revision).where(status.c.model == model)
    return {row.series: row.revision for row in db.execute(query)}


def _ahead_of_routine() -> datetime:
    """When a changed series is due: before those that are merely to be checked again."""
    return datetime.now(UTC) - LONGEST_UNCHECKED


def _is_due() -> sa.ColumnElement[bool]:
    return status.c.due <= datetime.now(UTC)
