"""The endpoints that each give a page of one report view."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, create_model

from dbml.monitoring.process_view import touching
from dbml.monitoring.views import Condition, Row, Views
from dbml.web.reader import Reading
from dbml.web.schemas import Name, answer, is_shown, page_of, row_of

Standing = Literal["stopped", "late", "at_risk", "held_up", "flagged", "running", "waiting"]
RunState = Literal[
    "waiting", "waiting_for_file", "overdue", "blocked_upstream", "running", "blocked", "failed", "abandoned"
]
# A parameter that is not here takes a name.
PARAMETERS: dict[str, Any] = {
    "state": (RunState | None, None),
    "standing": (Standing | None, None),
    "status": (Literal["active", "retired", "rejected"] | None, None),
    "is_next": (bool | None, Field(None, description="True keeps each process's first run.")),
    "has_deadline": (bool | None, Field(None, description="True keeps the steps that have a deadline.")),
    "behind": (Name | None, Field(None, description="Keeps the runs that a run of this process holds up.")),
    "kinds": (int, Field(1, ge=1, le=1000, description="How many of the likeliest kinds get a row each.")),
}

router = APIRouter(tags=["views"])


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=1_000_000_000)


def shown_columns(views: Views, view: str) -> list[str]:
    return list(filter(is_shown, views.columns(view)))


def read_page(views: Views, query: sa.Select[Any], paging: Paging) -> Row:
    """One row more than the page holds tells whether another follows, without counting them all."""
    return as_page(views.rows(query.offset(paging.offset).limit(paging.limit + 1)), paging)


def as_page(rows: list[Row], paging: Paging) -> Row:
    """`rows` start at the offset."""
    next_offset = paging.offset + paging.limit if len(rows) > paging.limit else None
    return {"items": rows[: paging.limit], "next_offset": next_offset}


def _add(path: str, view: str, summary: str, needs: str = "", may: str = "", search: str = "", where: str = "") -> None:
    """It `needs` some parameters and `may` have others. `search` names the columns that a search looks in."""
    parameters: dict[str, Any] = dict.fromkeys(needs.split(), (Name, ...))
    parameters |= {name: PARAMETERS.get(name, (Name | None, None)) for name in may.split()}
    if search:
        parameters["search"] = (Name | None, Field(None, description=f"Part of {' or '.join(search.split())}."))
    request = create_model(path, __base__=Paging, **parameters)
    # Any other parameter is a column's value.
    conditions: dict[str, Callable[[Any], Condition]] = {
        "search": lambda part: sa.or_(
            *(sa.column(name, sa.String).icontains(part, autoescape=True) for name in search.split())
        ),
        "has_deadline": lambda has: sa.text("deadline_at is not null" if has else "deadline_at is null"),
        "behind": lambda process: sa.column("cause_process") == process,
        "kinds": lambda count: sa.func.coalesce(sa.column("kind_rank"), 1) <= count,
    }
    if view == "dbml_dependency_states":
        conditions["process"] = touching

    async def endpoint(reader: Reading, asked: Annotated[request, Query()]) -> Response:  # type: ignore[valid-type]
        given = {name: value for name, value in vars(asked).items() if name in parameters and value is not None}
        met = [conditions[name](given.pop(name)) for name in conditions if name in given]
        met += [sa.text(where)] if where else []
        return await reader.read(
            lambda views: read_page(views, views.query(view, shown_columns(views, view), *met, **given), asked)
        )

    name, responses = path.replace("-", "_"), answer(page_of(row_of(view)))
    router.get(f"/{path}", name=name, description=summary, responses=responses)(endpoint)


_add(
    "board",
    "dbml_board",
    "Each run that is open or due within a day, trouble first. `state=waiting_for_file` lists the missing files.",
    may="process case_id state standing is_next behind",
    search="process case_id cause_process",
)
_add(
    "ended-cases",
    "dbml_ended_cases",
    "The cases that ended in the day before the latest tick: failed ones, late ones, then the rest, latest first.",
    may="process",
    search="process case_id",
)
_add("predictions", "dbml_predictions", "The remaining time and delay of each open case.", may="process case_id")
_add("dependencies", "dbml_dependency_states", "The graph's edges, or those that touch a process.", may="process")
_add(
    "step-forecast",
    "dbml_step_forecast",
    "The steps yet to end in open runs, and those with a deadline in coming runs, each with its ETA.",
    may="process case_id has_deadline",
    search="process activity",
)
_add("step-dependencies", "dbml_step_dependencies", "Which steps wait for which, with the evidence.", may="process")
_add("health", "dbml_health", "dbml's own jobs, failing ones first.")

_add("processes", "dbml_process_summary", "Every process, by name.", may="process", search="process")
_add("profiles", "dbml_process_profiles", "A run's usual length: on a typical day, then by weekday.", may="process")
_add("weekdays", "dbml_weekday_stats", "The mean length of a run on each day of the week.", may="process")
_add("runs", "dbml_runs", "Runs with an outcome, latest first.", "process", "case_id", where="outcome <> 'pending'")
_add("cases", "dbml_cases", "The cases of a process, latest first.", needs="process", may="case_id")
_add("steps", "dbml_step_progress", "A case's steps beside their usual times, then those to come.", "process case_id")
_add("next-steps", "dbml_next_steps", "The likeliest next steps of each open case.", may="process case_id")
_add("prediction-history", "dbml_prediction_history", "What each tick predicted, latest first.", "process case_id")
_add("anomalies", "dbml_anomalies", "Flags, latest first.", may="process case_id")

_add("incident-risk", "dbml_incident_risk", "Entities, highest risk first.", may="entity kinds", search="entity")
_add("failure-risk", "dbml_failure_risk", "Steps, highest risk first.", may="process kinds", search="process activity")
_add("risk-groups", "dbml_risk_groups", "The incidents of the entities that are acted on, and of the control group.")

_add("models", "dbml_models", "Every registered model with the figures of its training, latest first.", may="status")
_add("accuracy", "dbml_accuracy", "The error and coverage of live predictions, beside the baseline's.", may="process")
_add("drift", "dbml_drift", "Each task's latest drift check, with what has drifted first.", where="is_latest = 1")
_add("retrainings", "dbml_retrainings", "Why each automatic training ran, and what came of it, latest first.")
