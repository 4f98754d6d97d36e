"""The failures that bide explains to a user. Anything else that is raised is a bug."""

from typing import ClassVar


class BideError(Exception):
    """A cause and the next step, both in whole sentences.

    `type` is the stable name that the HTTP API reports, and `value` is the offending input, if any.
    """

    type: ClassVar[str] = "internal"

    def __init__(self, cause: str, fix: str = "", *, value: object = None) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix
        self.value = value

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".strip()


class InvalidRequest(BideError, ValueError):
    type = "invalid_request"


class TooLarge(InvalidRequest):
    type = "too_large"


class NotFound(BideError, KeyError):
    type = "not_found"


class Conflict(BideError, ValueError):
    """The request is well formed, but the present state rules it out."""

    type = "conflict"


class AuthFailed(BideError):
    type = "auth"


class ScopeMissing(BideError):
    type = "scope"


class RateLimited(BideError):
    type = "rate_limited"


class RouteFailed(BideError):
    type = "route_failed"


class DownloadFailed(BideError):
    type = "download_failed"


class StorageFailed(BideError):
    type = "storage_failed"


class Unavailable(BideError):
    """The daemon cannot be started or reached."""

    type = "unavailable"
