"""From a forecast to what to do: reserve, bid, peak and storage, and replays of each."""

from importlib import import_module
from typing import TYPE_CHECKING

from foreload.decisions.settings import (
    BidSettings,
    DecisionSettings,
    PeakSettings,
    ReserveSettings,
    StorageSettings,
)

if TYPE_CHECKING:
    from foreload.decisions.deciding import (
        decide,
        decide_bid,
        decide_peak,
        decide_reserve,
        decide_storage,
        replay,
    )

__all__ = [
    "BidSettings",
    "DecisionSettings",
    "PeakSettings",
    "ReserveSettings",
    "StorageSettings",
    "decide",
    "decide_bid",
    "decide_peak",
    "decide_reserve",
    "decide_storage",
    "replay",
]


def __getattr__(name: str) -> object:
    # Resolved on first use, so that `foreload decide --help` loads only the settings.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.deciding"), name)
