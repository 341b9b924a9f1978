"""From a forecast to what to do: reserve, bid, peak and storage, and replays of each."""

from typing import TYPE_CHECKING

from foreload import lazy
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

# Resolved on first use, so that `foreload decide --help` loads only the settings.
__getattr__, __dir__ = lazy.exports(__name__, dict.fromkeys(__all__, "deciding"))
