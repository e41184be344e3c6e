"""Why vLLM did not start. Its child processes only log that, and its parent says "see above"."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ragenta.schemas.errors import FatalError, RagentaError

_CONFIG = "VLLM_LOGGING_CONFIG_PATH"
_LAST_LINE_OF_TRACEBACK = re.compile(r"^[\w.]*(?:Error|Exception|Failed)\b.*", re.MULTILINE)
_CAUSES_SHOWN = 3


@contextmanager
def explained_failure(model: str) -> Iterator[None]:
    """Start vLLM in here. A failure becomes a `FatalError` with the errors that it logged."""
    with tempfile.TemporaryDirectory(prefix="ragenta-vllm-") as folder:
        log, config = Path(folder, "errors.log"), Path(folder, "logging.json")
        log.touch()
        config.write_text(json.dumps(_logging_to(log)), encoding="utf-8")
        os.environ.setdefault(_CONFIG, str(config))
        try:
            yield
        except RagentaError:
            raise
        except Exception as error:
            logged = _LAST_LINE_OF_TRACEBACK.findall(log.read_text("utf-8", "replace"))
            cause = "\n".join(list(dict.fromkeys(logged))[:_CAUSES_SHOWN]) or str(error)
            if "memory" in cause.lower():
                cause += "\nRaise gpu_memory_share or tensor_parallel, or name a smaller model."
            raise FatalError(f"vLLM could not start {model}: {cause}") from error
        finally:
            if os.environ[_CONFIG] == str(config):
                del os.environ[_CONFIG]


def _logging_to(log: Path) -> dict[str, object]:
    file = {"filename": str(log), "encoding": "utf-8", "level": "ERROR"}
    handlers = {
        "terminal": {"class": "logging.StreamHandler"},
        "file": {"class": "logging.FileHandler", **file},
    }
    level = os.environ.get("VLLM_LOGGING_LEVEL", "ERROR").upper()
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "handlers": handlers,
        "loggers": {"vllm": {"handlers": list(handlers), "level": level, "propagate": False}},
    }
