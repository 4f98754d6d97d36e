"""The kinds of `RouteFailed` that a caller can do something about."""

from bide.errors import RouteFailed


class ContextOverflow(RouteFailed):
    """The prompt is too long for the model. A smaller window may fit."""


class Rejected(RouteFailed):
    """The provider will not take the request in this form."""


class Transient(RouteFailed):
    """The same request may succeed later: in `retry_after` seconds, if the provider says so."""

    def __init__(self, cause: str, fix: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(cause, fix)
        self.retry_after = retry_after


class Stalled(Transient):
    """The provider fell silent."""
