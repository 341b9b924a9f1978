"""Time one GMDH package or pyrenn on saved arrays, in the peers' own environment.

Usage: run_learners.py PEER ARRAYS.npz. The last line printed is JSON: CPU seconds, predictions.
"""

import json
import sys
import time

import numpy as np

PYRENN_STEPS = 3


def gmdhpy():
    from gmdhpy.gmdh import MultilayerGMDH

    return MultilayerGMDH()


def combi():
    import gmdh

    return gmdh.Combi()


def mia():
    import gmdh

    return gmdh.Mia()


def time_pyrenn(X, y):
    import pyrenn

    network, started = pyrenn.CreateNN([X.shape[1], 10, 1]), time.process_time()
    pyrenn.train_LM(X.T, y, network, k_max=PYRENN_STEPS)
    # It builds one Jacobian before its first step, which is counted as a step in its favour.
    return {"seconds": (time.process_time() - started) / (PYRENN_STEPS + 1)}


def time_gmdh(peer, X, y, new):
    model = {"gmdhpy": gmdhpy, "combi": combi, "mia": mia}[peer]()
    # Layers as wide as ours: the package's default keeps three units.
    options = {"k_best": X.shape[1]} if peer == "mia" else {}
    started = time.process_time()
    model.fit(X, y, **options)
    seconds = time.process_time() - started
    return {"seconds": seconds, "predictions": np.ravel(model.predict(new)).tolist()}


if __name__ == "__main__":
    peer, arrays = sys.argv[1], np.load(sys.argv[2])
    X, y, new = arrays["X"], arrays["y"], arrays["new"]
    print(json.dumps(time_pyrenn(X, y) if peer == "pyrenn" else time_gmdh(peer, X, y, new)))
