"""A real MinIO server on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import time
import uuid
from pathlib import Path

import httpx

ACCESS_KEY, SECRET_KEY = "test-access", "test-secret"


def find_minio():
    installed = Path(__file__).parents[1] / ".tools" / "minio" / "bin"
    return shutil.which("minio", path=installed) or shutil.which("minio")


class Minio:
    """`stop()` and `start()` again make an outage: the port and the data stay."""

    def __init__(self, folder):
        self._folder = Path(folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"http://{self._address}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen(
            [
                *(find_minio(), "server", "--quiet", "--address", self._address),
                *("--certs-dir", self._folder / "certs", self._folder / "data"),
            ],
            env=os.environ
            | {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
            | {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        give_up = time.monotonic() + 60
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > give_up:
                self.stop()
                raise RuntimeError("MinIO did not start")
            time.sleep(0.1)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def new_bucket(self):
        """Returns `s3://NAME`."""
        import boto3

        name = f"test-{uuid.uuid4().hex[:12]}"
        boto3.client(
            "s3",
            endpoint_url=self.url,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            region_name="us-east-1",
        ).create_bucket(Bucket=name)
        return f"s3://{name}"

    def _is_ready(self):
        try:
            return httpx.get(f"{self.url}/minio/health/cluster", trust_env=False).is_success
        except httpx.TransportError:
            return False
