import numpy as np
import pytest
from matplotlib.figure import Figure

from pipelines.tape.decisions.lots.drift import drift
from pipelines.tape.decisions.lots.plots import plot_control_chart
from pipelines.tape.decisions.lots.qualify import qualify
from pipelines.tape.synthetic import tape_designs


def test_a_spool_that_drifts_through_a_good_mean_is_rejected(plant):
    batch = plant.add("new", plant.generate(roughness=0.7, drift=0.9, scatter=0, scans=14))
    found = qualify(plant.lake, batch, plant.against)
    assert found.verdict == "reject"
    assert not any(shift.moved for shift in found.shifts)
    assert found.charts["Rdq"].lots[-1].shift.drift == pytest.approx(0.9, abs=0.3)
    assert "drift along the spool" in found.headline


def test_position_labels_order_the_scans(plant):
    scans = plant.generate(drift=1.0)
    batch = plant.add("new", scans, labels=lambda index: {"position": str(100 - 10 * index)})
    lot = qualify(plant.lake, batch, plant.against).charts["Rdq"].lots[-1]
    assert lot.files == [scan.name for scan in reversed(scans)]
    assert lot.shift.drift == pytest.approx(-0.5, abs=0.12)


def test_the_chart_holds_every_lot_of_the_tape_with_the_verdict_of_qualify(plant):
    plant.add("other tape", design=tape_designs()[1])
    names = [plant.add(f"${factor}$", roughness=factor, scatter=0) for factor in (1.0, 1.5)]
    found = drift(plant.lake, plant.against)
    assert [lot.name for lot in found.lots] == [*plant.against, *names]
    assert [lot.verdict for lot in found.lots[3:]] == ["accept", "reject"]
    alone = qualify(plant.lake, names[0], plant.against)
    for key, chart in found.charts.items():
        assert chart.lots[3].shift.limits == pytest.approx(alone.charts[key].lots[3].shift.limits)

    ax = Figure().subplots()
    plot_control_chart(ax, found.charts["Ra"])
    drawn = np.concatenate(
        [line.get_ydata() for line in ax.lines if line.get_linestyle() == "None"]
    )
    assert drawn.tolist() == [value for lot in found.charts["Ra"].lots for value in lot.values]
    assert ax.get_ylabel() == "roughness Ra (µm)"
    assert r"\$1.5\$" in [label.get_text() for label in ax.get_xticklabels()]


def test_one_odd_scan_at_the_end_of_a_spool_is_named_and_is_no_drift(plant):
    scans = plant.generate()
    scans[-1].heights[:] *= 6
    found = qualify(plant.lake, plant.add("new", scans), plant.against)
    assert not any(shift.drifting for shift in found.shifts)
    assert found.verdict != "accept"
    assert scans[-1].name in found.notes[-1]
