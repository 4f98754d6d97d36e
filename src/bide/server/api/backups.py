import tempfile
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from bide.errors import StorageFailed
from bide.runtime import backups
from bide.server.access import Operator
from bide.server.bodies import FILE, Body
from bide.shapes import Restored

router = APIRouter(tags=["backups"])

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
