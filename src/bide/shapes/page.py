"""The JSON of the routes that a screen is built on: signing in, and memory a page at a time."""

from typing_extensions import TypedDict

from bide.shapes import NoteInfo, Scope, Undone


class SignInLink(TypedDict):
    path: str
    """Goes after the daemon's URL. It signs one browser in."""
    expires_at: str


class SignedIn(TypedDict):
    operator: bool
    scopes: list[Scope]
    now: str
    """The daemon's time, for countdowns."""


class ProviderInfo(TypedDict):
    name: str
    label: str
    needs_key: bool
    default_model: str
    small_model: str
    compactor_offer: str | None
    """What `small_model` costs and is sent as the compactor. None unless the provider is a hosted one."""


class RouteOptions(TypedDict):
    providers: list[ProviderInfo]
    efforts: list[str]


class Amount(TypedDict):
    notes: int
    tokens: int


class Outlook(TypedDict):
    tiers: dict[str, Amount]
    budget_tokens: int | None
    fade_days: float | None
    bin_days: float | None
    fading_left: list[Amount]
    """What is left of the fading notes after 0, 1, 2... days, if none is mentioned again."""
    undoable: Undone | None
    """The latest compaction or import, which `POST /v1/undo` would reverse."""


class NotePage(TypedDict):
    notes: list[NoteInfo]
    total: int


class ImportInfo(TypedDict):
    id: str
    at: str
    file: str
    notes: int
    turns: int


class Source(TypedDict):
    id: str
    role: str
    text: str
    at: str
    imported_from: str | None
    """The file that it came from, if it was imported. An assistant that said it was then not the presence."""


class NoteStory(TypedDict):
    note: NoteInfo
    sources: list[Source]
    """The latest of the turns that state it, as far as memory still has them."""
    history: list[NoteInfo]
    """Its other values, oldest first."""
    follows: list[NoteInfo]
    followers: list[NoteInfo]
    """The later notes that are linked to it."""


class Recollection(TypedDict):
    id: str
    key: str | None
    """None for a turn."""
    text: str
    tier: str
    reason: str
