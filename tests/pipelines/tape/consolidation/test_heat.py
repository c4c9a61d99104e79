import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.special import erf, erfc

from catalog.process import load_process
from pipelines.tape.consolidation.conditions import Conditions
from pipelines.tape.consolidation.geometry import Profiles
from pipelines.tape.consolidation.kernels.press import Cells
from pipelines.tape.consolidation.pgd import SeparatedHeat
from pipelines.tape.consolidation.plies import KELVIN, centres
from pipelines.tape.consolidation.section import Section
from pipelines.tape.consolidation.simulation import consolidate
from pipelines.tape.consolidation.solvers import solve_thin_gap
from tests.pipelines.tape.consolidation.cases import REFERENCE, generated, insulated, order

CONDUCTIVITY, AIR, HEAT_CAPACITY = 0.7, 0.7 / 30, 2.2e6
DIFFUSIVITY = CONDUCTIVITY / HEAT_CAPACITY
TWO_BODIES = REFERENCE.changed(
    speed_mm_s=2000, tape=insulated(500, 500), substrate=insulated(300, 300)
)


def two_bodies(depths, time):
    return 400 + 100 * erf(depths / (2 * np.sqrt(DIFFUSIVITY * time)))


def last_field(heights, spacing, process):
    kept = process.changed(snapshots={"at": [1], "samples_per_cell": 1, "modes": 32})
    return consolidate(heights, spacing, kept, snapshots=True).temperature[0, 0]


@pytest.mark.parametrize("method", ["thin-gap", "pgd"])
def test_two_bodies_in_contact_follow_the_error_function(method):
    field = last_field(np.zeros(4), 3.5, TWO_BODIES.changed(solver={"method": method}))
    expected = two_bodies(field.z.values * 1e-6, TWO_BODIES.contact_time_s)
    assert np.abs(field.values - expected[:, None]).max() < 1.0  # Of a step of 200 K.


def test_finite_volumes_converge_at_second_order_across_the_plies():
    conditions, faces = Conditions(TWO_BODIES), []
    for refinement in (1, 2, 4, 8):
        heat = SeparatedHeat(conditions, Section.of(conditions, refinement), 1, 1.0)
        for _ in range(10):
            heat.conduct(5e-4, Cells(*np.zeros((4, 1))))
        faces.append(
            heat.field()[heat.section.middle :, 0] @ heat.section.widths[-28 * refinement :]
        )
    assert order([1, 1 / 2, 1 / 4], np.diff(faces)) == pytest.approx(2, abs=0.1)


def test_thin_gap_converges_at_second_order_along_the_bond_line():
    conditions = Conditions(TWO_BODIES.changed(pressure_mpa=0, speed_mm_s=500))
    gap, counts = 1e-6 * (1 - np.cos(np.pi * (np.arange(256) + 0.5) / 256)), [4, 8, 16, 32]
    left = [solve_thin_gap(conditions, gap - gap.min(), 1e-6, n).press.cells for n in counts]
    faces = [cells.tape_face[: len(cells.gap) // 2].mean() for cells in left]
    assert order(1 / np.array(counts[:-1]), np.diff(faces)) == pytest.approx(2, abs=0.25)


def test_heat_is_conserved_between_insulated_sides():
    process = REFERENCE.changed(tape=insulated(440, 150), substrate=insulated(380, 150))
    (group,) = Profiles.check(generated(0), 3.5, process, None, None).gaps()
    conditions = Conditions(process)
    fields = solve_thin_gap(conditions, group.gaps[0], group.spacing, 100).fields
    energy = fields.mean(axis=2) @ conditions.widths
    assert np.ptp(fields[2], axis=1).max() > 1
    assert energy == pytest.approx(energy[0], rel=1e-12)


def finite_elements(half_length, pocket, gap):
    """Steady heat through both plies around a pocket of air, in µm, with scikit-fem."""
    fem = pytest.importorskip("skfem")
    from skfem.helpers import dot, grad

    towards = np.linspace(0, 1, 41) ** 2
    x = np.unique(np.r_[pocket * (1 - towards), pocket + (half_length - pocket) * towards])
    outside = gap / 2 + (150 - gap / 2) * towards
    z = np.unique(np.r_[-outside, np.linspace(-gap / 2, gap / 2, 9), outside])
    mesh = fem.MeshQuad.init_tensor(x * 1e-6, z * 1e-6)
    basis = fem.Basis(mesh, fem.ElementQuad1())
    sides = fem.FacetBasis(mesh, basis.elem, facets=lambda at: np.abs(at[1]) > 149.999e-6)

    @fem.BilinearForm
    def conduction(u, v, w):
        in_air = (w.x[0] < pocket * 1e-6) & (np.abs(w.x[1]) < gap / 2 * 1e-6)
        return np.where(in_air, AIR, CONDUCTIVITY) * dot(grad(u), grad(v))

    exchange = fem.BilinearForm(lambda u, v, _: 1e5 * u * v).assemble(sides)
    beyond = fem.LinearForm(lambda v, w: 1e5 * np.where(w.x[1] > 0, 300, 100) * v).assemble(sides)
    nodal = fem.solve(conduction.assemble(basis) + exchange, beyond)
    return RegularGridInterpolator((x, z), nodal[np.lexsort(mesh.p[::-1])].reshape(len(x), len(z)))


@pytest.mark.parametrize(("method", "rms"), [("pgd", 0.2), ("thin-gap", 0.5)])
def test_steady_field_around_a_pocket_of_air_matches_scikit_fem(method, rms):
    def ply(beyond):
        return {"thickness_um": 150, "far_side_w_m2_k": 1e5, "far_side_temperature_c": beyond}

    held = REFERENCE.changed(
        pressure_mpa=0,
        speed_mm_s=10,
        rigid=True,
        tape=ply(300),
        substrate=ply(100),
        solver={"method": method, "heat_cell_um": 4, "tolerance_k": 0.01},
    )
    x = (np.arange(100) - 49.5) * 4
    field = last_field(np.where(np.abs(x) < 100, -4.0, 0.0), 4, held)
    # The thin-gap solver has no temperature inside the air.
    field = field.sel(z=np.abs(field.z) > 2)
    expected = finite_elements(200, 100, 4.0)((np.abs(x), field.z.values[:, None]))
    assert np.ptp(expected, axis=1).max() > 15
    assert np.sqrt(np.mean((field.values - expected) ** 2)) < rms


def test_heater_follows_the_closed_form_for_constant_flux():
    flux, time = 2e6, 0.02
    process = load_process("apc2-laser").changed(
        substrate={"absorbed_flux_w_mm2": flux / 1e6, "heated_length_mm": 2}
    )
    widths = np.full(100, 2e-6)
    rise = Conditions(process).at_nip(process.substrate, widths).temperature - KELVIN - 150
    length = 2 * np.sqrt(DIFFUSIVITY * time)
    scaled = centres(widths) / length
    shape = np.exp(-(scaled**2)) / np.sqrt(np.pi) - scaled * erfc(scaled)
    assert rise == pytest.approx(flux * length / CONDUCTIVITY * shape, abs=1e-3 * rise[0])


def test_an_insulated_tape_keeps_all_the_heat_that_it_absorbs():
    process = load_process("apc2-laser").changed(tape={"far_side_w_m2_k": 0})
    rise = Conditions(process).at_nip(process.tape, np.full(150, 1e-6)).temperature - KELVIN - 25
    assert HEAT_CAPACITY * rise.mean() * 150e-6 == pytest.approx(0.8e6 * 0.2, rel=1e-4)


def test_with_a_heater_a_faster_pass_is_colder_and_a_slow_one_degrades():
    laser, heights = load_process("apc2-laser"), generated(0, samples=100)
    slow, usual, fast = (
        consolidate(heights, 3.5, laser.with_settings(speed_mm_s=speed)).isel(profile=0)
        for speed in (30, 100, 400)
    )
    assert slow.bond_line_temperature[0] > usual.bond_line_temperature[0] > 343
    assert slow.degradation[0] > 0.5
    assert usual.final_degradation < 1e-4
    assert usual.melted
    assert not fast.melted
