"""The report's size, time and memory as a lake grows.

    python -m benchmarks.report [--full]

Simulating a million profiles would take most of an hour, so the lake's `contact` and `roughness`
are filled with generated values of the usual shape. The report reads them like any others.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from catalog.dataset import load_dataset
from catalog.process import load_process
from lakehouse import Lake
from lakehouse.blocks import Block, Source
from lakehouse.stages import Choice, Stage
from pipelines.tape.report.survey import ROUGHNESS

LINES, SAMPLES, TAPES = 50, 64, 16
TIME = np.linspace(0, 0.1, 201)


def scans(count):
    random = np.random.default_rng(0)
    for number in range(count):
        piece = {
            "height": random.normal(0, 0.3, (LINES, SAMPLES)).cumsum(axis=1).round(2),
            "length": np.full(LINES, SAMPLES),
            "spacing": np.full(LINES, 3.5),
        }
        yield Source(f"{number:016x}", f"{number}.csv", [piece], {"tape": f"t{number % TAPES}"})


def generated(block):
    spread, yes = block["height"].std(axis=1), np.ones(len(block), bool)
    dic = 1 - np.exp(-np.sqrt(30 * TIME / spread[:, None]))
    contact = {"time": TIME, "dic": dic, "final_bonding": dic[:, -1] / 2}
    return {
        "contact": Block(block.rows, contact | {"melted": yes, "converged": yes}),
        "roughness": Block(block.rows, dict.fromkeys(ROUGHNESS, spread)),
    }


def only(dataset, names):
    spec = load_dataset(dataset)
    return replace(spec, variables={name: spec.variables[name] for name in names}, extents={})


def fill(place, profiles):
    lake, process = Lake.open(place, create=True), load_process()
    lake.add(load_dataset("scans"), scans(profiles // LINES))
    contact = only("contact", ("time", "dic", "final_bonding", "melted", "converged"))
    choice = Choice("process", process.name, process.model_dump(mode="json"))
    outputs = (contact, only("roughness", ROUGHNESS))
    lake.run([Stage("generated", 1, "scans", outputs, generated, choice=choice)])


def measure(folder):
    """Seconds, peak MB and the page's MB, for the command in a process of its own."""
    page, start = folder / "report.html", time.perf_counter()
    command = [sys.executable, "-m", "pipelines.cli", "report", folder / "lake", "-o", page]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, peak, page.stat().st_size / 1e6


def main():
    for profiles in (10_000, 100_000, 1_000_000)[: 3 if "--full" in sys.argv else 2]:
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder) / "lake", profiles)
            seconds, memory, size = measure(Path(folder))
        print(
            f"{profiles:>9,} profiles: {size:.1f} MB page (target: under 10), "
            f"{seconds:.1f} s, {memory:,.0f} MB of memory",
            flush=True,
        )


if __name__ == "__main__":
    main()
