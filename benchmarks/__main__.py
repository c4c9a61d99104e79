"""Runs each comparison with a peer, then the survey of every command and function."""

import subprocess
import sys

PARTS = "topology surface consolidation learning ingest lake advice outbreak electropen survey"

for name in PARTS.split():
    print(f"\n=== python -m benchmarks.{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
