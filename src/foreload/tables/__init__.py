"""Automated learning on a table with no time axis."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foreload.tables.learning import learn as learn
    from foreload.tables.model import TableModel as TableModel
    from foreload.tables.saving import load as load

# Resolved on first use: the command line reads `settings` and should not pay for scikit-learn.
_HOMES = {"learn": "learning", "TableModel": "model", "load": "saving"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'foreload.tables' has no attribute {name!r}")
    return getattr(import_module(f"foreload.tables.{_HOMES[name]}"), name)
