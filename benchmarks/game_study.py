"""Which parts of GAME matter: niching, unit types, optimisers and ensembles, over ten seeds.

    python benchmarks/game_study.py DATA

DATA holds load/shootout.parquet, and tables/NAME.csv (or .csv.gz) with a `target` column for
concrete, zoo, pima_diabetes and internet_ads_adbench. It prints Markdown, in about five minutes.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from foreload.learners import GAMEClassifier, GAMERegressor
from foreload.learners.crowding import NICHING
from foreload.learners.optimisers import OPTIMISERS
from foreload.learners.units import UNIT_TYPES

NUMBERS = ("shootout", "concrete")
CLASSES = ("zoo", "pima_diabetes", "internet_ads_adbench")
SHOOTOUT_ROWS = 1000
# One unpolished model, since the polish would hide what evolution alone does.
EVOLVED = {"n_models": 1, "polish_steps": 0}
# Small, since the slowest optimiser takes fifty times as long as the fastest.
SMALL = {
    "units": ["gaussian", "sine", "logistic"],
    "population": 4,
    "generations": 1,
    "max_layers": 3,
}

Predictor = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


@cache
def read_table(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    if name == "shootout":
        building = pd.read_parquet(folder / "load" / "shootout.parquet").set_index("time")
        angle = building.index.hour * np.pi / 12
        weather = building[["temperature", "humidity_ratio", "solar", "wind_speed"]]
        calendar = {
            "sin": np.sin(angle),
            "cos": np.cos(angle),
            "weekend": building.index.day_of_week > 4,
        }
        return weather.assign(**calendar).astype(float), building["load"]
    table = pd.read_csv(next((folder / "tables").glob(f"{name}.csv*")))
    return table.drop(columns="target").astype(float), table["target"]


def split(folder: Path, name: str, seed: int) -> list[np.ndarray]:
    """Training inputs, test inputs, training target, test target."""
    X, y = read_table(folder, name)
    if name == "shootout":  # as in the competition: learn from 1989, predict 1990
        train = y.loc["1989"].sample(SHOOTOUT_ROWS, random_state=seed).index
        parts = [X.loc[train], X.loc["1990"], y.loc[train], y.loc["1990"]]
    else:
        parts = train_test_split(X, y, test_size=0.3, random_state=seed)
    return [part.to_numpy() for part in parts]


def game(X, y, new, seed, learner=GAMERegressor, **settings):
    return learner(random_state=seed, **settings).fit(X, y).predict(new)


def ensembles(X, y, new, seed):
    model = GAMERegressor(ensemble="weighted", random_state=seed).fit(X, y)
    members = model.predict_members(new)
    return np.array(
        [members.mean(axis=0), model.predict(new), members[model.member_errors_.argmin()]]
    )


def backpropagation(X, y, new, seed):
    network = MLPClassifier((16,), learning_rate_init=0.01, max_iter=200, random_state=seed)
    return make_pipeline(MinMaxScaler(), network).fit(X, y).predict(new)


def measure(
    folder: Path, seeds: int, names: tuple[str, ...], labels: list[str], predict: Predictor
) -> None:
    """Print a row for each label; `predict` returns one row of predictions for each."""
    cells, started = [], time.process_time()
    for name in names:
        errors = []
        for seed in range(seeds):
            X, new, y, truth = split(folder, name, seed)
            predicted = np.atleast_2d(predict(X, y, new, seed))
            if name in CLASSES:
                errors.append((predicted != truth).mean(axis=1))
            else:
                errors.append(np.sqrt(np.square(predicted - truth).mean(axis=1)) / truth.std())
        means, uncertainty = (
            np.mean(errors, axis=0),
            np.std(errors, axis=0, ddof=1) / np.sqrt(seeds),
        )
        cells.append(
            [f"{mean:.3f} ± {doubt:.3f}" for mean, doubt in zip(means, uncertainty, strict=True)]
        )
    seconds = (time.process_time() - started) / (seeds * len(names))
    for label, *row in zip(labels, *cells, strict=True):
        by_name = dict(zip(names, row, strict=True))
        shown = [by_name.get(name, "") for name in NUMBERS + CLASSES]
        print("|", " | ".join([label, *shown, f"{seconds:.2f}"]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    row = partial(measure, options.data, options.seeds)

    print("| Variant |", " | ".join(NUMBERS + CLASSES), "| CPU s a fit |\n" + "|---" * 7 + "|")
    for niching in NICHING:
        row(
            NUMBERS,
            [f"Niching: {niching}"],
            partial(game, **EVOLVED, niching=niching, generations=15),
        )
    for units in ("all", *UNIT_TYPES):
        row(NUMBERS, [f"Units: {units}"], partial(game, **EVOLVED, units=units))
    for optimiser in (*OPTIMISERS, "all"):
        row(
            NUMBERS,
            [f"Optimiser: {optimiser}"],
            partial(game, **EVOLVED, **SMALL, optimiser=optimiser),
        )
    row(NUMBERS, ["Ensemble: simple", "Ensemble: weighted", "Ensemble: its best member"], ensembles)
    row(CLASSES, ["GAME, one model"], partial(game, learner=GAMEClassifier, n_models=1))
    row(
        CLASSES, ["GAME, one model, evolved only"], partial(game, learner=GAMEClassifier, **EVOLVED)
    )
    row(CLASSES, ["Backpropagation"], backpropagation)


if __name__ == "__main__":
    main()
