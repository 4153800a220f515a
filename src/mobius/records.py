"""The base of every record that is stored or sent, and the records that several layers share."""

import json
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["continue", "done", "blocked"]


class Record(BaseModel):
    # Building validators on first use keeps start-up quick.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def json_bytes(record: BaseModel) -> bytes:
    """An agent's output may hold half of a surrogate pair, on which `model_dump_json` would fail."""
    return json.dumps(record.model_dump(), ensure_ascii=False).encode(errors="replace")


class Usage(Record):
    """What one call of an agent spent. None means unknown, which is not zero."""

    cost: float | None = Field(default=None, ge=0)
    """US dollars."""
    tokens: int | None = Field(default=None, ge=0)
    estimated: bool = False
    """The tokens were counted from the length of the prompt and the answer."""
