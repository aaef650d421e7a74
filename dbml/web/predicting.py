"""Endpoints that predict for posted rows, and store nothing."""

import json
from datetime import UTC, datetime
from importlib import import_module
from typing import Annotated

from fastapi import APIRouter, HTTPException, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator

from dbml.database.connection import Database
from dbml.monitoring.views import Row, typed_row
from dbml.web.predictor import Predicting
from dbml.web.schemas import Name, Problem, answer, as_json, row_of, shown_row

MOST_EVENTS = 5000
MOST_COLUMNS = 100
MOST_MEASURE_ROWS = 10_000

router = APIRouter(
    prefix="/predict",
    tags=["predict"],
    responses={
        400: {"model": Problem, "description": "The body is not JSON."},
        403: {"model": Problem, "description": "The server's database role may only read."},
        413: {"model": Problem, "description": "The body is too large."},
        415: {"model": Problem, "description": "The body is not sent as application/json."},
        429: {"model": Problem, "description": "Too many predictions are queued."},
    },
)

Moment = Annotated[AwareDatetime, Field(gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(2100, 1, 1, tzinfo=UTC))]
Cell = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")] | bool | int | float | None


class Event(BaseModel):
    model_config = ConfigDict(extra="forbid")
    occurred_at: Moment
    activity: Name | None = None
    event_type: Name = Field("complete", description="Any spelling that `dbml load` understands.")
    row_count: int | None = Field(None, ge=0, le=10**15)
    attributes: dict[Name, Cell] = Field({}, max_length=MOST_COLUMNS, description="The log's other columns.")

    @field_validator("attributes")
    @classmethod
    def _are_no_fields(cls, attributes: dict[str, Cell]) -> dict[str, Cell]:
        if taken := attributes.keys() & {"process", "case_id", *cls.model_fields}:
            raise ValueError(f"{min(taken)} is a field of its own, and cannot be an attribute")
        return attributes

    def as_row(self) -> dict[str, str | None]:
        cells = self.attributes | self.model_dump(mode="json", exclude={"attributes"})
        return {name: cell if isinstance(cell, str | None) else json.dumps(cell) for name, cell in cells.items()}


class PartialCase(BaseModel):
    model_config = ConfigDict(extra="forbid")
    process: Name
    case_id: Name | None = Field(None, description="It stands in for any stored case of this id.")
    events: list[Event] = Field(min_length=1, max_length=MOST_EVENTS)
    as_of: Moment | None = Field(None, description="By default, the time of the last event.")


class Measure(BaseModel):
    """A row of a measures file: beside these two, a field for each measure."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Name, Cell]
    entity: Name
    occurred_at: Moment


class Measures(BaseModel):
    model_config = ConfigDict(extra="forbid")
    rows: list[Measure] = Field(min_length=1, max_length=MOST_MEASURE_ROWS)


class PostedRisk(BaseModel):
    entity: str
    measured_at: datetime
    probability: float = Field(description="The chance of an incident within the model's horizon.")
    is_flagged: bool
    kinds: dict[str, float] = Field(description="Each kind's probability if there is an incident, likeliest first.")


async def _load(module: str) -> None:
    """A server that only shows the board never loads pandas or ONNX Runtime. Loading them earns no rest."""
    await run_in_threadpool(import_module, module)


@router.post("/case", responses=answer(row_of("dbml_predictions")))
async def predict_case(predictor: Predicting, case: PartialCase) -> Response:
    """The remaining time of a case from its events so far, as a tick would predict it."""
    if len({name for event in case.events for name in event.attributes}) > MOST_COLUMNS:
        raise HTTPException(422, f"The events have too many different attributes. Send at most {MOST_COLUMNS}.")

    await _load("dbml.api.partial_case")

    def predict(database: Database) -> Row:
        from dbml.api.partial_case import predict_partial_case

        row = predict_partial_case(
            database, case.process, [event.as_row() for event in case.events], case.as_of, case.case_id
        )
        return shown_row(typed_row(row)) | {"case_id": case.case_id, "case_key": None, "is_stale": False}

    return as_json(await predictor.run(predict))


@router.post("/incident-risk")
async def predict_incident_risk(predictor: Predicting, measures: Measures) -> list[PostedRisk]:
    """The risk as of each posted row, in order, from the stored history and the posted rows up to it."""
    await _load("dbml.risk.batch")

    def predict(database: Database) -> list[PostedRisk]:
        from dbml.risk.batch import score_batch

        risks = score_batch(database, [row.model_dump(mode="json") for row in measures.rows])
        return [PostedRisk(**vars(risk)) for risk in risks]

    return await predictor.run(predict)
