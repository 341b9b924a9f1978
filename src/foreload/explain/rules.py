"""Association rules: found on the earlier half of the days, and kept if the later half agrees."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats
from foreload.explain.conditions import Conditions

MOST_CONDITIONS, MOST_CANDIDATES = 3, 8
LEAST_HITS, LEAST_LIFT = 4, 1.5
# A candidate must pass this level on the earlier days, and so must each condition that it adds.
SEARCH_LEVEL = 0.01
# The chance that any rule about an outcome passes the later days by luck.
CHECK_LEVEL = 0.01
# A candidate adds nothing if a stronger one already covers this share of its hits.
OVERLAP = 0.8
# Days this far apart are taken to be independent.
MEMORY_DAYS = 14

COLUMNS = ["conditions", "days", "support", "confidence", "lift", "earlier_confidence", "p_value"]


@dataclass(frozen=True, eq=False)
class Item:
    """One condition, and the days on which it holds."""

    subject: str
    text: str
    holds: Bools


def items_of(conditions: Conditions) -> list[Item]:
    """Each state of a plain condition, and each side of each edge of a driver."""
    items = []
    for name, column in conditions.states.items():
        codes, subject = column.cat.codes.to_numpy(), "day" if name == "weekday" else str(name)
        for index, edge in enumerate(conditions.edges.get(name, ())):
            at_most = (codes >= 0) & (codes <= index)
            items.append(Item(subject, f"{name} is at most {edge:,g}", at_most))
            items.append(Item(subject, f"{name} is above {edge:,g}", codes > index))
        if name not in conditions.edges:
            wording = {"day": "it is a {1}", "weekday": "it is a {1}", "season": "it is {1}"}
            text = wording.get(str(name), "{0} is {1}")
            states = enumerate(column.cat.categories)
            items += [Item(subject, text.format(name, state), codes == n) for n, state in states]
    return items


def mine_rules(items: list[Item], outcome: Floats, later: Bools) -> pd.DataFrame:
    """The rules for the days whose `outcome` is 1 (NaN: unknown), the most certain first.

    The figures are those of the `later` days, which the search never sees: the `days` on which
    the conditions held, the share of all days with both conditions and outcome (`support`), the
    share of those `days` with the outcome (`confidence`), and that over its usual share (`lift`).
    """
    known, happened = ~np.isnan(outcome), outcome == 1
    early, late = known & ~later, known & later
    candidates, rows = _candidates(items, happened, early), []
    for chosen, holds in candidates:
        hits, days = int((holds & happened)[late].sum()), int(holds[late].sum())
        if hits < LEAST_HITS:
            continue
        lift, chance = hits / days / happened[late].mean(), _p_value(holds[late], happened[late])
        if lift >= LEAST_LIFT and chance < CHECK_LEVEL / len(candidates):
            text = " and ".join(item.text for item in chosen)
            before = happened[holds & early].mean()
            rows.append((text, days, hits / late.sum(), hits / days, lift, before, chance))
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("p_value", ignore_index=True)


def _candidates(
    items: list[Item], happened: Bools, early: Bools
) -> list[tuple[tuple[Item, ...], Bools]]:
    from scipy.stats import hypergeom

    outcome, days = happened[early], [item.holds[early] for item in items]
    frequent = [n for n, holds in enumerate(days) if (holds & outcome).sum() >= LEAST_HITS]
    # Of each set of items: its hits, and its days.
    counts: dict[tuple[int, ...], tuple[int, int]] = {(): (int(outcome.sum()), len(outcome))}
    for size in range(1, MOST_CONDITIONS + 1):
        for chosen in combinations(frequent, size):
            distinct = len({items[n].subject for n in chosen}) == size
            if distinct and all(part in counts for part in combinations(chosen, size - 1)):
                holds = np.logical_and.reduce([days[n] for n in chosen])
                if (hits := int((holds & outcome).sum())) >= LEAST_HITS:
                    counts[chosen] = hits, int(holds.sum())
    sets = list(counts)[1:]
    if not sets:
        return []
    # Each set against all days, and against itself without each of its conditions.
    rivals = [[(), *combinations(s, len(s) - 1), (), ()][: MOST_CONDITIONS + 1] for s in sets]
    hit, held = np.array([counts[s] for s in sets]).T[..., None]
    rival_hit, rival_held = np.array([[counts[r] for r in own] for own in rivals]).T.swapaxes(1, 2)
    p_values = hypergeom.sf(hit - 1, rival_held, rival_hit, held)
    passed = (p_values.max(1) < SEARCH_LEVEL) & (hit / held >= LEAST_LIFT * outcome.mean())[:, 0]
    found: list[tuple[tuple[Item, ...], Bools]] = []
    for index in sorted(np.flatnonzero(passed), key=lambda index: p_values[index, 0]):
        rule = tuple(items[n] for n in sets[index])
        holds = np.logical_and.reduce([item.holds for item in rule])
        own = holds & happened & early
        if all((own & other).sum() < OVERLAP * own.sum() for _, other in found):
            found.append((rule, holds))
    return found[:MOST_CANDIDATES]


def _p_value(holds: Bools, happened: Bools) -> float:
    """Fisher's chance of so many hits, on the number of days that are in effect independent.

    Peaks come in spells and so does weather, which would make one shared spell look like proof.
    """
    from scipy.stats import hypergeom

    def autocorrelation(days: Bools) -> Floats:
        centred = days - days.mean()
        products = np.correlate(centred, centred, "full")[len(days) - 1 :]
        return products[1 : MEMORY_DAYS + 1] / (products[0] or 1)

    # Bartlett's formula.
    dependence = max(1.0, 1 + 2 * float(autocorrelation(holds) @ autocorrelation(happened)))
    counts = np.array([(holds & happened).sum(), len(holds), happened.sum(), holds.sum()])
    hits, days, outcomes, held = np.round(counts / dependence).astype(int)
    return float(hypergeom.sf(hits - 1, days, outcomes, held))
