"""`tapelake qualify` and `tapelake drift`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lakehouse.errors import InputError
from lakehouse.wording import counted, listed
from pipelines.cli.terminal import (
    ChoiceOption,
    JsonOption,
    LakeArgument,
    MaterialOption,
    SchedulerOption,
    cluster,
    note,
    open_lake,
    print_json,
    print_table,
    progress_bar,
)

app = typer.Typer()

EXIT_STATUS = {"accept": 0, "reject": 3, "too little data": 4}

AgainstOption = Annotated[
    list[str], typer.Option(metavar="BATCH...", help="The batches of the qualified lots.")
]
# An option takes one value, so the further names after --against arrive as arguments.
MoreBatches = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="BATCH")]
TapeOption = Annotated[str | None, typer.Option(help="Which tape, where a batch holds several.")]
ToleranceOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[DESCRIPTOR=]SHARE",
        help="A shift that never matters, as 10% (the default) or Ra=5%. Repeatable.",
    ),
]
ChartOption = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write the control charts to this page.")
]


@app.command()
def qualify(
    lake: LakeArgument,
    batch: Annotated[str, typer.Option(help="The batch that holds the new lot.")],
    against: AgainstOption,
    more: MoreBatches = None,
    tape: TapeOption = None,
    tolerance: ToleranceOption = None,
    process: ChoiceOption = None,
    material: MaterialOption = None,
    preparation: ChoiceOption = None,
    chart: ChartOption = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Is a lot like the qualified ones? Exits 0 to accept, 3 to reject, 4 for too little data."""
    opened = open_lake(lake)
    from pipelines.tape.decisions.lots.qualify import qualify as compare

    with cluster(scheduler), progress_bar("Measuring") as progress:
        found = compare(
            opened,
            batch,
            [*against, *(more or [])],
            tape=tape,
            tolerance=parse_tolerances(tolerance or []),
            process=process,
            material=material,
            preparation=preparation,
            progress=progress,
        )
    if chart:
        _write_charts(chart, f"Lot {batch}", found.headline, found)
    if json:
        print_json(found)
    else:
        _print_qualification(found)
    raise typer.Exit(EXIT_STATUS[found.verdict])


@app.command()
def drift(
    lake: LakeArgument,
    against: AgainstOption,
    more: MoreBatches = None,
    tape: TapeOption = None,
    tolerance: ToleranceOption = None,
    preparation: ChoiceOption = None,
    chart: ChartOption = None,
    scheduler: SchedulerOption = None,
    json: JsonOption = False,
) -> None:
    """Follow every lot of a tape on control charts, against the qualified ones."""
    opened = open_lake(lake)
    from pipelines.tape.decisions.lots.drift import drift as follow

    with cluster(scheduler), progress_bar("Measuring") as progress:
        found = follow(
            opened,
            [*against, *(more or [])],
            tape=tape,
            tolerance=parse_tolerances(tolerance or []),
            preparation=preparation,
            progress=progress,
        )
    if chart:
        _write_charts(chart, f"Drift of {found.tape or 'the tape'}", "", found)
    if json:
        return print_json(found)
    rows = []
    for index, lot in enumerate(found.lots):
        shifts = [each.lots[index].shift for each in found.charts.values()]
        cells = [f"{s.change_text}{' *' * s.moved}{' ~' * s.drifting}" for s in shifts]
        rows.append([lot.name, lot.scans, *cells, "qualified" if lot.qualified else lot.verdict])
    print_table(["lot", "scans", *found.charts, "verdict"], rows)
    print("\nChanges from the qualified lots. * past a limit; ~ drifts along the spool.")
    for remark in found.notes:
        note(remark)
    return None


def parse_tolerances(texts: list[str]) -> dict[str, float]:
    from pipelines.tape.decisions.lots.descriptors import DEFAULT_TOLERANCE, tolerances

    shares = {}
    for text in texts:
        key, _, number = text.rpartition("=")
        try:
            shares[key] = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            raise InputError(f"--tolerance {text}: write it as 10%, 0.1 or Ra=5%.") from None
    return tolerances(shares.pop("", DEFAULT_TOLERANCE)) | shares


def _print_qualification(found: Any) -> None:
    print(found.headline)
    print(
        f"{counted(found.scans, 'scan')} against {found.reference_scans:,} "
        f"in {listed(found.against)}."
    )
    if found.contact:
        print()
        print_table(
            ["descriptor", "qualified", "this lot", "change", "limits"],
            (
                [s.name, s.reference_text, s.lot_text, s.change_text, s.limit_text]
                for s in found.shifts
            ),
        )
        print()
        for shift in found.shifts:
            if shift.moved or shift.drifting:
                print(shift.text)
        print(found.contact.text)
    for remark in found.notes:
        note(remark)


def _write_charts(path: Path, title: str, subtitle: str, found: Any) -> None:
    from pipelines.common.page.document import Page
    from pipelines.tape.decisions.lots.plots import plot_control_chart

    page = Page(title, subtitle)
    page.section("Control charts", f"From version {found.version} of the lake.")
    for remark in found.notes:
        page.text(remark)
    for chart in found.charts.values():
        with page.plot(chart.name[0].upper() + chart.name[1:], wide=len(chart.lots) > 8) as ax:
            plot_control_chart(ax, chart)
    page.write(path)
    note(f"Wrote {path}.")
