"""Weather for a location, from a service: providers, their cache, and what a model keeps."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
