"""Time GAME, GMDH and the Levenberg-Marquardt trainer beside other packages, in CPU seconds.

    python3.11 -m venv peers/gmdh
    peers/gmdh/bin/pip install "numpy==1.26.*" gmdh GmdhPy pyrenn scikit-learn six matplotlib
    python benchmarks/learners.py --peers peers/gmdh/bin/python

The data are Friedman's first problem: five inputs that matter, the rest noise. Exit 1 if a
target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

from foreload.learners import GAMERegressor, GMDHRegressor
from foreload.learners.network import Network, train_network

RUNNER = Path(__file__).parent / "peers" / "run_learners.py"
TEST_ROWS = 2000
LM_STEPS = 30


class Task:
    """Training and test rows, and the timing of a learner on them as (seconds, RMSE / std)."""

    def __init__(self, rows: int, inputs: int) -> None:
        X, y = make_friedman1(rows + TEST_ROWS, inputs, noise=1.0, random_state=0)
        self.X, self.new, self.y, self.truth = X[:rows], X[rows:], y[:rows], y[rows:]
        self.shape = f"{rows:,} × {inputs}"

    def ours(self, model) -> tuple[float, float]:
        started = time.process_time()
        model.set_params(random_state=0).fit(self.X, self.y)
        return time.process_time() - started, self._error(model.predict(self.new))

    def our_step(self) -> tuple[float, float]:
        X, y = self.X - self.X.mean(axis=0), (self.y - self.y.mean()) / self.y.std()
        network, rng, started = (
            Network(X.shape[1], (10,)),
            np.random.default_rng(0),
            time.process_time(),
        )
        fit = train_network(network, X, y, iterations=LM_STEPS, rng=rng)
        return (time.process_time() - started) / fit.iterations, np.nan

    def peer(self, python: str, name: str) -> tuple[float, float]:
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        with tempfile.TemporaryDirectory() as folder:
            arrays = Path(folder, "task.npz")
            np.savez(arrays, X=self.X, y=self.y, new=self.new)
            output = subprocess.check_output([python, RUNNER, name, arrays], env=one_thread)
        result = json.loads(output.splitlines()[-1])
        return result["seconds"], self._error(result.get("predictions", np.nan))

    def _error(self, predictions) -> float:
        return float(np.sqrt(np.mean(np.square(predictions - self.truth))) / self.truth.std())


def show(job: str, task: Task, *cells: object) -> None:
    shown = [
        f"{cell:.3g}".replace("nan", "") if isinstance(cell, float) else str(cell) for cell in cells
    ]
    print("|", " | ".join([job, task.shape, *shown, *[""] * (7 - len(cells))]), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", metavar="PYTHON", required=True, help="the peers' interpreter")
    python = parser.parse_args().peers
    small, long, wide = Task(1000, 10), Task(20_000, 10), Task(20_000, 35)
    network, largest = Task(5000, 20), Task(100_000, 10)
    races = [
        ("One GAME model", small, small.ours(GAMERegressor(1)), "gmdhpy", 0.5),
        ("MIA", long, long.ours(GMDHRegressor("mia")), "mia", 2.0),
        ("COMBI, linear terms", long, long.ours(GMDHRegressor("combi", degree=1)), "combi", 2.0),
        ("One LM step, 10 nodes", network, network.our_step(), "pyrenn", 0.02),
    ]
    print(
        "| Job | Table | Seconds | Error | Peer | Its seconds | Its error | Time ratio | Target |"
    )
    print("|---" * 9 + "|")
    missed = False
    for job, task, ours, peer, target in races:
        theirs = task.peer(python, peer)
        missed |= ours[0] > target * theirs[0]
        show(job, task, *ours, peer, *theirs, ours[0] / theirs[0], target)
    show("COMBI, linear terms", wide, *wide.ours(GMDHRegressor("combi", degree=1)))
    show("COMBI, quadratic terms", wide, *wide.ours(GMDHRegressor("combi")))
    for task in (small, largest):
        show("Default GAME ensemble", task, *task.ours(GAMERegressor()))
    return int(missed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
