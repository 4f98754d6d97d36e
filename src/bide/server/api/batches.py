"""Changes to many notes at once, which can be previewed and undone: compactions and imports."""

import re
import shutil
import tempfile
import threading
from collections.abc import AsyncIterable, AsyncIterator, Generator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Query, Request, Response
from pydantic import Field

from bide.clock import stamp
from bide.errors import StorageFailed, Unavailable
from bide.memory import CompactionDecision, CompactionDiff
from bide.presence import Presence, batches
from bide.presence.models import OnProgress
from bide.server import streams
from bide.server.access import Admin, Daemon, ReadMemory, Who, WriteMemory
from bide.server.api import FILE, Body, subject
from bide.server.idempotency import atomic
from bide.server.problems import MAX_UPLOAD_BYTES
from bide.server.views import all_shown
from bide.settings import Home
from bide.shapes import Compaction, DecisionInfo, Undone
from bide.shapes.page import ImportInfo, NotePage

compactions = subject("compaction")


class CompactionRequest(Body):
    preview: bool = False
    policy: Annotated[
        dict[str, Any] | None, Field(description="Overrides fields of the presence's policy")
    ] = None


class UndoRequest(Body):
    id: str | None = Field(default=None, description="A compaction's or an import's. By default, the latest")
    preview: bool = Field(default=False, description="Says what would be undone, and changes nothing")


@compactions.post("/compactions")
def compact(body: CompactionRequest, presence: ReadMemory, caller: Who) -> Compaction:
    """A decision, with its reason, for every live note. Unless it is a preview, it needs `memory:write`."""
    if not body.preview:
        caller.require("memory:write")
    diff = (batches.preview if body.preview else batches.compact)(presence, body.policy)
    return _compaction(presence, diff, applied=not body.preview)


@compactions.post("/compactions/{id}/apply")
@atomic
def apply_compaction(id: str, presence: ReadMemory, _: WriteMemory) -> Compaction:
    """Applies a preview exactly, or refuses if memory has changed since."""
    return _compaction(presence, batches.apply(presence, id), applied=True)


@compactions.post("/undo")
@atomic
def undo(body: UndoRequest, presence: WriteMemory) -> Undone:
    """Reverses a compaction or an import."""
    return batches.undo(presence, body.id, preview=body.preview)


def _compaction(presence: Presence, diff: CompactionDiff, *, applied: bool) -> Compaction:
    def infos(decisions: list[CompactionDecision]) -> list[DecisionInfo]:
        return [
            {
                "memory_id": decision.memory_id,
                "key": decision.key,
                "note": decision.content,
                "reason": decision.reason,
                "score_before": decision.score_before,
                "related_memory_ids": decision.related_memory_ids,
                "resulting_memory_id": decision.resulting_memory_id,
            }
            for decision in decisions
        ]

    return {
        "id": diff.id,
        "applied": applied,
        "summary": diff.summary,
        "stats": asdict(diff.stats),
        "created": all_shown(presence, diff.created),
        "kept": infos(diff.kept),
        "merged": infos(diff.merged),
        "discarded": infos(diff.discarded),
    }


imports = subject("import and export")

T = TypeVar("T")


@imports.post(
    "/imports",
    response_class=Response,
    responses=streams.EVENT_STREAM,
    max_body_size=MAX_UPLOAD_BYTES,
    openapi_extra={"requestBody": FILE},
)
async def import_memory(
    request: Request,
    presence: WriteMemory,
    daemon: Daemon,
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
    path = await _receive(request, daemon.runtime.home, name)
    abandoned = threading.Event()

    def run(on_progress: OnProgress) -> dict[str, Any]:
        def go_on(done: int, total: int) -> None:
            if abandoned.is_set():
                raise Unavailable("The import was stopped.", "Send the same file again to finish it.")
            on_progress("Importing", done, total)
            daemon.runtime.engine.give_way()

        try:
            report = presence.memory.import_from(
                path, preview=preview, user=user, on_progress=go_on, embedded=not use_model, standing=standing
            )
            return asdict(report)
        finally:
            shutil.rmtree(path.parent)

    response = streams.progress_stream(lambda on_progress: daemon.runtime.imports.submit(run, on_progress))
    response.body_iterator = _until(response.body_iterator, abandoned)
    return response


@imports.get("/imports")
def list_imports(presence: ReadMemory) -> list[ImportInfo]:
    """The imports that can be undone, the latest first."""
    return [
        {"id": past.id, "at": stamp(past.at), "file": past.file, "notes": past.notes, "turns": past.turns}
        for past in presence.memory.past_imports()
    ]


@imports.get("/imports/{id}/notes")
def list_imported_notes(
    id: str,
    presence: ReadMemory,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> NotePage:
    """The notes that an import brought, a page at a time: the live ones, and then those in the bin."""
    notes = presence.memory.imported_notes(id)
    return {"notes": all_shown(presence, notes[offset : offset + limit]), "total": len(notes)}


@imports.get("/export", response_class=Response, responses={200: FILE})
def export_memory(presence: Admin, daemon: Daemon, format: str = "bide") -> Response:
    """The whole memory as one file. Only the `bide` format keeps tiers, timers and history."""
    with _explained(), ExitStack() as unless_sent:
        file = unless_sent.enter_context(tempfile.TemporaryFile(dir=_uploads(daemon.runtime.home)))
        presence.memory.export_to(file, format=format)
        unless_sent.pop_all()
    return streams.file_stream(file)


async def _until(chunks: AsyncIterable[T], ended: threading.Event) -> AsyncIterator[T]:
    try:
        async for chunk in chunks:
            yield chunk
    finally:
        ended.set()


async def _receive(request: Request, home: Home, name: str) -> Path:
    with _explained(), ExitStack() as unless_whole:
        folder = tempfile.mkdtemp(dir=_uploads(home))
        unless_whole.callback(shutil.rmtree, folder)
        path = Path(folder, re.sub(r"[^\w. -]", "_", name)[-60:].lstrip(". ") or "upload")
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        unless_whole.pop_all()
    return path


def _uploads(home: Home) -> Path:
    home.uploads.mkdir(mode=0o700, exist_ok=True)
    return home.uploads


@contextmanager
def _explained() -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise StorageFailed(
            f"The daemon cannot hold the file: {error.strerror}.", "Memory is unchanged. Free some space."
        ) from error
