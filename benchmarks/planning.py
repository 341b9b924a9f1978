"""How well planned peaks hold.

    FORELOAD_DATA=... python benchmarks/planning.py PART...

The parts are utility, zones, others and simulated. Each takes up to three minutes.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from tasks import table

import foreload

# The weights of the simulated feeder's heating and cooling.
CLIMATES = {"winter": (1, 1), "summer": (0, 3)}
# Years of readings and of weather. With none, the temperature is not given.
HISTORIES = [(3, 3), (3, 15), (6, 6), (4, 0)]
GROWTHS = (0.0, 0.02)
REPEATS, TRUE_YEARS, FIRST_YEAR = 4, 200, 2025


def planned(frame: pd.DataFrame, years: int, **options: object) -> foreload.Plan:
    model = foreload.Forecaster(target="load", horizon="1mo", **options).fit(frame)
    return foreload.plan(model, years=years)


def beside_actual(frame: pd.DataFrame, first: int, years: int, **options: object) -> pd.DataFrame:
    """A row for each series and year from `first`: the planned peaks, and the one that came."""
    year = frame["time"].dt.year.rename("year")
    peaks = planned(frame[year < first], years, **options).to_frame()
    rows = peaks.pivot_table("peak", ["series", "year"], "one_in")
    names = frame.get("series", pd.Series("load", frame.index, name="series"))
    rows["high"] = peaks.query("one_in == 10").set_index(["series", "year"])["high"]
    rows["actual"] = frame["load"].groupby([names, year]).max()
    return rows.assign(error=rows[2] / rows["actual"] - 1)


def summary(rows: pd.DataFrame) -> str:
    passed = ", ".join(f"1-in-{n} {(rows['actual'] > rows[n]).mean():.0%}" for n in (2, 10, 20))
    error = rows["error"]
    return (
        f"{len(rows)} peaks: median error {error.median():+.1%}, median size "
        f"{error.abs().median():.1%}, within 6% {(error.abs() <= 0.06).mean():.0%}; passed {passed}"
        f", the top of 1-in-10's range {(rows['actual'] > rows['high']).mean():.0%}"
    )


def utility() -> None:
    frame = table("gefcom2014")
    print(beside_actual(frame, 2009, 3, country="US").round(3).to_string())
    past = frame[frame["time"].dt.year < 2009]
    forecast = foreload.Forecaster(target="load", horizon="3y", country="US").fit(past).predict()
    print(forecast.peaks("year").set_index("start")[["q0.1", "q0.5", "q0.9"]].round(1).to_string())
    whole = planned(frame, 1, country="US").history().query("season == 'year'")
    print(whole[["year", "measured_peak", "normal_peak"]].round(1).to_string())


def zones() -> None:
    frame = table("gefcom2012")
    whole = planned(frame, 1, country="US", effort="fast").history().query("season == 'year'")
    whole = whole[whole["complete"]].set_index(["series", "year"])
    weather = (whole["measured_peak"] / whole["normal_peak"] - 1).groupby("year").median()
    print("Measured over normal peak:", weather.round(3).to_dict())
    cases = []
    for first in (2005, 2006, 2007):
        rows = beside_actual(frame, first, 2008 - first, country="US", effort="fast")
        cases.append(rows)
        for year, own in rows.groupby("year"):
            print(f"{year} from the end of {first - 1}, {summary(own)}")
    print("In all,", summary(pd.concat(cases)))


def others() -> None:
    cases = [
        ("france", "FR", 2024, 1),
        ("great_britain", "GB", 2023, 2),
        ("spain", "ES", 2017, 2),
        ("victoria", "AU-VIC", 2014, 1),
    ]
    for name, country, first, years in cases:
        frame = table(name)[["time", "load", "temperature"]]
        print(name, beside_actual(frame, first, years, country=country, effort="fast").round(3))


def feeder(climate: str, first: int, years: int, seed: int) -> pd.DataFrame:
    days = (pd.Timestamp(first + years, 1, 1) - pd.Timestamp(first, 1, 1)).days
    made = foreload.simulate_feeder(days, 60, seed, None, start=f"{first}-01-01", country=None)
    change = made.truth[["heating", "cooling"]] @ (np.array(CLIMATES[climate]) - 1)
    return made.frame.assign(load=made.frame["load"] + change)


@cache
def true_peaks(climate: str) -> pd.DataFrame:
    """Of many other years without growth: each one's peak, and when in the year it came."""
    frame = feeder(climate, FIRST_YEAR, TRUE_YEARS, seed=10**6)
    rows = frame.loc[frame.groupby(frame["time"].dt.year)["load"].idxmax()]
    return rows.assign(share=rows["time"].dt.day_of_year / 365.25)


def simulated_cases() -> Iterator[tuple[str, tuple[int, int], float, pd.DataFrame]]:
    cases = product(range(REPEATS), CLIMATES, HISTORIES, GROWTHS)
    for seed, (_, climate, (read, weather), growth) in enumerate(cases):
        frame = feeder(climate, FIRST_YEAR - max(read, weather), max(read, weather), seed)
        age = (frame["time"] - pd.Timestamp(FIRST_YEAR, 1, 1)).dt.days / 365.25
        frame["load"] *= (1 + growth) ** age.where(frame["time"].dt.year >= FIRST_YEAR - read)
        yield climate, (read, weather), growth, frame if weather else frame[["time", "load"]]


def simulated() -> None:
    tables = []
    for climate, history, growth, frame in simulated_cases():
        truth, rows = true_peaks(climate), planned(frame, 10, effort="fast").to_frame()
        ahead = rows["year"].to_numpy()[:, None] - FIRST_YEAR
        peaks = truth["load"].to_numpy() * (1 + growth) ** (ahead + truth["share"].to_numpy())
        rows["passed"] = 100 * (peaks > rows[["peak"]].to_numpy()).mean(axis=1)
        exact = [np.quantile(own, 1 - 1 / n) for own, n in zip(peaks, rows["one_in"], strict=True)]
        rows["in range"] = 100 * ((rows["low"] <= exact) & (exact <= rows["high"]))
        tables.append(rows.assign(climate=climate, history=str(history), growth=growth))
    rows = pd.concat(tables)
    print(rows.groupby("one_in")[["passed", "in range"]].mean().round(1))
    for group in ("year", "history", "growth", "climate"):
        print(rows[rows["one_in"] == 10].groupby(group)[["passed", "in range"]].mean().round(1))


def main() -> None:
    parts = {part.__name__: part for part in (utility, zones, others, simulated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
