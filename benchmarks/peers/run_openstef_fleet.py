"""OpenSTEF's seconds for one fit and one forecast of each meter, without its start and imports."""

import logging
import sys
import time
import warnings

import pandas as pd
from day_ahead import Task
from run_openstef import forecast

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    file, known, country, issue_at, day = sys.argv[1:]
    seconds = []
    for _, rows in pd.read_parquet(file).groupby("series"):
        frame = rows.drop(columns="series").set_index("time").asfreq("h")
        at, days = pd.Timedelta(f"{issue_at}:00"), pd.date_range(day, day)
        started = time.perf_counter()
        list(forecast(Task(frame, known.split(","), country, at, days)))
        seconds.append(time.perf_counter() - started)
    print(pd.Series(seconds).median())
