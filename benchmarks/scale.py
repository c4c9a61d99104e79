"""Time a profile and peak memory, at full size and at a tenth of it. Needs 20 GB of scratch disk.

python -m benchmarks.scale [PROFILES]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.lake import synthetic_scans
from lakehouse import Lake
from pipelines.tape import run
from pipelines.tape.ingest.adding import ingest_scans


def measure(profiles, only):
    with tempfile.TemporaryDirectory() as folder:
        warm = Lake.open(f"{folder}/warm", create=True)
        ingest_scans(warm, synthetic_scans(1000))
        run(warm, only)

        lake = Lake.open(f"{folder}/lake", create=True)
        start = time.perf_counter()
        ingest_scans(lake, synthetic_scans(profiles))
        ingested = time.perf_counter()
        done = run(lake, only)
        ran = time.perf_counter()
        assert done.rows[only] == profiles
        stored = sum(lake.store.sizes("data").values())
        ledger = len(lake.state.checkpoint().to_bytes())
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{profiles:>9,} to {only}: ingest {1e6 * (ingested - start) / profiles:.0f} µs and "
        f"run {1e6 * (ran - ingested) / profiles:.0f} µs a profile, {done.tasks} tasks, "
        f"{memory:.2f} GB of memory (target 2), {stored / profiles / 1e3:.1f} kB a profile stored, "
        f"checkpoint {ledger / 1e6:.2f} MB",
        flush=True,
    )
    return (ran - start) / profiles


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    for only, profiles in (("images", most), ("contact", most // 10)):
        # A process for each, so that each peak of memory is its own.
        with ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
        ) as pool:
            tenth, whole = pool.map(measure, (profiles // 10, profiles), (only, only))
        print(f"Time a profile, against a tenth of the size: {whole / tenth:.2f} (target ≤ 1.2)")
