"""The options of every command that reads scans."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from pipelines.tape.ingest.options import ReadingOptions

PathsArgument = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Scan files, or folders of them.")
]

# fmt: off
_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "unit": (str | None, "UNIT", "Unit of the heights (nm, um, mm, m), where a file states none."),
    "lateral_unit": (str | None, "UNIT", "Unit of the positions, where a file states none."),
    "spacing": (str | None, "LENGTH", "Distance between samples (3.5um), where a file has none."),
    "line_spacing": (str | None, "LENGTH", "Distance between a map's rows. Default: --spacing."),
    "override": (bool, None, "Let the four options above overrule what a file states."),
    "direction": (str | None, "rows|columns|auto|DEGREES", "What profiles follow. "
                  "Default: across the lay in a map (auto), and the rows of a bare matrix."),
    "stride": (int, "N", "Take every Nth profile."),
    "window": (str | None, "LENGTH", "Cut each profile into pieces of this length."),
    "trim": (str | None, "LENGTH", "Drop this much at the ends of profiles and the edges of maps."),
    "invert": (bool, None, "Turn heights over, for replicas and distance sensors."),
    "missing": (float | None, "VALUE", "A number that stands for a gap."),
    "layout": (str | None, "matrix|columns|points", "What a table holds. Default: found from it."),
    "channel": (str | None, "NAME", "The column, variable or channel with the heights."),
    "sheet": (str | None, "NAME", "The sheet of a workbook."),
    "decimal": (str | None, ".|,", "The decimal mark, where 1,234 could mean either."),
}
# fmt: on


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command --unit, --spacing and the rest, in place of its parameter `reading`.

    Put it below `@app.command()`, on a function that takes `reading: ReadingOptions`.
    """
    signature = inspect.signature(command, eval_str=True)
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [p.replace(kind=keyword) for p in signature.parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(
            name,
            keyword,
            default=getattr(ReadingOptions, name),
            annotation=Annotated[
                kind, typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=text)
            ],
        )
        for name, (kind, metavar, text) in _OPTIONS.items()
    ]

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        reading = ReadingOptions(**{name: arguments.pop(name) for name in _OPTIONS})
        command(**arguments, reading=reading)

    with_options.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    with_options.__annotations__ = {
        parameter.name: parameter.annotation for parameter in own + added
    }
    return with_options
