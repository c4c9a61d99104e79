import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

from catalog.process import load_process
from pipelines.tape.consolidation.simulation import consolidate
from tests.pipelines.tape.consolidation.cases import (
    COSINE,
    HOT,
    REFERENCE,
    insulated,
    isothermal,
)
from tests.pipelines.tape.consolidation.test_flow import lee_springer, rectangles

R = 8.314462618
WELDING_TIME = 3.01e-5 * np.exp(55_500 / (R * (HOT + 273.15)))


def degradation_rate(celsius, state):
    rate = 8.265e12 * np.exp(-240_200 / (R * (celsius + 273.15)))
    return rate * (1 - state) * (0.0215 + 0.9785 * state)


def test_isothermal_healing_grows_with_the_fourth_root_of_time():
    result = consolidate(np.zeros(3), 3.5, isothermal(speed_mm_s=10))
    expected = np.minimum(1, (result.time.values / WELDING_TIME) ** 0.25)
    assert expected[-1] == 1
    assert result.healing.values[0] == pytest.approx(expected, rel=1e-9)
    assert result.bonding.values[0] == pytest.approx(expected, rel=1e-9)


def test_each_point_heals_from_the_moment_that_it_touches():
    result = consolidate(*rectangles(60), isothermal(100, depth=0))

    def healed(since):
        return ((0.1 - since) / WELDING_TIME) ** 0.25

    def gain(time):
        return (lee_springer(1000 * (time + 1e-7)) - lee_springer(1000 * time)) / 1e-7

    expected = 0.5 * healed(0) + quad(lambda time: gain(time) * healed(time), 0, 0.1)[0]
    assert result.bonding[0, -1] == pytest.approx(expected, abs=1e-3)
    assert result.dic[0, -1] * result.healing[0, -1] > expected + 0.01


def test_bonding_of_a_slow_pass_does_not_depend_on_the_steps_stored():
    slow = REFERENCE.changed(speed_mm_s=2, pressure_mpa=0.3)
    few, many = (
        consolidate(COSINE, 3.5, slow.changed(solver={"steps": steps})).final_bonding.item()
        for steps in (200, 10_000)
    )
    assert few == pytest.approx(many, abs=0.003)


def test_degradation_follows_nam_and_seferis():
    ply = insulated(720, 720)
    result = consolidate(np.zeros(3), 3.5, isothermal(speed_mm_s=2, tape=ply, substrate=ply))
    times = result.time.values
    expected = solve_ivp(
        lambda _, state: degradation_rate(720, state),
        (0, 5),
        [0],
        t_eval=times,
        rtol=1e-9,
        atol=0,
        first_step=1e-6,
    ).y[0]
    assert 0.5 < expected[-1] < 1
    assert result.degradation.values[0] == pytest.approx(expected, rel=1e-6)


def test_the_heater_counts_towards_degradation():
    """The face of a thick substrate warms with the root of time."""
    heater = {"absorbed_flux_w_mm2": 1.4, "thickness_um": 3000}
    process = load_process("apc2-laser").changed(substrate=heater)

    def face(time):
        return 150 + 2 * 1.4e6 * np.sqrt(time / (np.pi * 0.7 * 2.2e6))

    expected = quad(lambda time: degradation_rate(face(time), 0), 0, 0.2)[0]
    assert consolidate(np.zeros(3), 3.5, process).degradation[0, 0] == pytest.approx(
        expected, rel=0.03
    )


def test_cooling_counts_towards_healing_and_degradation():
    """Insulated plies stay hot, so 0.2 s of cooling are 0.2 s more at the same temperature."""
    kept_hot = isothermal(cooling={"duration_s": 0.2, "coefficient_w_m2_k": 0})
    result = consolidate(np.zeros(3), 3.5, kept_hot).isel(profile=0)
    assert result.final_healing == pytest.approx((0.3 / WELDING_TIME) ** 0.25, rel=1e-9)
    assert result.final_degradation == pytest.approx(3 * result.degradation[-1].item(), rel=1e-5)


def test_healing_stops_when_newtons_law_has_cooled_the_plies_to_their_freezing_point():
    cooled = isothermal(
        material={"healing": {"prefactor_s": 1000, "activation_j_mol": 0}},
        cooling={"duration_s": 100, "coefficient_w_m2_k": 20},
    )
    freezes_after = 2.2e6 * 600e-6 / 20 * np.log((HOT - 25) / (300 - 25))
    healing = consolidate(np.zeros(3), 3.5, cooled).final_healing.item()
    assert healing == pytest.approx(((0.1 + freezes_after) / 1000) ** 0.25, rel=0.02)


def test_material_that_has_not_melted_neither_flows_nor_heals():
    warm = REFERENCE.with_settings(nip_temperature_c=340, pressure_mpa=100)
    result = consolidate(COSINE, 3.5, warm).isel(profile=0)
    assert not result.melted
    assert np.ptp(result.dic.values) == np.ptp(result.void_volume.values) == 0
    assert result.final_healing == result.final_bonding == 0


def test_a_hot_tool_melts_cold_plies_and_only_then_they_flow():
    ply = {"face_temperature_c": 25, "bulk_temperature_c": 25, "far_side_temperature_c": 380}
    press = REFERENCE.changed(speed_mm_s=1, pressure_mpa=0.01, tape=ply, substrate=ply)
    result = consolidate(COSINE, 3.5, press).isel(profile=0)
    solid = result.bond_line_temperature < 343
    assert result.melted
    assert 10 < solid.sum() < 190
    assert (result.dic[solid] == result.dic[0]).all()
    assert result.dic[-1] > 0.5
