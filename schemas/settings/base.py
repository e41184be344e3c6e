"""What every group of settings shares."""

from pydantic import BaseModel, ConfigDict

# Annotates a setting that cannot change an answer, so that a run may resume with another value.
OPERATIONAL = "operational"


class SettingsGroup(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
