"""Chronos-2 for `next_hour.py`: run_chronos2_next_hour.py IN.parquet COUNTRY STEPS OUT.npy

It forecasts so many steps from each row that the column `issue` marks.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from day_ahead import Issue, Task
from run_chronos2 import forecast


@dataclass(frozen=True)
class MarkedTask(Task):
    steps: int

    def issues(self, days: pd.DatetimeIndex) -> list[Issue]:
        return [Issue(row, row, row + self.steps) for row in np.flatnonzero(self.frame["issue"])]


if __name__ == "__main__":
    source, country, steps, out = sys.argv[1:]
    frame = pd.read_parquet(source)
    known = list(frame.columns.drop(["load", "issue"]))
    task = MarkedTask(frame, known, country, pd.Timedelta(0), frame.index[:0], int(steps))
    np.save(out, list(forecast(task)))
