"""The JSON of the intents routes."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from bide.shapes.wallet import PermissionInfo

IntentStatus = Literal["active", "paused", "done"]
OpenStatus = Literal["waiting", "checking", "spending", "thinking"]
RunStatus = (
    OpenStatus
    | Literal["quiet", "ran", "notified", "thought", "spent", "held", "refused", "failed", "missed"]
)


class IntentsSummary(TypedDict):
    active: int


class IntentFields(TypedDict, total=False):
    """At most one check (`watch`, `script`) and one action (`notify`, `think`, `spend`)."""

    name: str | None
    schedule: str | None
    timezone: str | None
    """Without one, the owner's."""
    count: int | None
    """Ends a series after so many more due times."""
    until: str | None
    """Ends a series after this day or time, in its zone."""
    watch: str | None
    network: str | None
    """For the watch. Without one, the wallet's."""
    script: str | None
    notify: str | None
    think: str | None
    spend: str | None
    may_spend: str | None
    """The most that a script or a thought may do in one run, such as "swap 10 USDC to ETH"."""
    total: str | None
    gap: str | None
    """The least time between two spends."""
    grace: str | None
    """A spend that is later than this is held."""


class RunInfo(TypedDict):
    id: str
    intent: str
    """Its name."""
    status: RunStatus
    at: str
    count: int
    """Quiet runs in a row share one entry, and so do those missed in one downtime."""
    detail: str


class IntentInfo(TypedDict):
    id: str
    name: str
    status: IntentStatus
    reason: str | None
    """Why it is paused, unless the owner paused it."""
    summary: str
    """The schedule, the check and the action in words."""
    fields: IntentFields
    """As they would be sent to make it again."""
    timezone: str
    """The zone of its schedule and summary: its own, or else the owner's."""
    ends_at: str | None
    """No run of a series is due later than this."""
    next_runs: list[str]
    """The next three."""
    last_run: RunInfo | None
    runs: int
    missed: int
    failures: int
    """In a row."""
    notes: list[str]
    """The keys of the notes that it reads, and so keeps from fading."""
    permission: PermissionInfo | None
    created_at: str


class IntentSet(IntentInfo):
    text: str
    """The read-back: what was set up, and its next run times."""
    warnings: list[str]
    confirm_id: NotRequired[str]
    """The hold that asks for its permission to spend."""


class ScheduleInfo(TypedDict):
    schedule: str
    timezone: str
    ends_at: str | None
    next_runs: list[str]
