import site
from pathlib import Path

import dask
import pytest
import xarray as xr

from lakehouse import Lake, LakeError
from lakehouse.cluster import connect
from lakehouse.storage import groups
from lakehouse.writing import shards
from pipelines.tape import Scan, generate_lot, run, tape_designs
from pipelines.tape.ingest.adding import ingest_scans
from tests.dask_cluster import DaskCluster


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(scheduler):
    yield scheduler
    for worker in scheduler.processes[1:]:
        scheduler.kill(worker)
    scheduler.wait_for(0)


def filled_lake(location, order=(0, 1, 2)):
    lake = Lake.open(location, create=True)
    for seed in order:
        lot = generate_lot(tape_designs(3)[seed], seed=seed, scans=2, lines=5, samples=300 + seed)
        ingest_scans(
            lake, [Scan(scan.name, scan.heights, scan.spacing) for scan in lot], batch=f"{seed}"
        )
    return lake


def test_a_cluster_stores_what_one_thread_stores(cluster, tapelake, tmp_path, monkeypatch):
    workers = [cluster.add_worker() for _ in range(2)]
    alone = filled_lake(tmp_path / "alone")
    with dask.config.set(scheduler="synchronous"):
        run(alone)

    monkeypatch.setattr(shards, "FIRST_SHARD_CELLS", 1000)
    monkeypatch.setattr(groups, "CHUNK_BYTES", 5000)
    threads, spread = (filled_lake(tmp_path / name, (2, 0, 1)) for name in ("threads", "spread"))
    run(threads)
    cluster.wait_for(len(workers))
    tapelake("run", spread.location, "--only", "images", "--scheduler", cluster.address)
    tapelake("run", spread.location, "--scheduler", cluster.file)

    for dataset in alone.datasets:
        expected = alone.read(dataset).compute().sortby("profile")
        for lake in (threads, spread):
            xr.testing.assert_equal(lake.read(dataset).compute().sortby("profile"), expected)


def without_the_package(folder):
    for entry in Path(site.getsitepackages()[0]).iterdir():
        if not any(part in entry.name for part in ("tapelake", "lakehouse", "pipelines")):
            (folder / entry.name).symlink_to(entry)
    return ["-S"], "lacks tapelake"


def with_another_version(folder):
    (folder / "tapelake-0.0.1.dist-info").mkdir()
    (folder / "tapelake-0.0.1.dist-info/METADATA").write_text("Name: tapelake\nVersion: 0.0.1\n")
    return [], "has tapelake 0.0.1"


@pytest.mark.parametrize("install", [without_the_package, with_another_version])
def test_an_unfit_worker_is_named_before_any_work(cluster, tmp_path, install):
    (packages := tmp_path / "packages").mkdir()
    options, message = install(packages)
    cluster.add_worker({"PYTHONPATH": str(packages)}, options)
    lake = filled_lake(tmp_path / "lake")
    cluster.wait_for(1)
    with connect(cluster.address), pytest.raises(LakeError, match=rf"127.0.0.1:\d+ {message}"):
        run(lake, "images")
    assert lake.datasets == ["scans"]


def test_workers_use_s3_with_their_own_keys(cluster, s3_url):
    locked_out = cluster.add_worker({"AWS_SECRET_ACCESS_KEY": "dummy-wrong-secret"})
    cluster.add_worker()
    lake = filled_lake(s3_url)
    cluster.wait_for(2)
    with connect(cluster.address):
        with pytest.raises(LakeError, match="cannot reach the lake"):
            run(lake, "images")
        cluster.kill(locked_out)
        cluster.wait_for(1)
        run(lake, "images")
        assert (lake.read("images").image.sum(["birth", "lifetime"]).compute() > 0).all()
    stored = b"".join(lake.store.get_all(lake.store.sizes("ledger")))
    assert b"dummy" not in stored


def test_a_scheduler_that_is_not_there_is_bad_input(tapelake, tmp_path):
    lake = filled_lake(tmp_path / "lake", [0])
    said = tapelake("run", lake.location, "--scheduler", "missing.json", status=2).stderr
    assert said.count("\n") == 1
    assert "missing.json" in said
