"""Peaks for planning: how high the load goes in each coming year, and when it passes a rating."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `--help` loads only the settings.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
