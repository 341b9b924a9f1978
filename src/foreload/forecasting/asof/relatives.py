"""Events in a hierarchy. Each takes effect at the bottom, and a total has the sum of that."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from foreload.forecasting.config.events import Event, changes_by_series, same_name, spelling

# For each total above a series that events name: by an event's start, the series' share of it.
Lineage = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Relatives:
    """What the events of other series need to know of one.

    `lineages` has its own, and those of its givers and its `parts`. Those are the series at the
    bottom that have an event which it has not.
    """

    lineages: dict[str, Lineage] = field(default_factory=dict)
    parts: tuple[str, ...] = ()
    size: int = 1  # The series at the bottom that it sums.

    def inherited(
        self, name: str, changes: Mapping[str, Sequence[Event]], only: Collection[str] | None = None
    ) -> Iterator[Event]:
        """The events of the totals above `name`, or of `only` those, as events of its own."""
        for total, shares in self.lineages.get(name, {}).items():
            for event in changes.get(spelling(total), ()) if only is None or total in only else ():
                yield _as_own(event, total, name, shares.get(event.start, 0.0))

    def events(self, name: str, stated: Iterable[Event]) -> Iterator[Event]:
        """Those of the `stated` that reach the series `name` from its parts or its totals."""
        above = (total for own in (name, *self.parts) for total in self.lineages.get(own, ()))
        if others := dict.fromkeys([*self.parts, *above]):
            changes = changes_by_series(stated)
            yield from (event for other in others for event in changes.get(spelling(other), ()))

    def of_total(self, unnamed: Iterable[Event]) -> Iterator[Event]:
        """An event for no series is one for each at the bottom."""
        for event in unnamed:
            is_added = event.action == "add" and self.size > 1
            yield replace(event, value=self.size * (event.value or 0)) if is_added else event


def is_shared_out(event: Event, total: str) -> bool:
    """Whether it adds to the load of a total that it names, or takes from it, and is no factor."""
    gives = same_name(event.series or "", total)
    return event.action in ("add", "transfer") or (event.action == "transfer-share" and not gives)


def _as_own(event: Event, total: str, name: str, share: float) -> Event:
    value, gives = event.value or 0.0, same_name(event.series or "", total)
    if not is_shared_out(event, total):
        if event.action == "scale":
            return replace(event, series=name)
        return replace(event, series=name, receiver=total)
    if event.action == "transfer-share":
        if same_name(event.series or "", name):  # A part that gives to its own total.
            return Event(event.start, event.end, "add", 0.0, name)
        return replace(event, value=value * min(share, 1), receiver=name)
    sign = -1 if gives and event.action == "transfer" else 1
    return Event(event.start, event.end, "add", sign * value * share, name)
