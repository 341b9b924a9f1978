"""What the routes of today's state answer with."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from foreload.running.journal import utc

Instant = Annotated[datetime, AfterValidator(utc)]
State = Literal["alarm", "acknowledged", "ok", "unchecked"]


class Alarm(BaseModel):
    model: str
    series: str | None = Field(description="Null if it concerns the whole model.")
    key: str = Field(description="Names it within its model, for as long as it lasts.")
    code: str = Field(description="Its cause. It outlasts any rewording.")
    message: str
    fields: dict[str, Any]
    since: Instant = Field(description="When its cause began, or else when it was first found.")
    acknowledged: Instant | None
    acknowledged_by: str | None
    remark: str | None


class Alarms(BaseModel):
    total: int = Field(description="Of those that match, before `offset` and `limit`.")
    rows: list[Alarm]


class SeriesState(BaseModel):
    """As of its last check."""

    model: str
    series: str
    state: State
    checked: Instant | None
    waiting: bool = Field(description="Whether its next check is due.")
    readings_end: Instant | None
    issued: Instant | None = Field(description="Of the latest forecast.")
    unit: str | None
    peak: float | None = Field(description="The highest mean of the latest forecast.")
    peak_time: str | None = Field(description="On the series' own clock.")
    mae: float | None = Field(description="Of the forecasts issued for the last 14 days.")
    against_naive: float | None = Field(description="That error, divided by the naive forecast's.")


class SeriesStates(BaseModel):
    total: int = Field(description="Of those that match, before `offset` and `limit`.")
    rows: list[SeriesState]


class Today(BaseModel):
    alarms: int = Field(description="Those that nobody has acknowledged.")
    acknowledged: int
    causes: dict[str, int] = Field(description="How many alarms of both kinds have each code.")
    series: dict[State, int] = Field(description="How many are in each state.")
    waiting: int = Field(description="Series whose check is due. Their state is the earlier one.")
    models: list[str] = Field(description="Those that have series or alarms.")


class Feed(BaseModel):
    model: str
    last_run: Instant | None = Field(description="Of `foreload run`; null if it has had none.")
    state: str | None = Field(description="running, interrupted, failed, partial or issued.")
    issued: Instant | None = Field(description="The latest forecast, however it came about.")
    readings_end: Instant | None = Field(description="Of the series that has come furthest.")
    next_run: Instant | None = Field(description="The next issue time of the model's routine.")
    scheduled: bool = Field(description="Whether this server runs it.")
