"""Fleets: accuracy and speed beside two peers, growth with size, new meters and hierarchies.

    python benchmarks/fleet.py FOLDER --parts speed --openstef peers/openstef/bin/python

FOLDER holds `buildings.parquet` and `gefcom2012.parquet`, each with `time`, `series`, `load` and
the weather. `speed.py` says how to install the peers; each runs if its interpreter is given.
The part `scale` runs only when named, on the input that `--prepare` has written.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from peers.day_ahead import COLUMNS, DECILES, pinball_percent
from speed import FORELOAD, measure

import foreload
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.evaluation.backtest import backtest_series
from foreload.forecasting.experts.narx_fleet.training import Source, train
from foreload.forecasting.model.series_model import SeriesModel

KNOWN, COUNTRY, ZONE, ISSUE_AT = "temperature,humidity,solar", "GB-ENG", "Europe/London", "10:00"
HISTORY_FROM, FIRST, LAST = "2018-09-01", "2019-10-01", "2019-10-28"
DAY_AHEAD = {"effort": "fast", "horizon": "next-day", "issue_at": ISSUE_AT}
ROUTINE = ["--horizon", "next-day", "--issue-at", ISSUE_AT, "--no-report"]
ROUTINE += ["--known", KNOWN, "--country", COUNTRY]
OPTIONS, NETWORK = ["--effort", "fast", *ROUTINE], ["--models", "narx-fleet", *ROUTINE]
OPENSTEF_METERS = 3
NEW_DAYS, NEW_AHEAD_DAYS, NEW_GROUPS = 14, 2, 4
SCALE_DAYS = "2019-10-25", "2019-10-26"  # Of the fit and of the update.
SCALE_SCORED = 300  # Meters. The others are copies of the same buildings.
PEERS = Path(__file__).with_name("peers")


def buildings(folder: Path) -> pd.DataFrame:
    """The archive writes a gap as zero."""
    rows = pd.read_parquet(folder / "buildings.parquet")
    return rows.assign(time=rows["time"].dt.tz_convert(ZONE), load=rows["load"].replace(0, np.nan))


def in_service(given: argparse.Namespace) -> pd.DataFrame:
    """Thirteen months and the test period, of the meters that have most of those readings."""
    rows = buildings(given.folder)
    rows = rows[rows["time"].dt.tz_localize(None).dt.normalize().between(HISTORY_FROM, LAST)]
    counts = rows.groupby("series")["load"].count()
    return rows[rows["series"].isin(counts.index[counts > 0.8 * counts.max()][: given.meters])]


def losses(rows: pd.DataFrame, made: pd.DataFrame) -> pd.Series:
    """Each meter's pinball loss in percent of its mean load, if it has readings to score."""
    actual = {name: own.set_index("time")["load"] for name, own in rows.groupby("series")}
    made = made.assign(time=pd.to_datetime(made["time"], utc=True).dt.tz_convert(ZONE))
    made = made.merge(rows.dropna(subset="load")[["series", "time"]]).set_index("time")
    return pd.Series(
        {name: pinball_percent(actual[name], own) for name, own in made.groupby("series")}
    )


def accuracy(given: argparse.Namespace, work: Path) -> Iterator[str]:
    rows = in_service(given)
    rows.to_parquet(source := work / "fleet.parquet", index=False)
    period = ["--from", FIRST, "--to", LAST, "--quantiles", ",".join(map(str, DECILES))]
    table, seconds, inside = {}, {}, {}

    def score(name: str, made: pd.DataFrame) -> None:
        table[name] = losses(rows, made)
        made = made.assign(time=pd.to_datetime(made["time"], utc=True).dt.tz_convert(ZONE))
        made = made.merge(rows.dropna(subset="load"), on=["series", "time"])
        inside[name] = made["load"].between(made["q0.1"], made["q0.9"]).mean()

    for name, options in {"fast": OPTIONS, "narx-fleet": NETWORK}.items():
        command = ["backtest", source, *options, *given.extra, *period, "--out", work / name]
        seconds[name] = measure([*FORELOAD, *command])[0]
        score(name, pd.read_csv(work / name / "backtest.csv"))
    if given.mlforecast:
        script, out = PEERS / "run_mlforecast_global.py", work / "theirs.parquet"
        command = [script, source, out, KNOWN, COUNTRY, ISSUE_AT, FIRST, LAST]
        seconds["mlforecast"] = measure([given.mlforecast, *command])[0]
        score("mlforecast", pd.read_parquet(out))
    scores, sizes = pd.DataFrame(table).dropna(), rows.groupby("series")["load"].mean()
    for name, own in scores.items():
        yield (
            f"{name}: pinball {own.mean():.3f}% over {len(own)} meters, "
            f"{np.average(own, weights=sizes[own.index]):.3f}% weighted by load, "
            f"best on {(scores.idxmin(axis=1) == name).sum()}, "
            f"{inside[name]:.1%} in the 80% range, {seconds[name]:.1f} s"
        )


def speed(given: argparse.Namespace, work: Path) -> Iterator[str]:
    """Larger fleets repeat the meters at other sizes, and each copy is fitted for itself."""
    rows = in_service(given)
    meters = [own.drop(columns="series") for _, own in rows.groupby("series")]
    now, runs = f"{pd.Timestamp(LAST) - pd.Timedelta(days=1):%Y-%m-%d}T{ISSUE_AT}", []
    for size in given.sizes:
        for number in range(size):
            (folder := work / str(size) / f"series=m{number}").mkdir(parents=True)
            own = meters[number % len(meters)]
            own.assign(load=own["load"] * (1 + number / size)).to_parquet(
                folder / "0.parquet", index=False
            )
        command = ["forecast", work / str(size), *OPTIONS, *given.extra, "--now", now]
        seconds, peak, _ = measure([*FORELOAD, *command, "--out", work / f"out{size}"])
        stored = (work / f"out{size}" / "model.foreload").stat().st_size / size / 1e6
        runs.append((seconds, peak))
        yield (
            f"forecast, {size} meters: {seconds:.1f} s, {size / seconds:.2f} a second, "
            f"{peak:.0f} MB at the peak, {stored:.2f} MB a meter on disk"
        )
    yield "largest over smallest: {:.1f} times the time, {:.2f} the memory".format(
        *np.divide(runs[-1], runs[0])
    )
    size = given.sizes[0]
    update = ["update", work / f"out{size}" / "model.foreload", "--now", f"{LAST}T{ISSUE_AT}"]
    seconds, *_ = measure([*FORELOAD, *update, *given.extra, "--no-report", "--out", work / "next"])
    yield f"update, {size} meters: {seconds:.1f} s, {size / seconds:.2f} a second"
    if given.openstef:
        few = rows[rows["series"].isin(rows["series"].unique()[:OPENSTEF_METERS])]
        few.to_parquet(source := work / "few.parquet", index=False)
        script = PEERS / "run_openstef_fleet.py"
        theirs = float(
            measure([given.openstef, script, source, KNOWN, COUNTRY, ISSUE_AT, LAST])[2].split()[-1]
        )
        ours = runs[-1][0] / given.sizes[-1]
        yield f"OpenSTEF: {theirs:.2f} s a meter; Foreload takes {ours / theirs:.3f} of that"


def copies(given: argparse.Namespace, count: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """The buildings in turn, resized and with noise."""
    rows, rng = in_service(given), np.random.default_rng(0)
    meters = [own.drop(columns="series") for _, own in rows.groupby("series")]
    for number in range(count):
        own = meters[number % len(meters)]
        load = own["load"] * rng.uniform(0.5, 2) * rng.normal(1, 0.01, len(own))
        yield f"m{number}", own.assign(load=load.round(2))


def prepare(given: argparse.Namespace) -> None:
    """The history and the next day's rows of many meters."""
    day, now = pd.Timedelta(days=1), pd.Timestamp(f"{SCALE_DAYS[0]}T{ISSUE_AT}", tz=ZONE)
    end, news = now.normalize() + 2 * day, []
    shutil.rmtree(given.fleet / "history", ignore_errors=True)
    for name, own in copies(given, given.prepare):
        load, time = own["load"], own["time"]
        (folder := given.fleet / "history" / f"series={name}").mkdir(parents=True)
        past = own.assign(load=load.where(time < now))[time < end]
        past.to_parquet(folder / "0.parquet", index=False)
        new = own.assign(series=name, load=load.where(time < now + day))
        news.append(new[time.between(now, end + day, "left")])
    pd.concat(news).to_parquet(given.fleet / "next.parquet", index=False)


def scale(given: argparse.Namespace, work: Path) -> Iterator[str]:
    """The network alone on the prepared meters, in a SQLite store, and then the peer."""
    sources = given.fleet / "history", given.fleet / "next.parquet"
    store, size, out = work / "fleet.db", len(list(sources[0].iterdir())), work / "forecast.csv"
    actual = pd.concat(
        own[own["time"] >= SCALE_DAYS[0]].assign(series=name)
        for name, own in copies(given, min(size, SCALE_SCORED))
    )
    nows = [f"{day}T{ISSUE_AT}" for day in SCALE_DAYS]

    def timed(name: str, command: list, state: Path) -> str:
        seconds, peak, _ = measure(command)
        made, stored = pd.read_csv(out), sum(f.stat().st_size for f in work.glob(f"{state.name}*"))
        loss = losses(actual, made).mean()
        return (
            f"{name}, {size} meters: {seconds:.1f} s, {peak:.0f} MB at the peak, "
            f"{stored / size / 1e6:.3f} MB a meter stored, pinball {loss:.3f}%"
        )

    fit = ["forecast", sources[0], *NETWORK, "--quantiles", ",".join(map(str, DECILES))]
    update = ["update", f"{store}#fleet", sources[1], "--no-report"]
    for words, now in zip(([*fit, "--store", f"{store}#fleet"], update), nows, strict=True):
        command = [*FORELOAD, *words, "--now", now, "--out", work, *given.extra]
        yield timed(f"narx-fleet, {words[0]}", command, store)
    if given.mlforecast:
        peer, state = [given.mlforecast, PEERS / "run_mlforecast_scale.py"], work / "state"
        for word, source, now in zip(("forecast", "update"), sources, nows, strict=True):
            command = [*peer, word, source, state, out, KNOWN, COUNTRY, ZONE, now]
            yield timed(f"mlforecast, {word}", command, state)


def new_meters(given: argparse.Namespace, _: Path) -> Iterator[str]:
    """Each meter keeps only the 14 days before a random day. They go in groups, by that day, and
    a group's network is trained on the other meters as of its earliest."""
    fleet = list(foreload.read(buildings(given.folder), target="load"))
    settings = Settings(effort=given.effort, known=tuple(KNOWN.split(",")), country=COUNTRY)
    rng, young = np.random.default_rng(given.seed), []
    for series in fleet[: given.meters]:
        for back in rng.permutation(np.arange(NEW_AHEAD_DAYS, 330)):
            cutoff = 24 * (len(series.readings) // 24 - back)
            span = slice(cutoff - 24 * NEW_DAYS, cutoff + 24 * NEW_AHEAD_DAYS)
            if span.start >= 0 and np.isfinite(series.readings[span]).all():
                break
        else:
            continue
        young.append(
            replace(
                series,
                grid=replace(series.grid, start=series.grid.times([span.start])[0]),
                readings=series.readings[span],
                drivers={name: values[span] for name, values in series.drivers.items()},
            )
        )

    def source(series: LoadSeries, now: pd.Timestamp) -> Source:
        judged = JudgedSeries.of(series, settings, settings.known, faults_only=True)
        return Source(judged, IssueSchedule.around(series.grid, settings, now), settings.known)

    young.sort(key=lambda series: series.grid.start)
    scores, size = [], -(-len(young) // NEW_GROUPS)
    for group in (young[at : at + size] for at in range(0, len(young), size)):
        now, names = group[0].grid.times([24 * NEW_DAYS])[0], {series.name for series in group}
        network = train([partial(source, one, now) for one in fleet if one.name not in names], now)
        scores += [[_of_new(one, settings, own) for own in ([], [network])] for one in group]
    alone, helped = np.mean(scores, axis=0)
    for name, before, after in zip(("pinball", "MAE", "in 80% range"), alone, helped, strict=True):
        yield (
            f"{len(scores)} new meters, {name}: {before:.2f}% alone, "
            f"{after:.2f}% with the fleet ({after / before - 1:+.1%})"
        )


def _of_new(series: LoadSeries, settings: Settings, networks: list) -> list[float]:
    """Pinball loss, MAE and the share in the 80% range, in percent."""
    now = series.grid.times([24 * NEW_DAYS])[0]
    made = SeriesModel(series, settings).fit(now, networks=networks).latest
    ahead = min(24 * NEW_AHEAD_DAYS, len(made.mean))
    actual = series.readings[24 * NEW_DAYS :][:ahead]
    deciles = pd.DataFrame(made.quantiles(DECILES)[:ahead], columns=COLUMNS)
    inside = (deciles["q0.1"] <= actual) & (actual <= deciles["q0.9"])
    error = np.abs(made.mean[:ahead] - actual).mean() / actual.mean()
    return [pinball_percent(pd.Series(actual), deciles), 100 * error, 100 * inside.mean()]


def hierarchy(given: argparse.Namespace, _: Path) -> Iterator[str]:
    rows = pd.read_parquet(given.folder / "gefcom2012.parquet")
    rows, zones = rows[rows["time"] >= "2006-12-01"], sorted(rows["series"].unique())
    options = DAY_AHEAD | {"known": "temperature", "country": "US", "quantiles": DECILES}
    forecaster = foreload.Forecaster(**options, hierarchy={"system": zones})
    period = {"start": "2008-01-01", "end": "2008-06-29"}
    reconciled = foreload.backtest(rows, forecaster, **period)
    apart = pd.concat(backtest_series(one.model, **period).to_frame() for one in reconciled)
    for name, made in (("apart", apart), ("reconciled", reconciled.to_frame())):
        means, actual, low, high = (
            made.pivot(index="time", columns="series", values=column)
            for column in ("mean", "actual", "q0.1", "q0.9")
        )
        errors, inside = (means - actual).abs().mean(), ((low <= actual) & (actual <= high)).mean()
        gap = (means[zones].sum(axis=1) / means["system"] - 1).abs().max()
        yield (
            f"{name}: MAE of the zones {errors[zones].mean():.0f}, of the system "
            f"{errors['system']:.0f}, of all {(errors / actual.mean()).mean():.3%}; "
            f"in 80% range {inside[zones].mean():.1%} and {inside['system']:.1%}; "
            f"largest gap {gap:.1e}"
        )


PARTS = {"accuracy": accuracy, "speed": speed, "new": new_meters, "hierarchy": hierarchy}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "scale"], default=list(PARTS))
    parser.add_argument("--prepare", type=int, metavar="METERS", help="only write `scale`'s input")
    parser.add_argument(
        "--fleet", type=Path, default=Path("fleet"), help="the folder of that input"
    )
    parser.add_argument("--meters", type=int, help="use only so many of the buildings")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--jobs")
    parser.add_argument("--effort", default="fast", help="of the new meters")
    parser.add_argument("--seed", type=int, default=1, help="of the new meters' days")
    for peer in ("openstef", "mlforecast"):
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    given = parser.parse_args()
    given.extra = ["--jobs", given.jobs] if given.jobs else []
    if given.prepare:
        prepare(given)
        return
    for part in given.parts:
        with tempfile.TemporaryDirectory() as work:
            for line in (PARTS | {"scale": scale})[part](given, Path(work)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
