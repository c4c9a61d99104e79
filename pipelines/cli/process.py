"""`tapelake advise` and `tapelake calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lakehouse.errors import InputError
from lakehouse.wording import counted
from pipelines.cli.reading_options import with_reading_options
from pipelines.cli.terminal import (
    JsonOption,
    LakeArgument,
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
    from pipelines.tape.decisions.calibration.results import CalibrationResult

app = typer.Typer()

LakesChoice = Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Default: the lake's.")]
MaterialOption = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="Default: the process's.")
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace the file that is written, if it exists.")
]


def _limit(text: str) -> Any:
    return typer.Option(metavar="LOW:HIGH", help=f"{text} One value fixes it.")


@app.command()
@with_reading_options
def advise(
    lake: LakeArgument,
    reading: ReadingOptions,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Scans that are not in the lake, or folders."),
    ] = None,
    batch: Annotated[list[str] | None, typer.Option(help="Only this batch. Repeatable.")] = None,
    tape: Annotated[list[str] | None, typer.Option(help="Only this tape. Repeatable.")] = None,
    dic: Annotated[float | None, typer.Option(help="The target DIC. Default: 0.9.")] = None,
    bonding: Annotated[
        float | None, typer.Option(help="A target degree of bonding, in place of DIC.")
    ] = None,
    share: Annotated[float, typer.Option(help="Of the profiles that must reach it.")] = 0.95,
    max_degradation: Annotated[float, typer.Option(help="For the worst profile.")] = 0.001,
    speed: Annotated[str | None, _limit("The machine's speeds, in mm/s.")] = None,
    pressure: Annotated[str | None, _limit("Its pressures, in MPa.")] = None,
    force: Annotated[str | None, _limit("Or its roller's force, in N.")] = None,
    flux: Annotated[str | None, _limit("Its heater's absorbed flux, in W/mm².")] = None,
    power: Annotated[str | None, _limit("Or its heater's absorbed power, in W.")] = None,
    nip_temperature: Annotated[str | None, _limit("In °C, if the process has no heater.")] = None,
    process: LakesChoice = None,
    material: MaterialOption = None,
    preparation: LakesChoice = None,
    profiles: Annotated[int, typer.Option(help="Of more than this, a sample is taken.")] = 2000,
    save_process: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the setting as a process file.")
    ] = None,
    overwrite: OverwriteOption = False,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Find the window of speed, pressure and heat that bonds a tape, and its fastest setting."""
    from pipelines.tape.decisions.advice.settings import Limits, Target

    if dic is not None and bonding is not None:
        raise InputError("Give one target: --dic or --bonding.")
    target = Target(
        next((value for value in (dic, bonding) if value is not None), Target.value),
        "dic" if bonding is None else "bonding",
        share,
        max_degradation,
    )
    limits = Limits(
        speed_mm_s=_span("speed", speed),
        pressure_mpa=_span("pressure", pressure),
        roller_force_n=_span("force", force),
        heater_flux_w_mm2=_span("flux", flux),
        heater_power_w=_span("power", power),
        nip_temperature_c=_span("nip-temperature", nip_temperature),
    )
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
    preparation: LakesChoice = None,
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


def _span(option: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    low, colon, high = text.partition(":")
    try:
        return float(low), float(high if colon else low)
    except ValueError:
        raise InputError(
            f"--{option} {text} cannot be used. Give LOW:HIGH or one number, without units."
        ) from None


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
