import io
import os
import subprocess
import sys
import uuid
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from filelock import FileLock
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.s3_server import BUCKET, S3Server, is_installed

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# Hypothesis also draws literals from whichever of our modules are imported by then, which would
# make the examples depend on the order of the tests. It has no setting for this.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def shared_data():
    """The measured data that is kept beside the repository, since it may not be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the measured data (../shared/data) is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def tapelake():
    """Runs the command in a process of its own, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "pipelines.cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def two_workers():
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        yield cluster


@pytest.fixture
def client(two_workers):
    """The current Dask client, with two worker processes."""
    from distributed import Client

    with Client(two_workers) as client:
        yield client


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not is_installed():
        pytest.skip("SeaweedFS (`weed`) is not on PATH, so there is no S3 server to test against")
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3_url(s3_server, monkeypatch):
    """The URL of a lake that doesn't exist yet. Child processes inherit the settings for it."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture(params=["disk", "s3"])
def location(request, tmp_path):
    return request.getfixturevalue("s3_url") if request.param == "s3" else str(tmp_path / "lake")


@pytest.fixture(scope="session")
def command():
    """Runs the command in this process, which spares its imports, and checks its exit status."""
    from pipelines.cli.app import main

    def run(*arguments, status=0):
        with (
            patch("sys.argv", ["tapelake", *map(str, arguments)]),
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
            pytest.raises(SystemExit) as ending,
        ):
            main()
        assert (ending.value.code or 0) == status, out.getvalue() + err.getvalue()
        return SimpleNamespace(out=out.getvalue(), err=err.getvalue())

    return run


@pytest.fixture(scope="session")
def demo(command, tmp_path_factory):
    """The folder that `tapelake demo` makes. Copy it before changing it."""
    # pytest-xdist's workers share the folder above their own, so the demo is made only once.
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with FileLock(shared / "demo.lock"):
        if not (shared / "demo/report.html").exists():
            assert "synthetic" in command("demo", shared / "demo").out
    return shared / "demo"
