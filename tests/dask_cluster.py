"""`dask scheduler` and `dask worker` as users start them: separate processes, on loopback."""

import json
import os
import subprocess
import sys
import time

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class DaskCluster:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "scheduler.json"
        self.processes = []

    def __enter__(self):
        self._start(["scheduler", "--port", "0"])
        return self

    def __exit__(self, *_):
        for process in self.processes:
            self.kill(process)

    @property
    def address(self):
        return json.loads(self.file.read_text())["address"]

    def add_worker(self, environment=(), python_options=()):
        options = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        return self._start(options, environment, python_options)

    def wait_for(self, workers):
        from distributed import Client

        with Client(scheduler_file=str(self.file), set_as_default=False, timeout=120) as client:
            deadline = time.monotonic() + 120
            while len(client.nthreads()) != workers:
                assert time.monotonic() < deadline, (self.folder / "log").read_text()
                time.sleep(0.1)

    def kill(self, process):
        process.kill()
        process.wait()

    def _start(self, options, environment=(), python_options=()):
        command = [sys.executable, *python_options, "-m", "dask", *options, *LOOPBACK]
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [*command, "--scheduler-file", self.file],
                env=os.environ | {"OMP_NUM_THREADS": "1"} | dict(environment),
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process
