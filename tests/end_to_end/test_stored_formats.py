"""Every lake that a release wrote opens whole. The fixtures hold synthetic tapes."""

import json
import shutil
from pathlib import Path

import pytest

from lakehouse import Lake
from lakehouse.storage.ledger import FORMAT
from pipelines import tape
from tests.fixtures.write_lake import SPACING, answer, digests


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_lake_of_each_format_opens_whole_and_goes_on(number, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / f"fixtures/format-{number}.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    lake = Lake.open(tmp_path / "lake")

    assert lake.verify().intact
    for version, stored in expected["versions"].items():
        assert stored.items() <= digests(lake.at(int(version))).items()
    for recipe, (name, probability, dic) in expected["answers"].items():
        found = answer(lake, recipe)
        assert found.tape == name
        assert (found.probability, found.dic) == pytest.approx((probability, dic), abs=0.005)

    before = lake.read("contact").sizes["profile"]
    (scan,) = tape.generate_lot(tape.tape_designs(1)[0], seed=9, scans=1, lines=2)
    tape.ingest_scans(lake, scan.heights, unit="um", spacing=SPACING)
    tape.run(lake)
    assert lake.read("contact").sizes["profile"] == before + 2
