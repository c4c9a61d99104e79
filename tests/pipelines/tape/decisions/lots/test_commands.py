import json

import pytest


@pytest.fixture
def invoke(plant, command):
    def run(name, *arguments, status=0):
        against = ["--against", *plant.against]
        return command(name, plant.lake.location, *against, *arguments, status=status)

    return run


@pytest.mark.parametrize(
    ("options", "verdict", "status"),
    [({}, "accept", 0), ({"roughness": 1.5}, "reject", 3), ({"scans": 1}, "too little data", 4)],
)
def test_the_exit_status_tells_the_verdict(plant, invoke, options, verdict, status):
    plant.add("new", **options)
    found = json.loads(invoke("qualify", "--batch", "new", "--json", status=status).out)
    assert (found["verdict"], found["against"]) == (verdict, list(plant.against))
    assert invoke("qualify", "--batch", "new", status=status).out.startswith(found["headline"])


def test_tolerances_are_shares_or_percentages_for_all_or_for_one(plant, invoke):
    plant.add("new")
    tolerances = ["--tolerance", "Ra=5%", "--tolerance", "0.2"]
    found = json.loads(invoke("qualify", "--batch", "new", "--json", *tolerances).out)
    assert [shift["tolerance"] for shift in found["shifts"][:2]] == pytest.approx([0.05, 0.2])
    assert "write it as" in invoke("qualify", "--batch", "new", "--tolerance", "x", status=2).err


def test_drift_lists_the_lots_and_writes_their_charts(plant, invoke, tmp_path):
    plant.add("<b>new", roughness=1.5)
    last_lot = invoke("drift", "--chart", tmp_path / "drift.html").out.splitlines()[4]
    assert last_lot.startswith("<b>new")
    assert last_lot.endswith("reject")
    page = (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 5
    assert "&lt;b&gt;new" in page
