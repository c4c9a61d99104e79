"""`tapelake advise` and `tapelake calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lakehouse.errors import InputError
from lakehouse.wording import counted
from pipelines.cli.goal_options import with_goal_options
from pipelines.cli.reading_options import with_reading_options
from pipelines.cli.terminal import (
    ChoiceOption,
    JsonOption,
    LakeArgument,
    MaterialOption,
    OverwriteOption,
    SchedulerOption,
    cluster,
    open_lake,
    print_json,
    print_table,
    progress_bar,
)
from pipelines.tape.ingest.options import ReadingOptions

if TYPE_CHECKING:
    from pipelines.tape.decisions.advice.results import Advice
    from pipelines.tape.decisions.advice.settings import Limits, Target
    from pipelines.tape.decisions.calibration.results import CalibrationResult

app = typer.Typer()


@app.command()
@with_reading_options
@with_goal_options
def advise(
    lake: LakeArgument,
    reading: ReadingOptions,
    target: "Target",
    limits: "Limits",
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Scans that are not in the lake, or folders."),
    ] = None,
    batch: Annotated[list[str] | None, typer.Option(help="Only this batch. Repeatable.")] = None,
    tape: Annotated[list[str] | None, typer.Option(help="Only this tape. Repeatable.")] = None,
    process: ChoiceOption = None,
    material: MaterialOption = None,
    preparation: ChoiceOption = None,
    profiles: Annotated[int, typer.Option(help="Of more than this, a sample is taken.")] = 2000,
    save_process: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the setting as a process file.")
    ] = None,
    overwrite: OverwriteOption = False,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Find the window of speed, pressure and heat that bonds a tape, and its fastest setting."""
    if save_process:
        _check_writable(save_process, overwrite)
    opened = open_lake(lake)
    from pipelines.tape.decisions.advice import advising

    with cluster(scheduler), progress_bar("Searching") as progress:
        advice = advising.advise(
            opened,
            paths or (),
            batch=batch or None,
            tape=tape or None,
            target=target,
            limits=limits,
            process=process,
            material=material,
            preparation=preparation,
            reading=reading,
            most_profiles=profiles,
            progress=progress,
        )
    saved = save_process if advice.found else None
    if saved:
        advice.save_process(saved)
    if json:
        print_json(advice.to_json() | {"file": saved})
    else:
        _print_advice(advice)
        if save_process:
            print(f"Wrote {saved}." if saved else f"{save_process} was not written.")


@app.command()
def calibrate(
    lake: LakeArgument,
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE", help="CSV or xlsx, with the columns tape or batch, process and dic."
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FILE", help="The material file to write.")
    ] = Path("calibrated.toml"),
    fit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="viscosity|depth|conforming-length",
            help="What to fit; the viscosity always is. Repeatable. Default: viscosity and depth.",
        ),
    ] = None,
    process: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="For rows that name none. Default: the lake's."),
    ] = None,
    material: MaterialOption = None,
    preparation: ChoiceOption = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook.")] = None,
    overwrite: OverwriteOption = False,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Fit the material to measured DIC, and write a file that --material takes."""
    _check_writable(out, overwrite)
    opened = open_lake(lake)
    from catalog.material import save_material
    from pipelines.tape.decisions.calibration import calibrating

    with cluster(scheduler), progress_bar("Tracing curves") as progress:
        result = calibrating.calibrate(
            opened,
            table,
            fit=fit or calibrating.USUAL_FIT,
            name=None if out.stem == "calibrated" else out.stem,
            process=process,
            material=material,
            preparation=preparation,
            sheet=sheet,
            progress=progress,
        )
    save_material(result.material, out)
    if json:
        print_json(result.to_json() | {"file": out})
    else:
        _print_calibration(result)
        print(f"Wrote {out}. Pass it as --material to run, predict, advise or watch.")


def _check_writable(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: the file is TOML, so its name must end in .toml.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: its folder doesn't exist. Make it first.")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: exists already. Choose another name, or pass --overwrite.")


def _print_advice(advice: "Advice") -> None:
    print(advice.headline, *advice.binding, sep="\n")
    print(f"\nFor {advice.subject}: {counted(advice.profiles, 'profile')}.")
    print(f"Process: {advice.process}. Material: {advice.material}.\n")
    checks = {"at this setting": advice.confirmed, "10 % faster": advice.faster}
    reached = f"{advice.target.name} reached"
    print_table(
        ["coupled solver", reached, "profiles on target", "degradation", "bond line's peak"],
        (
            (
                name,
                f"{check.achieved:.3f}",
                f"{100 * check.share:.1f} %",
                f"{check.degradation:.2g}",
                f"{check.peak_temperature_c:.0f} °C",
            )
            for name, check in checks.items()
            if check
        ),
    )
    headers, rows = advice.window_rows()
    if rows:
        print(f"\nThe window: the {advice.machine.heat.name} that works.")
        print_table(headers, rows)
    if advice.notes:
        print("", *advice.notes, sep="\n")


def _print_calibration(result: "CalibrationResult") -> None:
    print(result.headline, end="\n\n")
    print_table(
        ["constant", "before", "now", "95 % interval", ""],
        (
            (
                each.name + (f" ({each.unit})" if each.unit else ""),
                *(_three_digits(value) for value in (each.before, each.value)),
                f"{_three_digits(each.low)} to {_three_digits(each.high)}",
                "" if each.determined else "not determined",
            )
            for each in result.constants.values()
        ),
    )
    print("", *result.notes, sep="\n")


def _three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"
