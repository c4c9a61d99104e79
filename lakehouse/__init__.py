"""Versioned, chunked storage of labelled rows, and a runner that derives datasets from them."""

import lazy_loader

# The public names stand in __init__.pyi. Each is imported on first use, so that a command pays
# only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
