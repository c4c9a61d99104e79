"""Timing beside a peer, in one run."""

import time
from pathlib import Path

from threadpoolctl import threadpool_limits

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def best_seconds(*functions, repeats=5, threads=1, warm=True):
    """The shortest time of each function. They take turns, so that all meet the same machine."""
    best = [float("inf")] * len(functions)
    with threadpool_limits(threads):
        for function in functions if warm else ():
            function()
        for _ in range(repeats):
            for index, function in enumerate(functions):
                start = time.perf_counter()
                function()
                best[index] = min(best[index], time.perf_counter() - start)
    return best
