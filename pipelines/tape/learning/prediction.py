"""`predict`: which tape new scans are, whether it is a known one, and how well it will bond."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from lakehouse.errors import InputError
from pipelines.tape.ingest.options import ReadingOptions
from pipelines.tape.ingest.reading import BadFilesError, list_inputs, read_scans, with_options
from pipelines.tape.ingest.scan import Scan
from pipelines.tape.learning.answers import ScanPrediction
from pipelines.tape.learning.methods.splits import evenly
from pipelines.tape.learning.model import Tally, TapeModel, load_model
from pipelines.tape.surface.preparation import prepare

if TYPE_CHECKING:
    from lakehouse import Lake
    from lakehouse.cluster import Progress

LINES_FOR_MATERIAL_RANGE = 8


def predict(
    model: Lake | TapeModel,
    paths: Any,
    options: ReadingOptions | None = None,
    *,
    faults: list[str] | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> list[ScanPrediction]:
    """An answer for each file or array in `paths`, which are read as `ingest` would read them.

    Given a lake, it uses the latest model; `load_model` chooses another, or another process.
    Inputs that cannot be judged are named in `faults` if it is given, or else raised together.
    """
    model = model if isinstance(model, TapeModel) else load_model(model)
    options = with_options(options, reading)
    inputs, answers = list(list_inputs(paths)[0]), []
    found = [] if faults is None else faults
    for done, given in enumerate(inputs, start=1):
        try:
            answers.append(predict_file(model, read_scans([given], options)))
        except InputError as error:
            found.append(str(error))
        if progress:
            progress(done, len(inputs))
    if found and faults is None:
        raise BadFilesError(found)
    return answers


def predict_file(model: TapeModel, scans: list[Scan]) -> ScanPrediction:
    """From what `read_scans` made of one file: a Scan for each spacing in it."""
    tally = Tally()
    for scan in scans:
        lines = prepare(scan.heights, scan.spacing, model.preparation, lengths=scan.lengths)
        before = len(tally.profiles)
        model.examine(lines, partial(_line_of, tally, scan.first_line))
        if len(tally.profiles) > before:
            some = evenly(len(lines), LINES_FOR_MATERIAL_RANGE)
            typical = lines.height[some], lines.spacing[some]
    answer = model.conclude(tally, scans[0].name)
    return replace(answer, material_range=model.pressing.material_range(*typical, answer.dic))


def _line_of(tally: Tally, first_line: int, row: int) -> tuple[Tally, int]:
    return tally, first_line + row
