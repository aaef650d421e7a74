"""POST /api/v1/lineage, where OpenLineage clients send their events."""

import json
import zlib
from datetime import datetime

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import ValidationError

from dbml.sources.limits import MEGABYTE
from dbml.sources.lineage.run_events import EVENT_TYPES, LineageEvent, Record
from dbml.web.guard import LINEAGE_PATH
from dbml.web.receiver import Receiver
from dbml.web.schemas import Problem

# An event with column lineage and a Spark plan can reach a few megabytes.
MOST_EVENT_BYTES = 10 * MEGABYTE
GZIP_FORMAT = 16 + zlib.MAX_WBITS

router = APIRouter()


@router.post(
    LINEAGE_PATH,
    response_class=Response,
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}},
    responses={
        400: {"model": Problem, "description": "It is no OpenLineage event."},
        401: {"model": Problem, "description": "The request lacks the token in DBML_LINEAGE_TOKEN."},
        413: {"model": Problem, "description": "The event is too large."},
        415: {"model": Problem, "description": "It is packed with something other than gzip."},
        503: {"model": Problem, "description": "The event is not stored. Send it again."},
    },
)
async def receive_lineage(request: Request) -> Response:
    """Take one OpenLineage event, and answer once it is stored. Job and dataset events are accepted and ignored."""
    receiver: Receiver = request.app.state.receiver
    await receiver.pace()
    try:
        record = _record(await _body(request))
    except HTTPException as refusal:
        await receiver.store({"refusal": refusal.detail})
        raise
    if record:
        await receiver.store(record)
    return Response()


async def _body(request: Request) -> bytearray:
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "The event is packed in an unknown way. Set the client's compression to gzip.")
    body, sent_bytes = bytearray(), 0
    unpacker = zlib.decompressobj(GZIP_FORMAT) if encoding == "gzip" else None
    async for chunk in request.stream():
        sent_bytes += len(chunk)
        try:
            body += unpacker.decompress(chunk, MOST_EVENT_BYTES + 1 - len(body)) if unpacker else chunk
        except zlib.error:
            raise HTTPException(400, "The event is not the gzip that its Content-Encoding says.") from None
        if max(sent_bytes, len(body)) > MOST_EVENT_BYTES:
            raise HTTPException(413, f"The event is over {MOST_EVENT_BYTES // MEGABYTE} MB. Turn off its large facets.")
    return body


def _record(body: bytearray) -> Record | None:
    """No refusal repeats what was sent, since refusals are stored."""
    try:
        event = LineageEvent.model_validate(json.loads(body))
    except ValidationError as error:
        fault = error.errors()[0]
        raise HTTPException(400, f"{'.'.join(map(str, fault['loc'])) or 'The event'}: {fault['msg']}.") from None
    except ValueError, RecursionError:
        raise HTTPException(400, "The event is not valid JSON.") from None
    if event.is_ignored:
        return None
    if not event.run or not event.job:
        raise HTTPException(400, "A run event needs both run and job.")
    if event.type and event.type not in EVENT_TYPES:
        raise HTTPException(400, f"eventType must be one of {', '.join(EVENT_TYPES)}.")
    try:
        return event.record() | {"time": datetime.fromisoformat(event.time).isoformat()}
    except ValueError:
        raise HTTPException(400, "eventTime must be a time such as 2024-03-04T01:30:00Z.") from None
