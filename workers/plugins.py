"""A user's own engine, encoder, step or retriever, named in the settings as `module:Class`."""

import hashlib
import pkgutil
import re
from pathlib import Path
from typing import Any

from ragenta.schemas.errors import InputError


def is_plugin(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:\w+", name) is not None


def load_plugin(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot load {name}: {error}.") from None


def with_source_hash(name: str) -> str:
    """The name and, for a plug-in, a hash of its module's file."""
    file = is_plugin(name) and getattr(load_plugin(name.partition(":")[0]), "__file__", None)
    return f"{name}@{hashlib.sha256(Path(file).read_bytes()).hexdigest()[:12]}" if file else name
