"""Find faults in readings, using at each moment only what had arrived by then.

Cleaning changes no value. It returns verdicts, and the forecaster fills what they mask.
"""

from foreload.data.cleaning.feeds import repaired
from foreload.data.cleaning.listing import repairs_frame, standing
from foreload.data.cleaning.search import (
    all_driver_repairs,
    driver_repairs,
    find_repairs,
    load_repairs,
    vintage_repairs,
)
from foreload.data.cleaning.sentinels import clean_vintages

__all__ = [
    "all_driver_repairs",
    "clean_vintages",
    "driver_repairs",
    "find_repairs",
    "load_repairs",
    "repaired",
    "repairs_frame",
    "standing",
    "vintage_repairs",
]
