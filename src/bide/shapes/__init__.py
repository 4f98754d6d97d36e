"""The JSON that the HTTP API answers with, for the server and the client. Times are RFC 3339, in UTC."""

import hashlib
import json
from typing import Any, Literal, NotRequired

# Before Python 3.12 pydantic, which describes these in the OpenAPI document, cannot read typing's own.
from typing_extensions import TypedDict

from bide.shapes.channels import ChannelsSummary
from bide.shapes.intents import IntentsSummary
from bide.shapes.space import PushSummary, SpaceSummary
from bide.shapes.tools import WebInfo
from bide.shapes.wallet import LostKey, WalletSummary

Metered = Literal["chat", "automations", "compactor"]
"""The purposes whose tokens are counted."""
Purpose = Literal[Metered, "speech"]
Scope = Literal[
    "talk",
    "memory:read",
    "memory:write",
    "wallet:read",
    "wallet:act",
    "wallet:confirm",
    "space",
    "tools",
    "admin",
]


class Problem(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    fix: str
    value: NotRequired[Any]


class WorkerInfo(TypedDict):
    host: str
    pid: int
    same_folder: bool
    """Its BIDE_SHARED is the folder of the worker that answers, as it must be."""


class DaemonStatus(TypedDict):
    url: str
    pid: int
    version: str
    home: str
    database: Literal["sqlite", "postgresql"]
    presences: list[str]
    workers: list[WorkerInfo]
    """On PostgreSQL, all that share the database."""


ContextSource = Literal["set", "reported", "assumed"]
"""The owner set it, the server or its provider's list reported it, or bide assumed it from the name."""


class ModelInfo(TypedDict):
    model: str
    effort: str | None
    base_url: str | None
    context: int
    context_assumed: bool
    """The route has no `context` of its own."""
    context_source: ContextSource
    takes_tools: bool
    """False once the server has said that the model supports none."""
    has_key: bool
    notice: str | None
    """Of a local model: that it is the fallback, or why it failed to start."""


class RouteInfo(ModelInfo):
    fallbacks: list[ModelInfo]


class RouteCheck(TypedDict):
    model: str
    base_url: str | None
    error: "Problem | None"
    tools: Literal["called", "ignored", "refused"] | None
    """What became of the tool that it was asked to call. None if it did not answer, and for speech."""
    context: int
    context_source: ContextSource
    cost_usd: float | None
    """What this request cost, if the price is known."""


class SavedKey(TypedDict):
    destination: str
    """A provider's name, or a base URL."""
    in_use: bool


class RouteChoices(TypedDict):
    """Without a route of their own, automations use the chat's, and the compactor is the embedded one."""

    chat: RouteInfo
    automations: RouteInfo | None
    compactor: RouteInfo | None
    speech: NotRequired[RouteInfo]


class MemoryStatus(TypedDict):
    standing: int
    pinned: int
    steady: int
    fading: int
    faded: int
    tokens: int
    budget_tokens: int | None
    backlog: int
    compactor_error: str | None
    embeddings: bool
    embeddings_error: str | None
    """Why the embedding model could not be had, and what to do."""


class TokenCount(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    """The part of `input_tokens` that was read from the provider's cache."""
    cost_usd: float | None
    """The cost of the calls whose price is known. None if there was no such call."""
    unpriced_calls: int


class DayUsage(TypedDict):
    day: str
    """In the owner's time zone."""
    chat: TokenCount
    automations: TokenCount
    compactor: TokenCount


class UsageInfo(TypedDict):
    daily_tokens: int | None
    daily_usd: float | None
    unattended_today: int
    unattended_today_usd: float
    days: list[DayUsage]
    """Today first. Other days without a call are left out."""


class PresenceName(TypedDict):
    id: str
    """It outlasts a renaming, and may stand wherever the operator names a presence."""
    name: str
    created_at: str


class PresenceInfo(PresenceName):
    route: RouteInfo
    memory: MemoryStatus
    waiting_messages: int
    last_event: int
    usage: UsageInfo
    holds: NotRequired[int]
    """Those that are open, of every kind."""
    wallet: NotRequired[WalletSummary | None]
    space: NotRequired[SpaceSummary]
    intents: NotRequired[IntentsSummary]
    push: NotRequired[PushSummary]
    web: NotRequired[WebInfo]
    channels: NotRequired[ChannelsSummary]


class PreferenceValues(TypedDict):
    call_me: str | None
    tone: str | None
    language: str | None
    timezone: str
    initiative: Literal["silent", "normal", "forward"]
    daily_tokens: int | None
    """The most that intents and a model compactor may use in a day."""
    daily_usd: float | None
    """The same limit in US dollars, for models whose price is known."""
    memory: dict[str, Any]
    """The fields of `MemorySettings`, with the compaction policy under `policy`."""


class LossInfo(TypedDict):
    faded_notes: int
    """Live notes that would go to the bin."""
    erased_notes: int
    """Notes, live or in the bin, that would be erased for good."""
    erased_turns: int
    text: str | None
    """The same in a sentence. Null if nothing would go."""


class NoteInfo(TypedDict):
    id: str
    key: str
    note: str
    tier: str
    memory_type: str
    importance: float
    tags: list[str]
    metadata: dict[str, Any]
    mentions: int
    origin: str
    """`owner`, `quoted` for words that the owner passed on, or whoever else wrote it."""
    speaker: str | None
    gist: bool
    sources: list[str]
    related_memory_ids: list[str]
    follows: list[str]
    """The ids of older linked notes. It stays as long as they do, and is given with them."""
    lasting: bool
    """It was read as a fact that will still matter in months, so it has no timer."""
    created_at: str
    updated_at: str
    expires_at: str | None
    reason: str | None
    """Why it is in the bin, if it is."""
    imported_from: str | None
    """The file that it came from, if it was imported."""
    days_left: NotRequired[int]


class AddedNote(NoteInfo):
    replaced: NotRequired[list[NoteInfo]]
    """The notes that went to the bin for it, after a restore or with `resolve`."""


class StandingInfo(NoteInfo):
    rules: list[str]
    """What the wallet enforces because of it. With none, only the model keeps to it."""


class MemoryListing(TypedDict):
    standing: list[NoteInfo]
    pinned: list[NoteInfo]
    steady: list[NoteInfo]
    fading: list[NoteInfo]
    faded: NotRequired[list[NoteInfo]]


class RecalledItem(TypedDict):
    id: str
    text: str
    key: str | None
    tier: str
    at: str
    sources: list[str]
    reason: str
    score: float


class Recalled(TypedDict):
    text: str
    tokens: int
    items: list[RecalledItem]


class Erased(TypedDict):
    notes: int
    turns: int
    also_in: list[str]
    """The keys of notes that were kept because they say something else, though they share the value."""


class DecisionInfo(TypedDict):
    memory_id: str
    key: str
    note: str
    reason: str
    score_before: float
    related_memory_ids: list[str]
    resulting_memory_id: str | None


class Compaction(TypedDict):
    id: str
    applied: bool
    summary: str
    stats: dict[str, int | float]
    created: list[NoteInfo]
    kept: list[DecisionInfo]
    merged: list[DecisionInfo]
    discarded: list[DecisionInfo]


class Undone(TypedDict):
    id: str
    kind: Literal["compaction", "import"]
    at: NotRequired[str]
    summary: NotRequired[str]
    """What it did to memory. This and `at` are missing for a compaction that is older than the event log."""
    erases: int
    """How many notes and turns go for good, which are those that an import brought."""


class ToolUse(TypedDict):
    tool: str
    args: dict[str, Any]


class RecalledRef(TypedDict):
    id: str
    key: str | None
    """None for a turn that is not yet condensed."""
    reason: str


class TurnMemory(TypedDict):
    touched: list[str]
    recalled: list[RecalledRef]


class MessageResult(TypedDict):
    id: str
    turn_id: str
    """In the thread. It differs from `id` for a message that is sent again."""
    status: Literal["waiting", "answered", "stopped", "failed"]
    reply: str
    used: list[ToolUse]
    memory: TurnMemory
    acted: bool
    tx: NotRequired[str]
    confirm_id: NotRequired[str]
    truncated: NotRequired[bool]
    """The reply ran into the model's limit of tokens."""
    fallback: NotRequired[str]
    """The model that was asked because the route failed."""
    masked: list[str]
    """The kinds of secret that were taken out of the message before it was stored."""
    error: NotRequired[Problem]


class AddedTurn(TypedDict):
    id: str
    origin: str
    """Either "owner", or "guest:" and the key's id."""


class Unanswered(TypedDict):
    id: str
    """Of the latest attempt, for `/v1/messages/{id}`."""
    status: Literal["waiting", "stopped", "failed"]
    error: NotRequired[Problem]


class NotedChange(TypedDict):
    id: str
    """Of the note."""
    verb: str
    note: str
    about: str
    """Plain sentences on how long it is kept and why, and on what it replaces or is linked to."""


class Noted(TypedDict):
    state: Literal["unread", "read", "private", "off_record", "undone"]
    """While it is `unread`, the compactor may add to the changes."""
    changes: list[NotedChange]
    remark: str
    """Stands in for the changes where there are none."""


class TakenBack(TypedDict):
    turn_id: str
    text: str
    """What came of it, for the owner."""


MOST_FILES = 10
MOST_BYTES = 20 * 2**20
"""For all the files of one message together."""

AttachmentKind = Literal["image", "pdf", "text", "forwarded", "recording", "voice"]


class AttachmentInfo(TypedDict):
    name: str
    kind: AttachmentKind
    """Of a `recording` only the transcript is kept. That of a `voice` note is the message's text."""


class TurnInfo(TypedDict):
    id: str
    role: Literal["user", "assistant"]
    text: str
    at: str
    used: list[ToolUse]
    origin: str
    """`owner`, `presence`, or `guest:` and the id of a key without `memory:write`."""
    attachments: NotRequired[list[AttachmentInfo]]
    unanswered: NotRequired[Unanswered]
    """On a message that has no whole reply."""
    noted: NotRequired[Noted]
    """On a message, for a key with `memory:read`."""


class KeyInfo(TypedDict):
    id: str
    name: str | None
    scopes: list[Scope]
    created_at: str
    expires_at: str | None


class NewKey(KeyInfo):
    secret: str


class Restored(TypedDict):
    presences: list[str]
    frozen_wallets: int
    """A restored wallet spends nothing until its owner unfreezes it."""
    lost_keys: list[LostKey]
    """The wallet keys that do not open here. Everything else is restored."""


def etag(value: object) -> str:
    """The server and the client name a version of something by the same digest of what was read."""
    return f'"{hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]}"'
