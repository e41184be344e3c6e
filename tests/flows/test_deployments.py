"""Against a real Prefect server, with its scheduler and a password, and MinIO."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
import httpx
import psutil
import pytest

from ragenta.cli.options import ALL
from ragenta.flows.deployments import Flags, serve_deployments
from ragenta.schemas.errors import InputError
from ragenta.workers.storage.run import Run
from tests.fakes import FAKE_FLAGS

ROOT = Path(__file__).parents[2]
KEY = "sk-planted-0123456789"
PASSWORD = "planted-prefect-password"


def wait_for(condition, seconds=240):
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        with suppress(httpx.TransportError):
            if found := condition():
                return found
        time.sleep(0.3)
    raise TimeoutError


@contextmanager
def running(arguments, environment, log):
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *arguments],
            env=environment,
            cwd=log.parent,
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        process.wait()
        print(log.read_text()[-4000:])


@pytest.fixture(scope="module")
def prefect(tmp_path_factory):
    """A client of the server, and the variables that lead to it."""
    home = tmp_path_factory.mktemp("prefect")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_API_AUTH_STRING": f"user:{PASSWORD}",
    }
    own = {
        "PREFECT_SERVER_API_AUTH_STRING": f"user:{PASSWORD}",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_SERVICES_SCHEDULER_MAX_RUNS": "20",
        "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "1",
    }
    command = ["prefect", "server", "start", "--no-ui", "--host", "127.0.0.1", "--port", str(port)]
    with (
        running(command, os.environ | variables | own, home / "server.log"),
        httpx.Client(
            base_url=variables["PREFECT_API_URL"], auth=("user", PASSWORD), trust_env=False
        ) as client,
    ):
        wait_for(lambda: client.get("/health").is_success)
        yield client, variables


@pytest.mark.cluster
@pytest.mark.service
def test_cron_answers_a_dropped_file_once(bucket, prefect, tmp_path):
    client, variables = prefect

    def records(kind, **query):
        return client.post(f"/{kind}/filter", json=query).json()

    def ticks():
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        watching = {"name": {"any_": ["ragenta-watch"]}}
        return records("flow_runs", flows=watching, flow_runs=ended, sort="START_TIME_ASC")

    files = fsspec.filesystem("s3", use_listings_cache=False)
    row = {"id": 7, "question": "Where is Givron?", "ctxs": ["Givron is a commune in France."]}
    files.pipe_file(f"{bucket}/inbox/bad.jsonl", b"{broken")
    files.pipe_file(f"{bucket}/inbox/monday.jsonl", json.dumps(row).encode())
    environment = os.environ | variables | FAKE_FLAGS | {"PYTHONPATH": str(ROOT)}
    environment |= {"OPENAI_API_KEY": KEY, "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    command = ["ragenta", "serve", f"{bucket}/inbox", "--out", f"{bucket}/runs"]
    command += ["--cron", "* * * * * */5", "--method", "rag"]
    with running(command, environment, tmp_path / "serve.log") as server:
        wait_for(lambda: server.poll() is not None or ticks())
        written = files.find(f"{bucket}/runs", detail=True)
        wait_for(lambda: server.poll() is not None or len(ticks()) > 1)
        assert files.find(f"{bucket}/runs", detail=True) == written
        # Read now: stopping cancels a tick whose process has not yet exited.
        first, second = ticks()[:2]

        server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 0
        assert "The same command resumes" in (tmp_path / "serve.log").read_text()

    assert first["auto_scheduled"] and second["auto_scheduled"]
    assert first["state_type"] == "FAILED"
    assert "Files answered: 1. Problems: 1." in first["state"]["message"]
    assert "bad.jsonl, line 1" in first["state"]["message"]
    assert (second["state_type"], second["state"]["message"]) == ("COMPLETED", "Nothing new.")
    [place] = files.glob(f"{bucket}/runs/monday-*")
    [answer] = Run(f"s3://{place}").records()
    assert (answer.id, answer.answer) == (7, "Givron is a commune in France [1].")

    [run] = records("flow_runs", flows={"name": {"any_": ["ragenta-run"]}})
    assert run["state_type"] == "COMPLETED" and run["parent_task_run_id"]
    tasks = records("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
    steps = {f"shard 0: {stage}" for stage in ("retrieve", "write", "save")}
    assert {task["name"] for task in tasks} == steps | {"merge"}
    assert {"ragenta-files", "ragenta-summary"} <= {each["key"] for each in records("artifacts")}

    # Everything that Prefect recorded is in its database's files.
    home = Path(variables["PREFECT_HOME"])
    kept = [path.read_bytes() for path in (*home.glob("prefect.db*"), tmp_path / "serve.log")]
    kept += map(files.cat_file, written)
    assert any(b"monday" in content for content in kept[:2])
    for secret in (KEY, PASSWORD, os.environ["AWS_SECRET_ACCESS_KEY"]):
        assert not any(secret.encode() in content for content in kept)


@pytest.mark.cluster
def test_the_deployment_file_deploys(prefect, tmp_path):
    client, variables = prefect
    client.post("/work_pools/", json={"name": "ragenta", "type": "process"}).raise_for_status()
    places = {"INBOX": "s3://b/inbox", "RUNS": "s3://b/runs", "CORPUS": "s3://b/docs"}
    command = ["prefect", "--no-prompt", "deploy", "--all"]
    command += ["--prefect-file", str(ROOT / "infra" / "prefect.yaml")]
    with running(command, os.environ | variables | places, tmp_path / "deploy.log") as process:
        assert process.wait(120) == 0

    pool = {"work_pools": {"name": {"any_": ["ragenta"]}}}
    deployed = client.post("/deployments/filter", json=pool).json()
    [watching] = [each for each in deployed if each["schedules"]]
    assert len(deployed) == 2
    assert watching["entrypoint"] == "ragenta.flows.deployments.watch_flow"
    assert watching["parameters"]["flags"] == {"corpus": "s3://b/docs"}
    assert watching["global_concurrency_limit"]["limit"] == 1

    def create_run(**flags):
        path = f"/deployments/{watching['id']}/create_flow_run"
        return client.post(path, json={"parameters": {"flags": flags}})

    assert create_run(top_k=5).is_success
    assert create_run(top_k=0).is_client_error
    assert create_run(api_key=KEY).is_client_error


def test_every_flag_is_a_parameter_and_no_secret_is():
    assert set(Flags.model_fields) >= set(ALL)
    # Pydantic marks a SecretStr so.
    assert "writeOnly" not in json.dumps(Flags.model_json_schema())


@pytest.mark.parametrize(
    ("cron", "timezone", "flags", "message"),
    [
        ("nightly", "UTC", {}, "--cron"),
        ("0 2 * * *", "Mars/Olympus", {}, "--timezone"),
        ("0 2 * * *", "UTC", {"cache": "s3://user:password@bucket"}, "would store a password"),
        ("0 2 * * *", "UTC", {}, "need a Prefect server"),
    ],
)
def test_serve_refuses_at_once(tmp_path, cron, timezone, flags, message):
    from prefect.settings import temporary_settings

    with temporary_settings({"api.url": None}), pytest.raises(InputError, match=message):
        serve_deployments(str(tmp_path), str(tmp_path / "runs"), flags, cron, timezone, None)
