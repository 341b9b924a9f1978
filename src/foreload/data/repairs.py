"""What was decided about odd readings, and from when each verdict could have been known."""

from dataclasses import dataclass, field

from foreload.arrays import Floats
from foreload.wording import number

FAULTS = ("sentinel", "stuck", "dead", "spike")
WRONG_FEEDS = ("unit", "implausible", "contradicted")  # Of a driver.
STEPS = ("step", "return")


@dataclass(frozen=True)
class Change:
    """A load that is the usual one times `factor`, plus `offset`."""

    factor: float = 1.0
    offset: float = 0.0

    def __call__(self, usual: Floats) -> Floats:
        return usual * self.factor + self.offset

    def then(self, later: "Change") -> "Change":
        return Change(self.factor * later.factor, self.offset * later.factor + later.offset)

    @property
    def inverse(self) -> "Change":
        return Change(1 / self.factor, -self.offset / self.factor)

    def __str__(self) -> str:
        return self.worded(None)

    def worded(self, unit: str | None) -> str:
        amount = number(abs(self.offset), unit, digits=3)
        if self.factor == 1:
            return f"{amount} {'higher' if self.offset > 0 else 'lower'} than usual"
        side = "plus" if self.offset > 0 else "less"
        return f"{number(self.factor, digits=3)} times the usual" + f", {side} {amount}" * bool(
            self.offset
        )


@dataclass(frozen=True)
class Repair:
    """A verdict on positions `start` up to `stop` of the load, or of the driver `column`.

    A cutoff is the number of positions whose readings have arrived. The verdict holds at the
    cutoffs from `known_at` up to `withdrawn_at`, so a forecast acts only on what it could have
    known. Values under a verdict that `masks` are not learned from. Only the `FAULTS` are also
    left out of scores, monitoring and decisions: every other kind is real load.
    """

    kind: str
    start: int
    stop: int
    known_at: int
    column: str | None = None
    withdrawn_at: int | None = None
    masks: bool = True
    detail: str = ""
    change: Change | None = None  # What the load did, or what converts a driver's unit.
    usual: Floats | None = field(default=None, compare=False, repr=False)
    """Of an event: the load that was expected at each of its positions."""

    @property
    def passed(self) -> bool:
        """Whether it is an event that came and went, and not the readings between two levels."""
        return self.kind == "event" and self.usual is not None

    def holds_at(self, cutoff: int) -> bool:
        return self.known_at <= cutoff and (self.withdrawn_at is None or cutoff < self.withdrawn_at)
