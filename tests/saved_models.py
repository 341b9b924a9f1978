"""A model of every kind, and what one holds as plain tables.

At a release that brings a new file format, save them for `test_old_model_files.py`:

    python tests/saved_models.py tests/fixtures/format-N
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

import foreload
from foreload.data.examples import simulate_feeder
from foreload.monitoring import list_versions

LEVELS = (0.001, 0.02, 0.1, 0.5, 0.9, 0.98, 0.999)
FEEDER = {"country": "DE", "unit": "MW", "effort": "fast"}


def feeder(days, hours=1, **options):
    """Long steps keep the files small."""
    rows = simulate_feeder(days, 60 * hours, **options).frame
    return rows[["time", "load", "temperature"]].round({"load": 2})


def before(rows, day):
    """The readings before a day, and the weather for two days more."""
    end = pd.Timestamp(day, tz="Europe/Berlin")
    rows = rows[rows["time"] < end + pd.Timedelta(days=2)]
    return rows.assign(load=rows["load"].where(rows["time"] < end))


def one_series():
    """With vintages, events, a text driver, estimated readings, a fault and several versions."""
    rows = feeder(45, hours=2)
    rows["tariff"] = np.where(rows["time"].dt.hour < 6, "night", "day")
    rows["quality"] = np.where(rows.index.isin(range(100, 104)), "E", "A")
    rows["operator"] = rows["load"].shift(7 * 12)
    rows.loc[200, "load"] = -9999
    day = rows["time"].dt.floor("D")
    vintages = pd.concat(
        rows[["time"]].assign(
            issued_at=day - pd.Timedelta(hours=age),
            temperature=(rows["temperature"] + age / 42).round(1),
        )[14 * 12 :]
        for age in (42, 18)
    )
    events = [
        foreload.Event("2023-01-10", "2023-01-10", "ignore", note="switched over"),
        foreload.Event("2023-02-11 08:00", "2023-02-11 12:00", "scale", 0.5, note="works"),
        foreload.Event("2023-02-11", None, "add", 1.5, "load", "new customer"),
    ]
    model = foreload.Forecaster(
        **FEEDER,
        target="load",
        compare="operator",
        estimated="quality=E",
        horizon="next-day",
        issue_at="10:00",
        latency="2h",
        events=events,
        holidays=["2023-01-06"],
        day_labels=["2023-01-02=shutdown"],
        quantiles=[0.1, 0.5, 0.975],
        max=40,
        seed=3,
    )
    model.fit(before(rows, "2023-01-18"), weather=vintages, now="2023-01-17T10:00")
    for today in ("2023-01-25", "2023-02-02", "2023-02-09", "2023-02-10"):
        model.update(before(rows, f"{today} 08:00"), now=f"{today}T10:00")
    return model


def fleet():
    """`east` is new, and borrowed from `north` and `south` before `west` joined."""
    names = ["north", "south", "west"]
    meters = {name: feeder(65, hours=6, seed=seed) for seed, name in enumerate(names)}
    meters["east"] = meters["west"].assign(load=meters["west"]["load"] / 2).tail(16 * 4)
    rows = pd.concat(part.assign(series=name) for name, part in meters.items())
    model = foreload.Forecaster(**FEEDER, horizon="24h", hierarchy={"city": ["north", "south"]})
    model.fit(before(rows[rows["series"] != "west"], "2023-03-02"))
    model.update(before(rows, "2023-03-03"), now="2023-03-03")
    return model


def long_range():
    rows = feeder(500).resample("D", on="time").mean().round(2).reset_index()
    return foreload.Forecaster(**FEEDER, horizon="3mo").fit(rows)


def levels():
    rows = feeder(42, hours=2, future_hours=48)
    rows["load"] = (rows["load"] / 2).round() * 2
    return foreload.Forecaster(**FEEDER, horizon="24h").fit(rows)


def table():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"area": rng.integers(50, 400, 120), "kind": rng.choice(["home", "shop"], 120)}
    )
    use = rows["area"] * np.where(rows["kind"] == "shop", 90, 40) + rng.normal(0, 900, 120)
    rows = rows.assign(use=use.round(), area=rows["area"].mask(rows.index == 7))
    return foreload.learn(rows, "use", effort="fast", models=["linear", "cart", "combi"])


FORECASTERS = {"series": one_series, "fleet": fleet, "long-range": long_range, "levels": levels}


def forecaster_tables(model):
    forecast, readings, vintages = model.predict(), [], []
    for series in (each.series for each in model):
        columns = {"load": series.readings, "estimated": series.estimated, **series.drivers}
        columns |= {"compare": series.compare}
        times = series.grid.stamps(np.arange(len(series.readings)))
        given = {name: values for name, values in columns.items() if values is not None}
        readings.append(pd.DataFrame({"series": series.name, "time": times, **given}))
        if kept := series.vintages:
            times = {"issued_at": kept.issued, "time": series.grid.stamps(kept.positions)}
            vintages.append(pd.DataFrame(times | kept.values))
    tables = {
        "readings": pd.concat(readings),
        "issued": model.issued(),
        "latest": forecast.to_frame(LEVELS),
        "paths": forecast.scenarios(3, seed=1),
    }
    if vintages:
        tables["vintages"] = pd.concat(vintages)
    if forecast.series[0].support is not None:
        tables["probabilities"] = forecast.probabilities()
    return tables


def forecaster_facts(model):
    series = {
        each.name: {
            "unit": each.series.unit,
            "zone": each.series.grid.zone,
            "categories": each.series.categories,
            "notes": model.predict()[each.name].notes,
        }
        for each in model
    }
    options = {"settings": asdict(model.settings), "reading": asdict(model.reading)}
    return options | {"updates": model.updates, "series": series}


def table_tables(model):
    examples = model.examples.to_frame()
    return {
        "examples": examples,
        "leaderboard": model.leaderboard,
        "predictions": model.predict(examples[["area", "kind"]].head(20)),
    }


def table_facts(model):
    facts = {"winner": model.winner, "scores": model.scores, "notes": model.notes}
    return facts | {"settings": asdict(model.settings)}


def write(folder, model, tables, facts):
    folder.mkdir(parents=True)
    model.save(folder / "model.foreload")
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False, float_format="%.8g")
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for kind, build in FORECASTERS.items():
        model = build()
        tables = forecaster_tables(model)
        if kind == "series":
            tables["versions"] = list_versions(model)
        write(root / kind, model, tables, forecaster_facts(model))
    model = table()
    write(root / "table", model, table_tables(model), table_facts(model))
