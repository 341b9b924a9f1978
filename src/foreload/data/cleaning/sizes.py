"""The size of an incident: the change from the usual load, and since when it has been that."""

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.data.repairs import Change

SHIFT_MISFIT = 0.7  # Loads mostly change in proportion, so a shift must fit this much better.
# A shift leaves the load's swings as they were. If they grew to so many times the whole usual load,
# it must fit this much better, on more than two readings: a change of unit is likelier.
GROWN, GROWN_MISFIT = 2.0, 0.2
UNIT_FACTOR = (
    100  # Two readings cannot show their swings, so from this factor on they count as grown.
)
# A new stage moves the load by this share of the incident's size, and this share of that at once.
# With it the readings fit this much better.
STAGE_SHARE, STAGE_AT_ONCE, STAGE_MISFIT = 0.25, 0.5, 0.6
STEADY = 0.9  # The correlation with time from which a size is still moving.


def fitted_change(load: Floats, usual: Floats) -> Change:
    """The factor or the offset, whichever fits better, that takes `usual` to `load`."""

    def typical(values: Floats) -> Bools:
        apart = np.abs(values - np.median(values))
        return apart <= 5 * np.median(apart)

    if not load.any():
        return Change(0)
    kept = typical(load - usual)
    shift = Change(offset=float((load - usual)[kept].mean()))
    by_shift = np.abs(load - shift(usual)).mean()
    grown = by_shift > GROWN * np.abs(usual).mean()
    if not usual.any() or (load @ usual <= 0 and not grown):
        return shift
    kept = grown | typical(load - usual * np.abs(load).sum() / np.abs(usual).sum())
    sizes = np.abs(load[kept]).sum(), np.abs(usual[kept]).sum()
    if not min(sizes) > 0:
        return shift
    scale = Change(float(sizes[0] / sizes[1]))
    if len(load) <= 2 and scale.factor > UNIT_FACTOR:
        return scale
    # A load that has never been negative cannot be lowered by more than there is.
    possible = shift(usual).min() >= 0 or usual.min() < 0 or load.min() < 0
    allowed = (GROWN_MISFIT if grown else SHIFT_MISFIT) * np.abs(load - scale(usual)).mean()
    return shift if possible and by_shift < allowed else scale


def present_change(load: Floats, usual: Floats, near: int) -> Change:
    """That of the last stage, or of the last `near` readings while it steadily grows or fades."""
    stage = last_stage(load, usual, near)
    load, usual = load[stage:], usual[stage:]
    change, last = fitted_change(load, usual), slice(-max(near, 2), None)
    errors = load - change(usual)
    drifts = np.ptp(errors) > STAGE_SHARE * np.abs(load - usual).mean()
    if drifts and abs(np.corrcoef(errors, np.arange(len(errors)))[0, 1]) > STEADY:
        return fitted_change(load[last], usual[last])
    return change


def last_stage(load: Floats, usual: Floats, near: int) -> int:
    """The number of the reading at which an incident last changed its size abruptly, or 0.

    A main may burst further, and a load may be switched over in parts. The change must come within
    `near` readings, and have held for two.
    """
    count = len(load)
    if count < 4:
        return 0
    whole = fitted_change(load, usual)
    errors, before = load - whole(usual), np.arange(2, count - 1)
    apart = np.abs(np.cumsum(errors - errors.mean())[before - 1])
    at = int(before[(apart / np.sqrt(before * (count - before))).argmax()])
    parts = slice(at), slice(at, None)
    old, new = (fitted_change(load[part], usual[part]) for part in parts)
    size = float((new(usual) - old(usual))[at:].mean())
    jump = errors[at : at + near].mean() - errors[max(at - near, 0) : at].mean()
    misfit = np.abs(load - np.r_[old(usual[:at]), new(usual[at:])]).sum()
    staged = (
        abs(size) > STAGE_SHARE * np.abs(load - usual).mean()
        and jump / size >= STAGE_AT_ONCE
        and misfit < STAGE_MISFIT * np.abs(errors).sum()
    )
    return at + last_stage(load[at:], usual[at:], near) if staged else 0
