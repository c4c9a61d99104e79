"""Scores a file with the lake's latest model, or by contact curves alone while it has none."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from catalog.material import Material
from catalog.process import Process
from lakehouse.errors import InputError
from lakehouse.rows import WHOLE
from pipelines.tape.consolidation.substrate import load_substrate
from pipelines.tape.decisions.watching.reports import Score
from pipelines.tape.learning.contact import Pressing
from pipelines.tape.learning.model import TapeModel, load_model
from pipelines.tape.learning.prediction import predict_file
from pipelines.tape.learning.results import find_model, trained_recipes
from pipelines.tape.surface.preparation import prepare
from pipelines.tape.wiring import NameOrFile, resolve_preparation, resolve_process

if TYPE_CHECKING:
    from lakehouse import Lake
    from pipelines.tape.ingest.scan import Scan

_ANSWERS = ("tape", "probability", "known", "strangeness", "dic_low", "dic_high", "material_range")


class Scorer:
    def __init__(
        self, lake: Lake, process: NameOrFile | Process, material: NameOrFile | Material
    ) -> None:
        self._lake, self._process, self._material = lake, process, material
        self._model: TapeModel | None = None
        self._model_name: str | None = None
        self.refresh()
        if self._model is None:
            chosen = resolve_process(lake, process, material)
            self._preparation = resolve_preparation(lake)
            self._pressing = Pressing(chosen, load_substrate(chosen, lake, self._preparation))

    def refresh(self) -> None:
        """Take up a model that was trained meanwhile."""
        lake = self._lake.at()
        if trained_recipes(lake):
            record = find_model(lake, None, None)
            if (name := f"{record.name} {record.number}") != self._model_name:
                self._model = load_model(lake, process=self._process, material=self._material)
                self._model_name, self._pressing = name, self._model.pressing

    def score(self, scans: list[Scan]) -> Score:
        process = self._pressing.process
        conditions = (process.name, process.material.standing, bool(process.material.calibrated))
        if self._model is None:
            dic, set_aside = self._contact(scans)
            return Score(dic, *conditions, set_aside)
        answer = predict_file(self._model, scans)
        answers = {name: getattr(answer, name) for name in _ANSWERS}
        return Score(answer.dic, *conditions, answer.set_aside, model=self._model_name, **answers)

    def _contact(self, scans: list[Scan]) -> tuple[float, dict[str, str]]:
        values, set_aside = [], {}
        for scan in scans:
            lines = prepare(scan.heights, scan.spacing, self._preparation, lengths=scan.lengths)
            if len(lines):
                values.append(self._pressing.dic(lines.height, lines.spacing))
            for (row, part), reason in lines.set_aside.items():
                line = scan.first_line + row
                set_aside[str(line) if part == WHOLE else f"{line}.{part}"] = reason
        if not values:
            raise InputError(f"{scans[0].name}: {next(iter(set_aside.values()))}. Measure again.")
        return float(np.concatenate(values).mean()), set_aside
