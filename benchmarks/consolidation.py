"""The consolidation solvers beside the direct solve, on synthetic tapes.

python -m benchmarks.consolidation               # speed: 200 steps of 800 points, one thread
python -m benchmarks.consolidation --accuracy    # final DIC beside the direct solve (minutes)
python -m benchmarks.consolidation --agreement   # where the fast methods fail (minutes)
"""

import argparse

import numpy as np

from benchmarks.consolidation_baseline import direct_dic
from benchmarks.timing import SHARED_DATA, best_seconds
from catalog.process import load_process
from pipelines.tape.consolidation.curves import SQUEEZES, contact_curves, final_dic
from pipelines.tape.consolidation.flat import flat_pass
from pipelines.tape.consolidation.simulation import consolidate
from pipelines.tape.synthetic import generate_lot, tape_designs

SPACING = 3.5
REFERENCE = load_process()
THIN_GAP, PGD = (REFERENCE.changed(solver={"method": name}) for name in ("thin-gap", "pgd"))


def tapes(lines=1, samples=800, seed=7):
    lots = (
        generate_lot(design, seed=seed, scans=1, lines=lines, samples=samples)
        for design in tape_designs(seed=seed)
    )
    return np.concatenate([lot[0].heights for lot in lots]).astype(float)


def simulated(heights, process, spacing=SPACING):
    return consolidate(heights, spacing, process).dic.values[:, -1]


def speed():
    heights = tapes(lines=8)
    few, one = heights[::32], heights[0]
    runs = {
        "default": (len(heights), lambda: consolidate(heights, SPACING)),
        "snapshots": (len(heights), lambda: consolidate(heights, SPACING, snapshots=True)),
        "pgd": (len(few), lambda: consolidate(few, SPACING, PGD)),
        "answer": (len(heights), lambda: final_dic(heights, SPACING)),
        "curve": (len(heights), lambda: contact_curves(heights, SPACING)),
        "default, alone": (len(few), lambda: [consolidate(row, SPACING) for row in few]),
        "answer, alone": (len(heights), lambda: [final_dic(row, SPACING) for row in heights]),
    }
    best = best_seconds(*(function for _, function in runs.values()))
    each = {name: time / runs[name][0] for name, time in zip(runs, best, strict=True)}
    exact = []
    (direct,) = best_seconds(
        lambda: exact.append(direct_dic(one, SPACING, REFERENCE)), repeats=2, warm=False
    )

    def report(label, name, peer, target):
        print(f"{label:46}{each[name] * 1e3:9.3f} ms {peer / each[name]:8.0f}×  {target}")

    print(f"{'direct solve, 800 × 64, banded Cholesky':46}{direct * 1e3:9.0f} ms")
    report("default solver", "default", direct, "target ≥ 4,000× the direct solve")
    report("  with snapshots", "snapshots", direct, "")
    report("  one profile a call", "default, alone", direct, "")
    report("PGD", "pgd", direct, "target ≥ 50× the direct solve")
    report("one answer by the contact curve", "answer", each["default"], "target ≥ 25× the default")
    report("  one profile a call, in both", "answer, alone", each["default, alone"], "")
    report("a whole contact curve", "curve", each["default"], "")

    for name, process in (("default solver", REFERENCE), ("PGD", PGD)):
        error = abs(simulated(one, process)[0] - exact[0])
        print(f"final DIC of {name}, from the direct solve: {error:.5f}  target ≤ 0.002")
    error = np.abs(final_dic(heights, SPACING) / simulated(heights, REFERENCE) - 1).mean()
    print(f"MAPE of the contact curve: {error:.2%}  target ≤ 0.5%")


def growth():
    short, long = tapes(lines=10), tapes(samples=8000)
    solvers = {
        "default solver": (16, lambda heights: consolidate(heights, SPACING)),
        "PGD": (1, lambda heights: consolidate(heights, SPACING, PGD)),
        "contact curve": (16, lambda heights: final_dic(heights, SPACING)),
    }
    for name, (count, solve) in solvers.items():
        many, few = short[: 10 * count], long[:count]
        times = best_seconds(lambda: solve(many), lambda: solve(few), repeats=2)  # noqa: B023
        print(f"{name}: 8,000 points take {10 * times[1] / times[0]:.1f}× 800  linear is 10×")


def accuracy():
    cases = {"synthetic": [(row, SPACING) for row in tapes()[::4]]}
    if files := sorted(SHARED_DATA.glob("toolmarks/*/*.csv"))[::80]:
        tables = [np.loadtxt(file, delimiter=",", skiprows=1) for file in files]
        cases["measured"] = [(table[:, 1], np.diff(table[:, 0]).mean()) for table in tables]
    for kind, profiles in cases.items():
        exact = np.array([direct_dic(*profile, REFERENCE) for profile in profiles])
        for process in (THIN_GAP, PGD):
            dic = np.concatenate([simulated(row, process, spacing) for row, spacing in profiles])
            worst = np.abs(dic - exact).max()
            print(f"{len(exact)} {kind}, {process.solver.method}: {worst:.5f}  target ≤ 0.002")


def agreement(count=120):
    """Errors of final DIC against PGD, at the pressure that makes each case sensitive."""
    shapes, named = tapes(samples=320), ("thin gap", "curve", "default", "final_dic")
    print(f"{'':36}" + "".join(f"{name:>11}" for name in named))
    for material, tape, substrate in [
        ("apc2", 440, 380),
        ("apc2-lee-springer", 440, 380),
        ("apc2", 200, 520),
    ]:
        process = load_process(material=material).changed(
            tape={"face_temperature_c": tape}, substrate={"face_temperature_c": substrate}
        )
        for gap in (2, 5, 15, 50, 120):
            worst = np.max([errors(shape, gap, 0.75, process) for shape in shapes[::6]], axis=0)
            print(f"{material:18}{tape}/{substrate} °C {gap:4} µm" + in_columns(worst))

    random = np.random.default_rng(11)
    drawn = [
        errors(random.choice(shapes), 150 ** random.random(), random.uniform(0.4, 0.95), process)
        for process in drawn_processes(random, count)
    ]
    print(f"{f'worst of {count} drawn cases':36}{in_columns(np.max(drawn, axis=0))}  target ≤ 0.01")


def in_columns(values):
    return "".join(f"{value:11.4f}" for value in values)


def errors(shape, mean_gap, dic, process):
    heights = shape * mean_gap / consolidate(shape, SPACING).void_volume.values[0, 0]
    squeeze = np.interp(dic, contact_curves(heights, SPACING, process)[0], SQUEEZES)
    process = process.with_settings(pressure_mpa=min(squeeze / flat_pass(process).squeeze, 1e4))
    answers = [
        simulated(heights, process.changed(solver={"method": "thin-gap"})),
        final_dic(heights, SPACING, process, refine=False),
        simulated(heights, process),
        final_dic(heights, SPACING, process),
    ]
    resolved = process.changed(solver={"method": "pgd", "tolerance_k": 0.03})
    return np.abs(np.concatenate(answers) - simulated(heights, resolved))


def drawn_processes(random, count):
    while count:
        speed = 25 * 40 ** random.random()
        process = load_process(
            random.choice(["apc2-reference", "apc2-laser"]),
            material=random.choice(["apc2", "apc2-khan", "apc2-lee-springer"]),
        ).changed(speed_mm_s=speed, material={"mobile_depth_um": random.choice([0.0, 5, 20, 50])})
        if process.heater_flux_w_mm2:
            tape, substrate = random.uniform([0.5, 0.1], [1.0, 0.8]) * (speed / 100) ** 0.55
            key = "absorbed_flux_w_mm2"
        else:
            jump = random.choice([0, 60, random.uniform(-400, 400)])
            tape, substrate = random.uniform(345, 480) + np.array([jump, -jump]) / 2
            key = "face_temperature_c"
        process = process.changed(tape={key: tape}, substrate={key: substrate})
        if flat_pass(process).melted:
            count -= 1
            yield process


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--accuracy", action="store_true")
    parser.add_argument("--agreement", action="store_true")
    arguments = parser.parse_args()
    chosen = [check for check in (accuracy, agreement) if getattr(arguments, check.__name__)]
    for check in chosen or (speed, growth):
        check()


if __name__ == "__main__":
    main()
