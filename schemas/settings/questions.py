"""Where the questions are in a question file."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from ragenta.schemas.settings.base import OPERATIONAL, SettingsGroup

# A sheet may be called 2024. A run need not compare these: its input's hash covers them.
_Name = Annotated[str, Field(coerce_numbers_to_str=True)]


class QuestionSettings(SettingsGroup):
    sheet: Annotated[_Name | None, OPERATIONAL] = Field(
        None,
        description="A workbook's sheet, or several with commas between. "
        "Default: every visible one that has questions.",
    )
    question_column: Annotated[_Name | None, OPERATIONAL] = Field(
        None, description="The questions' column, by its header or its letter. Default: found."
    )
    id_column: Annotated[_Name | None, OPERATIONAL] = Field(
        None,
        description="The ids' column, by its header or its letter, or `none` to number the "
        "questions. Default: found.",
    )

    def or_those_of(self, recorded: Mapping[str, Any]) -> "QuestionSettings":
        """These, with a run's recorded settings in the place of any that are not set."""
        names = QuestionSettings.model_fields
        return QuestionSettings(
            **{name: getattr(self, name) or recorded.get(name) for name in names}
        )
