"""One process at a time writes a run. A killed one does not block the next on its machine."""

import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import filelock
import psutil
from pydantic import BaseModel, ValidationError

from ragenta.schemas.errors import FatalError, InputError, RagentaError
from ragenta.workers.storage.folder import PRIVATE, Folder

LOCK = f"{PRIVATE}/lock"
LEASE_SECONDS = 90.0


class Lock(Protocol):
    def acquire(self) -> None:
        """Raises `InputError` if another process holds it."""

    def confirm(self) -> None:
        """Raises `FatalError` if another process has taken it over."""

    def release(self) -> None: ...

    def is_held(self) -> bool: ...


def lock_for(folder: Folder) -> Lock:
    return _FileLock(folder) if folder.is_local else _Lease(folder)


def _in_use(folder: Folder, holder: str) -> InputError:
    return InputError(
        f"{folder.location} is being written by {holder}. Wait, or use another --out."
    )


class _FileLock:
    """The kernel drops it when its process ends, however that happens."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._lock = filelock.FileLock(folder.path(LOCK), thread_local=False)

    def acquire(self) -> None:
        with self._folder.faults():
            try:
                # Long enough to outlast the probe in `is_held`.
                self._lock.acquire(timeout=0.5)
            except filelock.Timeout:
                raise _in_use(self._folder, "another process") from None

    def confirm(self) -> None:
        pass

    def release(self) -> None:
        self._lock.release()

    def is_held(self) -> bool:
        if not Path(self._lock.lock_file).exists():
            return False
        try:
            with self._lock.acquire(timeout=0):
                return False
        except OSError as error:
            return isinstance(error, filelock.Timeout)


class Holder(BaseModel):
    token: str
    host: str
    pid: int
    process_started: float
    renewed: float = 0.0

    @classmethod
    def me(cls) -> "Holder":
        process = psutil.Process()
        return cls(
            token=uuid.uuid4().hex,
            host=socket.gethostname(),
            pid=process.pid,
            process_started=process.create_time(),
        )

    def is_alive(self) -> bool:
        if time.time() - self.renewed > LEASE_SECONDS:
            return False
        if self.host != socket.gethostname():
            return True
        try:
            process = psutil.Process(self.pid)
            is_same = abs(process.create_time() - self.process_started) < 2
            return is_same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


class _Lease:
    """An S3 object that its holder keeps renewing. Every write of it is conditional."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._me = Holder.me()
        self._released = threading.Event()
        self._renewing = threading.Lock()

    def acquire(self) -> None:
        if rival := self._claim():
            raise _in_use(self._folder, rival)
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def confirm(self) -> None:
        # After a long outage the lease has run out, and someone else may have taken it.
        if time.time() - self._me.renewed > LEASE_SECONDS / 2 and (rival := self._claim()):
            raise FatalError(f"{self._folder.location} was taken over by {rival}.")

    def release(self) -> None:
        self._released.set()
        # If S3 cannot be reached, the lease runs out by itself.
        with self._renewing, suppress(RagentaError):
            holder, _ = self._read()
            if holder and holder.token == self._me.token:
                self._folder.delete(LOCK)

    def is_held(self) -> bool:
        holder, _ = self._read()
        return holder is not None and holder.is_alive()

    def _keep_renewing(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(RagentaError):
                self._claim()

    def _claim(self) -> str | None:
        """Take or renew the lease, or else say who has it."""
        with self._renewing:
            if self._released.is_set():
                return "another process"
            holder, version = self._read()
            if holder and holder.token != self._me.token and holder.is_alive():
                return f"process {holder.pid} on {holder.host}"
            renewed = self._me.model_copy(update={"renewed": time.time()})
            condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
            content = renewed.model_dump_json().encode()
            try:
                with self._folder.faults():
                    self._folder.files.pipe_file(self._folder.path(LOCK), content, **condition)
            except RagentaError:
                # Either the condition failed or S3 did. The lease itself tells which.
                holder, current = self._read()
                if current == version:
                    raise
                if not holder or holder.token != self._me.token:
                    return "another process"
            self._me = renewed
            return None

    def _read(self) -> tuple[Holder | None, str | None]:
        with self._folder.faults():
            try:
                version = self._folder.files.info(self._folder.path(LOCK), refresh=True)["ETag"]
            except FileNotFoundError:
                return None, None
        try:
            return Holder.model_validate_json(self._folder.read(LOCK) or b""), version
        except ValidationError:
            return None, version
