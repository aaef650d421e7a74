"""The endpoints that put the board's views together: its status, the causes of trouble, and a critical path."""

from datetime import UTC, datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response

from dbml.monitoring import process_view
from dbml.monitoring.board import read_status
from dbml.monitoring.views import Row, Views, select_from
from dbml.web.lists import Paging, as_page, read_page, shown_columns
from dbml.web.reader import Reading
from dbml.web.schemas import JSON_TYPES, Name, answer, list_of, page_of, row_of, shown_row

SHOWN_HELD_RUNS = 20
RUN = row_of("dbml_board")
CAUSE = row_of("dbml_board", held_runs=list_of(RUN, "The most urgent of the runs that wait behind it."))
STATUS = row_of(
    "dbml_status",
    now_at=JSON_TYPES["time"] | {"description": "The server's clock or, in a simulation, the data's."},
    is_simulated=JSON_TYPES["flag"] | {"description": "True under `dbml demo --serve`."},
    run_counts={"type": "object", "description": "How many runs of the board have each standing."},
    troubled_jobs=list_of(row_of("dbml_health"), "dbml's own jobs that have a problem."),
)

router = APIRouter(tags=["now"])


class OfProcess(Paging):
    process: Name


@router.get("/status", responses=answer(STATUS))
async def status(reader: Reading, request: Request) -> Response:
    """The age of the data, its time zone, and how many runs are in what trouble."""
    demo_problems = request.app.state.demo_problems

    def read(views: Views) -> Row:
        found = shown_row(read_status(views))
        found |= {"now_at": datetime.now(UTC), "is_simulated": demo_problems is not None}
        jobs = list(map(shown_row, found["troubled_jobs"]))
        if found["is_simulated"]:
            # The views go by the wall clock, by which a simulated night is long past.
            found |= {"is_stale": False, "is_forecast_stale": False, "now_at": found["scored_at"] or found["now_at"]}
            player = dict.fromkeys(shown_columns(views, "dbml_health")) | {"job": "demo", "is_failing": True}
            jobs = [job for job in jobs if job["is_failing"]]
            jobs += [player | {"last_error": problem, "problem": problem} for problem in demo_problems]
        standings = select_from("dbml_board", "standing", sa.func.count().label("run_count")).group_by("standing")
        counts = {row["standing"]: row["run_count"] for row in views.rows(standings)}
        return found | {"run_counts": counts, "troubled_jobs": jobs, "problem_count": len(jobs)}

    return await reader.read(read)


@router.get("/causes", responses=answer(page_of(CAUSE)))
async def causes(reader: Reading, paging: Annotated[Paging, Query()]) -> Response:
    """The runs at the root of all trouble, most urgent first, each with what waits behind it."""

    def read(views: Views) -> Row:
        runs = select_from("dbml_board", *shown_columns(views, "dbml_board"))
        roots = select_from("dbml_board", sa.text("coalesce(cause_run_number, run_number)"))
        roots = roots.where(sa.column("standing").not_in(["running", "waiting"]))
        order = sa.text("urgency, held_run_count desc, deadline_at nulls last, process, run_number")
        page = read_page(views, runs.where(sa.column("run_number").in_(roots)).order_by(order), paging)
        held = {cause["run_number"]: cause.setdefault("held_runs", []) for cause in page["items"]}
        order = sa.text("urgency, deadline_at nulls last, process, run_number")
        for run in views.rows(runs.where(sa.column("cause_run_number").in_(held)).order_by(order)):
            if len(behind := held[run["cause_run_number"]]) < SHOWN_HELD_RUNS:
                behind.append(run)
        return page

    return await reader.read(read)


@router.get("/critical-path", responses=answer(page_of(RUN)))
async def critical_path(reader: Reading, asked: Annotated[OfProcess, Query()]) -> Response:
    """From the top of the path down to the process's next run."""

    def read(views: Views) -> Row:
        path = process_view.critical_path(views, shown_columns(views, "dbml_board"), asked.process)
        return as_page(path[asked.offset :], asked)

    return await reader.read(read)
