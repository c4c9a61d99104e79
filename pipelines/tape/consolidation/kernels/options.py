"""How the kernels that run at every time step are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pipelines.common.compiled import REASSOCIATE, kernel


def borrowing(function: Callable[..., Any], fastmath: bool | set[str] = False) -> Any:
    """Compile a kernel that allocates nothing. A private one can be called by kernels only.

    Counting references to the arrays in the tuples that these kernels pass to each other would take
    longer than their arithmetic.
    """
    return kernel(
        function,
        _nrt=False,
        fastmath=fastmath,
        no_cfunc_wrapper=True,
        no_cpython_wrapper=function.__name__.startswith("_"),
    )


borrowing_sums = partial(borrowing, fastmath=REASSOCIATE)
