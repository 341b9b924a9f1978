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
    """A series as a table for any regressor. Rows with a missing or estimated reading are dropped.

    Args:
        data: Anything that `foreload.read` takes.
        lags: How many steps before the first interval to forecast each input lies.
        horizon: How many intervals to forecast.
        series: Which series, if the data has several.

    Returns:
        The inputs (`lag_1`, …) and the targets (`lead_1`, …), indexed by the start of the first
        interval to forecast, whose own reading is `lead_1`.

    Examples:
        >>> X, y = sliding_window(readings, lags=[1, 24, 168], horizon=24)
        >>> list(X)
        ['lag_1', 'lag_24', 'lag_168']
    """
    counts = [*lags, horizon] if np.ndim(lags) == 1 and len(lags) else [0]
    if not all(isinstance(count, int | np.integer) and count >= 1 for count in counts):
        raise InputError("`lags` and `horizon` take whole numbers of steps from 1, such as 24.")
    chosen = named({own.name: own for own in read(data)}, series)
    load = pd.Series(chosen.measured, chosen.grid.stamps(np.arange(len(chosen.readings))))
    load = load.rename_axis("time")
    X = pd.DataFrame({f"lag_{lag}": load.shift(lag) for lag in lags})
    y = pd.DataFrame({f"lead_{lead + 1}": load.shift(-lead) for lead in range(horizon)})
    complete = X.notna().all(axis=1) & y.notna().all(axis=1)
    return X[complete], y[complete]
