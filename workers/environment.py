"""Variables that Ray, Prefect, vLLM and the hub client read when they are first imported."""

import os

_NO_REPORTING = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
    "VLLM_NO_USAGE_STATS": "1",
}

_DEFAULTS = {
    # Binds a private Ray to loopback, on Linux too, and stops its probe of a public DNS server.
    # A driver that joins a cluster is not affected: it takes the address of its node.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would pack up the working folder for every worker.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Otherwise a plain SIGTERM prints a C++ stack trace.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    "HF_HUB_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "TRANSFORMERS_VERBOSITY": "error",
}


def keep_libraries_local() -> None:
    """Stop the libraries from contacting anything that the user did not name."""
    os.environ.update(_NO_REPORTING)
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
