import os
from dataclasses import asdict
from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Response
from pydantic import Field

from bide.faculties.space import notices
from bide.presence import Presence
from bide.server.access import Admin, Daemon, UseSpace, Who
from bide.server.api import FILE, Body, Content, HostName, subject
from bide.server.streams import file_stream
from bide.shapes.space import CommandResult, FileListing, FileText, SpaceInfo, SpaceLimits
from bide.space import Host, Job
from bide.space.limits import LONGEST_COMMAND
from bide.text.decode import decode

router = subject("space")

PREVIEW_BYTES = 256 * 1024

_Path = Annotated[str, Query(max_length=4096, description="Relative to the space's home")]


class Command(Body):
    command: str = Field(min_length=1, max_length=LONGEST_COMMAND, description="For bash")


class LimitChanges(Body):
    """Only the fields that are given change."""

    seconds: float | None = Field(default=None, ge=0.1, le=3600)
    memory_mb: int | None = Field(default=None, ge=16, le=65_536)
    processes: int | None = Field(default=None, ge=8, le=4096)
    output_kb: int | None = Field(default=None, ge=1, le=16_384)
    disk_mb: int | None = Field(default=None, ge=1, le=1_048_576)


@router.get("/space")
def show_space(presence: UseSpace, daemon: Daemon) -> SpaceInfo:
    """Whether the sandbox works, the allowed hosts, the limits, and how much the space holds."""
    return _info(presence, daemon)


@router.delete("/space", status_code=204)
def reset_space(presence: Admin, daemon: Daemon) -> None:
    """Deletes every file. Hosts, limits and intents stay."""
    daemon.runtime.spaces.space(presence.id).reset()


@router.post("/space/run")
def run_command(body: Command, presence: UseSpace, daemon: Daemon, caller: Who) -> CommandResult:
    """Runs a command in the sandbox. One that fails or meets a limit is still a 200."""
    spaces = daemon.runtime.spaces
    outcome = spaces.run(presence, Job(source=body.command, calls=spaces.calls(presence, caller.scopes)))
    return {
        "status": outcome.status,
        "stdout": outcome.stdout,
        "stderr": outcome.stderr,
        "seconds": round(outcome.seconds, 3),
        "limit": outcome.limit,
        "notices": notices(outcome),
    }


@router.get("/space/files")
def list_files(
    presence: UseSpace, daemon: Daemon, path: _Path = "", limit: Annotated[int, Query(ge=1, le=10_000)] = 1000
) -> FileListing:
    """One folder's entries, folders first."""
    entries = daemon.runtime.spaces.space(presence.id).entries(path)
    return {"path": path, "total": len(entries), "entries": entries[:limit]}


@router.get("/space/text")
def read_text(path: _Path, presence: UseSpace, daemon: Daemon) -> FileText:
    """The first 256 KB of a file, if it is text."""
    with daemon.runtime.spaces.space(presence.id).open(path) as file:
        start, size = file.read(PREVIEW_BYTES), os.fstat(file.fileno()).st_size
    return {"path": path, "size": size, "text": _as_text(start), "truncated": size > len(start)}


@router.get("/space/file", response_class=Response, responses={200: FILE})
def download_file(path: _Path, presence: UseSpace, daemon: Daemon) -> Response:
    """A file's bytes."""
    file = daemon.runtime.spaces.space(presence.id).open(path)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.rpartition('/')[2], safe='')}",
        "X-Content-Type-Options": "nosniff",
    }
    return file_stream(file, headers)


@router.put("/space/file", status_code=204, openapi_extra={"requestBody": FILE})
def upload_file(
    path: _Path, presence: UseSpace, daemon: Daemon, content: Content, replace: bool = True
) -> None:
    """The body, of at most 2 MB, becomes the file. With `replace=false`, a path that is taken is refused."""
    spaces = daemon.runtime.spaces
    spaces.space(presence.id).write(path, content, spaces.rules(presence.id).get()[1], replace=replace)


@router.post("/space/hosts")
def allow_host(body: HostName, presence: Admin, daemon: Daemon) -> SpaceInfo:
    """Lets later commands reach a host: on ports 80 and 443, or on the one that is given."""
    daemon.runtime.spaces.rules(presence.id).allow(Host.parse(body.host))
    return _info(presence, daemon)


@router.delete("/space/hosts/{host:path}")
def deny_host(host: str, presence: Admin, daemon: Daemon) -> SpaceInfo:
    """Takes a host off the list."""
    daemon.runtime.spaces.rules(presence.id).deny(Host.parse(host))
    return _info(presence, daemon)


@router.patch("/space/limits")
def set_limits(body: LimitChanges, presence: Admin, daemon: Daemon) -> SpaceInfo:
    """They hold for later commands and scripts."""
    daemon.runtime.spaces.rules(presence.id).limit(body.model_dump(exclude_none=True))
    return _info(presence, daemon)


def _info(presence: Presence, daemon: Daemon) -> SpaceInfo:
    spaces = daemon.runtime.spaces
    usage, (_, limits) = spaces.space(presence.id).usage(), spaces.rules(presence.id).get()
    return {
        **spaces.status(presence.id),
        "limits": SpaceLimits(**asdict(limits)),
        "used_bytes": usage.size,
        "files": usage.files,
    }


def _as_text(start: bytes) -> str | None:
    text = decode(start)
    if len(start) == PREVIEW_BYTES:
        # The last character may have been cut in two.
        text = text.removesuffix("\ufffd")
    return None if "\0" in text or text.count("\ufffd") > len(text) / 50 else text
