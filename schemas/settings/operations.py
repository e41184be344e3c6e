"""How a run is spread out and kept going."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ragenta.schemas.settings.base import OPERATIONAL, SettingsGroup

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?)?|m(?:in)?|s(?:ec)?)\s*")


def parse_duration(text: str) -> float:
    """Seconds in a text such as `90s` or `1h30m`."""
    seconds = sum(float(amount) * _UNITS[unit[0]] for amount, unit in _AMOUNT.findall(text.lower()))
    if not seconds or _AMOUNT.sub("", text.lower()):
        raise ValueError("give a length of time with its unit, such as 90s, 45m, 2h or 1h30m")
    return seconds


def _is_duration(text: str) -> str:
    parse_duration(text)
    return text


Duration = Annotated[str, Field(max_length=64), AfterValidator(_is_duration)]


class OperationSettings(SettingsGroup):
    replicas: Annotated[int | None, OPERATIONAL] = Field(
        None,
        ge=1,
        le=1024,
        description="Engine actors. Default: one per GPU or tensor-parallel group, or else one.",
    )
    ray_address: Annotated[str | None, OPERATIONAL] = Field(
        None,
        description="An existing Ray cluster: `auto` or `HOST:PORT`. "
        "Default: RAY_ADDRESS, or else a private Ray on this machine.",
    )
    shard_size: Annotated[int | None, OPERATIONAL] = Field(
        None,
        ge=1,
        le=10_000,
        description="Questions saved together. Default: a fiftieth of the file, from 4 to 128.",
    )
    concurrency: Annotated[int | None, OPERATIONAL] = Field(
        None,
        ge=1,
        le=10_000,
        description="Questions that one replica works on at once. Default: by engine, 8 to 256.",
    )
    each: Literal["document", "folder"] | None = Field(
        None, description="Ask every question of each `document`, or of each top `folder`."
    )
    limit: int | None = Field(None, ge=1, description="Only the first N questions.")
    deadline: Annotated[Duration | None, OPERATIONAL] = Field(
        None, description="End within this time, such as `2h`, with a record for every question."
    )
    overwrite: Annotated[bool, OPERATIONAL] = Field(
        False, description="Replace a run that was made from other input or settings."
    )
    max_failed_share: Annotated[float, OPERATIONAL] = Field(
        0.05, ge=0, le=1, description="With more failed questions, Prefect's flow run is failed."
    )
    max_restarts: Annotated[int, OPERATIONAL] = Field(
        10,
        ge=0,
        le=1000,
        description="Times that a replica is replaced, with no shard saved in between.",
    )
    start_timeout: Annotated[Duration, OPERATIONAL] = Field(
        "1h", description="Time for a replica to find a machine, download and load its models."
    )
    call_timeout: Annotated[Duration, OPERATIONAL] = Field(
        "15m", description="A replica or search task that answers nothing for so long is replaced."
    )
    outage_limit: Annotated[Duration, OPERATIONAL] = Field(
        "10m", description="How long to wait for S3, a search service or a model server."
    )
