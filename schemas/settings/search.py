"""Where passages come from."""

from pydantic import Field

from ragenta.schemas.settings.base import SettingsGroup


class SearchSettings(SettingsGroup):
    corpus: str | None = Field(None, description="Documents to search. Indexed on first use.")
    index: str | None = Field(None, description="An index built by `ragenta index`.")
    alpha: float = Field(0.65, ge=0, le=1, description="Weight of the dense side.")
    top_k: int = Field(20, ge=1, le=1000, description="Passages retrieved for a question.")
    embedder: str = Field("intfloat/e5-small-v2", description="The dense side's model.")
