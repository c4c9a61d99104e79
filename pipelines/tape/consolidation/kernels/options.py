"""How the kernels that run at every time step are compiled."""

from pipelines.common.compiled import REASSOCIATE, kernel

# These kernels allocate nothing. Counting references to the arrays in the tuples that they pass
# to each other would take longer than their arithmetic.
borrowing = kernel(_nrt=False, fastmath=False, no_cfunc_wrapper=True)
borrowing_sums = kernel(_nrt=False, fastmath=REASSOCIATE, no_cfunc_wrapper=True)
