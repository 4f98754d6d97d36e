"""What all holds have in common, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bide.presence.presence import Presence
from bide.shapes import Scope
from bide.shapes.holds import AnyHold
from bide.shapes.wallet import Outcome

By = Literal["id", "turn_id", "answer_ref"]


@dataclass(frozen=True, kw_only=True)
class Hold:
    kind: "Kind"
    info: AnyHold
    scope: Scope
    """What a key needs to answer it."""
    created_at: datetime
    choices: int = 0
    spends: bool = False

    @property
    def id(self) -> str:
        return self.info["id"]


@dataclass(frozen=True, kw_only=True)
class Answer:
    approve: bool
    also: Sequence[int] = ()
    """The numbers of the choices that a yes takes in."""
    ref: str | None = None
    """A repeat with the same one gets the first answer's result."""
    in_chat: bool = False
    """The reply will tell the owner how it ended."""


class Kind(ABC):
    """Keeps one kind of hold. A new kind needs no subclass: it is a `StoredKind`."""

    seen_with: Scope
    answered_with: Scope

    @abstractmethod
    def open(self, presence: Presence) -> Sequence[Hold]:
        """Returns those that can still be answered, oldest first."""

    @abstractmethod
    def find(self, presence: Presence, by: By, value: str) -> Hold | None:
        """By `turn_id`, it finds only one that has had no answer."""

    @abstractmethod
    def answer(self, presence: Presence, id: str, answer: Answer) -> Outcome:
        """Raises `Conflict` if the hold is not open."""

    @abstractmethod
    def count_open(self) -> int:
        """Counts those of all presences."""
