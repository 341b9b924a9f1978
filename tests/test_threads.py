import os
import subprocess
import sys

import joblib
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from foreload.learners import RBFRegressor
from foreload.threads import has_spare_core
from foreload.workers import Process


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_scipy_is_limited_though_it_is_imported_inside_the_block():
    program = """
import os, sys, numpy
from threadpoolctl import threadpool_info
from foreload.threads import one_thread
with one_thread():
    assert "scipy.linalg" not in sys.modules
    import scipy.linalg
    assert {pool["num_threads"] for pool in threadpool_info()} <= {1}
assert len({pool["num_threads"] for pool in threadpool_info()}) <= 1
assert os.environ["OPENBLAS_NUM_THREADS"] == "2"
"""
    two = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", program], env=two, check=True)


def test_a_learner_runs_on_one_thread_and_leaves_the_limit_as_it_was():
    seen = []

    class Watched(RBFRegressor):
        def _activations(self, rows):
            seen.append(blas_threads())
            return super()._activations(rows)

    X = np.random.default_rng(0).normal(size=(80, 2))
    with threadpool_limits(2):
        before = blas_threads()
        Watched().fit(X, X[:, 0]).predict(X)
        assert blas_threads() == before
    assert seen
    assert all(threads <= {1} for threads in seen)


def test_a_worker_of_a_fleet_has_no_spare_core(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert has_spare_core() == (joblib.cpu_count() > 1)
    with Process() as worker:
        assert not worker.run(has_spare_core)
