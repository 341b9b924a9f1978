"""Repairs as a table for people: `repairs.csv`, `inspect` and the report."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from foreload.data.repairs import FAULTS, STEPS, Repair
from foreload.data.series import LoadSeries

_ACTIONS = {
    "event": "kept, but not learned from",
    "unit": "converted",
    "implausible": "treated as missing",
    "contradicted": "treated as missing",
}


def standing(repairs: Iterable[Repair], cutoff: int | None = None) -> list[Repair]:
    """The verdicts that hold at `cutoff`, or in the end. An event under way is no spike."""
    held = [
        r for r in repairs if (r.withdrawn_at is None if cutoff is None else r.holds_at(cutoff))
    ]
    going = min(
        (r.start for r in held if r.kind in ("under way", "habit under way")), default=np.inf
    )
    return [r for r in held if r.kind != "spike" or r.column is not None or r.stop <= going]


def repairs_frame(series: LoadSeries, repairs: Iterable[Repair]) -> pd.DataFrame:
    """One row for each verdict that still stands; withdrawn ones are left out.

    The columns are `series`, `column`, `kind`, `start`, `end` (of the last interval),
    `intervals`, `action` and `detail`.
    """
    columns = repair_columns(series, repairs)
    texts = {n: pd.Series(own, dtype=str) for n, own in columns.items() if isinstance(own, list)}
    return pd.DataFrame(columns | texts)


def repair_columns(series: LoadSeries, repairs: Iterable[Repair]) -> dict[str, Any]:
    listed = standing(repairs)
    starts = np.array([repair.start for repair in listed], dtype=int)
    stops = np.array([repair.stop for repair in listed], dtype=int)
    return {
        "series": [series.name] * len(listed),
        "column": [repair.column or "load" for repair in listed],
        "kind": [repair.kind for repair in listed],
        "start": series.grid.stamps(starts),
        "end": series.grid.stamps(stops),
        "intervals": stops - starts,
        "action": [_action(repair) for repair in listed],
        "detail": [repair.detail for repair in listed],
    }


def _action(repair: Repair) -> str:
    if repair.kind in STEPS:
        return "earlier readings moved to the new level"
    if repair.kind == "gap" or repair.kind in FAULTS:
        return "treated as missing"
    return _ACTIONS.get(repair.kind, "forecast as a chance")
