"""A presence with its faculties, as the loop sees it."""

from collections.abc import Sequence
from typing import Any

from bide.errors import BideError
from bide.loop.listen import Cue
from bide.loop.tools import Occasion, Output, Tool
from bide.memory import Memory
from bide.memory.notes import OWNER
from bide.presence.faculty import Faculty
from bide.presence.presence import Presence
from bide.presence.profiles import Profile
from bide.presence.usage import Meter
from bide.routes import Route
from bide.work.inbox import Stimulus


class WholeMind:
    def __init__(self, presence: Presence, faculties: Sequence[Faculty]) -> None:
        self._presence = presence
        self._faculties = faculties

    @property
    def profile(self) -> Profile:
        return self._presence.profile

    @property
    def memory(self) -> Memory:
        return self._presence.memory

    def meter(self) -> Meter:
        return self._presence.meter()

    def note_route(self, route: Route) -> None:
        self._presence.note_route(route)

    def perceive(self, stimulus: Stimulus) -> tuple[Occasion, Cue]:
        presence, unattended = self._presence, stimulus.intent_id is not None
        message, origin, previous, private = "", OWNER, None, False
        if stimulus.kind == "message":
            if (turn := self.memory.thread.get(stimulus.turn_id)) is None:
                raise BideError("The message was erased before it could be answered.")
            message, origin = turn.text, turn.origin
            private = self.memory.thread.is_private(turn.id)
            previous = presence.inbox.message_before(stimulus)
        occasion = Occasion(
            id=stimulus.turn_id,
            kind=stimulus.kind,
            message=message,
            scopes=stimulus.scopes,
            allow_act=stimulus.allow_act,
            small_model=self.profile.route("automations" if unattended else "chat").is_local,
            intent_id=stimulus.intent_id,
            key_id=stimulus.key_id,
            previous_id=previous and previous.turn_id,
            previous_at=previous and previous.created_at,
            private=private,
        )
        unanswered = presence.inbox.unanswered(presence.id)
        stopped = {id for id, attempt in unanswered.items() if attempt.status == "stopped"}
        if stimulus.kind != "message":
            text = self._rouser(stimulus).cue(presence, stimulus)
            return occasion, Cue(text=text, unattended=unattended, stopped=stopped)
        briefing = [line for faculty in self._faculties for line in faculty.briefing(presence, occasion)]
        return occasion, Cue(
            text=message,
            turn_id=stimulus.turn_id,
            briefing=briefing,
            origin=origin,
            stopped=stopped,
            private=private,
        )

    def reflex(self, occasion: Occasion) -> Output | None:
        outputs = (faculty.reflex(self._presence, occasion) for faculty in self._faculties)
        return next(filter(None, outputs), None) if occasion.kind == "message" else None

    def tools(self, occasion: Occasion) -> list[Tool]:
        return [tool for faculty in self._faculties for tool in faculty.tools(self._presence, occasion)]

    def conclude(self, stimulus: Stimulus, reply: str | None, payload: Any) -> None:
        if stimulus.kind != "message":
            self._rouser(stimulus).conclude(self._presence, stimulus, reply, payload)
            return
        # An attempt that failed halfway may have left a reply, with what its tools did.
        self.memory.thread.finish(
            stimulus.turn_id, reply=reply, reply_id=stimulus.reply_id, payload=payload, further=True
        )
        event = ("reply", {"id": stimulus.id, "status": stimulus.status})
        self._presence.events.append(stimulus.presence_id, [event])

    def _rouser(self, stimulus: Stimulus) -> Faculty:
        return next(faculty for faculty in self._faculties if faculty.rouses == stimulus.kind)
