"""Checks what a run will need, and says how to mend what is missing. It changes nothing."""

import asyncio
import importlib.util
import os
import shutil
import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from ragenta.cli.doctor.models import check_model, load_models, needed_models
from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.settings import Settings
from ragenta.tasks.profiles import with_preload
from ragenta.workers.cache import ResultCache
from ragenta.workers.cluster.internals import running_ray_address
from ragenta.workers.cluster.placement import place
from ragenta.workers.cluster.prefect_client import configured_server
from ragenta.workers.engines import active_agents, agent_models, engine_name
from ragenta.workers.engines.defaults import CPU_MODEL
from ragenta.workers.hardware import GIB, check_gpus, usable_gpus
from ragenta.workers.io.inputs import check_questions
from ragenta.workers.storage.folder import Folder
from ragenta.workers.storage.redaction import describe, redact

_LOW_DISK_BYTES = 1 << 30


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class _Check:
    subject: str
    # Says what it found, or raises.
    run: Callable[[], str]
    fix: str = ""


class _Caution(Exception):
    """A run would work, but probably not as well as it could."""


def diagnose(
    settings: Settings, questions: str | None = None, out: str | None = None, load: bool = False
) -> Iterator[Finding]:
    """One failed check hides no other."""
    with suppress(InputError):  # The check of the passages reports a step that cannot be loaded.
        settings = _with_possible_models(settings)
    for check in _checks(settings, questions, out, load):
        try:
            yield Finding(check.subject, "ok", redact(check.run()))
        except _Caution as caution:
            yield Finding(check.subject, "warning", str(caution))
        except Exception as error:
            cause = redact(str(error)) if isinstance(error, RagentaError) else describe(error)
            yield Finding(check.subject, "problem", cause, check.fix)


def _with_possible_models(settings: Settings) -> Settings:
    """Preloads the models of every profile that the run may come to use."""
    settings = with_preload(settings)
    if settings.profile == "auto":
        for profile in ("small", "large"):
            settings = with_preload(settings.model_copy(update={"profile": profile}))
    return settings


def _checks(
    settings: Settings, questions: str | None, out: str | None, load: bool
) -> Iterator[_Check]:
    places = (questions, out, settings.corpus, settings.index, settings.cache, settings.index_cache)
    if any(each and each.startswith("s3://") for each in places):
        yield _Check(
            "S3 credentials",
            _credentials,
            "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
        )
    if questions:
        yield _Check("Questions", partial(_questions, questions, settings))
    yield _Check(
        "Passages",
        partial(_passages, settings),
        "Check --corpus or --index, and a service's host and key in the settings file. "
        "`ragenta index` builds an index.",
    )
    if out:
        yield _Check(
            "Storage",
            partial(_storage, out),
            "Give an --out that you may write to. For S3 the bucket must exist, and any other "
            "store than Amazon's needs AWS_ENDPOINT_URL.",
        )
    yield _Check("Result cache", partial(_cache, settings))
    yield _Check("Hardware", partial(_hardware, settings))
    for name, roles in needed_models(settings).items():
        yield _Check(f"Model ({', '.join(roles)})", partial(check_model, name, roles, settings))
    if load:
        yield _Check("Loading", lambda: asyncio.run(load_models(settings)))
    yield _Check(
        "Ray",
        partial(_ray, settings),
        "Give HOST:PORT of a running cluster's head, or leave --ray-address and RAY_ADDRESS unset.",
    )
    yield _Check(
        "Prefect",
        lambda: (
            f"The server at {url} answers."
            if (url := configured_server())
            else "A temporary server."
        ),
        "Start the server, or unset PREFECT_API_URL for a temporary one.",
    )


def _credentials() -> str:
    import boto3

    credentials = boto3.Session().get_credentials()
    if credentials is None:
        raise InputError("None were found.")
    return f"Found, by way of {credentials.method}."


def _questions(path: str, settings: Settings) -> str:
    found = check_questions(path, settings.limit, settings)
    if settings.retrieve and not (settings.corpus or settings.index or found.with_passages):
        raise InputError(f"{path} has no passages: give --corpus or --index.")
    return f"{found.count:,} in {path}, {found.with_passages:,} of them with passages."


def _passages(settings: Settings) -> str:
    if not settings.retrieve:
        return "This method uses none."
    if not (source := settings.corpus or settings.index):
        return "No corpus or index is set, so they must be in the question file."
    from ragenta.tasks.methods import check_method

    check_method(settings)
    return f"{source} can be {'indexed' if settings.corpus else 'searched'}."


def _storage(out: str) -> str:
    folder, probe = Folder(out), f".ragenta-probe-{uuid.uuid4().hex}"
    if not folder.is_local:
        folder.write(probe, b"probe")
        try:
            folder.read(probe)
            folder.names()
        finally:
            folder.delete(probe)
        return f"{out} can be written, read and listed."
    root = Path(folder.root)
    nearest = next(path for path in (root, *root.parents) if path.exists())
    with folder.faults():
        (nearest / probe).touch()
        (nearest / probe).unlink()
    free = shutil.disk_usage(nearest).free
    if free < _LOW_DISK_BYTES:
        raise _Caution(f"Only {free / 1e6:,.0f} MB are free at {out}. Make room for a large run.")
    return f"{out} can be written, with {free / 1e9:,.0f} GB free."


def _cache(settings: Settings) -> str:
    asyncio.run(ResultCache(settings).check())
    return f"{settings.cache or 'In your cache folder'}."


def _hardware(settings: Settings) -> str:
    if _ray_address(settings):
        return "The cluster's. Run this check on one of its workers, without --ray-address."
    found, cores, engine = usable_gpus(settings), os.cpu_count() or 1, engine_name(settings)
    check_gpus(settings, found)
    gpus = len(found.cards)
    has_vllm = importlib.util.find_spec("vllm") is not None
    install = "Install it with `uv sync --extra vllm`, or as ragenta-batch[vllm]"
    if engine == "vllm" and not has_vllm:
        raise InputError(f"vLLM is not installed. {install}.")
    replicas = place(settings, [{"CPU": cores, "GPU": gpus}], can_grow=False).replicas
    if found.problem:
        raise _Caution(f"The run would use the CPU. {found.problem}")
    if engine == "vllm" and not gpus:
        raise _Caution("vLLM's usual build needs a CUDA GPU, and there is none. Use --engine auto.")
    models = {agent_models(settings)[agent] for agent in active_agents(settings)}
    if gpus and settings.engine == "auto" and not has_vllm and models - {CPU_MODEL}:
        raise _Caution(f"There is a GPU but no vLLM, so the slower engine would run. {install}.")
    cards = ", ".join(f"{each.name} ({each.free_bytes / GIB:.1f} GiB free)" for each in found.cards)
    return f"GPUs: {cards or 'none'}. CPU cores: {cores}. Engine: {engine}. Replicas: {replicas}."


def _ray_address(settings: Settings) -> str | None:
    return settings.ray_address or os.environ.get("RAY_ADDRESS")


def _ray(settings: Settings) -> str:
    address = _ray_address(settings)
    if not address:
        return "A private one, on loopback."
    if address == "auto":
        address = running_ray_address()
    host, _, port = address.rpartition(":")
    if "://" in address or not port.isdecimal():
        raise InputError(f"{address} is not HOST:PORT.")
    socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    return f"{address} takes connections."
