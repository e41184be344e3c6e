"""A flag beats a RAGENTA_* variable, which beats the settings file, which beats the preset."""

import difflib
import os
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

import fsspec
import yaml
from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings

DEFAULT_FILE = "config.yaml"
_PREFIX = "RAGENTA_"
# Every pod gets these for a Service whose name is, or starts with, `ragenta`.
_FROM_KUBERNETES = re.compile(
    r"\w+_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)(_(PROTO|PORT|ADDR))?)?)"
)


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)


def load_settings(config: str | os.PathLike[str] | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given. `config` is a file, or the name of a shipped one."""
    given = {name: value for name, value in flags.items() if value is not None}
    values: dict[str, Any] = {}
    for source in (_read_file(config), _read_variables(), given):
        if source.get("corpus") or source.get("index"):
            # Both name the one source of passages, so either overrides the other.
            values |= {"corpus": None, "index": None}
        values |= {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in source.items()
        }
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(map(_explain, error.errors()))) from None


def _read_file(config: str | os.PathLike[str] | None) -> dict[str, Any]:
    if config is None and not Path(DEFAULT_FILE).is_file():
        return {}
    location = os.fspath(config or DEFAULT_FILE)
    shipped = files("ragenta.schemas.settings") / "competitions" / f"{location}.yaml"
    if not Path(location).is_file() and shipped.is_file():
        location = str(shipped)
    try:
        with fsspec.open(location, "rb", expand=False) as stream:
            content = yaml.safe_load(stream) or {}
    except OSError as error:
        raise InputError(f"Cannot read settings from {location}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        where = f"{location}, line {mark.line + 1}" if mark else location
        raise InputError(f"{where}: not valid YAML.") from None
    if not isinstance(content, dict):
        raise InputError(f"{location} must hold lines of `setting: value`.")
    return {str(name).lower().replace("-", "_"): value for name, value in content.items()}


def _read_variables() -> dict[str, Any]:
    for variable in os.environ:
        name = variable.removeprefix(_PREFIX).lower()
        is_known = name in Settings.model_fields or _FROM_KUBERNETES.fullmatch(variable)
        if variable.startswith(_PREFIX) and not is_known:
            raise InputError(f"{variable}: {_unknown(name)}")
    try:
        return EnvSettingsSource(_Variables)()
    except SettingsError as error:
        raise InputError(f"A {_PREFIX}* variable is not valid JSON: {error}.") from None


def _explain(error: Mapping[str, Any]) -> str:
    """Never repeats the value, which may be a secret."""
    path = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"Setting {path}: {_unknown(str(error['loc'][-1]))}"
    message = error["msg"].removeprefix("Value error, ")
    return f"Setting {path}: {message}" if path else message


def _unknown(name: str) -> str:
    nearest = difflib.get_close_matches(name, _known_names(Settings), n=1, cutoff=0)
    return f"unknown. The nearest known one is {nearest[0]}."


def _known_names(annotation: Any) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return set(fields).union(*(_known_names(field.annotation) for field in fields.values()))
    return set().union(*map(_known_names, get_args(annotation)))
