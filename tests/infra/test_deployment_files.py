"""What can be checked of the container files without a container."""

import importlib.metadata
import re
import shlex
from pathlib import Path
from unittest import mock

import pytest
import requests
import typer
import yaml

from ragenta.cli import app

INFRA = Path(__file__).parents[2] / "infra"
DOCKERFILE = (INFRA / "Dockerfile").read_text()
SERVICES = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]
JOB, POLICY = (each["spec"] for each in yaml.safe_load_all((INFRA / "rayjob.yaml").read_text()))


@pytest.mark.parametrize("words", [SERVICES["ragenta"]["command"], shlex.split(JOB["entrypoint"])])
def test_the_commands_exist(words):
    _, name, *arguments = words
    parsed = typer.main.get_command(app).commands[name].make_context(name, arguments)
    assert parsed.params["out"].startswith("s3://")


def test_compose_publishes_on_loopback_and_has_no_default_password():
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        secrets = [
            value
            for name, value in service["environment"].items()
            if re.search("PASSWORD|SECRET|AUTH", name)
        ]
        assert secrets
        assert all(re.search(r"\$\{\w+:\?", value) for value in secrets)


def test_the_ray_job_is_closed_to_other_pods_and_names_the_installed_ray():
    cluster = JOB["rayClusterSpec"]
    assert cluster["rayVersion"] == importlib.metadata.version("ray")
    assert cluster["authOptions"] == {"mode": "token"}
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        assert group["template"]["metadata"]["labels"] == POLICY["podSelector"]["matchLabels"]


def test_the_image_stops_both_requests_of_a_ray_head(tmp_path, monkeypatch):
    from ray._common.usage import usage_lib

    sent = mock.Mock()
    monkeypatch.setattr("requests.adapters.HTTPAdapter.send", sent)
    for name, value in re.findall(r"(RAY_USAGE_\w+)=(\S+)", DOCKERFILE):
        monkeypatch.setenv(name, value)
    [content] = re.findall(r"echo '(.*)' > /home/ragenta/ray_bootstrap_config.yaml", DOCKERFILE)
    (tmp_path / "config.yaml").write_text(content)

    usage_lib.get_cluster_config_to_report(str(tmp_path / "config.yaml"))
    with pytest.raises(requests.exceptions.MissingSchema):
        usage_lib.UsageReportClient().report_usage_data(
            usage_lib._usage_stats_report_url(), usage_lib.generate_disabled_report_data()
        )
    assert not usage_lib.usage_stats_enabled()
    sent.assert_not_called()
