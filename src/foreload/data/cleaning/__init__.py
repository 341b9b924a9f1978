"""Find faults in readings, using at each moment only what had arrived by then.

Cleaning changes no value. It returns verdicts, and the forecaster fills what they mask.
"""

from foreload.data.cleaning.incidents import fitted_change
from foreload.data.cleaning.listing import repairs_frame, standing
from foreload.data.cleaning.search import driver_repairs, find_repairs, load_repairs
from foreload.data.cleaning.sentinels import clean_vintages

__all__ = [
    "clean_vintages",
    "driver_repairs",
    "find_repairs",
    "fitted_change",
    "load_repairs",
    "repairs_frame",
    "standing",
]
