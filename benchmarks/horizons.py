"""Accuracy of long-range forecasts, of totals and peaks, and of forecasts of reserve.

    FORELOAD_DATA=... python benchmarks/horizons.py PART... [--effort fast]

The parts are month, year, steps, paths, week and reserve. Each takes a few minutes at most.
"""

import argparse
from collections.abc import Iterable
from unittest.mock import patch

import numpy as np
import pandas as pd
from tasks import data, table, task_inputs, tasks

import foreload
from foreload import metrics
from foreload.errors import ShortHistoryError
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.methods.long_range import recent_step
from foreload.forecasting.results.series_forecast import SeriesForecast

PERCENTILES = np.arange(1, 100) / 100
# Data, country, the district if there are several, horizon, first and last issue, months apart.
LONG_CASES = [
    ("gefcom2014", "US", None, "1y", "2006-02", "2010-12", 7),
    ("spain", "ES", None, "1y", "2016-02", "2018-01", 7),
    ("victoria", "AU-VIC", None, "1y", "2013-01", "2014-01", 6),
    ("victoria", "AU-VIC", None, "6mo", "2012-03", "2012-11", 3),
    ("spain", "ES", None, "6mo", "2015-03", "2015-11", 3),
    *(("water", "IT", f"DMA_{name}", "3mo", "2021-09", "2022-12", 1) for name in "BEHDFI"),
]


def as_of(frame: pd.DataFrame, days: Iterable[pd.Timestamp], **options: object) -> pd.DataFrame:
    """Forecasts fitted afresh on the rows before each day, beside the readings."""
    wall, parts = frame["time"].dt.tz_localize(None), []
    for day in days:
        forecast = foreload.Forecaster(target="load", **options).fit(frame[wall < day]).predict()
        parts.append(forecast.to_frame(PERCENTILES).assign(naive=forecast[None].experts["naive"]))
    return pd.concat(parts).merge(frame[["time", "load"]].dropna(), on="time")


def pinball(rows: pd.DataFrame) -> float:
    return metrics.pinball(rows["load"], rows.filter(regex="^q0").to_numpy(), PERCENTILES)


def month(effort: str) -> None:
    published = pd.read_csv(data() / "published" / "gefcom2014.csv", index_col="month")
    days = pd.date_range("2009-01", "2011-12", freq="MS")
    rows = as_of(table("gefcom2014"), days, horizon="1mo", country="US", effort=effort)
    losses = pd.Series({f"{day:%Y-%m}": pinball(own) for day, own in rows.groupby("issued")})
    gains = 100 * (1 - losses[published.index] / published["benchmark"])
    print(f"pinball 2009-10 {losses[:24].mean():.3f}, 2011 {losses[24:].mean():.3f}")
    print(f"rating {np.average(gains, weights=np.arange(1, 13)):.2f}")


def year(effort: str) -> None:
    for name, country, district, horizon, first, last, apart in LONG_CASES:
        frame = table(name)
        frame = frame[frame["series"] == district] if district else frame
        days = pd.date_range(first, last, freq=f"{apart}MS")
        options = {"horizon": horizon, "country": country, "effort": effort}
        rows = as_of(frame[["time", "load", "temperature"]], days, **options)
        errors = rows[["q0.5", "naive"]].sub(rows["load"], axis=0).abs()
        print(
            f"{district or name} {horizon} from {first}, {len(days)} issues: "
            f"error {errors['q0.5'].mean() / rows['load'].mean():.1%}, "
            f"{errors.dropna()['q0.5'].mean() / errors['naive'].mean():.2f} of naive, "
            f"coverage {metrics.coverage(rows['load'], rows['q0.1'], rows['q0.9']):.0%}"
        )


def steps(effort: str) -> None:
    for name, country in (("buildings", "GB"), ("gefcom2012", "US"), ("water", "IT")):
        scores, options = [], {"horizon": "2mo", "country": country, "effort": effort}
        for series, rows in table(name).groupby("series", observed=True):
            frame = rows.filter(["time", "load", "temperature"])
            for day in _days_after_steps(frame, options):
                try:
                    doubted = as_of(frame, [day], **options)
                except ShortHistoryError:
                    continue
                with patch.object(recent_step, "SETTLED_DAYS", 0):
                    followed = as_of(frame, [day], **options)
                both = doubted, followed
                inside = (metrics.coverage(r["load"], r["q0.1"], r["q0.9"]) for r in both)
                scores.append((series, pinball(doubted) / pinball(followed), *inside))
        found = pd.DataFrame(scores, columns=["series", "ratio", "doubted", "followed"])
        print(
            f"{name}: {len(found)} issues of {found['series'].nunique()} series, pinball "
            f"{np.exp(np.log(found['ratio']).mean()):.2f}, worse in {(found['ratio'] > 1).sum()}, "
            f"coverage {found['doubted'].mean():.0%} against {found['followed'].mean():.0%}"
        )


def _days_after_steps(frame: pd.DataFrame, options: dict) -> pd.DatetimeIndex:
    """The midnight after each step was first judged one, whether or not it stayed."""
    forecaster = foreload.Forecaster(target="load", **options)
    [series] = foreload.read(frame, forecaster.reading)
    repairs, margin = JudgedSeries.of(series, forecaster.settings, ()).repairs, 60 * 24
    known = np.array([repair.known_at for repair in repairs if repair.kind == "step"], int)
    return series.grid.wall(known[(known > margin) & (known < len(series.readings) - margin)]).ceil(
        "D"
    )


def paths(effort: str) -> None:
    for name in ("spain", "victoria"):
        days = {"start": tasks()[name]["from"], "end": tasks()[name]["to"]}
        replayed = foreload.backtest(*task_inputs(name, effort), **days)[None]
        readings = replayed.model.series.readings
        ranks = np.array([_ranks(f, readings[f.positions]) for f in replayed.forecasts])
        ranks = ranks[~np.isnan(ranks[:, 0])]
        total, peak = ((ranks >= 0.1) & (ranks <= 0.9)).mean(axis=0)
        rows = replayed.rows((0.01, 0.99)).dropna(subset="actual")
        low, high = (rows["actual"] < rows["q0.01"]).mean(), (rows["actual"] > rows["q0.99"]).mean()
        print(f"{name}: totals {total:.1%}, peaks {peak:.1%}, below 1% {low:.2%}, above {high:.2%}")


def _ranks(forecast: SeriesForecast, actual: np.ndarray) -> tuple[float, float]:
    if np.isnan(actual).any():
        return np.nan, np.nan
    drawn = forecast.scenarios(500)
    return (drawn.sum(axis=1) < actual.sum()).mean(), (drawn.max(axis=1) < actual.max()).mean()


def week(effort: str) -> None:
    frame = table("victoria")[["time", "load", "temperature"]]
    options = {"target": "load", "horizon": "7d", "every": "5d", "country": "AU-VIC"}
    for label, known in (("given", "temperature"), ("not given", ())):
        forecaster = foreload.Forecaster(known=known, effort=effort, **options)
        rows = foreload.backtest(frame, forecaster, start="2014-01-01").to_frame().dropna()
        width = (rows["q0.9"] - rows["q0.1"]).mean() / rows["actual"].mean()
        coverage = metrics.coverage(rows["actual"], rows["q0.1"], rows["q0.9"])
        print(f"weather {label}: width {width:.1%} of the load, coverage {coverage:.1%}")


def reserve(effort: str, models: str = "") -> None:
    frame = table("spain_reserve")
    frame = frame[frame["time"].dt.year >= 2015].set_index("time")
    known = ["load_forecast", "wind_forecast", "solar_forecast"]
    options = {"known": known, "country": "ES", "issue_at": "10:00", "horizon": "next-day"}

    def replayed(target: str, level: float) -> pd.Series:
        forecaster = foreload.Forecaster(
            target=target, quantiles=level, effort=effort, models=models, **options
        )
        rows = foreload.backtest(frame[[target, *known]], forecaster, start="2018-01-01").to_frame()
        return rows.set_index("time")[f"q{level}"]

    for side, level in (("up", 0.975), ("down", 0.937)):
        required = frame[f"band_required_{side}"]
        error = (required - replayed(required.name, 0.5)).abs().mean()
        naive = min(required.diff(hours).abs()["2018":].mean() for hours in (48, 168))
        print(f"{side}: requirement {error / naive:.3f} of naive")
        if not models:
            used = frame[f"secondary_used_{side}"]["2018":]
            for who, band in (
                ("ours", replayed(used.name, level)),
                ("operator", required["2018":]),
            ):
                print(f"  {who}: {band.mean():.0f} MW, short {(used - band > 0).mean():.2%}")


def main() -> None:
    parts = {part.__name__: part for part in (month, year, steps, paths, week, reserve)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--models", help="reserve: experts for the requirement")
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given.effort, *[given.models] * (name == "reserve" and bool(given.models)))


if __name__ == "__main__":
    main()
