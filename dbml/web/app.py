"""The web application: the API under /api, its description at /openapi.json, and the page at /."""

import mimetypes
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import DBAPIError
from starlette.routing import Route

from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.web import board, lineage, lists, predicting
from dbml.web.guard import Guard
from dbml.web.predictor import Predictor
from dbml.web.reader import Reader
from dbml.web.receiver import Receiver
from dbml.web.schemas import Problem, view_schemas

SHOWN_FAULTS = 3
REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"model": Problem, "description": "The server has a token, and the request lacks it."},
    422: {"model": Problem, "description": "The request cannot be used."},
    503: {"model": Problem, "description": "The database does not answer."},
}


class DescribedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The views' columns take a moment to find, so they wait until somebody asks."""
        description = super().openapi()
        description["components"]["schemas"] |= view_schemas()
        return description


def create_app(
    database: Database,
    *,
    token: str | None = None,
    receiver: Receiver | None = None,
    demo_problems: list[str] | None = None,
) -> FastAPI:
    """With `demo_problems`, the page says that it is simulated, goes by the latest tick's clock, and shows them."""
    app = DescribedApp(
        title="dbml",
        version=version("dbml-forecast"),
        summary="When each job chain will finish, how sure that is, and what looks wrong. Times are UTC.",
        # Both would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        lifespan=receiver.lifespan if receiver else None,
        exception_handlers={RequestValidationError: _bad_request, DBAPIError: _database_down},
    )
    app.state.reader = Reader(database)
    app.state.predictor = Predictor(database)
    app.state.demo_problems = demo_problems
    # The guard checks the token. This only puts it in the description.
    described_token = [Depends(HTTPBearer(auto_error=False))] if token else []
    for part in (board, lists, predicting):
        app.include_router(part.router, prefix="/api", dependencies=described_token, responses=REFUSALS)
    if receiver:
        app.state.receiver = receiver
        app.include_router(lineage.router)

    # Windows may have scripts registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    page = StaticFiles(directory=str(files("dbml.web") / "static"), html=True)
    app.routes.append(Route("/", page, methods=["GET"]))
    app.mount("/static", GZipMiddleware(page))
    app.mount("/plotly", GZipMiddleware(StaticFiles(packages=[("plotly", "package_data")]), compresslevel=1))
    app.add_middleware(Guard, token=token, lineage_token=receiver.token if receiver else None)
    return app


async def _bad_request(_: Request, error: RequestValidationError) -> JSONResponse:
    """Unlike FastAPI's own answer, this does not repeat the input, which may be large or no valid text."""
    faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:SHOWN_FAULTS]]
    return JSONResponse({"detail": "; ".join(faults).encode(errors="replace").decode()}, 422)


async def _database_down(_: Request, error: DBAPIError) -> JSONResponse:
    return JSONResponse({"detail": describe(error)}, 503)
