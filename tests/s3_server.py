"""A real S3 server on loopback, with dummy keys, that tests can kill and start again."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from datetime import timedelta

HOST = "127.0.0.1"
BUCKET = "lakes"
KEY, SECRET = "dummy-access-key", "dummy-secret-key"
PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def is_installed():
    return shutil.which("weed") is not None


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]


def environment(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
    }


class S3Server:
    def __init__(self, folder):
        self.folder = folder
        self.ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.endpoint = f"http://{HOST}:{self.ports['s3.port']}"
        self.environment = environment(self.endpoint)
        credentials = [{"accessKey": KEY, "secretKey": SECRET}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        options = self.ports | {
            "dir": self.folder,
            "ip": HOST,
            "ip.bind": HOST,
            "s3.config": self.folder / "s3.json",
            "s3.port.iceberg": 0,
            "master.telemetry": "false",
            "master.electionTimeout": "200ms",
            "master.heartbeatInterval": "50ms",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
        }
        command = ["weed", "server", "-s3", *(f"-{key}={value}" for key, value in options.items())]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
        try:
            self._wait_until_writable()
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _wait_until_writable(self):
        from obstore.store import S3Store

        store = S3Store(
            BUCKET,
            config=self.environment,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0, "retry_timeout": timedelta(seconds=1)},
        )
        deadline = time.monotonic() + 120
        while True:
            try:
                # SeaweedFS makes the bucket at an administrator's first write.
                return store.put("ready", b"1" * 4096)
            except Exception:
                if time.monotonic() > deadline or self.process.poll() is not None:
                    raise
                time.sleep(0.2)
