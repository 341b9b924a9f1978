"""The length of each row's interval, for meters whose step changes partway."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Ints
from foreload.data.findings import Findings
from foreload.data.grid import Step
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.sources.table import Table
from foreload.data.timing.instants import MINUTE
from foreload.data.timing.steps import lengths_in_minutes, step_of
from foreload.wording import counted, quoted

_BRIEF_SHARE = 0.1  # A past, longer step that lasted less than this is not worth the finer one.


def with_lengths(meter: MeterRows, step: Step, ends: bool) -> MeterRows:
    """The rows stamped by their starts, with `lengths` if they are not all of `step`."""
    sign = -1 if ends else 1  # Seen backwards, an end is a start.
    times = -meter.reading_times()[::-1] if ends else meter.reading_times()
    lengths = lengths_in_minutes(times, step)
    if lengths is not None:
        lengths = lengths[np.maximum(np.searchsorted(times, sign * meter.times, "right") - 1, 0)]
    if ends:
        meter = replace(
            meter, times=meter.times - MINUTE * (step.minutes if lengths is None else lengths)
        )
    return replace(meter, lengths=lengths)


def without_brief_step(meter: MeterRows, step: Step, table: Table, findings: Findings) -> MeterRows:
    """Leave out a short spell at a longer step, rather than coarsen all the rest to match it."""
    if meter.lengths is None:
        return meter
    rows = _readings_by_time(meter)
    lengths = meter.lengths[rows]
    longer = lengths > step.minutes
    if longer[-1] or not 0 < lengths[longer].sum() < _BRIEF_SHARE * lengths.sum():
        return meter
    findings.note(
        "brief-longer-step",
        f"{quoted(meter.name)}: left out {counted(longer.sum(), 'reading')} at a step longer "
        f"than {step}, from {table.where(meter.rows[rows[longer][0]])}.",
        series=[meter.name],
    )
    kept = meter.take(np.flatnonzero(meter.lengths <= step.minutes))
    return replace(kept, lengths=None) if lengths.min() == step.minutes else kept


def latest_step(meter: MeterRows, step: Step, table: Table, findings: Findings) -> Step:
    """The step of the last reading. A change on the way there is noted."""
    if meter.lengths is None:
        return step
    rows = _readings_by_time(meter)
    lengths = meter.lengths[rows]
    if len(changed := np.flatnonzero(lengths != lengths[0])):
        before, after = step_of(int(lengths[0])), step_of(int(lengths[changed[0]]))
        findings.note(
            "step-changes",
            f"{quoted(meter.name)}: the step changes from {before} to {after} at "
            f"{table.where(meter.rows[rows[changed[0]]])}.",
            series=[meter.name],
        )
    return step_of(int(lengths[-1]))


def _readings_by_time(meter: MeterRows) -> Ints:
    rows = np.flatnonzero(~np.isnan(meter.readings))
    return rows[np.argsort(meter.times[rows], kind="stable")]
