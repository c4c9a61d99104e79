"""Where every number on the page came from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from lakehouse.wording import counted, listed
from pipelines.common.page.document import Page
from pipelines.tape.report.sections.surfaces import MOST_ROWS
from pipelines.tape.report.survey import UNLABELLED, Survey

if TYPE_CHECKING:
    from catalog.preparation import Preparation
    from catalog.process import Process
    from lakehouse import Lake
    from pipelines.tape.report.sections.models import Trained

MOST_REASONS = 20
PAPER = (
    "Frahi, Argerich, Yun, Falcó, Barasinski and Chinesta, Tape surfaces characterization with "
    "persistence images, AIMS Materials Science 7(4), 2020. None of its data is used."
)


def add_provenance(
    page: Page,
    lake: Lake,
    survey: Survey,
    preparation: Preparation,
    process: Process,
    trained: Trained,
) -> None:
    page.section("Where the numbers come from")
    changed = lake.log(last=1)[0]["time"].replace("T", " ").replace("+00:00", " UTC")
    rows = [
        ("Lake", f"Version {lake.version}, of {changed}; read by tapelake {version('tapelake')}."),
        ("Profiles", f"Prepared by the recipe {preparation.name}, whose keys are below."),
        ("Roughness, DIC", "As stored in the datasets roughness and contact, over all profiles."),
        ("Single profiles", "Chosen among a few scans, and worked out again for this page."),
        ("Process", f"{process.name}. {process.description}"),
        ("Material", f"{process.material.standing}. {process.material.description}"),
        ("Verdicts, window", "Worked out for this page from the scans, as by qualify and advise."),
    ]
    rows += [
        (
            f"Model: {results.recipe}",
            f"Number {results.number}, trained on version {results.data_version} with "
            f"{results.preparation} and {results.process}. Its scores were stored with it.",
        )
        for results in trained.values()
    ]
    rows.append(("The paper", PAPER))
    page.table(["What", "Source"], rows)
    if survey.set_aside:
        reasons = [(why, f"{count:,}") for why, count in survey.set_aside.most_common(MOST_REASONS)]
        title = f"{counted(survey.set_aside.total(), 'profile')} set aside"
        page.table(["Commonest reasons", "Profiles"], reasons, title)
    _add_inputs(page, survey)
    declarations = {"Preparation": preparation, "Process": process, "Material": process.material}
    for title, declaration in declarations.items():
        keys = declaration.model_dump(mode="json", exclude={"name", "description", "material"})
        sources = keys.pop("sources", {})
        settings = [
            (key, value, sources.get(key) or sources.get(key.partition(".")[0], ""))
            for key, value in _flattened(keys)
        ]
        headers = ["Key", "Value", "Source"][: 3 if sources else 2]
        page.table(headers, [row[: len(headers)] for row in settings], title, folded=True)


def _add_inputs(page: Page, survey: Survey) -> None:
    batches = defaultdict(list)
    for scan in survey.scans:
        batches[scan.batch].append(scan)
    tables = {
        "batch": (
            ["Batch", "Scans", "Lines", "Tapes"],
            [
                (
                    name,
                    f"{len(scans):,}",
                    f"{sum(scan.rows for scan in scans):,}",
                    listed((scan.labels.get("tape") or UNLABELLED for scan in scans), most=4),
                )
                for name, scans in list(batches.items())[-MOST_ROWS:]
            ],
            len(batches),
        ),
        "scan": (
            ["File", "Batch", "Lines", "Id (hash of the heights)"],
            [(s.name, s.batch, f"{s.rows:,}", s.id) for s in survey.scans[-MOST_ROWS:]],
            len(survey.scans),
        ),
    }
    for noun, (headers, rows, count) in tables.items():
        caption = f"The latest {MOST_ROWS}." if count > MOST_ROWS else ""
        page.table(headers, rows, counted(count, noun), caption, folded=True)


def _flattened(keys: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in keys.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, f"{value:g}" if isinstance(value, float) else str(value)[:300]
