"""Signs, in series that were read without fault, that they are not what they were taken for."""

from collections.abc import Sequence

import numpy as np

from foreload.data.findings import Findings
from foreload.data.options import ReadOptions
from foreload.data.regular.registers import looks_cumulative
from foreload.data.series import LoadSeries
from foreload.wording import counted, listed, quoted

_FALLING_SHARE = 0.2  # A register that falls more often than this is no register.


def check_registers(found: Sequence[LoadSeries], options: ReadOptions, findings: Findings) -> None:
    """A register taken for a load, a load taken for a register, and a register's resets."""
    if options.cumulative is None:
        rising = [series.name for series in found if looks_cumulative(series.readings)]
        problem = f"{listed(rising, 3)} never or hardly ever falls, like a meter's register"
        if len(rising) * 2 >= len(found):
            findings.ask(
                "may-be-register",
                f"{problem}. Give `cumulative=True` to read the use between readings, or "
                "`cumulative=False` if it is the load itself.",
                {"cumulative": True},
                series=rising,
            )
        elif rising:
            findings.note(
                "may-be-register",
                f"{problem}. If it is one, read it on its own with `cumulative=True`.",
                series=rising,
            )
    for series in found:
        if series.register is None:
            continue
        present = np.flatnonzero(~np.isnan(series.register))
        falls = present[:-1][np.diff(series.register[present]) < 0]
        if len(falls) > max(2, _FALLING_SHARE * len(present)):
            findings.ask(
                "no-register",
                f"{quoted(series.name)} falls {counted(len(falls), 'time')}, so it is no register. "
                "Leave out `cumulative`.",
                {"cumulative": False},
                series=[series.name],
            )
        elif len(falls):
            unknown = np.isnan(series.readings[falls]).sum()
            findings.note(
                "register-falls",
                f"The register of {quoted(series.name)} falls, first after "
                f"{series.grid.stamps(falls[:1])[0]:%Y-%m-%d %H:%M}: "
                f"{counted(len(falls) - unknown, 'rollover')} counted through, and "
                f"{counted(unknown, 'reset')} with the use unknown.",
                series=[series.name],
            )


def check_stamp_ends(series: LoadSeries, findings: Findings) -> None:
    """Days stamped by their ends begin one step past midnight."""
    per_day = series.grid.step.per_day
    if per_day > 1 and series.end >= per_day and series.register is None:
        first = int(np.isnan(series.readings).argmin())
        before = series.grid.wall([first - 1])[0]
        if first == 0 and before == before.normalize():
            findings.note(
                "may-be-ends",
                "Stamps are read as the starts of their intervals, but they begin one step past "
                "midnight, as ends do. If they are ends, give `stamps='end'`.",
            )
