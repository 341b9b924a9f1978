"""Which column is the load."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.layout.meanings import (
    describes_surroundings,
    family_of,
    has_values,
    is_bookkeeping,
)
from foreload.data.layout.sums import take_turns, tariff_groups, total_among
from foreload.data.sources.numbers import NumberReader
from foreload.data.units import quantity_named, unit_in_header
from foreload.errors import InputError
from foreload.wording import counted, listed, quoted

EVERY_METER = "*"
_USUAL_TARGETS = ("load", "y", "target")
_QUALIFIERS = words.Words("total actual real net gross system electric* metered measured active")
_SUPPLY = words.Words("power energ* generat* product*")
_USE = words.Words("load demand* consum* usage use")
_PLANNED = words.Words("da day_ahead schedul* plan*")
_IMPORT = re.compile(r"E[0-9A-Z]?")  # A NEM12 channel of energy drawn from the grid.
_NIGHT = words.Words("night nacht nuit")
_FUEL = words.Words("nuclea* kern* coal *kohle charbon carbon lignite hydro* hydraul* biomass*")
_FEW_RIVALS = 3  # Among more columns than this, a load word within a longer name settles nothing.


def is_wildcard(targets: Sequence[str], names: Sequence[str]) -> bool:
    return any("*" in target and target not in names for target in targets)


def _split(text: str, names: Sequence[str]) -> list[str]:
    """`a,b` names two columns, unless it is itself the name of one."""
    parts = [part.strip() for part in text.split(",")]
    listing = not words.match_column(text, names) and all(
        words.match_column(p, names) for p in parts
    )
    return parts if listing else [text]


def named_targets(given: Sequence[str], names: Sequence[str], numbers: NumberReader) -> list[str]:
    """The columns that `target` names or matches."""
    found = []
    for target in (part for text in given for part in _split(text, names)):
        if target == EVERY_METER and target not in names:
            found += [n for n in _measurements(names, numbers) if not describes_surroundings(n)]
        elif is_wildcard([target], names):
            pattern = ".*".join(map(re.escape, target.split("*")))
            found += [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        else:
            found.append(words.find_column(target, names))
    if not found:
        raise InputError(f"`target` {listed(given)} matches none of the columns {listed(names)}.")
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Choice:
    """The load that a table points to: values for the options `target` and `sum`."""

    target: tuple[str, ...] = ()
    sum: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()  # Columns that make up the load, and so do not drive it.


def find_load(names: Sequence[str], numbers: NumberReader, findings: Findings) -> Choice:
    """The column that is the load, its tariffs, or a column per meter. Between rivals, it asks."""
    usual = [name for name in names if words.fold(name) in _USUAL_TARGETS]
    if len(usual) == 1:
        return Choice((usual[0],))
    numeric = _measurements(names, numbers)
    measured = [name for name in numeric if has_values(name, numbers)]
    plausible = [name for name in measured if not describes_surroundings(name)]
    if imported := [n for n in plausible if n in numbers.table.estimated and _IMPORT.fullmatch(n)]:
        return Choice((_nem12_import(imported, plausible, findings),))
    if any(map(_NIGHT.spell, numeric)):  # Beside it, "Day" is a tariff and no part of the date.
        numeric = [
            n for n in names if n in numeric or (words.DAY.spell(n) and numbers.is_numeric(n))
        ]
    groups = [g for g in tariff_groups(numeric, numbers) if not words.EXPORT.within(g[0])]
    tariffs = min(groups, key=lambda group: _doubts(group[0]), default=[])
    plausible = list(dict.fromkeys([*plausible, *(name for name in tariffs if name in measured)]))
    own = [name for name in plausible if not _is_other_flow(name)]
    total = total_among(own, numbers)
    if total and (tariffs or _are_registers_of_one_meter(own, total)):
        choice = Choice((total,), parts=tuple(name for name in own if name != total))
    elif tariffs:
        choice = Choice(sum=tuple(tariffs), parts=tuple(tariffs))
    else:
        return Choice((_find_target(names, measured, plausible, numbers, findings),))
    rest = [name for name in plausible if name not in choice.target + choice.parts]
    rivals = [name for name in rest if _is_other_flow(name) or _is_called_load(name, numbers)]
    if rivals := [name for name in rivals if np.nansum(np.abs(numbers[name].values))]:
        _ask_which_flow(choice, rivals, findings)
    elif choice.sum:
        text = f"The load is the sum of the tariffs {listed(tariffs)}; `target` chooses one."
        findings.note("summed-tariffs", text, columns=tariffs)
    else:
        text = f"The load is {quoted(total)}, the total of {listed(choice.parts)}."
        findings.note("load-column", text, column=total)
    return choice


def _nem12_import(imported: list[str], channels: list[str], findings: Findings) -> str:
    if len(imported) > 1:
        findings.ask(
            "which-load",
            f"The channels {listed(imported)} each hold energy drawn from the grid. Add them up "
            "with `sum`, or name one with `target`.",
            {"sum": tuple(imported)},
            columns=imported,
        )
    elif len(channels) > 1:
        text = f"The load is {imported[0]}, the energy drawn from the grid."
        findings.note("load-column", text, column=imported[0])
    return imported[0]


def _are_registers_of_one_meter(names: list[str], total: str) -> bool:
    """Whether a total and its parts are named alike, and not as meters or places are."""
    stems = {family_of(name) for name in names if name != total}
    return len(stems) == 1 and all(stems) and not any(map(words.METER.within, names))


def _is_other_flow(name: str) -> bool:
    """Export, gas or water: what a meter system may record beside the electricity that is used."""
    return any(_flow_of(name))


def _flow_of(name: str) -> tuple[bool, ...]:
    return tuple(flow.within(name) for flow in (words.EXPORT, words.GAS, words.WATER))


def _ask_which_flow(guess: Choice, rivals: list[str], findings: Findings) -> None:
    own = guess.sum or guess.target
    findings.ask(
        "which-load",
        f"The load may be {'the sum of ' * bool(guess.sum)}{listed(own)}, or {listed(rivals)}. "
        "Name one column with `target`, or add up several with `sum`."
        + " There, a minus before the export gives the net load."
        * any(map(words.EXPORT.within, rivals)),
        {"sum": own} if guess.sum else {"target": own},
        columns=[*own, *rivals],
    )


def _find_target(
    names: Sequence[str],
    measured: list[str],
    plausible: list[str],
    numbers: NumberReader,
    findings: Findings,
) -> str:
    """The one column that is plausibly the load, or `EVERY_METER` for a column per meter."""
    channels = [name for name in plausible if name in numbers.table.estimated]
    varied = [n for n in plausible if _is_called_load(n, numbers) or not _is_flag(n, numbers)]
    plausible = varied or plausible
    one_flow = len(set(map(_flow_of, plausible))) == 1
    if len(plausible) > 1 and not channels and one_flow and _are_meters(plausible):
        findings.note(
            "column-per-meter",
            f"Read {counted(len(plausible), 'column')} as one meter each: {listed(plausible, 3)}.",
            columns=plausible,
        )
        return EVERY_METER
    best = _likeliest(plausible, numbers)
    unread = [n for n in names if n not in measured and _is_called_load(n, numbers)]
    if len(best) == 1 and _is_clear(best[0], plausible, unread, numbers):
        rivals = [name for name in plausible if _is_rival(name, best[0], numbers)]
        if rivals:
            guess = min([*best, *rivals], key=_doubts)
            rivals = [name for name in (*best, *rivals) if name != guess]
            _ask_which_flow(Choice((guess,)), rivals, findings)
        elif len(measured) > 1:
            findings.note(
                "load-column",
                f"The load is {quoted(best[0])}; `target` chooses another column.",
                column=best[0],
            )
        return best[0]
    if not plausible and (len(unread) == 1 or len(measured) == len(names) == 1):
        return (unread or measured)[0]
    if not measured:
        raise InputError(
            f"No column beside the time holds numbers. The others are {listed(names) or 'none'}."
        )
    choices = list(dict.fromkeys([*best, *(plausible or measured), *unread]))
    guess = total_among(best, numbers) or min(best or choices, key=_doubts)
    if _is_other_flow(guess):
        guess = min([guess, *plausible], key=_doubts)
    # Alike but for their names, as districts are. Reading one alone would lose the others.
    alike = len({unit_in_header(name) for name in plausible}) == 1 and len(plausible) > 2
    alike = alike and best == plausible and not any(map(words.LOAD.within, plausible))
    alike = alike and not channels and not total_among(best, numbers)
    alike = alike and one_flow
    suggested: dict[str, tuple[str, ...]] = {"target": (EVERY_METER if alike else guess,)}
    if one_flow and take_turns(best, numbers):  # One alone would be zero for part of each day.
        suggested = {"sum": tuple(best)}
    findings.ask(
        "which-load",
        f"The load may be {'any of ' * (len(choices) > 1)}{listed(choices, 40)}. "
        "Name it with `target`"
        + (
            ", add several up with `sum`, or give `target='*'` if each is a meter."
            if len(plausible) > 1
            else "."
        ),
        suggested,
        columns=choices,
    )
    return guess


def _is_rival(name: str, load: str, numbers: NumberReader) -> bool:
    """Whether a column meters another flow than the `load` does, and has some use."""
    if any(map(_FUEL.within, numbers.table.columns)):
        return False  # In a power system's mix, gas and exports are no meters.
    rest = quantity_named(name)[0]
    for meaning in (words.GAS, words.WATER, words.ELECTRICITY, words.TOTAL):
        rest = meaning.removed_from(rest)
    flows = (words.EXPORT, words.IMPORT, words.LOAD)
    metered = not rest.strip() or any(flow.within(name) for flow in flows)
    metered |= _has_unit(name, numbers) and (_is_other_flow(name) or words.ELECTRICITY.within(name))
    differs = _flow_of(name) != _flow_of(load)
    return metered and differs and bool(np.nansum(np.abs(numbers[name].values)))


def _doubts(name: str) -> tuple[bool, ...]:
    """Orders guesses: electricity that was used comes before what was generated or planned."""
    supplied = _SUPPLY.within(name) and not _USE.within(name)
    unlike = bool(re.fullmatch("[BKQ][0-9]", name)) or words.ELECTRICAL.within(name)
    return *_flow_of(name), unlike, supplied, _PLANNED.within(name)


def _are_meters(names: list[str]) -> bool:
    families = set(map(family_of, names))
    return len(families) == 1 and not families & {None, "column"}


def _measurements(names: Sequence[str], numbers: NumberReader) -> list[str]:
    return [
        name
        for name in names
        if numbers.is_numeric(name)
        and not numbers[name].from_words
        and not is_bookkeeping(name, numbers)
    ]


def _is_flag(name: str, numbers: NumberReader) -> bool:
    """Constant, or only 0 and 1. A dead meter among numbered ones is still a meter."""
    values = numbers[name].values
    values = values[~np.isnan(values)]
    return family_of(name) is None and bool(np.ptp(values) == 0 or np.isin(values, (0, 1)).all())


def _has_unit(name: str, numbers: NumberReader) -> bool:
    return bool(unit_in_header(name) or name in numbers.table.units)


def _is_called_load(name: str, numbers: NumberReader) -> bool:
    called = words.LOAD.within(name) or words.VALUE.spell(name) or _has_unit(name, numbers)
    return called and not describes_surroundings(name) and not words.QUALITY.within(name)


def _likeliest(names: list[str], numbers: NumberReader) -> list[str]:
    signs: list[Callable[[str], bool]] = [
        words.LOAD.within,
        lambda name: _has_unit(name, numbers),
        words.VALUE.spell,
    ]
    return next(filter(None, (list(filter(sign, names)) for sign in signs)), names)


def _is_clear(name: str, plausible: list[str], unread: list[str], numbers: NumberReader) -> bool:
    if unread and not _is_called_load(name, numbers):
        return False
    rivals = [other for other in plausible if other != name]
    if not _has_unit(name, numbers) and any(_has_unit(rival, numbers) for rival in rivals):
        return False
    tokens = words.fold(re.sub(r"[(\[].*", "", name)).split()
    plain = all(words.LOAD.spell(t) or _QUALIFIERS.spell(t) or unit_in_header(t) for t in tokens)
    return plain or len(rivals) <= _FEW_RIVALS
