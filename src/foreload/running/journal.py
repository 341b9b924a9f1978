"""What the service must remember: runs, alarms, alerts to send, and feed files taken in.

It is in the models' store. Beside model files it is a SQLite file with the same tables.
"""

import hashlib
import json
import math
import threading
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa
from filelock import FileLock, Timeout

from foreload.forecasting.storage import connection
from foreload.forecasting.storage.address import StoreAddress
from foreload.forecasting.storage.schema import alarms, alerts, feed_files, runs
from foreload.notes import Note
from foreload.running.config import worded

# A run that is `partial` lacks some series, and is not repeated.
State: TypeAlias = Literal["running", "interrupted", "failed", "partial", "issued"]
DONE = ("partial", "issued")
# Two sources of alarms with the same findings. Only those of a run lead to alerts.
RUN_CHECK, SERVER_CHECK = "monitoring", "server"
Period: TypeAlias = tuple[float, float]  # Its start and end, in seconds since 1970.

_OWN_WORDS = ("code", "severity", "since")
# A long run keeps its lock. A machine that falls silent loses it in two minutes, not in two hours.
_WHILE_LOCKED = (
    "idle_in_transaction_session_timeout = 0",
    *("tcp_keepalives_idle = 60", "tcp_keepalives_interval = 10", "tcp_keepalives_count = 6"),
)
_OPENING = threading.Lock()  # Alembic migrates through globals.


@dataclass(frozen=True)
class Alarm:
    """It stays the same alarm while its code and `subject` do, however its text changes."""

    subject: str
    note: Note
    series: str | None = None  # Unless it concerns the whole model.
    period: Period | None = None  # If it warns of one.

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii((self.note.code, self.subject)).encode()).hexdigest()[:32]

    def to_dict(self) -> dict[str, Any]:
        return {"subject": self.subject, **Note.to_dict(self.note)}


@dataclass(frozen=True)
class Journal:
    """One model's part of the journal. All text passes through `masked` on its way in."""

    store: StoreAddress
    model: str
    masked: Callable[[str], str] = str

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Whether this process may now run the model. The lock ends with its holder."""
        open_journal(self.store)
        digest = hashlib.sha256(self.model.encode()).digest()
        if not self.store.is_sqlite:
            lock = sa.func.pg_try_advisory_xact_lock(int.from_bytes(digest[:8], signed=True))
            with self._writing() as db:
                for setting in _WHILE_LOCKED:
                    db.exec_driver_sql(f"SET LOCAL {setting}")
                yield bool(db.scalar(sa.select(lock)))
            return
        store = Path(self.store.store)
        file_lock = FileLock(store.with_name(f".{store.name}.{digest[:8].hex()}.lock"))
        with suppress(Timeout):
            file_lock.acquire(timeout=0)
        try:
            yield file_lock.is_locked
        finally:
            file_lock.release()

    def first_due(self) -> datetime | None:
        query = sa.select(sa.func.min(runs.c.due)).where(self._own(runs), runs.c.state.in_(DONE))
        due = self._rows(query)[0][0]
        return due and utc(due)

    def attempts(self, since: datetime) -> Sequence[sa.Row[Any]]:
        """The runs that were due from `since` on."""
        query = runs.select().where(self._own(runs), runs.c.due >= since)
        return self._rows(query.order_by(runs.c.id))

    def begin(self, due: datetime, now: datetime) -> int:
        """Record the start of a run. Any that had not ended was killed."""
        with self._writing() as db:
            unended = runs.update().where(self._own(runs), runs.c.state == "running")
            db.execute(unended.values(state="interrupted"))
            new = {"model": self.model, "due": due, "started": now, "state": "running"}
            return connection.insert(db, runs, new)

    def end(
        self,
        run: int,
        state: State,
        now: datetime,
        notes: Sequence[Note],
        found: Mapping[str, Sequence[Alarm]],
        channels: Collection[str],
        assessed: Mapping[str, Mapping[str, Period]] | None = None,
    ) -> dict[str, Any]:
        """Record the outcome, the alarms and their alerts together, and return the alert.

        `found` has the alarms of each check that was made. Those of other checks stay as they are.
        `assessed` has, for each decision that was made, the period that it covers for each series.
        Its earlier alarms last while a part of their periods is neither past nor assessed again.
        """
        current = {(check, one.key): one for check, some in found.items() for one in some}
        covers = {
            check: {self.safe(series): period for series, period in some.items()}
            for check, some in (assessed or {}).items()
        }
        with self._writing() as db:
            said = json.dumps(self.safe([Note.to_dict(note) for note in notes]))
            db.execute(
                runs.update().where(runs.c.id == run).values(state=state, ended=now, notes=said)
            )
            query = alarms.select().where(self._own(alarms), alarms.c.source.in_(found))
            known = {(row.source, row.key): row for row in db.execute(query)}
            began, ended = [], []
            for (check, key), row in known.items():
                one = self._own(alarms), alarms.c.source == check, alarms.c.key == key
                before = json.loads(row.alarm)
                periods = before.pop("periods", [])
                covered = covers.get(check)
                left = [] if covered is None else _left(periods, covered.get(row.series), now)
                if alarm := current.get((check, key)):
                    new = self._row(alarm, before["since"], left)
                    db.execute(alarms.update().where(*one), new)
                elif left:
                    renewed = left[-1]["alarm"] | {"since": before["since"], "periods": left}
                    new = alarm_row(self.model, row.series, renewed)
                    db.execute(alarms.update().where(*one), new)
                else:
                    ended.append(before)
                    db.execute(alarms.delete().where(*one))
            for (check, key), alarm in current.items():
                if (check, key) not in known:
                    began.append(self.safe(alarm.to_dict() | {"since": now.isoformat()}))
                    new = self._row(alarm, now.isoformat(), [])
                    db.execute(alarms.insert().values(**new, source=check, key=key, since=utc(now)))
            alert = new_alert(self.model, now, began, ended)
            for channel in channels if began or ended else ():
                new = {"model": self.model, "channel": channel, "body": json.dumps(alert)}
                db.execute(alerts.insert().values(**new, created=now, next_try=now, attempts=0))
        return alert

    def alarms(self) -> list[dict[str, Any]]:
        """Those of its runs that have begun and not ended."""
        query = alarms.select().where(self._own(alarms), alarms.c.source != SERVER_CHECK)
        return [json.loads(row.alarm) for row in self._rows(query)]

    def unsent(self) -> Sequence[sa.Row[Any]]:
        return self._rows(alerts.select().where(self._own(alerts)).order_by(alerts.c.id))

    def postpone_alert(self, number: int, until: datetime) -> None:
        later = alerts.update().values(attempts=alerts.c.attempts + 1, next_try=until)
        with self._writing() as db:
            db.execute(later.where(alerts.c.id == number))

    def remove_alert(self, number: int) -> None:
        with self._writing() as db:
            db.execute(alerts.delete().where(alerts.c.id == number))

    def files(self, last_delivery: int) -> dict[str, sa.Row[Any]]:
        """The feed files that were taken in or refused, by name.

        Those after the model's `last_delivery` are forgotten: it has been restored or refitted.
        """
        own = self._own(feed_files)
        rows = self._rows(feed_files.select().where(own))
        if any(row.delivery > last_delivery for row in rows):
            with self._writing() as db:
                db.execute(feed_files.delete().where(own, feed_files.c.delivery > last_delivery))
        return {row.name: row for row in rows if row.delivery <= last_delivery}

    def keep_file(self, name: str, problem: str | None, **facts: Any) -> None:
        with self._writing() as db:
            db.execute(feed_files.delete().where(self._own(feed_files), feed_files.c.name == name))
            new = {"model": self.model, "name": name, "problem": problem and self.masked(problem)}
            db.execute(feed_files.insert(), new | facts)

    def history(self, most: int) -> Sequence[sa.Row[Any]]:
        """The latest runs, oldest first."""
        query = runs.select().where(self._own(runs)).order_by(runs.c.id.desc()).limit(most)
        return self._rows(query)[::-1]

    def totals(self) -> Sequence[sa.Row[Any]]:
        """For each state, the `number` of runs and when the `last` one ended."""
        figures = sa.func.count().label("number"), sa.func.max(runs.c.ended).label("last")
        query = sa.select(runs.c.state, *figures).where(self._own(runs))
        return self._rows(query.group_by(runs.c.state))

    def safe(self, value: Any) -> Any:
        """`value` as strict JSON values, with no secret."""
        if isinstance(value, dict):
            safe = {k: v if k in _OWN_WORDS else self.safe(v) for k, v in value.items()}
            return safe | ({"message": worded(safe["message"])} if "message" in safe else {})
        if isinstance(value, list | tuple):
            return [self.safe(inner) for inner in value]
        if isinstance(value, str):
            return self.masked(str(value))
        return json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)

    def _row(self, alarm: Alarm, since: str, earlier: list[dict[str, Any]]) -> dict[str, Any]:
        """An alarm is kept with the `periods` that it warns of, and what it said of each."""
        said = self.safe(alarm.to_dict())
        kept = {"periods": [*earlier, {"period": alarm.period, "alarm": said}]}
        whole = said | {"since": since} | (kept if alarm.period else {})
        return alarm_row(self.model, self.safe(alarm.series), whole)

    def _own(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.model == self.model

    def _rows(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        with connection.transaction(self.store) as db:
            return db.execute(query).all()

    def _writing(self) -> Any:
        return connection.transaction(self.store, writes=True)


def _left(
    periods: list[dict[str, Any]], assessed: Period | None, now: datetime
) -> list[dict[str, Any]]:
    """The parts of an alarm's periods that are still to come, and lie outside `assessed`."""
    first, last = assessed or (math.inf, math.inf)
    left = []
    for one in periods:
        start, end = max(one["period"][0], now.timestamp()), one["period"][1]
        parts = (start, min(end, first)), (max(start, last), end)
        left += [one | {"period": part} for part in parts if part[0] < part[1]]
    return left


def open_journal(store: StoreAddress) -> None:
    """Make it if it is missing, and bring its tables up to date."""
    with _OPENING:
        connection.create(store)
        with connection.transaction(store):
            pass


def alarm_row(model: str, series: str | None, alarm: dict[str, Any]) -> dict[str, Any]:
    """The columns that hold an alarm, and those by which it is found."""
    words = storable(f"{model} {series or ''} {alarm['code']} {alarm['message']}".casefold())
    row = {"model": model, "series": series, "code": alarm["code"], "words": words}
    return row | {"alarm": json.dumps(alarm)}


def storable(text: str) -> str:
    """A database takes neither NUL nor half of a surrogate pair."""
    return text.replace("\0", " ").encode(errors="replace").decode()


def new_alert(model: str, now: datetime, began: list[Any], ended: list[Any]) -> dict[str, Any]:
    """One message for all the alarms that began or ended in a run."""
    head = {"id": uuid.uuid4().hex, "model": model, "time": now.isoformat()}
    return head | {"began": began, "ended": ended}


def utc(time: datetime) -> datetime:
    """SQLite returns a time without its zone."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
