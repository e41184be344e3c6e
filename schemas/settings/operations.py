"""How a run is spread out and kept going."""

from typing import Annotated

from pydantic import Field

from ragenta.schemas.settings.base import OPERATIONAL, SettingsGroup


class OperationSettings(SettingsGroup):
    replicas: Annotated[int | None, OPERATIONAL] = Field(
        None, ge=1, description="Engine actors. Default: one per GPU."
    )
    ray_address: Annotated[str | None, OPERATIONAL] = Field(
        None, description="An existing Ray cluster. Default: a private one on this machine."
    )
    shard_size: Annotated[int | None, OPERATIONAL] = Field(
        None, ge=1, description="Questions per shard."
    )
    limit: int | None = Field(None, ge=1, description="Only the first N questions.")
    deadline: Annotated[str | None, OPERATIONAL] = Field(
        None, description="End within this time, such as `2h`, with a record for every question."
    )
    overwrite: Annotated[bool, OPERATIONAL] = Field(
        False, description="Replace a run that was made from other input or settings."
    )
