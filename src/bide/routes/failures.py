"""The kinds of `RouteFailed` that a caller can do something about."""

from bide.errors import RouteFailed
from bide.routes.messages import Answer


class ContextOverflow(RouteFailed):
    """The prompt is too long for the model. A smaller window may fit."""


class CutOff(RouteFailed):
    """The model's JSON ran into its limit of tokens. What there is of the `answer` was paid for."""

    def __init__(self, cause: str, fix: str, answer: Answer) -> None:
        super().__init__(cause, fix)
        self.answer = answer


class Rejected(RouteFailed):
    """The provider will not take the request in this form."""


class Transient(RouteFailed):
    """The same request may succeed later: in `retry_after` seconds, if the provider says so."""

    def __init__(self, cause: str, fix: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(cause, fix)
        self.retry_after = retry_after


class Stalled(Transient):
    """The provider fell silent."""
