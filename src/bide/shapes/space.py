"""The JSON of the space and push routes."""

from typing import Literal

from typing_extensions import TypedDict

Limit = Literal["time", "memory", "processes", "output", "disk"]
FileKind = Literal["file", "folder", "link", "other"]


class SpaceSummary(TypedDict):
    """`problem` and `fix` are set when no sandbox is available."""

    available: bool
    problem: str | None
    fix: str | None
    hosts: list[str]


class SpaceLimits(TypedDict):
    seconds: float
    memory_mb: int
    processes: int
    output_kb: int
    disk_mb: int


class SpaceInfo(SpaceSummary):
    limits: SpaceLimits
    used_bytes: int
    files: int


class CommandResult(TypedDict):
    """`status` is null when a limit ended it. `notices` explain that limit, and any refused connection."""

    status: int | None
    stdout: str
    stderr: str
    seconds: float
    limit: Limit | None
    notices: list[str]


class FileEntry(TypedDict):
    name: str
    kind: FileKind
    size: int
    modified_at: str
    target: str | None


class FileListing(TypedDict):
    path: str
    entries: list[FileEntry]
    total: int


class FileText(TypedDict):
    """`text` is null for a file that is not text."""

    path: str
    size: int
    text: str | None
    truncated: bool


class PushTarget(TypedDict):
    """The URL is never shown again. `error` is set while the service is failing."""

    id: str
    service: str
    name: str | None
    brief: bool
    created_at: str
    sent_at: str | None
    error: str | None
    waiting: int


class PushTrial(TypedDict):
    delivered: bool
    error: str | None


class PushSummary(TypedDict):
    """`failing` has a sentence for each service that is down."""

    targets: int
    failing: list[str]
