"""Repairs as a table for people: `repairs.csv`, `inspect` and the report."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from foreload.data.repairs import Repair
from foreload.data.series import LoadSeries


def repairs_frame(series: LoadSeries, repairs: Iterable[Repair]) -> pd.DataFrame:
    """One row for each verdict that still stands; withdrawn ones are left out.

    The columns are `series`, `column`, `kind`, `start`, `end` (of the last interval),
    `intervals`, `action` and `detail`.
    """
    standing = [repair for repair in repairs if repair.withdrawn_at is None]
    starts = np.array([repair.start for repair in standing], dtype=int)
    stops = np.array([repair.stop for repair in standing], dtype=int)

    def text(values: Iterable[str]) -> pd.Series:
        return pd.Series(list(values), dtype=str)

    return pd.DataFrame(
        {
            "series": text([series.name] * len(standing)),
            "column": text(repair.column or "load" for repair in standing),
            "kind": text(repair.kind for repair in standing),
            "start": series.grid.stamps(starts),
            "end": series.grid.stamps(stops),
            "intervals": stops - starts,
            "action": text(_action(repair) for repair in standing),
            "detail": text(repair.detail for repair in standing),
        }
    )


def _action(repair: Repair) -> str:
    return "treated as missing" if repair.masks or repair.kind == "gap" else "kept"
