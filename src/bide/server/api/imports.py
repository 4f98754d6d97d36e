import re
import shutil
import tempfile
import threading
from collections.abc import AsyncIterable, AsyncIterator, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from bide.errors import StorageFailed, Unavailable
from bide.faculties.memory import batches
from bide.presence import Presence
from bide.presence.models import OnProgress
from bide.server import streams
from bide.server.access import Admin, Who, WriteMemory
from bide.server.problems import MAX_UPLOAD_BYTES

router = APIRouter(tags=["import and export"])

T = TypeVar("T")

_FILE: dict[str, Any] = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


@router.post(
    "/imports",
    response_class=Response,
    responses=streams.EVENT_STREAM,
    max_body_size=MAX_UPLOAD_BYTES,
    openapi_extra={"requestBody": _FILE},
)
async def import_memory(
    request: Request,
    presence: WriteMemory,
    caller: Who,
    name: Annotated[str, Query(description="The file's, which can date a Markdown note")] = "upload",
    preview: bool = False,
    user: Annotated[str | None, Query(description="Whose, in a mem0 dump of several users")] = None,
    use_model: Annotated[bool, Query(description="Lets the compactor's route spend tokens on it")] = False,
    standing: Annotated[bool, Query(description="Keeps a bide export's instructions standing")] = False,
) -> Response:
    """The body is one file or zip. Gives `progress` events, then `done` with the report, or `error`.

    If the client leaves, the import stops. Sending the same file again finishes it.
    """
    if standing:
        caller.require("admin")
    path = await _receive(request, presence, name)
    abandoned = threading.Event()

    def run(on_progress: OnProgress) -> dict[str, Any]:
        def go_on(label: str, done: int, total: int) -> None:
            if abandoned.is_set():
                raise Unavailable("The import was stopped.", "Send the same file again to finish it.")
            on_progress(label, done, total)

        try:
            options = {"preview": preview, "user": user, "embedded": not use_model, "standing": standing}
            return asdict(batches.import_file(presence, path, go_on, **options))
        finally:
            shutil.rmtree(path.parent)

    response = streams.progress_stream(lambda on_progress: presence.parts.imports.submit(run, on_progress))
    response.body_iterator = _until(response.body_iterator, abandoned)
    return response


@router.get("/export", response_class=Response, responses={200: _FILE})
def export_memory(presence: Admin, format: str = "bide") -> Response:
    """The whole memory as one file. Only the `bide` format keeps tiers, timers and history."""
    with _explained(), ExitStack() as unless_sent:
        file = unless_sent.enter_context(tempfile.TemporaryFile(dir=_uploads(presence)))
        presence.memory.export_to(file, format=format)
        unless_sent.pop_all()

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(2**20):
                yield chunk

    return StreamingResponse(chunks(), media_type="application/octet-stream")


async def _until(chunks: AsyncIterable[T], ended: threading.Event) -> AsyncIterator[T]:
    try:
        async for chunk in chunks:
            yield chunk
    finally:
        ended.set()


async def _receive(request: Request, presence: Presence, name: str) -> Path:
    with _explained(), ExitStack() as unless_whole:
        folder = tempfile.mkdtemp(dir=_uploads(presence))
        unless_whole.callback(shutil.rmtree, folder)
        path = Path(folder, re.sub(r"[^\w. -]", "_", name)[-60:].lstrip(". ") or "upload")
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        unless_whole.pop_all()
    return path


def _uploads(presence: Presence) -> Path:
    presence.parts.home.uploads.mkdir(mode=0o700, exist_ok=True)
    return presence.parts.home.uploads


@contextmanager
def _explained() -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise StorageFailed(
            f"The daemon cannot hold the file: {error.strerror}.", "Memory is unchanged. Free some space."
        ) from error
