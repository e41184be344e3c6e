"""A user's own engine or encoder, named in the settings as `module:Class`."""

import pkgutil
import re
from typing import Any

from ragenta.schemas.errors import InputError


def is_plugin(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:\w+", name) is not None


def load_plugin(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot load {name}: {error}.") from None
