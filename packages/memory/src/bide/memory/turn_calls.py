"""The calls of `Memory` that an agent makes around each turn: observe, settle and recall."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime
from typing import Any, TypedDict, Unpack, overload

from bide.memory import arguments
from bide.memory.arguments import spoken
from bide.memory.embedder import shared_embedder
from bide.memory.lifecycle.settle import Settler
from bide.memory.notes import OWNER, Role
from bide.memory.proposals import Compactor
from bide.memory.recall import Context, context_for, recall
from bide.memory.store.records import TurnRecord
from bide.memory.store.scope import Scope
from bide.memory.thread import Thread, append, draft


class _Options(TypedDict, total=False):
    origin: str
    private: bool
    metadata: Mapping[str, Any] | None


class TurnCalls:
    _scope: Scope
    _compactor: Compactor | None

    @property
    def thread(self) -> Thread:
        return Thread(self._scope)

    @overload
    def observe(
        self,
        text: str,
        role: Role = "user",
        speaker: str | None = None,
        at: datetime | None = None,
        id: str | None = None,
        **options: Unpack[_Options],
    ) -> str: ...

    @overload
    def observe(
        self,
        text: list[Any] | tuple[object, ...],
        *,
        speaker: str | None = None,
        at: datetime | None = None,
        id: str | None = None,
        **options: Unpack[_Options],
    ) -> list[str]: ...

    def observe(  # pyright: ignore[reportInconsistentOverload]
        self,
        text: str | Iterable[object],
        role: Role = "user",
        speaker: str | None = None,
        at: datetime | None = None,
        id: str | None = None,
        *,
        origin: str = OWNER,
        private: bool = False,
        metadata: Mapping[str, Any] | None = None,
    ) -> str | list[str]:
        """Stores a turn or a list of chat messages, and returns the id of each. Recall finds them at once.

        A `private` one and its reply leave neither note nor gist. Observing an id twice is a no-op, and the
        messages of a list get `id` followed by their place in it.
        """
        scope, kept = self._scope, {} if metadata is None else arguments.metadata(metadata)

        def drafted(text: str, role: Role, speaker: str | None, id: str | None) -> TurnRecord:
            masked = arguments.text("The turn's text", text, arguments.LONGEST_TURN, scope.is_public).text
            turn = draft(scope, masked, role, id=id, origin=origin, speaker=speaker, at=at)
            return replace(turn.struck("private") if private else turn, metadata=kept)

        if isinstance(text, str):
            append(scope, [turn := drafted(text, arguments.role(role), speaker, id)])
            return turn.id
        prefix = None if id is None else arguments.filled("id", id)
        turns = [
            drafted(
                message.text,
                message.role,
                message.name or speaker if message.role == "user" else None,
                prefix and f"{prefix}:{message.place}",
            )
            for message in spoken(text)
        ]
        append(scope, turns)
        return [turn.id for turn in turns]

    def settle(self, limit: int | None = None) -> bool:
        """Does the compactor's pending work, on at most `limit` turns. Says whether more is ready now."""
        limit = None if limit is None else arguments.count("limit", limit, 1)
        return Settler(self._scope, self._compactor).run(limit)

    def settle_soon(self) -> Future[bool]:
        """Settles on the store's own thread, and returns at once. `close` waits for it."""
        return self._scope.store.in_background(self.settle)

    def settle_all(self) -> None:
        store = self._scope.store
        for name in store.names():
            Settler(Scope(store, name), self._compactor).run(None)

    def recall(
        self,
        query: str,
        budget: int = 2000,
        faded: bool = False,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        *,
        exclude: Iterable[str] = (),
    ) -> Context:
        """What bears on the query, in at most `budget` tokens. It changes nothing.

        `faded` searches the bin too. `exclude` names the turns and notes that the prompt has already.
        """
        query, budget = arguments.query(query), arguments.count("budget", budget)
        wanted_tags = None if tags is None else arguments.labels("tags", tags)
        wanted_metadata = None if metadata is None else arguments.metadata(metadata)
        excluded = set(arguments.strings("exclude", exclude))
        embedder, now = shared_embedder(), self._scope.store.now()
        with self._scope.search(with_bin=bool(faded)) as (view, index):
            return recall(
                index,
                query,
                embedder=embedder,
                now=now,
                timezone=view.settings.timezone,
                budget=budget,
                faded=bool(faded),
                tags=wanted_tags,
                metadata=wanted_metadata,
                exclude=excluded,
            )

    def context(self, message: str, budget: int = 2000, *, exclude: Iterable[str] = ()) -> Context:
        """What a presence is given: `recall`'s matches, tastes, and clear matches in the bin."""
        message, budget = arguments.query(message), arguments.count("budget", budget)
        excluded = set(arguments.strings("exclude", exclude))
        embedder, now = shared_embedder(), self._scope.store.now()
        with self._scope.search() as (view, index):
            zone = view.settings.timezone
            return context_for(
                index, message, embedder=embedder, now=now, timezone=zone, budget=budget, exclude=excluded
            )
