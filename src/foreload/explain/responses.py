"""How the load responds to each driver, as accumulated local effects (Apley and Zhu, 2020).

A driver is only ever nudged from values that it really had, so the curve never rests on sunshine
at midnight or on frost in July. For the same reason, drivers that nearly agree are nudged together.
The model splits their effect arbitrarily, so the curve of one alone could have the wrong sign.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.errors import UnsuitableError
from foreload.explain.history import History, Subject, history_of
from foreload.forecasting.baseline.driver_selection import STATION_CORRELATION
from foreload.forecasting.baseline.driver_terms import DriverTerm
from foreload.threads import one_thread

STEPS = 30
# The curve goes on this share of the seen range beyond each end, to show what is assumed there.
BEYOND = 0.1
# Intervals nudged at each step of the curve: fewer are noisy, and more only cost time.
FEWEST, NEAREST = 20, 120
# Credibility is a half where the driver has been near a value on this many days.
CREDIBLE_DAYS = 10
CREDIBLE = 0.5


@one_thread()
def driver_responses(model: Subject) -> pd.DataFrame:
    """How the load responds to each driver in use. A method without a baseline has one fitted.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        For each `driver` and `value`, the `effect` in the load's unit against the driver's median,
        and its `credibility`. A text driver has a row for each `label`, against its commonest.
        Drivers that move together share one curve, under the name of the strongest.

    Examples:
        >>> driver_responses(model).query("driver == 'temperature'")
    """
    history = history_of(model)
    fitted, frames = history.baseline.model, []
    if not fitted.inputs:
        used = "only its drivers' latest values" if fitted.past_covariates else "no driver"
        raise UnsuitableError(f"the model uses {used}", code="no-driver")
    span = np.arange(history.start, history.end)
    span = span[~np.isnan(history.load(span))]
    for ranks in _groups(history, span):
        item = fitted.inputs[ranks[0]]
        real = span[item.observed(history.asof)[1][span]]
        if len(real) and item.label is not None:
            frames.append(_label(history, ranks[0], real).assign(driver=item.name))
        elif len(real):
            name = _name([fitted.inputs[rank] for rank in ranks])
            frames.append(_curve(history, ranks, real).assign(driver=name))
    if not frames:
        raise UnsuitableError("the drivers have no recent values", code="driver-missing")
    columns = ["driver", "value", "label", "effect", "credibility"]
    table = pd.concat(frames, ignore_index=True).reindex(columns=columns)
    return table.assign(effect=table["effect"] * history.customers)


def _groups(history: History, span: Ints) -> list[list[int]]:
    """The ranks of the inputs, each with the weaker ones that move with it."""
    inputs, groups = history.baseline.model.inputs, []
    values = pd.DataFrame({n: own[0, span] for n, own in enumerate(history.baseline.smoothed)})
    numeric = np.array([item.label is None for item in inputs])
    alike = (values.corr().abs().to_numpy() > STATION_CORRELATION) & numeric & numeric[:, None]
    left = list(range(len(inputs)))
    while left:
        groups.append([left[0], *(rank for rank in left[1:] if alike[left[0], rank])])
        left = [rank for rank in left if rank not in groups[-1]]
    return groups


def _name(inputs: list[DriverTerm]) -> str:
    first, *others = inputs
    remarks = [f"mean of {len(first.weights)} stations"] if len(first.weights) > 1 else []
    if others:
        followers = others[0].name if len(others) == 1 else f"{len(others)} similar drivers"
        remarks.append(f"together with {followers}")
    return f"{first.name} ({', '.join(remarks)})" if remarks else first.name


def _curve(history: History, ranks: list[int], span: Ints) -> pd.DataFrame:
    smoothed = {rank: history.baseline.smoothed[rank][:, span] for rank in ranks}
    item, values = history.baseline.model.inputs[ranks[0]], smoothed[ranks[0]][0]
    low, high = float(values.min()), float(values.max())
    margin = BEYOND * (high - low)
    # Sunshine and rain end at zero, and a share at its top: values pile up at such a bound.
    below, above = (margin * (np.mean(values == end) < 0.05) for end in (low, high))
    edges = np.linspace(low - below, high + above, STEPS + 1)
    # Warmth lasts and a shower does not: each smoothed copy follows as far as it usually does.
    centred = (values - values.mean()).astype(float)
    follow = {rank: own @ centred / (centred @ centred or 1) for rank, own in smoothed.items()}
    days, changes, support = history.clock.day(span), [], []
    reach = 1.001 * (edges[1] - edges[0])
    for lower, upper in pairwise(edges):
        apart = np.abs(values - (lower + upper) / 2)
        near = np.flatnonzero(apart <= max(reach / 2, np.sort(apart)[:FEWEST][-1]))
        near = near[:: -(-len(near) // NEAREST)]
        shifts = np.array([[lower], [upper]]) - values[near]
        moves = {rank: np.multiply.outer(slopes, shifts) for rank, slopes in follow.items()}
        ends = _load_at(history, span[near], moves)
        changes.append(np.mean(ends[1] - ends[0]))
    for edge in edges:
        inside = low - 1e-6 <= edge <= high + 1e-6
        support.append(inside * len(np.unique(days[np.abs(values - edge) <= reach])))
    effect = np.r_[0, np.cumsum(changes)]
    return pd.DataFrame(
        {
            "value": item.centre + item.spread * edges,
            "effect": effect - np.interp(np.median(values), edges, effect),
            "credibility": _credibility(np.array(support)),
        }
    )


def _label(history: History, rank: int, span: Ints) -> pd.DataFrame:
    item = history.baseline.model.inputs[rank]
    assert item.label is not None
    on = span[history.baseline.smoothed[rank][0, span] > (0.5 - item.centre) / item.spread]
    near = on[:: max(1, len(on) // (STEPS * NEAREST))] if len(on) else span[-1:]
    ends = _load_at(history, near, {rank: np.array([[-1 / item.spread], [0]])})
    return pd.DataFrame(
        {
            "label": [history.series.categories[item.name][int(item.label)]],
            "effect": np.mean(ends[1] - ends[0]),
            "credibility": _credibility(np.array([len(np.unique(history.clock.day(on)))])),
        }
    )


def _load_at(history: History, positions: Ints, moves: Mapping[int, Floats]) -> Floats:
    """The baseline's load with some smoothed drivers moved in two ways: 2 × positions."""
    baseline, twice = history.baseline, np.broadcast_to(positions, (2, len(positions)))
    smoothed = [own[:, twice] + moves.get(rank, 0) for rank, own in enumerate(baseline.smoothed)]
    scaled = baseline.calendar_effect(twice) + baseline.weather_effect(smoothed, twice)
    return baseline.model.scale.inverse(scaled)


def _credibility(days: Ints) -> Floats:
    return days / (days + CREDIBLE_DAYS)
