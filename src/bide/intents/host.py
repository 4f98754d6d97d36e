"""What intents need of the presence that they belong to."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol

from bide.intents.records import Intent
from bide.intents.watches import Subject
from bide.memory import Turn
from bide.shapes.wallet import Outcome, PermissionInfo


@dataclass(frozen=True)
class ScriptEnd:
    output: str
    state: dict[str, Any]
    failure: str | None


class Host(Protocol):
    """`read`, `ask_permission`, `spend` and `run_script` are slow: never call them in a write."""

    @property
    def id(self) -> str: ...

    def timezone(self) -> str: ...

    def warnings(self, intent: Intent) -> list[str]:
        """What could keep a new intent from running, or its messages from arriving."""
        ...

    def write(self) -> AbstractContextManager[object]:
        """One in which nobody else changes this presence's intents."""
        ...

    def has_key(self, key_id: str) -> bool:
        """False once that API key is revoked."""
        ...

    def tell(self, text: str, cause: str, id: str | None = None) -> None: ...

    def said_since(self, message_id: str) -> list[Turn]:
        """Returns what the presence said between the owner's previous message and this one, latest first."""
        ...

    def announce(self, intent_id: str, change: str) -> None:
        """Logs an `intent` event."""

    def rouse(self, intent: Intent, run_id: str) -> None: ...

    def keep(self, intent_id: str, key: str) -> str | None:
        """Keeps the note from fading, and gives its text. None if it has been forgotten."""
        ...

    def note(self, key: str) -> str | None:
        """The text of a live note."""
        ...

    def release(self, intent_id: str) -> None:
        """Lets all that it kept fade again."""

    def node(self, network: str) -> str:
        """`NETWORK:DIGEST` of the node that its watches ask. "" stands for the wallet's network."""
        ...

    def read(self, subject: Subject, network: str) -> Decimal: ...

    def ask_permission(self, intent: Intent, ref: str, turn_id: str | None) -> Outcome:
        """Makes a dry run, and once for each `ref` a hold, which ends any earlier permission."""
        ...

    def permission(self, intent_id: str) -> PermissionInfo | None: ...

    def withdraw_permission(self, intent_id: str) -> None: ...

    def spend(self, do: str, intent_id: str, run_id: str, hold: str | None) -> Outcome: ...

    def require_sandbox(self) -> None: ...

    def run_script(
        self, intent: Intent, calls: Mapping[str, Callable[..., object]], reading: Callable[[str, str], None]
    ) -> ScriptEnd:
        """`reading` is given the key and the text of each note that the script relies on."""
        ...
