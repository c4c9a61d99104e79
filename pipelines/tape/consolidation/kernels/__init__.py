"""Array kernels of the consolidation model, in SI units and kelvin."""
