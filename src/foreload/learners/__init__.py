"""scikit-learn estimators that know nothing of time."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a forecast need not load scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
