"""All settings, in one flat namespace. `loading.load_settings` reads them from their sources."""

from typing import Any

from ragenta.schemas.settings.base import OPERATIONAL
from ragenta.schemas.settings.engine import EngineSettings
from ragenta.schemas.settings.method import MethodSettings
from ragenta.schemas.settings.operations import OperationSettings
from ragenta.schemas.settings.questions import QuestionSettings
from ragenta.schemas.settings.search import SearchSettings


class Settings(OperationSettings, QuestionSettings, EngineSettings, SearchSettings, MethodSettings):
    def deciding(self) -> dict[str, Any]:
        """The settings that can change an answer."""
        fields = Settings.model_fields.items()
        operational = {name for name, field in fields if OPERATIONAL in field.metadata}
        return self.model_dump(mode="json", exclude=operational)
