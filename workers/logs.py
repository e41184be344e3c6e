"""What `--verbose` shows: every library's log and the workers' output, with secrets masked."""

import logging
import os
import sys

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
    logging.basicConfig(
        level=logging.INFO,
        format="%(asctime)s %(name)s: %(message)s",
        handlers=[MaskingHandler()],
        force=True,
    )
    logging.getLogger("ragenta").setLevel(logging.DEBUG)
    # It would add a line for each of Prefect's requests.
    logging.getLogger("httpx").setLevel(logging.WARNING)


def is_verbose() -> bool:
    return logging.getLogger("ragenta").level == logging.DEBUG


def show(line: str) -> None:
    # Looked up each time, because a progress bar puts its own stream there.
    print(redact(line), file=sys.stderr)


class MaskingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        show(self.format(record))
