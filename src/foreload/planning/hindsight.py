"""Which of the judged steps and events were more than weather.

They were judged as they came, against the last few weeks, where a heat wave can pass for either.
A forecast soon forgets such a verdict. In a plan it would rescale years, or remove their peak. So
each is measured again, against the baseline and with the weeks that followed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats
from foreload.data.repairs import FAULTS, STEPS, Change, Repair
from foreload.forecasting.baseline.model import BaselineComponents
from foreload.forecasting.numerics.robust import robust_sigma

# A level that held for fewer days was a passing event. A step is measured over the second figure
# on each side: longer is steadier, and takes more of a season for the step.
LASTING_DAYS, MEASURED_DAYS = 21, 56
# A step counts from so many standard deviations of the changes between such periods...
STEP_DEVIATIONS = 3.0
# ...and an event from so many of the residuals. Lower also removes peaks that weather made.
EVENT_DEVIATIONS = 3.5


def lasting_steps(
    baseline: BaselineComponents, readings: Floats, repairs: Sequence[Repair]
) -> Iterator[Repair]:
    """The steps among `repairs` that the `readings`, at their own levels, bear out."""
    per_day, positions = baseline.asof.per_day, np.arange(len(readings))
    scaled = baseline.calendar_effect(positions) + baseline.weather[positions]
    both = pd.DataFrame({"load": readings, "expected": baseline.model.scale.inverse(scaled)})
    if (solar := baseline.model.generation.solar) and not solar.irradiance:
        both = both[baseline.output.clear_sky[positions] == 0]  # By day, dull weeks look like one.
    daily = both.dropna().groupby(lambda position: position // per_day).mean()
    groups = _groups(repairs, per_day)
    starts = [group[0].start // per_day for group in groups] + [len(readings)]
    stops = [0] + [group[-1].start // per_day + 1 for group in groups]
    for index, group in enumerate(groups):
        claimed = reduce(Change.then, (step.change or Change() for step in group))
        start, stop = starts[index], stops[index + 1]
        before = slice(max(stops[index], start - MEASURED_DAYS), start - 1)
        after = slice(stop, min(starts[index + 1], stop + MEASURED_DAYS) - 1)
        if daily.loc[before].empty or daily.loc[after].empty:
            yield replace(group[-1], change=claimed)
            continue
        # A ratio needs a load that keeps clear of zero.
        by_factor = claimed.factor != 1 and (daily["expected"] > 0).all()
        if by_factor:
            apart = np.log(daily["load"].clip(lower=1e-3 * daily["expected"]) / daily["expected"])
        else:
            apart = daily["load"] - daily["expected"]
        size = float(apart.loc[after].median() - apart.loc[before].median())
        days = min(len(apart.loc[before]), len(apart.loc[after]))
        changes = apart.rolling(days).median().diff(days).dropna().to_numpy()
        if abs(size) > STEP_DEVIATIONS * robust_sigma(changes):
            yield replace(group[-1], change=Change(np.exp(size)) if by_factor else Change(1, size))


def passing_events(residuals: Floats, repairs: Sequence[Repair], per_day: int) -> Bools:
    """Where the judged events lie that the baseline does not explain, given its `residuals`."""
    passing, limit = np.zeros(len(residuals), bool), robust_sigma(residuals[~np.isnan(residuals)])
    events = [r for r in repairs if r.masks and r.kind not in (*FAULTS, *STEPS, "habit")]
    spans = [slice(event.start, event.stop) for event in events]
    spans += [slice(group[0].start, group[-1].start) for group in _groups(repairs, per_day)]
    for span in spans:
        own = residuals[span][~np.isnan(residuals[span])]
        passing[span] |= bool(len(own) and abs(own.mean()) > EVENT_DEVIATIONS * limit)
    return passing


def _groups(repairs: Sequence[Repair], per_day: int) -> list[list[Repair]]:
    """The steps in runs, between which the level lasted."""
    groups: list[list[Repair]] = []
    for step in sorted((r for r in repairs if r.kind in STEPS), key=lambda step: step.start):
        if not groups or step.start - groups[-1][-1].start >= LASTING_DAYS * per_day:
            groups.append([])
        groups[-1].append(step)
    return groups
