"""Second thoughts on steps, from the days that followed them."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from foreload.data.cleaning.incidents import RETURN_DAYS
from foreload.data.cleaning.onsets import HOLD_HOURS
from foreload.data.cleaning.readings import Readings
from foreload.data.repairs import STEPS, Repair

# A step is withdrawn if, at these ages in days, the last days are this much nearer the old level.
FADING_DAYS, FADING_SPAN, FADED = (5, 7, 10, 14), 3, 0.5
MODERATE = 1.6  # The largest factor that a change of weather may undo.
IN_SERVICE_DAYS = 8  # After so many days at work, a meter needs nothing from its idle time.


def without_faded(repairs: list[Repair], readings: Readings) -> list[Repair]:
    """Withdraw each step that melts away in the days after it: it was a passing spell."""
    steps = [repair for repair in repairs if repair.kind in STEPS]
    judged: list[Repair] = []
    for step, later in zip_longest(steps, steps[1:]):
        shown = min(each.known_at for each in repairs if each.start == step.start) - step.start
        sudden = shown <= readings.count(HOLD_HOURS)
        if step.kind == "step":
            due = (
                None
                if sudden and _is_moderate(step, readings)
                else _faded_at(step, later, judged, readings)
            )
        elif not judged or judged[-1].withdrawn_at is None:
            due = None
        elif step.start - judged[-1].start < readings.count(24 * RETURN_DAYS):
            due = step.known_at  # There is nothing left to return from.
        else:
            due = _faded_at(step, later, judged, readings)
        judged.append(step if due is None else replace(step, withdrawn_at=due))
    verdicts = iter(judged)
    return [next(verdicts) if repair.kind in STEPS else repair for repair in repairs]


def with_idle_start(repairs: list[Repair], readings: Readings) -> list[Repair]:
    """A first step from a load that never moved is the start of service, not a change of level."""
    first = next((repair for repair in repairs if repair.kind in STEPS), None)
    if first is None or first.withdrawn_at is not None:
        return repairs
    began = min(each.start for each in repairs if each.known_at == first.known_at)
    idle = readings.values[readings.positions < began]
    if not len(idle) or np.mean(idle == np.median(idle)) < 0.99:
        return repairs
    known_at = max(first.known_at, first.start + readings.count(24 * IN_SERVICE_DAYS))
    start, detail = int(readings.positions[0]), "the meter was not yet in service"
    return [*repairs, Repair("event", start, began, known_at, detail=detail)]


def _is_moderate(step: Repair, readings: Readings) -> bool:
    """Whether weather could hide it, so that a jump at its start is the better evidence."""
    assert step.change is not None
    before = readings.values[readings.positions < step.start][-readings.count(7 * 24) :]
    level = float(np.abs(before).mean())
    return level / MODERATE < step.change.factor * level + step.change.offset < level * MODERATE


def _faded_at(
    step: Repair, later: Repair | None, earlier: list[Repair], readings: Readings
) -> int | None:
    """The first cutoff at which the last days are nearer the old level than the new."""
    assert step.change is not None
    day = readings.step.per_day
    for days in FADING_DAYS:
        due = step.start + days * day
        end = due - -(-days // 7) * 7 * day  # The same weekdays, before the step.
        spans = np.array([readings.at(stop - FADING_SPAN * day, stop) for stop in (end, due)])
        for other in earlier:
            if other.change is not None and other.holds_at(due):
                moved = np.arange(end - FADING_SPAN * day, end) < other.start
                spans[0, moved] = other.change(spans[0, moved])
        both = ~np.isnan(spans).any(axis=0)
        if both.mean() > 0.5 and step.known_at < due and (not later or later.known_at > due):
            # A net load may centre on zero at any scale, so a factor is seen in its size.
            loads = spans if step.change.offset else np.abs(spans)
            before, after = np.median(loads[:, both], axis=1)
            if abs(after - before) < FADED * abs(after - step.change(before)):
                return due
    return None
