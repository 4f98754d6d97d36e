"""The data of server-sent events, by the name of the event."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from bide.shapes import MessageResult, Problem


class Accepted(TypedDict):
    """From here on the message is answered, whatever becomes of the connection."""

    id: str
    turn_id: str
    """In the thread. It differs from `id` for a message that is sent again."""
    masked: list[str]


class Progress(TypedDict):
    label: str
    done: int | float | None
    total: int | float | None


class Token(TypedDict):
    text: str
    """To be appended to the reply."""


class Reset(TypedDict):
    """The route is being asked again, or the stream has joined a reply midway."""

    text: str
    """The reply so far."""


class ToolCalled(TypedDict):
    name: str
    args: dict[str, Any]


class Held(TypedDict):
    confirm_id: str


class Logged(TypedDict):
    at: str


class ReplyEvent(Logged):
    """A message was answered, stopped or failed."""

    id: str
    status: Literal["answered", "stopped", "failed"]


class MessageEvent(Logged):
    """The presence says something unasked."""

    text: str
    cause: str
    turn_id: NotRequired[str]


class MemoryEvent(Logged):
    id: str
    key: str
    note: str
    tier: str
    change: str


class TurnUndoneEvent(Logged):
    """What a message did to memory was taken back."""

    turn_id: str


class HoldEvent(Logged):
    """Something waits for the owner's answer."""

    confirm_id: str
    kind: str
    summary: str
    amount: str | None
    expires_at: str | None


class HoldClosedEvent(Logged):
    confirm_id: str
    kind: str
    status: str


class TxEvent(Logged):
    hash: str | None
    block: int | None
    intent: str | None


class IntentEvent(Logged):
    id: str
    change: str


class BatchEvent(Logged):
    """A compaction was applied, or a compaction or an import was undone."""

    id: str
    summary: NotRequired[str]


class Gap(TypedDict):
    """Events that were asked for are no longer kept. Read the present state afresh."""

    missed: int


REPLY: dict[str, object] = {
    "accepted": Accepted,
    "progress": Progress,
    "token": Token,
    "tool": ToolCalled,
    "reset": Reset,
    "needs_confirm": Held,
    "done": MessageResult,
    "error": Problem,
}
JOB: dict[str, object] = {"progress": Progress, "done": dict[str, Any], "error": Problem}
LOG: dict[str, object] = {
    "reply": ReplyEvent,
    "message": MessageEvent,
    "thread_cleared": Logged,
    "turn_undone": TurnUndoneEvent,
    "memory": MemoryEvent,
    "compaction": BatchEvent,
    "undo": BatchEvent,
    "needs_confirm": HoldEvent,
    "hold_closed": HoldClosedEvent,
    "tx": TxEvent,
    "intent": IntentEvent,
    "gap": Gap,
    "error": Problem,
}
