"""The one place that says how kernels are compiled."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

# Lets sums vectorise and multiplications fuse, but keeps NaN and infinity meaningful.
REASSOCIATE = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile with numba on first use: cached on disk, and free of the GIL for Dask's threads.

    Hand Dask a plain function that calls the kernel; a pickled kernel loses its disk cache.
    """
    if function is None:
        return partial(kernel, **options)
    # Uninlined, a callee runs as its own code when just compiled and as its caller's copy when
    # loaded from the cache. The two can order a sum differently, and results must be identical.
    options.setdefault("forceinline", True)
    compiled = numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
    if is_jitted(compiled) and (cache := compiled.stats.cache_path):
        _drop_stale_code(function, Path(cache))
    return compiled


def _drop_stale_code(function: Callable[..., Any], cache: Path) -> None:
    # numba notices a change to the kernel's own file, but not to a kernel that it calls.
    own = Path(inspect.getfile(function))
    others = _kernel_files(function.__globals__, {own}) - {own}
    if others:
        changed = max(path.stat().st_mtime for path in others)
        for index in cache.glob(f"{own.stem}.{function.__name__}-*.nbi"):
            if index.stat().st_mtime < changed:
                index.unlink(missing_ok=True)


def _kernel_files(names: dict[str, Any], found: set[Path]) -> set[Path]:
    # Kernels and intrinsics both wrap the function that they were made from.
    compiled = (value for value in names.values() if type(value).__module__.startswith("numba"))
    for callee in [value.__wrapped__ for value in compiled if hasattr(value, "__wrapped__")]:
        if (path := Path(callee.__code__.co_filename)) not in found:
            found = _kernel_files(callee.__globals__, found | {path})
    return found
