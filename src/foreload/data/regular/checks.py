"""Signs, in series that were read without fault, that they are not what they were taken for."""

from collections.abc import Sequence

import numpy as np

from foreload.arrays import Floats
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.grid import Step
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.regular.registers import looks_cumulative, looks_restarted
from foreload.data.series import LoadSeries
from foreload.data.units import parse_unit
from foreload.wording import counted, listed, quoted

_FALLING_SHARE = 0.2  # A register that falls more often than this is no register.
_FEWEST_NAMED, _FEWEST_SPARSE = 3, 9  # No season makes a load rise for nine months on end.
_YEAR = Step(12, "month")
_DEMAND = words.Words("load demand* peak")
_VOLUME = words.Words("volum* menge")
_ENERGY = words.Words("energ* usage consum* conso *verbrauch* *verbruik *forbruk *forbrug")


def is_register(meter: MeterRows, values: Floats, sparse: bool) -> bool:
    """Whether a meter's `values`, in time order, rise as a register's do.

    Few may rise by chance, so they need a name that says so, or to be `sparse`: days apart.
    """
    rate = meter.unit is not None and parse_unit(meter.unit).is_rate
    if not rate and looks_restarted(values):
        return True
    if words.REGISTER.within(f"{meter.name} {meter.column}"):
        return looks_cumulative(values, _FEWEST_NAMED)
    few = sparse and not rate
    return looks_cumulative(values, _FEWEST_SPARSE) if few else looks_cumulative(values)


def may_just_grow(meter: MeterRows, step: Step) -> bool:
    """Whether a short run of rises on a regular calendar is likelier growth than a register."""
    return step.minutes >= _YEAR.minutes or _DEMAND.within(meter.column)


def guess_unit(meter: MeterRows) -> str:
    name = f"{meter.name} {meter.column}"
    if words.FLOW.within(name):
        return "L/s"
    if words.WATER.within(name) or words.GAS.within(name) or _VOLUME.within(name):
        return "m3"
    return "kWh" if _ENERGY.within(name) else "kW"


def check_registers(found: Sequence[LoadSeries], rising: list[str], findings: Findings) -> None:
    """Series that are `rising` like registers, a load taken for a register, and resets."""
    problem = f"{listed(rising, 3)} never falls, or only to start again, like a meter's register"
    if len(rising) * 2 >= len(found):
        findings.ask(
            "may-be-register",
            f"{problem}. Give `cumulative=True` to read the use between readings, or "
            "`cumulative=False` if it is the load itself.",
            {"cumulative": True},
            series=rising,
        )
    elif rising:
        text = f"{problem}. If it is one, read it on its own with `cumulative=True`."
        findings.note("may-be-register", text, series=rising)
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
