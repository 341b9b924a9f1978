"""A model's readings and issued forecasts as they stood at one time."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.timing.instants import as_index
from foreload.forecasting.evaluation.incidents import Incident, incidents
from foreload.forecasting.evaluation.out_of_sample import out_of_sample
from foreload.forecasting.evaluation.readings import Readings
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.archive import RECORDED_LEVELS
from foreload.monitoring.health import Finding

# Scores cover so many days by default, and on a coarse grid at least so many steps.
WINDOW_DAYS, WINDOW_STEPS = 14, 6
# They are compared with the forecasts of so many days before.
REFERENCE_DAYS, REFERENCE_STEPS = 365, 36
# What has ended, and a step, are news for so many days, or until the next update if that is later.
NEWS_DAYS = 2

_BAND = {"q0.1": 0.1, "q0.5": 0.5, "q0.9": 0.9}
MINUTE = "%Y-%m-%d %H:%M"  # How findings give a time.


class MonitoringWindow(Readings):
    """Readings before position `cutoff` were due at `time`, and those before `end` had come.

    The window that is scored runs from `start` to `cutoff`.
    """

    def __init__(self, model: SeriesModel, now: Time = None, days: int = WINDOW_DAYS) -> None:
        self.model, self.grid, self.days = model, model.series.grid, days
        if now is not None:
            self.time = self.grid.instant(now)
        else:
            self.time = max([model.default_time(), *as_index(model.issued.issued[-1:])])
        self.cutoff = int(self.cutoffs(pd.DatetimeIndex([self.time]))[0])
        present = np.flatnonzero(~np.isnan(model.series.readings[: max(self.cutoff, 0)]))
        self.end = int(present[-1]) + 1 if len(present) else 0
        self.start = self.cutoff - max(self.steps_in(days), WINDOW_STEPS)
        self.reference_start = self.start - max(self.steps_in(REFERENCE_DAYS), REFERENCE_STEPS)
        every = -(-model.schedule.every.minutes // self.grid.step.minutes)
        self.news_start = self.cutoff - max(self.steps_in(NEWS_DAYS), every)
        # Read the year up to the last reading, and the drivers of the forecast that follows it.
        reach, delay = model.schedule.reach_days, self.cutoff - self.end
        stop = self.end + self.steps_in(reach + 2) + model.schedule.steps
        super().__init__(model, self.cutoff, stop, as_metered=True)
        self.origin = self.reference_start - delay - self.steps_in(reach + 7)

    def steps_in(self, days: float) -> int:
        return int(days * MINUTES_PER_DAY // self.grid.step.minutes)

    def cutoffs(self, times: pd.DatetimeIndex) -> Ints:
        return self.model.schedule.issues(times).cutoff

    def finding(self, check: str, message: str, alarm: bool = True, **fields: Any) -> Finding:
        return Finding(self.model.name, check, message, alarm, **fields)

    def local(self, time: pd.Timestamp) -> pd.Timestamp:
        return time.tz_convert(self.grid.zone)

    def amount(self, value: float) -> str:
        return wording.number(value, self.series.unit, digits=3)

    @cached_property
    def last_issue(self) -> pd.Timestamp | None:
        micros = self.model.issued.issued
        micros = micros[micros <= self.time.value // 1000]
        return as_index(micros.max(keepdims=True))[0] if len(micros) else None

    @cached_property
    def incidents(self) -> list[Incident]:
        return incidents(self.model, self.cutoff, self.reference_start)

    def without_incidents(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of `rows` that show how good the model is now.

        Forecasts that an event or a step overtook are left out, as it has its own finding. Those
        from before a step are scaled by it, so that their errors compare with today's.
        """
        issued, which = np.unique(rows["issued"].to_numpy(np.int64), return_inverse=True)
        cutoffs, positions = self.cutoffs(as_index(issued))[which], rows["position"].to_numpy()
        kept, factor = np.ones(len(rows), bool), np.ones(len(rows))
        for incident in self.incidents:
            before = positions < incident.start
            kept &= before | (cutoffs >= max(incident.stop, incident.known_at))
            factor[before] *= incident.factor
        loads = rows.filter(["mean", *_BAND, "actual", "naive"])
        return rows.assign(**loads.mul(factor, axis=0))[kept]

    def readings(self, positions: Ints) -> Floats:
        """As they came; NaN where absent, faulty, estimated or to be ignored."""
        valid = ~np.isnan(self.load(positions, self.end))
        return np.where(valid, self.model.series.readings.take(positions, mode="clip"), np.nan)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The `past_rows`; none unless some forecast was really issued for the window."""
        is_scored = (self._live["position"] >= self.start).any()
        return self.past_rows if is_scored else self._live.iloc[:0]

    @cached_property
    def past_rows(self) -> pd.DataFrame:
        """Out-of-sample forecasts with their reading, in order of issue.

        Those that are `live` were really issued. Before the window, the model's own replays of
        the past fill in where nothing was issued.
        """
        live, replayed = self._live, self._replayed()
        positions = live["position"].to_numpy()
        opening = positions[positions >= self.start].min(initial=self.cutoff)
        before = (replayed["position"] < opening) & ~replayed["position"].isin(live["position"])
        rows = pd.concat([replayed[before], live], ignore_index=True)
        return rows.sort_values("issued", kind="stable", ignore_index=True)

    @cached_property
    def recent(self) -> pd.DataFrame:
        """The live rows of the window, with the `naive` forecast."""
        rows = self.rows[self.rows["live"] & (self.rows["position"] >= self.start)]
        return rows.assign(naive=self.naive(rows) if len(rows) else np.nan)

    @property
    def reference(self) -> pd.DataFrame:
        """The rows before those: what a backtest of that time gives."""
        return self.rows.drop(self.recent.index)

    @cached_property
    def _live(self) -> pd.DataFrame:
        record = self.model.issued
        since, until = self.grid.times([self.reference_start, self.end]).asi8
        kept = (record.time >= since) & (record.time < until)
        kept &= record.issued <= self.time.value // 1000
        rows = pd.DataFrame(
            {
                "issued": record.issued[kept],
                "position": self.grid.locate(as_index(record.time[kept])),
                "mean": record.mean[kept],
            }
            | {n: record.quantiles[kept, RECORDED_LEVELS.index(q)] for n, q in _BAND.items()}
        )
        return self._scored(rows.drop_duplicates(["issued", "position"], keep="last"), live=True)

    def _replayed(self) -> pd.DataFrame:
        rows = out_of_sample(self.model)
        issued, times = (
            pd.DatetimeIndex(pd.to_datetime(rows[name], utc=True)).as_unit("us")
            for name in ("issued", "time")
        )
        rows = rows[["mean", *_BAND]].assign(issued=issued.asi8, position=self.grid.locate(times))
        return self._scored(rows[rows["position"] >= self.reference_start], live=False)

    def _scored(self, rows: pd.DataFrame, live: bool) -> pd.DataFrame:
        positions = rows["position"].to_numpy()
        day = self.grid.wall(positions).normalize()
        return rows.assign(day=day, actual=self.readings(positions), live=live).dropna()

    def naive(self, rows: pd.DataFrame) -> Floats:
        """The same local time in the last week that each issue knew; if coarser, its last step."""
        issued, which = np.unique(rows["issued"], return_inverse=True)
        last, positions = self.cutoffs(as_index(issued))[which] - 1, rows["position"].to_numpy()
        if self.grid.step.minutes > MINUTES_PER_DAY:
            return self.readings(last)
        weeks = -((last - positions) // self.steps_in(7))
        return self.readings(self.asof.clock.days_before(positions, 7 * weeks))
