"""Tool calls that wait for the owner's yes. After the yes, the call is made once and the model goes on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bide.errors import Conflict
from bide.loop.listen import Cue
from bide.loop.outside import spelled_out
from bide.loop.tools import Arguments, Need, Occasion, Output, Tool
from bide.presence.faculty import Faculty
from bide.presence.holds.faculty import Holds
from bide.presence.holds.kinds import Answer
from bide.presence.holds.store import Question, Record, told
from bide.presence.presence import Presence
from bide.shapes.holds import Choice, Item
from bide.work.inbox import Stimulus
from bide.work.journal import add_step, thought

_CUE = (
    "The owner said yes to the call that you were holding, so it is made now. "
    "Tell them its result, and go on with whatever is left of the task."
)


@dataclass(kw_only=True, eq=False)
class Approvals(Faculty):
    rouses = "approved"

    holds: Holds

    def __post_init__(self) -> None:
        self._kind = self.holds.define("call", _go_on, seen_with="memory:read", answered_with="memory:write")

    def hold(
        self, presence: Presence, tool: Tool, arguments: Arguments, need: Need, occasion: Occasion
    ) -> Output:
        """Raises the hold in place of the call, and ends the turn."""
        if occasion.private:
            raise Conflict(
                "This call needs the owner's yes, and a private message leaves nothing to say yes to.",
                "They can ask again in a message that is not private.",
            )
        args = arguments.model_dump(mode="json", by_alias=True, exclude_unset=True) | {**need.exact}
        call, attended = {"id": "approved", "name": tool.name, "args": args}, occasion.kind == "message"
        question = Question(
            summary=need.summary,
            reason=need.reason,
            scope=need.scope,
            # The model chooses the names of an outside tool's arguments too.
            items=[
                _item(k, v)
                for k, v in args.items()
                if v not in ("", None) or k in (arguments.model_extra or ())
            ],
            choices=[Choice(label=label, text="", along=[]) for label in need.choices],
            work={
                "call": call,
                "sources": occasion.outside.sources,
                "asked_in": occasion.id,
                "intent_id": occasion.intent_id,
                "scopes": [*occasion.scopes],
                "allow_act": occasion.allow_act,
                "key_id": occasion.key_id,
            },
        )
        with presence.locked():
            # A routine proposes the same at each run, and so does a turn that is taken again after a crash.
            waiting = () if attended else self._kind.waiting(presence)
            record = next((each for each in waiting if each.work["call"] == call), None) or self._kind.ask(
                presence, question, turn_id=occasion.id if attended else None, announce=not attended
            )
        if attended:
            return self.holds.put_to_owner(presence, record, occasion)
        return Output(told(record), reply="", outcome={"confirm_id": record.id})

    def cue(self, presence: Presence, stimulus: Stimulus) -> Cue:
        return Cue(text=_CUE)


def _go_on(presence: Presence, record: Record, answer: Answer) -> str:
    """Writes the call into a turn's journal, as the model's first answer.

    That is the turn of the yes itself, if it has the rights of the one that asked. Otherwise it is a new one.
    """
    work, running = record.work, presence.worker.running.get(presence.id)
    rights = work["intent_id"], work["scopes"], work["allow_act"], work["key_id"]
    if answer.in_chat and running and _rights(running.stimulus) == rights:
        stimulus_id = running.stimulus.id
    else:
        stimulus_id = presence.rouse(
            "approved",
            record.id,
            turn_id=work["asked_in"],
            scopes=work["scopes"],
            allow_act=work["allow_act"],
            intent_id=work["intent_id"],
            key_id=work["key_id"],
        )
    approval = {"asked_in": work["asked_in"], "choices": [*answer.also]}
    step = {"text": "", "calls": [work["call"]], "carry": None, "sources": work["sources"]}
    add_step(presence.database, stimulus_id, thought(1), {**step, "approval": approval})
    return f"You said yes: {record.summary}."


def _rights(stimulus: Stimulus) -> tuple[str | None, Sequence[str], bool, str | None]:
    return stimulus.intent_id, [*stimulus.scopes], stimulus.allow_act, stimulus.key_id


def _item(name: str, value: Any) -> Item:
    """The owner has to see all that is sent."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return {"label": " ".join(spelled_out(name).split()), "text": spelled_out(text)}
