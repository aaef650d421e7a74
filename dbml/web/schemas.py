"""What requests and answers are made of. A row is described by the same file as its view's columns."""

import re
from functools import cache
from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from dbml.database.ddl import NAME_LENGTH
from dbml.database.statements import report_names
from dbml.monitoring.views import ColumnType, Row, column_type

type Schema = dict[str, Any]

# No stored name holds a NUL, and PostgreSQL cannot be asked for one.
Name = Annotated[str, Field(min_length=1, max_length=NAME_LENGTH, pattern=r"^[^\x00]*$")]

# Answers are in UTC, and leave out a model's long JSON.
UNSHOWN_COLUMNS = re.compile(r".*_local|metrics|settings")
JSON_TYPES: dict[ColumnType, Schema] = {
    "time": {"type": ["string", "null"], "format": "date-time"},
    "date": {"type": ["string", "null"], "format": "date"},
    "flag": {"type": ["boolean", "null"]},
    "real": {"type": ["number", "null"]},
    "whole": {"type": ["integer", "null"]},
    "text": {"type": ["string", "null"]},
}


class Problem(BaseModel):
    detail: str = Field(description="The thing, the cause and the fix.")


def is_shown(column: str) -> bool:
    return not UNSHOWN_COLUMNS.fullmatch(column)


def shown_row(row: Row) -> Row:
    return {name: cell for name, cell in row.items() if is_shown(name)}


def as_json(content: object) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")


def answer(schema: Schema) -> dict[int | str, Any]:
    return {200: {"content": {"application/json": {"schema": schema}}}}


def row_of(view: str, **more: Schema) -> Schema:
    row = {"$ref": f"#/components/schemas/{view}"}
    return {"allOf": [row, {"properties": more, "required": list(more)}]} if more else row


def list_of(item: Schema, description: str) -> Schema:
    return {"type": "array", "items": item, "description": description}


def page_of(item: Schema) -> Schema:
    next_offset = JSON_TYPES["whole"] | {"description": "The offset of the next page; null on the last."}
    parts = {"items": list_of(item, "The rows of this page."), "next_offset": next_offset}
    return {"type": "object", "properties": parts, "required": list(parts)}


@cache
def view_schemas() -> dict[str, Schema]:
    from dbml.database.catalog import relations

    schemas = {}
    for view in (relation for relation in relations() if relation.name in report_names()):
        columns = {
            name: JSON_TYPES[column_type(name)] | {"description": text}
            for name, text in shown_row(view.columns).items()
        }
        schemas[view.name] = {"type": "object", "description": view.description, "properties": columns}
        schemas[view.name]["required"] = list(columns)
    return schemas
