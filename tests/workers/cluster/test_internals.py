"""The private names of Ray and Prefect that we rely on are still there, and do what they did."""

import inspect
import os

import psutil
import pytest
import ray

from ragenta.workers.cluster import internals


def test_the_patched_methods_are_those_that_start_a_head_node():
    from ray._private.node import Node

    source = inspect.getsource(Node.start_head_processes)
    assert "self.start_api_server(" in source and "self.start_monitor()" in source
    assert '"_temp_dir"' in inspect.getsource(ray.init)


def test_worker_output_takes_the_place_of_rays_own_printing():
    from ray._private import worker

    assert '"ray_print_logs"' in inspect.getsource(worker.connect)
    lines, dispatcher = [], worker.global_worker_stdstream_dispatcher
    dispatcher.add_handler("ray_print_logs", lines.append)
    internals.send_worker_output(lines.append)
    dispatcher.emit({"pid": 7, "lines": ["Loaded."]})
    dispatcher.remove_handler("ray_print_logs")
    assert lines == ["(Ray worker 7) Loaded."]


def test_cores_are_counted():
    assert 1 <= internals.container_cores() <= os.cpu_count()


@pytest.mark.cluster
def test_the_private_ray_has_a_token_and_no_dashboard_or_autoscaler(shared_session):
    commands = " ".join(word for each in psutil.Process().children() for word in each.cmdline()[:3])
    assert "raylet" in commands and "dashboard.py" not in commands and "autoscaler" not in commands
    assert len(os.environ["RAY_AUTH_TOKEN"]) == 64
    assert internals.running_ray_address().startswith("127.0.0.1:")


@pytest.mark.cluster
def test_an_autoscalers_gpu_workers_are_known_before_they_exist(shared_session, monkeypatch):
    from ray._private.state import state
    from ray.core.generated.autoscaler_pb2 import ClusterConfig

    assert not internals.can_add_gpus()
    config = ClusterConfig(node_group_configs=[{"resources": {"GPU": 1}, "max_count": 4}])
    monkeypatch.setattr(state, "get_cluster_config", lambda: config)
    assert internals.can_add_gpus()


@pytest.mark.cluster
def test_prefects_event_senders_can_be_found(shared_session):
    from prefect.events import emit_event
    from prefect.events.worker import EventsWorker

    assert emit_event("ragenta.test", {"prefect.resource.id": "ragenta.test"})
    assert [worker._task for worker in EventsWorker._instances.values() if worker._task]
