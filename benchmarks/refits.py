"""What judging each refit costs a day-ahead backtest, in accuracy and in time.

    FORELOAD_DATA=... python benchmarks/refits.py [TASK ...]

A series with no refit refused or withdrawn has the very forecasts that it would have unjudged. Any
other is replayed again with every refit accepted.
"""

import sys
import time
from unittest.mock import patch

import numpy as np
import pandas as pd
from tasks import replays, tasks

from foreload import metrics
from foreload.forecasting.methods.short_range.refits import Fitter
from foreload.forecasting.methods.versions import RefitComparison
from foreload.monitoring import list_versions

DECILES = np.arange(1, 10) / 10


def pinball(model, issues) -> float:
    forecasts = model.run(issues)
    actual = model.series.readings[np.concatenate([f.positions for f in forecasts])]
    quantiles = np.concatenate([f.quantiles(DECILES) for f in forecasts])
    return 100 * metrics.pinball(actual, quantiles, DECILES) / np.nanmean(np.abs(actual))


def measure(model, issues) -> dict:
    judging, compare, unjudged = [], Fitter.compare, model.branch()

    def timed(*arguments):
        began = time.process_time()
        comparison = compare(*arguments)
        judging.append(time.process_time() - began)
        return comparison

    began = time.process_time()
    with patch.object(Fitter, "compare", timed):
        loss = free = pinball(model, issues)
    seconds, versions = time.process_time() - began, list_versions(model)
    undone = int(versions["status"].isin(["refused", "withdrawn"]).sum())
    if undone:
        with patch.object(Fitter, "compare", return_value=RefitComparison()):
            free = pinball(unjudged, issues)
    print(versions.to_string(), file=sys.stderr)
    return {
        "refits": len(versions) - 1,
        "undone": undone,
        "pinball": loss,
        "unjudged": free,
        "seconds": seconds,
        "judging": sum(judging),
    }


if __name__ == "__main__":
    rows = {
        (task, model.name): measure(model, issues)
        for task in sys.argv[1:] or tasks()
        for model, issues in replays(task)
    }
    print(pd.DataFrame.from_dict(rows, orient="index").round(4).to_string())
