"""A series as a table of lags and leads, for any other learner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreload.data.reading import read
from foreload.errors import InputError
from foreload.forecasting.results.forecast import named


def sliding_window(
    data: Any, lags: Sequence[int], horizon: int = 1, series: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Inputs and targets, indexed by the start of the first interval to forecast.

    `lag_k` is the reading k steps before that interval, and `lead_1` its own reading. Rows with a
    missing or estimated reading are left out.
    """
    counts = [*lags, horizon] if np.ndim(lags) == 1 and len(lags) else [0]
    if not all(isinstance(count, int | np.integer) and count >= 1 for count in counts):
        raise InputError("Give whole numbers of steps from 1, such as lags=[1, 24], horizon=24.")
    chosen = named({own.name: own for own in read(data)}, series)
    load = pd.Series(chosen.measured, chosen.grid.stamps(np.arange(len(chosen.readings))))
    load = load.rename_axis("time")
    X = pd.DataFrame({f"lag_{lag}": load.shift(lag) for lag in lags})
    y = pd.DataFrame({f"lead_{lead + 1}": load.shift(-lead) for lead in range(horizon)})
    complete = X.notna().all(axis=1) & y.notna().all(axis=1)
    return X[complete], y[complete]
