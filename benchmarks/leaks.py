"""How many leaks added to ten water districts are flagged within three days.

    FORELOAD_DATA=... python benchmarks/leaks.py [--sample 100]

A leak is a steady flow from the midnight that starts a day. Every district and start day after the
first four weeks is tried. Each alarm on the unchanged data counts as false. Exits 1 on a miss.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import foreload
from foreload.explain import find_leaks
from foreload.explain.history import History
from foreload.explain.leaks import LEAST_DAYS, alarms, smallest_leak
from foreload.explain.night_flow import CONFIRMING_DAYS, Rises, less_shared, rises_of
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.model.series_model import SeriesModel

TARGETS = {0.1: 0.70, 0.2: 0.85}  # Share of the mean flow: share to be flagged.
ALLOWED_FALSE_ALARMS = 2
FIRST = LEAST_DAYS + CONFIRMING_DAYS - 1  # The first day on which a leak can be confirmed.


def district_row(rises: Rises, mean_flow: float) -> dict[str, float]:
    """A leak moves only the three days that are judged, so `headroom` settles every start day."""
    headroom = rises.headroom[FIRST:]
    told = np.array([smallest_leak(rises, day - 2) for day in range(FIRST, len(rises.dates))])
    return {
        **{f"{share:.0%} leaks": np.mean(headroom < share * mean_flow) for share in TARGETS},
        "false alarms a year": len(alarms(rises)) / len(headroom) * 365.25,
        "days judged": np.mean(~np.isnan(headroom)),
        "smallest leak": np.nanmedian(told) / mean_flow,
        "flagged at that size": np.mean(headroom < told),
    }


def end_to_end(models: list[SeriesModel], rises: list[Rises], count: int) -> str:
    """Add leaks to the readings, and run cleaning and detection on what was known at the time."""
    rng, flagged, agreed = np.random.default_rng(0), 0, 0
    for _ in range(count):
        index = int(rng.integers(len(models)))
        series, day = models[index].series, int(rng.integers(FIRST, len(rises[index].dates)))
        start = pd.Timestamp(int(rises[index].dates[day]) - CONFIRMING_DAYS + 1, unit="D")
        size = 0.1 * np.nanmean(series.readings)
        leak = size * (series.grid.wall(np.arange(len(series.readings))) >= start)
        leaky = SeriesModel(replace(series, readings=series.readings + leak), models[0].settings)
        now = start + pd.Timedelta(days=CONFIRMING_DAYS)
        found = len(find_leaks(leaky, days=CONFIRMING_DAYS, now=now).found) > 0
        flagged += found
        agreed += found == (rises[index].headroom[day] < size)
    return f"{flagged} of {count} flagged; the same verdict as above for {agreed}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=100, help="leaks to run end to end")
    arguments = parser.parse_args()
    path = Path(os.environ["FORELOAD_DATA"], "load", "water.parquet")
    data = foreload.read(pd.read_parquet(path, columns=["time", "series", "load"]))
    models = [SeriesModel(series, Settings(country="IT")) for series in data]
    alone = [rises_of(History(model, with_steps=True)) for model in models]
    tables = {}
    for title, districts in {"Alone": alone, "With the others": less_shared(alone)}.items():
        rows = {
            model.name: district_row(rises, np.nanmean(model.series.readings))
            for model, rises in zip(models, districts, strict=True)
        }
        tables[title] = pd.DataFrame(rows).T
    means = pd.DataFrame({title: table.mean() for title, table in tables.items()}).T
    print(pd.concat([tables["With the others"], means]).round(3).to_string())
    print(
        f"10% leaks end to end, each district alone: {end_to_end(models, alone, arguments.sample)}"
    )
    result = means.loc["With the others"]
    missed = any(result[f"{share:.0%} leaks"] < least for share, least in TARGETS.items())
    raise SystemExit(int(missed or result["false alarms a year"] > ALLOWED_FALSE_ALARMS))


if __name__ == "__main__":
    main()
