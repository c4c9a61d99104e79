import csv

import numpy as np
import pytest

from benchmarks.consolidation_baseline import direct_dic, solve_directly
from catalog.process import load_process
from pipelines.tape.consolidation.conditions import Conditions
from pipelines.tape.consolidation.curves import final_dic
from pipelines.tape.consolidation.flat import flat_pass
from pipelines.tape.consolidation.geometry import Profiles
from pipelines.tape.consolidation.simulation import NotConverged, consolidate
from pipelines.tape.consolidation.solvers import solve_pgd
from tests.pipelines.tape.consolidation.cases import (
    COSINE,
    REFERENCE,
    generated,
    order,
    simulated_dic,
)

PGD = REFERENCE.changed(solver={"method": "pgd"})


@pytest.mark.parametrize(
    ("process", "expected"),
    [
        (REFERENCE, [0.4655, 0.6419, 0.8391]),
        (PGD, [0.4655, 0.6419, 0.8391]),
        ("apc2-rigid", [0.4647, 0.6408, 0.8372]),
    ],
    ids=["reference", "pgd", "rigid"],
)
def test_cosine_under_the_reference_process_gives_the_known_contact(process, expected):
    dic = consolidate(COSINE, 3.5, process).dic.values[0]
    assert dic[[10, 50, 200]] == pytest.approx(expected, abs=0.003)


def test_flat_faces_under_the_reference_process_cool_and_heal_as_known():
    result = consolidate(np.zeros(50), 3.5).isel(profile=0)
    assert result.bond_line_temperature.values[[1, -1]] == pytest.approx([399, 305], abs=0.5)
    assert result.healing[-1] == pytest.approx(0.49, abs=0.005)
    assert flat_pass().squeeze == pytest.approx(5.50, abs=0.005)


@pytest.mark.parametrize("column", ["reference", "rigid"])
def test_synthetic_tapes_give_the_reference_contact(shared_data, column):
    with (shared_data / "reference" / "synthetic-tapes-dic.csv").open() as file:
        rows = list(csv.DictReader(file))
    heights = [np.load(shared_data / "synthetic-tapes" / r["file"])[int(r["row"])] for r in rows]
    expected = [float(row[f"dic_{column}"]) for row in rows]
    assert simulated_dic(heights, 3.5, f"apc2-{column}") == pytest.approx(expected, abs=0.005)


def test_contact_converges_at_first_order_in_time(monkeypatch):
    monkeypatch.setattr("pipelines.tape.consolidation.conditions.LONGEST_STEP", 1.0)
    # Conditions are remembered by process, so no other test may share this one.
    uncut = REFERENCE.changed(name="uncut steps")

    def dic(steps):
        return simulated_dic(COSINE, 3.5, uncut.changed(solver={"steps": steps}))

    steps = np.array([100, 200, 400])
    errors = np.abs(np.concatenate([dic(count) for count in steps]) - dic(10_000))
    assert errors == pytest.approx([4.5e-4, 2.2e-4, 1.0e-4], rel=0.2)
    assert order(1 / steps, errors) == pytest.approx(1, abs=0.1)


def test_pgd_converges_to_the_direct_solve_as_modes_are_added():
    heights, short = generated(4, samples=100), PGD.changed(speed_mm_s=1000, solver={"steps": 20})
    direct = solve_directly(heights, 3.5, short).fields
    (group,) = Profiles.check(heights, 3.5, short, None, None).gaps()
    errors = []
    for modes in (2, 4, 8, 16, 32, 64):
        limited = short.changed(solver={"max_modes": modes, "tolerance_k": 1e-12})
        solution = solve_pgd(Conditions(limited), group.gaps[0], group.spacing)
        assert solution.modes == modes or solution.converged
        errors.append(np.sqrt(np.mean((solution.fields - direct) ** 2)))
    assert (np.diff(errors) < 0).all()
    assert errors[3] < errors[0] / 30
    assert errors[-1] < 1e-6


def test_pgd_takes_the_modes_that_its_tolerance_needs_and_reports_when_it_cannot():
    heights = generated(4, samples=200)
    loose, tight = (
        consolidate(heights, 3.5, PGD.changed(solver={"tolerance_k": tolerance}))
        for tolerance in (1, 0.01)
    )
    assert 2 <= loose.pgd_modes < tight.pgd_modes
    assert loose.converged and tight.converged
    with pytest.warns(NotConverged, match="1 of 1 profiles"):
        starved = consolidate(heights, 3.5, PGD.changed(solver={"max_modes": 2}))
    assert not starved.converged


def assert_solvers_agree(heights, spacing):
    expected = direct_dic(heights, spacing, REFERENCE)
    for method in ("thin-gap", "pgd"):
        process = REFERENCE.changed(solver={"method": method})
        assert simulated_dic(heights, spacing, process) == pytest.approx(expected, abs=0.002)


def test_solvers_agree_with_the_direct_solve_on_a_generated_profile():
    assert_solvers_agree(generated(0, samples=160), 3.5)


def test_solvers_agree_with_the_direct_solve_on_a_measured_profile(shared_data):
    path = shared_data / "toolmarks" / "T01SA" / "T01SA-F80-01.csv"
    assert_solvers_agree(np.loadtxt(path, delimiter=",", skiprows=1)[200:360, 1], 7.05)


HOSTILE = {
    "steep law": load_process(material="apc2-lee-springer").changed(pressure_mpa=30),
    "unequal faces": REFERENCE.changed(
        pressure_mpa=0.6, tape={"face_temperature_c": 200}, substrate={"face_temperature_c": 520}
    ),
}


@pytest.mark.parametrize("process", HOSTILE.values(), ids=HOSTILE)
def test_the_default_refines_itself_where_gaps_are_not_thin(process):
    heights = 10 * COSINE[:100]
    expected = direct_dic(heights, 3.5, process)
    assert abs(final_dic(heights, 3.5, process, refine=False) - expected) > 0.01
    result = consolidate(heights, 3.5, process)
    assert result.pgd_modes > 0
    assert result.dic[0, -1] == pytest.approx(expected, abs=0.002)
    assert final_dic(heights, 3.5, process) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("process", HOSTILE.values(), ids=HOSTILE)
def test_the_fast_methods_hold_up_to_their_limits(process):
    limits, shape = flat_pass(process).gap_limits, COSINE[:100] / 5
    pgd = process.changed(solver={"method": "pgd"})
    heights = shape * 0.95e6 * limits.thin_gap
    result = consolidate(heights, 3.5, process)
    assert result.pgd_modes == 0
    assert result.dic.values[:, -1] == pytest.approx(simulated_dic(heights, 3.5, pgd), abs=0.01)
    heights = shape * 0.95e6 * limits.curve
    by_curve = final_dic(heights, 3.5, process, refine=False)
    assert by_curve == pytest.approx(simulated_dic(heights, 3.5, pgd), abs=0.01)


def test_an_answer_that_was_refined_reports_that_pgd_ran_out_of_modes():
    starved = HOSTILE["steep law"].changed(solver={"max_modes": 2})
    with pytest.warns(NotConverged, match="1 of 2 profiles"):
        final_dic([10 * COSINE[:100], np.zeros(100)], 3.5, starved)


def test_a_lone_spike_needs_no_refinement():
    heights = generated(0)
    heights[0, 300] += 150
    result = consolidate(heights, 3.5)
    assert result.void_volume[0, 0] > 100
    assert result.pgd_modes == 0
    assert result.dic.values[:, -1] == pytest.approx(simulated_dic(heights, 3.5, PGD), abs=0.002)


@pytest.mark.parametrize("process", ["apc2-reference", "apc2-rigid", "apc2-laser"])
def test_ordinary_tapes_need_no_refinement(process):
    heights = np.concatenate([generated(tape) for tape in range(16)])
    assert not consolidate(heights, 3.5, process).pgd_modes.any()
