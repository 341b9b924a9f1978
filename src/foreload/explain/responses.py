"""How the load answers to each driver, as accumulated local effects (Apley and Zhu, 2020).

A driver is only ever nudged from values that it really had, so the curve never rests on sunshine
at midnight or on frost in July.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.errors import UnsuitableError
from foreload.explain.history import History, Subject, history_of

STEPS = 30
# The curve goes on this share of the seen range beyond each end, to show what is assumed there.
BEYOND = 0.1
# Intervals nudged at each step of the curve; more only cost time.
NEAREST = 120
# Credibility is a half where the driver has been near a value on this many days.
CREDIBLE_DAYS = 10
CREDIBLE = 0.5


def driver_responses(model: Subject) -> pd.DataFrame:
    """For each `driver` in use and each of its values, the `effect` and its `credibility`.

    The effect is in the load's unit, against the driver's median, and includes that of the hours
    that usually lead up to such a value. A text driver has a row for each `label` instead, against
    its commonest. Where the forecast's method has no model of the drivers, one is fitted.
    """
    history = history_of(model)
    structure, frames = history.baseline.structure, []
    if not structure.inputs:
        lent = any(reason.startswith("kept") for reason in structure.reasons.values())
        raise UnsuitableError(
            "the model uses only its drivers' latest values" if lent else "the model uses no driver"
        )
    span = np.arange(history.start, history.end)
    span = span[~np.isnan(history.load(span))]
    for rank, item in enumerate(structure.inputs):
        real = span[item.observed(history.knowledge)[1][span]]
        if len(real):
            rows = (_curve if item.label is None else _label)(history, rank, real)
            others = len(item.weights) - 1
            name = item.name + f" (mean of {others + 1} stations)" * bool(others)
            frames.append(rows.assign(driver=name))
    if not frames:
        raise UnsuitableError("the drivers have no recent values")
    return pd.concat(frames, ignore_index=True).reindex(
        columns=["driver", "value", "label", "effect", "credibility"]
    )


def _curve(history: History, rank: int, span: Ints) -> pd.DataFrame:
    item, values = history.baseline.structure.inputs[rank], history.baseline.traces[rank][0, span]
    low, high = float(values.min()), float(values.max())
    margin = BEYOND * (high - low)
    # Sunshine and rain end at zero, and a share at its top: values pile up at such a bound.
    below, above = (margin * (np.mean(values == end) < 0.05) for end in (low, high))
    edges = np.linspace(low - below, high + above, STEPS + 1)
    # Warmth lasts and a shower does not: the slower traces follow as far as they usually do.
    covariances = np.atleast_2d(np.cov(history.baseline.traces[rank][:, span], bias=True))[0]
    follow = (covariances / (covariances[0] or 1))[:, None, None]
    days, changes, support = history.clock.day(span), [], []
    reach = 1.001 * (edges[1] - edges[0])
    for lower, upper in pairwise(edges):
        apart = np.abs(values - (lower + upper) / 2)
        near = np.flatnonzero(apart <= max(reach / 2, np.sort(apart)[:20][-1]))
        near = near[:: -(-len(near) // NEAREST)]
        shifts = np.array([[lower], [upper]]) - values[near]
        ends = _load_at(history, rank, span[near], follow * shifts)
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
    item = history.baseline.structure.inputs[rank]
    assert item.label is not None
    on = span[history.baseline.traces[rank][0, span] > (0.5 - item.centre) / item.spread]
    near = on[:: max(1, len(on) // (STEPS * NEAREST))] if len(on) else span[-1:]
    ends = _load_at(history, rank, near, np.array([[-1 / item.spread], [0]]))
    return pd.DataFrame(
        {
            "label": [history.series.categories[item.name][int(item.label)]],
            "effect": np.mean(ends[1] - ends[0]),
            "credibility": _credibility(np.array([len(np.unique(history.clock.day(on)))])),
        }
    )


def _load_at(history: History, rank: int, positions: Ints, shifts: Floats) -> Floats:
    """The structure's load with one input's traces moved in two ways: 2 × positions."""
    baseline, twice = history.baseline, np.broadcast_to(positions, (2, len(positions)))
    traces = [own[:, twice] for own in baseline.traces]
    traces[rank] = traces[rank] + shifts
    scaled = baseline.calendar_effect(twice) + baseline.weather_effect(traces, twice)
    return baseline.structure.scale.inverse(scaled)


def _credibility(days: Ints) -> Floats:
    return days / (days + CREDIBLE_DAYS)
