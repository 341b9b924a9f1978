"""Whether a tank can meet its demand at all, and whether a plan keeps its minimum and end level."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.decisions import phrases
from foreload.decisions.settings import StorageSettings
from foreload.decisions.site import Site
from foreload.decisions.storage_policy import flat_out
from foreload.decisions.stores import Run, Tank
from foreload.decisions.window import Window
from foreload.errors import InputError
from foreload.notes import Note, keyword

# An end level missed by less than this share of the capacity is not worth a warning.
END_TOLERANCE = 1e-3


def shortage_of(
    window: Window, site: Site, edges: pd.DatetimeIndex, median: Floats, option: str
) -> InputError | None:
    """How a tank fails on the median demand even at the full rate of `option`, if it does."""
    tank, unit = site.store, site.rate
    if not isinstance(tank, Tank):
        return None
    run = flat_out(replace(tank, min_level=min(tank.min_level, site.level)), site.level, median)
    pump = f"{keyword(option)} {phrases.setting(tank.rate / unit.factor, unit.name)}"
    demand = phrases.figure(median.sum() / tank.hours.sum() / unit.factor, unit.name)
    if run.lack.any():
        when = wording.moment(edges[(run.lack[0] > 0).argmax()])
        sizes = f"`capacity`, `level` and `min_level` (in {unit.amount_name})"
        return InputError(
            f"The tank cannot meet the demand: with {pump} running all the time it falls below "
            f"its minimum at {when}. The demand averages {demand} and peaks at "
            f"{phrases.figure(site.rates(median).max(), unit.name)}."
            + f" Check {keyword(option)}, {sizes}."
            * (not window.doubtful),
            code="demand-not-met",
        )
    if run.level[0, -1] < tank.end_level * (1 - 1e-9):
        reached = float(np.floor(100 * run.level[0, -1]) / 100)
        return InputError(
            f"The tank cannot end at {phrases.setting(tank.end_level, unit.amount_name)}: with "
            f"{pump} running all the time against a demand of {demand} it reaches {reached:g}."
            + f" Lower `end_level`, or check {keyword(option)}."
            * (not window.doubtful),
            {"end_level": reached},
            code="end-level-not-met",
        )
    return None


def below_minimum(site: Site) -> list[Note]:
    text = "`level` is below `min_level`, so the plan begins by filling up."
    note = Note("below-min-level", text, "warning", level=site.level)
    return [note] if site.level < site.store.min_level else []


def assurance(
    window: Window,
    site: Site,
    settings: StorageSettings,
    runs: Run,
    safest: Run,
    shortage: InputError | None,
) -> tuple[dict[str, object], str, list[Note]]:
    """Figures, a sentence and warnings on the minimum and the end level.

    `runs` are the plan's on the median and then on sample paths, and `safest` those of pumping all
    that is possible on the same paths.
    """
    tank, warnings = site.store, below_minimum(site)
    held = float((runs.lack[1:].max(axis=1) == 0).mean())
    supported = min(window.forecast.supported_level, 1 - 3 / len(safest.lack))
    extrapolated, met = settings.reliability > supported, held >= settings.reliability - 1e-9
    least = phrases.setting(tank.min_level, site.rate.amount_name)
    if window.doubtful and met:
        sentence = f"Whether the tank stays above {least} is unsure: watch its level."
    else:
        sentence = f"The chance of staying above {least} is {phrases.chance(held)}"
        sentence += " (extrapolated)" * extrapolated + "."
    if shortage:
        warnings.append(Note(shortage.code, str(shortage), "warning"))
    else:
        warnings += _missed_end(site, settings, float(np.median(runs.level[1:, -1])))
    if not met:
        best = float((safest.lack.max(axis=1) == 0).mean())
        text = (
            f"`reliability` {settings.reliability:g} is not met: the plan keeps `min_level` on "
            f"{held:.1%} of the sample paths, and pumping at full rate on {best:.1%}."
        )
        warnings.append(Note("reliability-not-met", text, "warning", reached=held, best=best))
    warnings += phrases.extrapolation(settings.reliability, supported)
    return {"reliability": held, "extrapolated": extrapolated}, sentence, warnings


def _missed_end(site: Site, settings: StorageSettings, level: float) -> list[Note]:
    tank, unit = site.store, site.rate.amount_name
    # A pump of any speed is set in steps, and may end one of them short.
    step = 0 if settings.station else np.diff(tank.actions)[0] * tank.rate * tank.hours[-1]
    if level >= tank.end_level - max(step, END_TOLERANCE * tank.capacity):
        return []
    text = (
        f"The tank is to end at about {phrases.figure(level, unit)}, below `end_level` "
        f"{phrases.setting(tank.end_level, unit)}: any more could overfill it or pass a pump's "
        "limits."
    )
    return [Note("end-level-not-met", text, "warning", level=level)]
