"""A few rounds of the stress script, which runs a hundred of each."""

import os

import pytest

from benchmarks.stress import Stress, disturb
from tests import s3_server

ROUNDS = {"kill": 6, "interrupt": 3, "full-disk": 3, "dead-worker": 1, "s3-restart": 1}


@pytest.fixture(scope="module")
def stress(tmp_path_factory):
    return Stress(tmp_path_factory.mktemp("stress"))


@pytest.mark.parametrize("fault", ROUNDS)
def test_a_fault_loses_nothing_and_a_rerun_ends_the_same(stress, fault):
    if fault == "full-disk" and (os.geteuid() != 0 or os.environ.get("CI") != "true"):
        pytest.skip("mounts a small disk, which only CI does, as root")
    if fault == "s3-restart" and not s3_server.is_installed():
        pytest.skip("SeaweedFS (`weed`) is not on PATH, so there is no S3 server to restart")
    assert disturb(stress, fault, ROUNDS[fault]).total() == ROUNDS[fault]
