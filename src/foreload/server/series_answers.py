"""What the routes of one series answer with. Its curves are columns, as they may be long."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from foreload.server.answers import Message

Time = Annotated[int, Field(description="Milliseconds since 1970. Without a zone, read as UTC.")]
Group = Literal["fault", "step", "event", "entered"]
Values = list[float | None]


class SeriesNames(BaseModel):
    kind: str = Field(description="forecaster or table.")
    count: int = Field(description="Of all the model's series.")
    names: list[str] = Field(description="Those that match, the very name first.")


class Curve(BaseModel):
    times: list[Time]
    columns: dict[str, Values]


class Issue(Curve):
    issued: Time


class Period(BaseModel):
    group: Group = Field(description="entered: by a user.")
    kind: str = Field(description="The verdict, or the action of a user's event.")
    start: Time
    end: Time | None = Field(description="Null if it goes on.")
    text: str


class Chart(BaseModel):
    series: str
    unit: str | None
    timezone: str | None
    step_minutes: int
    has_earlier: bool = Field(description="Whether there are readings before those given.")
    readings: Curve = Field(description="`load` as it came, `sound` without faults, and `own`.")
    drivers: Curve = Field(description="The weather, and any other numeric driver.")
    forecast: Issue | None = Field(description="`mean`, quantiles, and any `unadjusted` mean.")
    earlier: Curve = Field(description="The `mean` last issued for each time before the forecast.")
    issues: list[Time] = Field(description="When the latest forecasts were issued, newest first.")
    periods: list[Period]
    limits: dict[str, float] = Field(description="The scheduled peak decision's, in `unit`.")
    limit_unit: str | None = Field(description="In which limits are given: kW for a load in kWh.")
    per_limit_unit: float = Field(description="So much of `unit` is one of `limit_unit`.")
    notes: list[Message] = Field(description="Of the forecast.")


class Accuracy(BaseModel):
    """Mean absolute errors. Those that stand side by side are over the same readings."""

    days: Curve = Field(description="Each day's error of `foreload`, `naive` and `own`.")
    overall: dict[str, float | None] = Field(
        description="`foreload`, `naive`, `coverage80`, `days`, and of those the `issued_days`."
    )
    compared: dict[str, float] | None = Field(description="The three, where `own` has a value.")
    replayed: Curve = Field(description="The `mean` of past forecasts that were not issued.")


class PeakReasons(BaseModel):
    time: Time
    mean: float = Field(description="The forecast's highest.")
    parts: dict[str, float] = Field(
        description="usual, calendar, weather, recent and events, which add up to it."
    )
