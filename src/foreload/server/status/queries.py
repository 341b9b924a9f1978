"""Searching the recorded alarms and states, and acknowledging alarms."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, get_args

import sqlalchemy as sa
from pydantic import Field

from foreload.forecasting.storage import connection
from foreload.forecasting.storage.address import StoreAddress
from foreload.forecasting.storage.schema import alarms, runs, status
from foreload.running.journal import RUN_CHECK, SERVER_CHECK
from foreload.server import forms
from foreload.server.status import answers

MOST_ROWS = 1000
# The alarms of a model that does not exist, as when its first fit failed, count for so long
# after its last run. Those of a model that was given up then stop counting.
ABSENT_MODELS_FOR = timedelta(days=2)
# What is happening in the network comes before what is wrong with a forecast.
URGENT = ("peak-warning", "tank-warning", "event", "leak")

Words = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class Search(forms.Strict):
    search: Words = Field("", description="Words that must all occur, in any case.")
    model: Words | None = None
    series: Words | None = None
    descending: bool = Field(False, description="Turn the order round.")
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(50, ge=1, le=MOST_ROWS)


class AlarmSearch(Search):
    code: Words | None = None
    acknowledged: bool | None = Field(None, description="Default: both kinds.")
    sort: Literal["urgency", "series", "code", "since"] = "urgency"


class SeriesSearch(Search):
    state: answers.State | None = None
    sort: Literal["state", "series", "readings_end", "peak", "mae", "against_naive"] = "state"


@dataclass(frozen=True)
class StatusQueries:
    journal: StoreAddress

    def alarms(self, asked: AlarmSearch) -> answers.Alarms:
        query = alarms.select().where(_in_force())
        if asked.code:
            query = query.where(alarms.c.code == asked.code)
        if asked.acknowledged is not None:
            query = query.where(alarms.c.acknowledged.is_not(None) == asked.acknowledged)
        urgency = sa.case((alarms.c.series.is_(None), 0), (alarms.c.code.in_(URGENT), 1), else_=2)
        order = [alarms.c.acknowledged.is_not(None), urgency]
        first = order if asked.sort == "urgency" else [alarms.c[asked.sort]]
        then = alarms.c.since.desc(), alarms.c.model, alarms.c.series, alarms.c.key
        total, rows = self._page(query, asked, first, then)
        said = [json.loads(row["alarm"]) for row in rows]
        found = [{**one, **row} for one, row in zip(said, rows, strict=True)]
        return answers.Alarms.model_validate({"total": total, "rows": found})

    def series(self, asked: SeriesSearch) -> answers.SeriesStates:
        states, names = _states(), get_args(answers.State)
        query = states.select()
        if asked.state:
            query = query.where(states.c.state == names.index(asked.state))
        then = states.c.model, states.c.series
        total, rows = self._page(query, asked, [states.c[asked.sort]], then)
        found = [{**row, "state": names[row["state"]]} for row in rows]
        return answers.SeriesStates.model_validate({"total": total, "rows": found})

    def today(self) -> answers.Today:
        states, count, names = _states(), sa.func.count(), get_args(answers.State)
        of_alarms = alarms.c.model, alarms.c.code
        is_due = sa.func.sum(sa.case((states.c.waiting, 1), else_=0))
        with connection.transaction(self.journal) as db:
            query = sa.select(*of_alarms, count, sa.func.count(alarms.c.acknowledged))
            raised = db.execute(query.where(_in_force()).group_by(*of_alarms)).all()
            of_series = states.c.model, states.c.state
            listed = db.execute(sa.select(*of_series, count, is_due).group_by(*of_series)).all()
        codes = sorted({code for _, code, _, _ in raised})
        return answers.Today(
            alarms=sum(every - seen for _, _, every, seen in raised),
            acknowledged=sum(seen for *_, seen in raised),
            causes={code: sum(row[2] for row in raised if row[1] == code) for code in codes},
            series={n: sum(row[2] for row in listed if names[row[1]] == n) for n in names},
            waiting=sum(due for *_, due in listed),
            models=sorted({row[0] for row in [*raised, *listed]}),
        )

    def latest_times(self) -> dict[str, dict[str, Any]]:
        """For each model, those columns of an `answers.Feed` that are on record."""
        times = (sa.func.max(status.c[name]).label(name) for name in ("issued", "readings_end"))
        last = runs.c.id.in_(sa.select(sa.func.max(runs.c.id)).group_by(runs.c.model))
        queries = (
            sa.select(status.c.model, *times).group_by(status.c.model),
            sa.select(runs.c.model, runs.c.started.label("last_run"), runs.c.state).where(
                last, _is_current(runs.c.model)
            ),
        )
        found: dict[str, dict[str, Any]] = {}
        with connection.transaction(self.journal) as db:
            for row in (row for query in queries for row in db.execute(query).mappings()):
                found.setdefault(row["model"], {}).update(row)
        return found

    def acknowledge(self, model: str, keys: Collection[str], who: str, remark: str) -> list[str]:
        """Returns the subjects of those that were open. An earlier acknowledgement stands."""
        values = {"acknowledged": datetime.now(UTC), "acknowledged_by": who, "remark": remark}
        return self._set(model, keys, alarms.c.acknowledged.is_(None), values)

    def reopen(self, model: str, key: str) -> list[str]:
        values = dict.fromkeys(("acknowledged", "acknowledged_by", "remark"))
        return self._set(model, [key], sa.true(), values)

    def _set(
        self, model: str, keys: Collection[str], only: sa.ColumnElement[bool], values: Any
    ) -> list[str]:
        chosen = alarms.c.model == model, alarms.c.key.in_(keys), only, _in_force()
        subjects = sa.select(alarms.c.code, alarms.c.series).where(*chosen).with_for_update()
        with connection.transaction(self.journal, writes=True) as db:
            found = db.execute(subjects).all()
            db.execute(alarms.update().where(*chosen), values)
        return [f"{code} ({series or model})" for code, series in found]

    def _page(
        self, query: sa.Select[Any], asked: Search, first: list[Any], then: tuple[Any, ...]
    ) -> tuple[int, list[Any]]:
        columns = query.selected_columns
        for name in ("model", "series"):
            if value := getattr(asked, name):
                query = query.where(columns[name] == value)
        for word in asked.search.casefold().split():
            query = query.where(columns.words.contains(word, autoescape=True))
        order = [(key.desc() if asked.descending else key.asc()).nulls_last() for key in first]
        page = query.order_by(*order, *then).offset(asked.offset).limit(asked.limit)
        count = sa.select(sa.func.count()).select_from(query.subquery())
        with connection.transaction(self.journal) as db:
            return db.execute(count).scalar_one(), list(db.execute(page).mappings())


def _is_current(model: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    lately = runs.alias()
    tried = sa.select(lately.c.model).where(lately.c.due > datetime.now(UTC) - ABSENT_MODELS_FOR)
    return model.in_(sa.union(sa.select(status.c.model), tried))


def _in_force() -> sa.ColumnElement[bool]:
    """A run's own monitoring is left out, as the server's checks find the same, and go on."""
    of_runs = sa.and_(alarms.c.source != RUN_CHECK, _is_current(alarms.c.model))
    return sa.or_(alarms.c.source == SERVER_CHECK, of_runs)


def _states() -> sa.Subquery:
    """The rows of `status`, with their `state` as an index of `answers.State`."""
    is_open = sa.func.count() > sa.func.count(alarms.c.acknowledged)
    own = alarms.c.model == status.c.model, alarms.c.series == status.c.series
    raised = sa.select(sa.case((sa.func.count() == 0, None), (is_open, 0), else_=1))
    alarmed = raised.where(*own, alarms.c.source != RUN_CHECK).scalar_subquery()
    state = sa.func.coalesce(alarmed, sa.case((status.c.checked.is_(None), 3), else_=2))
    waiting = status.c.due <= datetime.now(UTC)
    return sa.select(status, state.label("state"), waiting.label("waiting")).subquery()
