"""Runs a command in namespaces of its own: a network with only loopback, and private mounts."""

import fcntl
import functools
import os
import shutil
import socket
import struct
import subprocess
import sys

_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def isolated(*command):
    """The command line that does so. Its process becomes the command's, and keeps its id."""
    return [*_UNSHARE, sys.executable, "-P", __file__, *map(str, command)]


@functools.cache
def can_isolate():
    if not shutil.which("unshare"):
        return False
    return subprocess.run(isolated("true"), capture_output=True).returncode == 0


if __name__ == "__main__":
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    os.execvp(sys.argv[1], sys.argv[1:])
