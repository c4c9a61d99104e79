"""Takes finished files into the lake and reports them, in an order that survives a kill.

Each step can be done twice without harm, and the receipt that ends them comes last.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lakehouse.errors import InputError
from pipelines.tape.decisions.watching.arrivals import DOUBTFUL, HELD_OPEN, Arrival
from pipelines.tape.decisions.watching.receipts import REPORTED, TAKEN, Receipt, Receipts
from pipelines.tape.decisions.watching.reports import FileReport
from pipelines.tape.decisions.watching.scoring import Scorer
from pipelines.tape.ingest.adding import Ingested, ingest_scans
from pipelines.tape.ingest.options import ReadingOptions
from pipelines.tape.ingest.reading import BadFilesError, Input

if TYPE_CHECKING:
    from lakehouse import Lake
    from lakehouse.contents import SourceRecord


@dataclass(frozen=True)
class Scored:
    arrival: Arrival
    given: Input
    report: FileReport
    beginnings: list[str]
    """The scans that were taken from this file before it had grown to this."""


@dataclass
class Intake:
    lake: Lake
    receipts: Receipts
    scorer: Scorer
    reading: ReadingOptions
    ingest_options: Mapping[str, Any]
    on_report: Callable[[FileReport], None]
    unopened: dict[Path, Arrival] = field(default_factory=dict)
    """Files that were reported because they could not be opened, and are still tried."""

    def take(self, arrivals: list[Arrival]) -> bool:
        """Deals with these files in one commit. Returns whether the lake gained any."""
        self.scorer.refresh()
        scored = [found for arrival in arrivals if (found := self._read(arrival))]
        if not scored:
            return False
        self.receipts.write(self._receipt(each.arrival, each.given.id, TAKEN) for each in scored)
        try:
            inputs = [each.given for each in scored]
            done = ingest_scans(
                self.lake, inputs, self.reading, skip_bad=True, **self.ingest_options
            )
        except BadFilesError as error:
            done = Ingested(bad=error.faults)
        held = self.lake.sources()
        for each in scored:
            self._conclude(each, done, held)
        return bool(done.scans)

    def _read(self, arrival: Arrival) -> Scored | None:
        """None if the file has been dealt with, or has to wait."""
        given, scan = Input(arrival.path, self.reading), None
        try:
            scan = given.id
            for known in self.receipts.closed(arrival.path):
                if known.scan == scan:  # It was only touched, or copied over itself.
                    self.receipts.write([self._receipt(arrival, scan, known.outcome)])
                    return None
            opened = given.open()
            scans, beginnings = opened.load(), self._beginnings(arrival)
        # One file that breaks a reader must not stop the watch, now and at every restart.
        except Exception as error:
            self._refuse(arrival, given.name, scan, error)
            return None
        if arrival.has_changed():
            return None
        report = FileReport(given.name, "ingested", scan, notes=opened.inspection.notes)
        try:
            report = replace(report, score=self.scorer.score(scans))
        except InputError as error:
            report = replace(report, error=str(error))
        return Scored(arrival, given, report, beginnings)

    def _refuse(self, arrival: Arrival, name: str, scan: str | None, error: Exception) -> None:
        if arrival.patience < DOUBTFUL or arrival.has_changed():
            arrival.patience = DOUBTFUL
            return
        cause = str(error) if isinstance(error, InputError) else f"{name}: {error!r}"
        if scan and not isinstance(error, OSError | MemoryError):
            self._report(arrival, FileReport(name, "bad", error=cause), scan)
            return
        # The fault may be the network's or a lock's, so there is no receipt, and later tries.
        if self.unopened.get(arrival.path) is not arrival:
            self.on_report(FileReport(name, "bad", error=cause))
        self.unopened[arrival.path] = arrival
        arrival.patience += min(arrival.patience, HELD_OPEN)

    def _beginnings(self, arrival: Arrival) -> list[str]:
        earlier = {
            (int(each.size), each.scan)
            for each in self.receipts.of(arrival.path)
            if each.outcome == TAKEN and int(each.size) < arrival.stamp.size
        }
        if not earlier or arrival.path.is_dir():
            return []
        found, digest = [], sha256()
        with arrival.path.open("rb") as file:
            for size, scan in sorted(earlier):
                digest.update(file.read(size - file.tell()))
                if digest.hexdigest().startswith(scan):
                    found.append(scan)
        return found

    def _conclude(self, scored: Scored, done: Ingested, held: Mapping[str, SourceRecord]) -> None:
        name, scan = scored.given.name, scored.given.id
        faults = [fault for fault in done.bad if fault.startswith(f"{name}:")]
        if faults or scan not in held:
            error = next(iter(faults or done.bad), f"{name}: it was retracted meanwhile.")
            self._report(scored.arrival, FileReport(name, "bad", error=error), scan)
            return
        # A beginning that the lake got from another file is that file's whole content.
        replaced = [old for old in scored.beginnings if old in held and held[old].name == name]
        if replaced:
            self.lake.retract(scan=replaced, reason=f"{name} was still being written")
        record = held[scan]
        warnings = [text for text in done.warnings if text.startswith((f"{name}:", f"{name} ("))]
        twin = [] if record.name == name else [f"the lake has it as {record.name}"]
        report = replace(
            scored.report,
            status="duplicate" if twin else "ingested",
            batch=record.batch,
            profiles=record.rows,
            replaces=[old for old in scored.beginnings if old in replaced or old not in held],
            notes=[*scored.report.notes, *twin, *warnings],
        )
        self._report(scored.arrival, report, scan)

    def _report(self, arrival: Arrival, report: FileReport, scan: str) -> None:
        outcome = self.receipts.refused if report.status == "bad" else REPORTED
        receipt = self._receipt(arrival, scan, outcome)
        self.on_report(report)
        self.receipts.write([receipt])

    def _receipt(self, arrival: Arrival, scan: str, outcome: str) -> Receipt:
        return self.receipts.make(arrival.path, arrival.stamp, scan, outcome)
