"""Verdicts on filtered noise, which has no fibres or grooves to show a stretch."""

from collections import Counter

import numpy as np
import pytest

from pipelines.tape.decisions.lots.qualify import qualify
from pipelines.tape.ingest.adding import ingest_scans
from pipelines.tape.ingest.scan import Scan


def noise_lot(seed, *, scans=10, lateral=1.0, roughness=1.0, pixel=7):
    """Lines of 2.8 mm with an exponential correlation over 30 µm. A pixel is in half microns."""
    wavenumbers = 2 * np.pi * np.fft.rfftfreq(8192, 0.5) * 30 * lateral
    amplitudes = (1 + wavenumbers**2) ** -0.5
    white = np.fft.rfft(np.random.default_rng(seed).normal(size=(scans, 8192)))
    fine = np.fft.irfft(white * amplitudes)[:, : 5600 // pixel * pixel]
    fine *= 2 * roughness / np.sqrt((amplitudes**2).mean())
    lines = fine.reshape(scans, 1, -1, pixel).mean(axis=3)
    return [
        Scan(f"{seed}-{number}", line, pixel / 2, labels={"tape": "noise"})
        for number, line in enumerate(lines)
    ]


@pytest.fixture
def judge(plant):
    def add(**options):
        seed = next(plant.seeds)
        ingest_scans(plant.lake, noise_lot(seed, **options), batch=str(seed))
        return str(seed)

    def run(lots, scans=10, tolerance=0.1, **options):
        against = [add(scans=scans) for _ in range(3)]
        return [
            qualify(plant.lake, add(scans=scans, **options), against, tolerance=tolerance)
            for _ in range(lots)
        ]

    return run


def changes(found):
    return {shift.key: shift.change for shift in found.shifts}


@pytest.mark.parametrize(("lateral", "verdict"), [(1.0, "accept"), (1.3, "reject")])
def test_a_stretch_of_plain_noise_is_told_from_no_change(judge, lateral, verdict):
    found = judge(12, lateral=lateral)
    assert Counter(each.verdict for each in found)[verdict] >= 11
    seen = np.mean([changes(each)["lateral_scale"] for each in found])
    assert seen == pytest.approx(lateral - 1, abs=0.08)


def test_a_rougher_lot_is_not_called_finer(judge):
    [found] = judge(1, scans=40, roughness=1.3)
    assert [shift.key for shift in found.shifts if shift.moved] == ["Ra", "Rz", "Rdq"]


def test_a_roughness_that_its_tolerances_allow_is_not_taken_for_a_stretch(judge):
    found = judge(4, roughness=1.3, tolerance=dict.fromkeys(("Ra", "Rz", "Rdq"), 0.5))
    assert [each.verdict for each in found] == ["accept"] * 4


def test_resampling_to_a_nearby_spacing_does_not_flatten_the_finer_lots(judge):
    [found] = judge(1, scans=100, pixel=8)
    assert changes(found)["Rdq"] == pytest.approx(0, abs=0.02)
    assert changes(found)["lateral_scale"] == pytest.approx(0, abs=0.06)
