"""Simulators with a known truth, and simulation studies."""

import lazy_loader

# `rankdepth.simulate` is looked up as an attribute of this package.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["simulate"])
