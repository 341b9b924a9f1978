"""When `monitor` raises alarms on a model that issues a forecast every morning.

    FORELOAD_DATA=... python benchmarks/monitoring.py [TASK ...]

Each day's forecast is issued and recorded, and the model is then checked. Alarms within a week of
each other are one episode. For the task `water`, the alarms for an event are counted in each of ten
districts. Exits 1 if a target is missed.
"""

import sys
import time

import pandas as pd
from tasks import replays, table

import foreload
from foreload.forecasting.model.series_model import SeriesModel
from foreload.monitoring import check

# The issue for 14 March is the first to know all the readings of 12 March.
LAST_DAY = {"postcovid": "2020-03-14"}
LOCKDOWN = pd.Timestamp("2020-03-09")
MOST_EPISODES = 3
MOST_BURSTS = 2  # For each district and year.


def alarms_of(task: str) -> pd.DataFrame:
    """Each alarm, with the last whole `day` of readings that the check had."""
    rows, seconds, count = [], 0.0, 0
    for model, issues in replays(task, LAST_DAY.get(task)):
        for now in issues.time:
            model.issue(now)
            began = time.process_time()
            alarms = check(model, now=now).alarms
            seconds, count = seconds + time.process_time() - began, count + 1
            today = model.series.grid.shown(pd.DatetimeIndex([now])).tz_localize(None).normalize()
            rows += [(a.subject, today[0] - pd.Timedelta(days=1), a.check) for a in alarms]
    print(f"{task}: {count} checks of {seconds / count:.2f} CPU seconds each")
    alarms = pd.DataFrame(rows, columns=["series", "day", "check"]).astype({"day": "M8[us]"})
    begins = ~(alarms.groupby("series")["day"].diff() <= pd.Timedelta(days=7))
    return alarms.assign(episode=begins.cumsum())


def event_alarms() -> pd.DataFrame:
    """For each water district, the years read and how often an event began, up and down."""
    rows = {}
    for series in foreload.read(table("water"), target="load", unit="L/s"):
        model, rises = SeriesModel(series, foreload.Settings(country="IT")), []
        for verdict in (each for each in model.judged.repairs if each.kind == "under way"):
            alarms = check(model, now=model.schedule.arrival(verdict.known_at)).alarms
            rises += [
                a.fields["actual"] > a.fields["expected"] for a in alarms if a.check == "event"
            ]
        years = pd.Series(series.readings).count() / series.grid.step.per_day / 365.25
        rows[series.name] = {"years": years, "up": sum(rises), "down": len(rises) - sum(rises)}
    return pd.DataFrame(rows).T


def main() -> int:
    missed = False
    for task in sys.argv[1:] or ("postcovid", "spain", "water"):
        if task == "water":
            counts = event_alarms()
            rates = counts[["up", "down"]].sum() / counts["years"].sum()
            print(counts.round(1), f"A district and year: {rates.round(2).to_dict()}", sep="\n")
            missed |= bool(rates["up"] > MOST_BURSTS)
            continue
        alarms = alarms_of(task)
        for _, episode in alarms.groupby("episode"):
            days, checks = episode["day"], ", ".join(episode["check"].unique())
            print(f"  {episode['series'].iloc[0]}: {days.min():%F} to {days.max():%F} ({checks})")
        if task == "postcovid":
            missed |= alarms.empty or bool(alarms["day"].min() < LOCKDOWN)
        elif task == "spain":
            missed |= alarms["episode"].nunique() > MOST_EPISODES
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
