"""Automated learning on a table with no time axis."""

from typing import TYPE_CHECKING

from foreload import lazy

if TYPE_CHECKING:
    from foreload.tables.learning import learn as learn
    from foreload.tables.model import TableModel as TableModel
    from foreload.tables.saving import load as load

# Resolved on first use: the command line reads `settings` and should not pay for scikit-learn.
_HOMES = {"learn": "learning", "TableModel": "model", "load": "saving"}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy.exports(__name__, _HOMES)
