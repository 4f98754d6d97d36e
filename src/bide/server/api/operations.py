"""What the operator asks of the daemon as a whole: its health, its metrics and its backups."""

import secrets
import tempfile
from typing import Annotated, Literal
from urllib.parse import unquote

import sqlalchemy as sa
from fastapi import Header, Request, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from bide.errors import ScopeMissing, StorageFailed, Unavailable
from bide.runtime import backups
from bide.server.access import Daemon, Operator
from bide.server.api import FILE, Body, subject
from bide.server.gate import bearer
from bide.shapes import Restored

probes = subject("operations", "")


class Health(TypedDict):
    status: Literal["ok"]


@probes.get("/health")
def get_health(daemon: Daemon) -> Health:
    """Needs no key. It fails while the database is out of reach."""
    try:
        daemon.runtime.database.rows(sa.select(1))
    except StorageFailed:
        # The cause names the database, which is nothing to tell a caller without a key.
        raise Unavailable("The database is out of reach.", "`bide doctor` says why.") from None
    return {"status": "ok"}


@probes.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
    openapi_extra={"security": [{"HTTPBearer": []}]},
)
def get_metrics(daemon: Daemon, request: Request) -> Response:
    """For the operator's key, or the one in secrets/metrics.key, which opens nothing else."""
    key = bearer(request.headers)
    made_for_it = secrets.compare_digest(key.encode(), daemon.metrics_key.encode())
    if not made_for_it and daemon.keys.authenticate(key).presence_id is not None:
        raise ScopeMissing("A presence's key does not open the metrics.", "Use secrets/metrics.key.")
    stored = CollectorRegistry()
    for reading in daemon.runtime.readings():
        Gauge(f"bide_{reading.name}", reading.meaning, registry=stored).set(reading.value)
    text = generate_latest(daemon.runtime.metrics.registry) + generate_latest(stored)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


router = subject("backups")

MAX_BACKUP_BYTES = 2**40


class BackupRequest(Body):
    passphrase: str
    without_lost_keys: bool = Field(default=False, description="Go on although a wallet's key does not open")


@router.post("/backup", response_class=Response, responses={200: FILE})
def back_up(body: BackupRequest, daemon: Operator) -> Response:
    """Every presence with its memory, thread, intents, space, wallet and keys, under the passphrase."""
    chunks = backups.back_up(daemon.runtime, body.passphrase, without_lost_keys=body.without_lost_keys)
    return StreamingResponse(chunks, media_type="application/octet-stream")


@router.post("/restore", max_body_size=MAX_BACKUP_BYTES, openapi_extra={"requestBody": FILE})
async def restore_backup(
    request: Request,
    daemon: Operator,
    bide_passphrase: Annotated[str, Header(description="The backup's, percent-encoded")] = "",
) -> Restored:
    """The body is a backup. A daemon that holds any data refuses it."""
    try:
        with tempfile.TemporaryFile(dir=daemon.runtime.home.path) as file:
            async for chunk in request.stream():
                file.write(chunk)
            file.seek(0)
            return await run_in_threadpool(backups.restore, daemon.runtime, file, unquote(bide_passphrase))
    except OSError as error:
        raise StorageFailed(
            f"The daemon cannot hold the backup: {error.strerror}.", "Nothing was changed. Free some space."
        ) from error
