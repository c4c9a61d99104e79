"""Each command beside its Python function, on two equal lakes that go through the same history."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.survey.measuring import of_call, of_command
from lakehouse import Lake
from pipelines import tape

FLAGS, READING = ["--unit", "um", "--spacing", "3.5um"], {"unit": "um", "spacing": 3.5}
TAPES, LOTS = 4, 4


def write_lots(folder, scans, lines):
    """Synthetic tapes that are not the demo's."""
    for lot in range(LOTS):
        for design in tape.tape_designs(TAPES, seed=11):
            (place := folder / f"lot-{lot}" / design.name).mkdir(parents=True)
            for index, scan in enumerate(
                tape.generate_lot(design, seed=lot, scans=scans, lines=lines)
            ):
                np.save(place / f"{index}.npy", scan.heights)


def steps(folder, lake):
    """Each is a command's arguments after the lake, and the call that does the same."""
    lot, file = folder / "lot-0", folder / "lot-0/tape-01/0.npy"
    out, qualified = Path(lake.location), [f"lot-{n}" for n in range(1, LOTS)]
    yield (
        ["ingest", lot, "--tape-from-folder", "--batch", "lot-0", *FLAGS],
        lambda: tape.ingest_scans(lake, lot, tape_from_folder=True, batch="lot-0", **READING),
    )
    yield ["run", "--only", "images"], lambda: tape.run(lake, "images")
    yield ["run"], lambda: tape.run(lake)
    yield ["run"], lambda: tape.run(lake)
    yield ["train"], lambda: tape.train(lake)
    yield ["predict", file, *FLAGS], lambda: tape.predict(lake, file, **READING)
    yield ["train", "--recipe", "paper"], lambda: tape.train(lake, "paper")
    yield (
        ["qualify", "--batch", "lot-0", "--tape", "tape-01", "--against", *qualified],
        lambda: tape.qualify(lake, "lot-0", qualified, tape="tape-01"),
    )
    yield (
        ["drift", "--tape", "tape-01", "--against", *qualified],
        lambda: tape.drift(lake, qualified, tape="tape-01"),
    )
    yield ["advise", "--tape", "tape-01"], lambda: tape.advise(lake, tape="tape-01")
    yield (
        ["calibrate", folder / "dic.csv", "--out", out.with_suffix(".toml")],
        lambda: tape.calibrate(lake, folder / "dic.csv"),
    )
    page = out.with_suffix(".html")
    yield ["report", "-o", page], lambda: tape.write_report(lake, page)
    for ending in (".xlsx", ".parquet", ".nc"):
        path = out.with_suffix(ending)
        yield ["export", path], lambda path=path: lake.export(path)
    yield (
        ["relabel", "--batch", "lot-0", "--set", "supplier=North"],
        lambda: lake.relabel({"supplier": "North"}, batch="lot-0"),
    )
    yield ["retract", "--batch", "lot-0"], lambda: lake.retract(batch="lot-0")
    for name in ("status", "log", "verify", "compact", "vacuum"):
        yield [name], getattr(lake, name)
    yield (
        ["watch", lot / "tape-01", "--once", "--settle", "0.01", *FLAGS],
        lambda: tape.watch(
            lake, lot / "tape-01", lambda report: None, once=True, settle=0.01, **READING
        ),
    )


def survey_lake(title, scans, lines, small_batches=0):
    print(f"\n{title}: the command, then the Python call")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_lots(folder, scans, lines)
        rows = (f"tape-0{n + 1},{0.5 + 0.05 * n}\n" for n in range(TAPES))
        (folder / "dic.csv").write_text("tape,dic\n" + "".join(rows))
        by_command, by_call = (Lake.open(folder / name, create=True) for name in ("a", "b"))
        design = tape.tape_designs(TAPES, seed=11)[1]
        for lake in (by_command, by_call):
            for name in (f"lot-{n}" for n in range(1, LOTS)):
                tape.ingest_scans(lake, folder / name, tape_from_folder=True, batch=name, **READING)
            for seed in range(LOTS, LOTS + small_batches):
                (scan,) = tape.generate_lot(design, seed=seed, scans=1, lines=2)
                tape.ingest_scans(lake, scan.heights, tape=design.name, **READING)
        for (arguments, _), (_, call) in zip(
            steps(folder, by_command), steps(folder, by_call), strict=True
        ):
            command = of_command(arguments[0], by_command.location, *arguments[1:])
            words = [word.suffix if isinstance(word, Path) else word for word in arguments[:3]]
            print(f"  {' '.join(words):24.24}{command} |{of_call(call)}", flush=True)


def survey_start():
    print("\nCommands that need no lake")
    with tempfile.TemporaryDirectory() as scratch:
        np.save(file := Path(scratch, "scan.npy"), tape.generate_tapes()[0].heights)
        for name, arguments, cold in [
            ("--help", ["--help"], False),
            ("inspect", ["inspect", file, *FLAGS], False),
            ("electropen model", ["electropen", "model"], False),
            ("outbreak demo", ["outbreak", "demo", f"{scratch}/outbreak"], False),
            ("demo", ["demo", f"{scratch}/warm"], False),
            ("demo, first use", ["demo", f"{scratch}/cold"], True),
            ("predict, first use", ["predict", f"{scratch}/warm/lake", file, *FLAGS], True),
        ]:
            print(f"  {name:24}{of_command(*arguments, cold=cold)}", flush=True)
