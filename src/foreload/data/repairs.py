"""What cleaning found, and from when each finding could have been known."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Repair:
    """A verdict on positions `start` up to `stop` of the load, or of the driver `column`.

    A cut is the number of positions whose readings have arrived. The verdict holds at the cuts
    from `known_at` up to `withdrawn_at`, so a forecast acts only on what it could have known.
    Values under a verdict that `masks` count as missing; any other verdict is only reported.
    """

    kind: str
    start: int
    stop: int
    known_at: int
    column: str | None = None
    withdrawn_at: int | None = None
    masks: bool = True
    detail: str = ""
