"""Prefect's temporary server, in a process that ends with its parent however that ends.

Each has a new database, so that runs on one machine never share a lock or a migration.
"""

import gc
import os
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ragenta.schemas.errors import FatalError
from ragenta.workers.cluster.janitor import start_companion

_SETTINGS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    # Nobody can look at this server's task runs, and recording them takes up to a third of a core.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_ENABLED": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


@contextmanager
def temporary_server() -> Iterator[str]:
    """Yields the API's URL at once. Requests wait in the socket until the server is up."""
    folder = tempfile.mkdtemp(prefix="ragenta-prefect-")
    inherited = {name: value for name, value in os.environ.items() if "PREFECT_" not in name}
    variables = inherited | _SETTINGS | {"PREFECT_HOME": folder}
    try:
        with start_companion(__name__, env=variables, cwd=folder) as process:
            try:
                assert process.stdout
                if not (port := process.stdout.readline().decode().strip()):
                    raise FatalError("Prefect's temporary server did not start.")
                yield f"http://127.0.0.1:{port}/api"
            finally:
                process.kill()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _end_with_parent(folder: str) -> None:
    sys.stdin.buffer.read()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _serve() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    # Nobody reads on, and a full pipe would stop the server.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    folder = os.environ["PREFECT_HOME"]
    threading.Thread(target=_end_with_parent, args=[folder], daemon=True).start()
    # Its start makes millions of lasting objects, which the collector would keep walking.
    gc.set_threshold(100_000)

    import sqlalchemy
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database.orm_models import Base
    from sqlalchemy.schema import CreateIndex, CreateTable

    # An empty database needs only today's tables, and not the hundred migrations to them.
    with sqlalchemy.create_engine(f"sqlite:///{folder}/prefect.db").begin() as database:
        database.exec_driver_sql("PRAGMA synchronous = OFF")
        for table in Base.metadata.tables.values():
            database.execute(CreateTable(table))
            for index in table.indexes:
                # Prefect declares some twice.
                database.execute(CreateIndex(index, if_not_exists=True))
    config = uvicorn.Config(create_app(ephemeral=True), log_level="error", lifespan="on")
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    _serve()
