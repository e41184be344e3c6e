"""On an editable install, links each layer into ragenta/, where a wheel has a copy of it.

The links are not in git, because they would break in a zip and on Windows.
"""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LAYERS = ("flows", "tasks", "workers", "schemas")


class LinkLayers(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            return
        for layer in LAYERS:
            link = Path(self.root, "ragenta", layer)
            if link.is_dir():
                continue
            link.unlink(missing_ok=True)
            if sys.platform == "win32":
                import _winapi

                # Unlike a symbolic link, a junction needs no privilege.
                _winapi.CreateJunction(str(Path(self.root, layer)), str(link))
            else:
                link.symlink_to(Path("..", layer))
