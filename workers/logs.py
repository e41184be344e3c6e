"""What `--verbose` shows: every library's log and the workers' output, with secrets masked."""

import logging
import os
import sys
import time

from ragenta.workers.storage.redaction import redact

_ENGINE_LOGS = {
    "HF_HUB_VERBOSITY": "info",
    "TRANSFORMERS_VERBOSITY": "info",
    "VLLM_LOGGING_LEVEL": "INFO",
}


def show_logs() -> None:
    """Call it before Ray starts or a model loads."""
    os.environ.update(_ENGINE_LOGS)
    # Below INFO, HTTP clients log their headers.
    handler = _MaskingHandler()
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler], force=True)
    logging.getLogger("ragenta").setLevel(logging.DEBUG)
    # It would add a line for each of Prefect's requests.
    logging.getLogger("httpx").setLevel(logging.WARNING)


def is_verbose() -> bool:
    return logging.getLogger("ragenta").level == logging.DEBUG


def show(line: str) -> None:
    # Looked up each time, because a progress bar puts its own stream there.
    print(redact(line), file=sys.stderr)


class _MaskingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        source = getattr(record, "task_run_name", record.name)
        show(f"{time.strftime('%H:%M:%S')} ({source}) {self.format(record)}")
