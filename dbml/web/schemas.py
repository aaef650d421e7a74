"""What every answer is made of. A row of a report view is described by the same file as the views' columns."""

import tomllib
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from dbml.database.statements import SQL_ROOT

# SQLite and Oracle give UTC without saying so.
Time = Annotated[datetime, AfterValidator(lambda at: at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC))]


@cache
def _descriptions() -> dict[str, Any]:
    return tomllib.loads((SQL_ROOT / "descriptions.toml").read_text(encoding="utf-8"))


def _describe_columns(schema: dict[str, Any], row: type[Row]) -> None:
    written = _descriptions()["columns"] | _descriptions()["own"].get(row.view, {})
    schema.setdefault("description", f"A row of {row.view}.")
    for name, column in schema["properties"].items():
        column.setdefault("description", written.get(name, ""))


class Row(BaseModel):
    model_config = ConfigDict(json_schema_extra=_describe_columns, protected_namespaces=())
    view: ClassVar[str]


class Page[Item](BaseModel):
    items: list[Item]
    next_offset: int | None = Field(description="The offset of the next page; null on the last.")


class Problem(BaseModel):
    detail: str = Field(description="The thing, the cause and the fix.")
