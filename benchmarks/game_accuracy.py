"""Five-fold error of GAME and LightGBM, both at their defaults, on tables with a `target` column.

    python benchmarks/game_accuracy.py --numbers concrete.csv yacht.csv --classes iris.csv

Numbers are scored by RMSE over the target's standard deviation, classes by the share wrong.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.model_selection import KFold

from foreload.learners import GAMEClassifier, GAMERegressor

QUIET = {"verbose": -1, "n_jobs": 1}
LEARNERS = {
    "GAME": {"numbers": GAMERegressor, "classes": GAMEClassifier},
    "LightGBM": {
        "numbers": partial(LGBMRegressor, **QUIET),
        "classes": partial(LGBMClassifier, **QUIET),
    },
}


def error(path: Path, kind: str, learner: str) -> float:
    table = pd.read_csv(path)
    y = table.pop("target").to_numpy()
    X, errors = pd.get_dummies(table).to_numpy(float), []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        filled = np.where(np.isnan(X), np.nanmedian(X[train], axis=0), X)
        model = LEARNERS[learner][kind](random_state=0).fit(filled[train], y[train])
        predicted = model.predict(filled[test])
        if kind == "classes":
            errors.append(np.mean(predicted != y[test]))
        else:
            errors.append(np.sqrt(np.mean((predicted - y[test]) ** 2)) / y.std())
    return float(np.mean(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--numbers", nargs="+", type=Path, default=[], metavar="CSV")
    parser.add_argument("--classes", nargs="+", type=Path, default=[], metavar="CSV")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    options = parser.parse_args()
    print(
        "| Table |",
        " | ".join(options.learners),
        "|\n" + "|---" * (1 + len(options.learners)) + "|",
    )
    for kind in ("numbers", "classes"):
        for path in getattr(options, kind):
            cells = (f"{error(path, kind, learner):.3f}" for learner in options.learners)
            print("|", path.name.split(".")[0], "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
