"""Make a small fleet with something to look at in the console.

Usage: python examples/demo_fleet.py FOLDER; foreload serve FOLDER/foreload.toml

Six simulated substations and the bundled water district, moved to the present, report to a
SQLite database. It holds a month of readings ahead, which the feeds see as their time comes.
A folder that has its `foreload.toml` is left as it is.
"""

import argparse
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import foreload

ZONE, HISTORY_DAYS, ISSUED_DAYS, COMING_DAYS = "Europe/Berlin", 120, 9, 33
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
# Each one's size against the simulated feeder, and its rooftop solar in MW.
SUBSTATIONS = {
    "Harbour": (2.4, 0.5),
    "Old Town": (1.3, 1.0),
    "Riverside": (0.9, 2.5),
    "Hillcrest": (0.6, 4.0),
    "Mill Lane": (0.4, 2.0),
    "Airport": (1.7, 3.0),
}
# A reading is there once its hour has ended, and the weather for three days more.
QUERY = """SELECT {columns}, temperature,
CASE WHEN time < strftime('%Y-%m-%dT%H', 'now') THEN load END AS load FROM {table}
WHERE time >= :since AND time < date('now', '+3 days')"""


def substations(now: pd.Timestamp) -> pd.DataFrame:
    frames, start = {}, f"{now - HISTORY_DAYS * DAY:%Y-%m-%d}"
    for seed, (name, (size, solar)) in enumerate(SUBSTATIONS.items()):
        days = HISTORY_DAYS + COMING_DAYS
        rows = foreload.simulate_feeder(days, seed=seed, start=start, solar_mw=solar).frame
        load = size * rows.set_index("time")["load"]
        # The forecast that the utility had before: a mean of the last three weeks.
        own = sum(load.shift(168 * weeks) for weeks in (1, 2, 3)) / 3
        frames[name] = rows.set_index("time")[["temperature"]].assign(load=load, own_forecast=own)

    def change(name: str, start: pd.Timestamp, end: pd.Timestamp | None, to) -> None:
        frames[name].loc[start:end, "load"] = to(frames[name].loc[start:end, "load"])

    change("Riverside", now - 5 * HOUR, now + 9 * HOUR, lambda load: 0.55 * load)  # An outage.
    change("Mill Lane", now - 11 * HOUR, now + 2 * DAY, lambda load: load.iloc[0])  # It sticks.
    change("Hillcrest", now - 6 * DAY, None, lambda load: 1.4 * load)  # It takes over a feeder.
    change("Harbour", now - 100 * HOUR, now - 93 * HOUR, lambda load: 0 * load)  # A dead meter.
    return pd.concat(frames, names=["substation"]).reset_index()


def district(now: pd.Timestamp) -> pd.DataFrame:
    """Moved by whole years of weeks, so that weekdays and seasons stay."""
    rows, year = foreload.example("water")[["time", "load", "temperature"]], 364 * DAY
    last = now + COMING_DAYS * DAY
    rows["time"] += int(np.ceil((last - rows["time"].max() + 3 * DAY) / year)) * year
    return rows[rows["time"].between(now - 2 * HISTORY_DAYS * DAY, last)]


def with_history(rows: pd.DataFrame, now: pd.Timestamp, options: dict) -> foreload.Forecaster:
    """Fitted some days ago, and updated daily up to yesterday. The server issues today's."""

    def known_at(time: pd.Timestamp) -> pd.DataFrame:
        known = rows[rows["time"] < time + 3 * DAY]
        return known.assign(load=known["load"].where(known["time"] < time))

    first, *later = (now - pd.DateOffset(days=days) for days in range(ISSUED_DAYS, 0, -1))
    model = foreload.Forecaster(**options).fit(known_at(first), now=first)
    for time in later:
        known = known_at(time)
        model.update(known[known["time"] >= time - 2 * DAY], now=time)
        if time == later[2]:
            name = next(iter(model)).name
            model.adjust(percent=2, reason="A trade fair", by="day shift", series=name, now=time)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if (folder / "foreload.toml").exists():
        return
    print("Making the demonstration fleet, which takes about half a minute.")
    folder.mkdir(parents=True, exist_ok=True)
    now = pd.Timestamp.now("UTC").floor("h").tz_convert(ZONE)
    shared = {"timezone": ZONE, "target": "load", "issue_at": f"{now:%H:%M}", "effort": "fast"}
    power = {"unit": "MW", "country": "DE", "series": "substation", "compare": "own_forecast"}
    models = {
        "substations": (substations(now), shared | power),
        "district": (district(now), shared | {"unit": "L/s"}),
    }
    lines = []
    for name, (rows, options) in models.items():
        with_history(rows, now, options).save(folder / "models" / name / "model.foreload")
        times = rows["time"].dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
        with closing(sqlite3.connect(folder / "meters.db")) as meters:
            rows.assign(time=times).to_sql(name, meters, index=False, if_exists="replace")
        columns = ", ".join(rows.columns.drop(["load", "temperature"]))
        lines += [f"[models.{name}.feed]", 'url = "sqlite:///meters.db"', 'wait = "0min"']
        lines += [f'query = """{QUERY.format(columns=columns, table=name)}"""', ""]
        lines += [f"[models.{name}.options]", *(f'{k} = "{v}"' for k, v in options.items()), ""]

    # Ratings are well above the coming peaks, but for one.
    rows = models["substations"][0]
    coming = rows[rows["time"].between(now, now + 2 * DAY)]
    peaks = coming.groupby("substation")["load"].max()
    ratings = (peaks * np.where(peaks.index == "Harbour", 0.97, 1.5)).round(1)
    ratings.rename_axis("series").rename("upper").to_csv(folder / "ratings.csv")
    lines += ["[models.substations.decisions.peak]", 'limits = "ratings.csv"', ""]
    (folder / "foreload.toml").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
