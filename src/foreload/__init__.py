"""Load forecasting and decision support for electricity and water."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The names in __init__.pyi load on first use, so that `import foreload` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
