"""The owner's intents in chat: the exact forms that code obeys, and the calls of the model's tools."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import takewhile
from typing import Any, Literal

from pydantic import Field

from bide.errors import BideError, Conflict, ScopeMissing, StorageFailed
from bide.faculties.intents.manager import Manager
from bide.intents.descriptions import is_told_whole, listed, run_line, summary
from bide.intents.plans import Plan, folded
from bide.intents.requests import THAT, Order, lacks_a_time, understand
from bide.intents.schedule_parser import NoTime, Unclear
from bide.intents.store import Intent
from bide.loop.outside import marked
from bide.loop.tools import Arguments, Occasion, Output
from bide.shapes.intents import IntentSet

_SCHEDULES = (
    '"every 10m", "daily 08:00", "weekdays 09:30", "every monday 09:00", "in 3 hours", "2027-03-05 14:00"'
)
_WATCHES = '"ETH moves 5%", "ETH below 2000", "USDC balance below 80", "positions move 10%"'
_LOG_LINES = 40
_TOGETHER = timedelta(minutes=10)
"""Of two intents that were spoken of within this time, "that" may mean either."""
_READ_BACKS = ("Set up", "Changed", "Nothing changed in", "There already is", "Snoozed", "Resumed")
_SAY_IT_ALL = (
    "Say it all in one message, like “remind me at 5pm to stretch” or “remind me on 5 march to pack”."
)


class CreateSimple(Arguments):
    schedule: str = Field(default="", description='Such as "in 10 minutes", "at 5pm" or "daily 08:00"')
    notify: str = Field(default="", description="What to remind the owner of")
    watch: str = Field(default="", description='Only for a price, such as "ETH moves 5%"')


class Create(Arguments):
    name: str = Field(default="", description="A short name")
    schedule: str = Field(
        default="",
        description=f"Local 24-hour time: {_SCHEDULES}, or cron. Optional for a watch. "
        "If the owner could mean either of two times, ask first",
    )
    timezone: str = Field(default="", description="Only if the owner names another, like America/New_York")
    count: int = Field(
        default=0, description="Ends a series after so many runs: 5 for five days of a daily one"
    )
    until: str = Field(default="", description='Ends a series after this day or time, such as "2027-03-05"')
    watch: str = Field(
        default="",
        description=f'Fires on becoming true: {_WATCHES}, "ETH below note:KEY", "URL changes". '
        "Alone, it tells the owner",
    )
    script: str = Field(
        default="",
        description="Python for your space, in place of a watch: from presence import chain, note, notify, "
        "recall, remember, spend, state, think. If it prints anything, the action follows",
    )
    notify: str = Field(default="", description="Action: the very words to send the owner")
    think: str = Field(default="", description="Action: a task for you to carry out then")
    spend: str = Field(default="", description='Action: "swap 10 USDC to ETH" or "send 5 USDC to PAYEE"')
    may_spend: str = Field(default="", description="The most that think or script may spend a run, as above")
    total: str = Field(default="", description='The most for all runs together, such as "100 USDC"')


class Change(Arguments):
    name: str = Field(default="", description='Leave out for "that": the one that was just set or just came')
    change: Literal["pause", "resume", "remove", "edit", "snooze"]
    snooze: str = Field(default="", description='For how long, such as "10 minutes", or until when: "18:00"')
    schedule: str = Field(
        default="", description='An edit keeps whatever is left out. A time alone, "19:00", keeps the days'
    )
    timezone: str = ""
    count: int = Field(default=0, description="How many runs are still to come")
    until: str = Field(default="", description='The last day or time, or "never"')
    notify: str = ""
    think: str = ""
    watch: str = ""
    spend: str = ""
    total: str = ""


class Log(Arguments):
    name: str = Field(default="", description="Leave out for all intents")


@dataclass(frozen=True)
class Chat:
    manager: Manager
    occasion: Occasion

    def reflex(self) -> Output | None:
        host, message, small_model = self.manager.host, self.occasion.message, self.occasion.small_model
        name, is_payment = host.presence.profile.name, partial(host.payments.is_exact, host.presence)
        try:
            asked = understand(message, name, host.now(), host.presence.timezone, is_payment)
            if isinstance(asked, Plan):
                return self._set_up(asked)
            if small_model and lacks_a_time(message, name):
                raise Unclear("When?")
            return asked and self._obey(asked)
        except Unclear as doubt:
            # The small model would make a time up, or promise and set up nothing.
            return self._ask(doubt) if small_model or isinstance(doubt, NoTime) else None
        except StorageFailed:
            raise
        except BideError as error:
            return _reply(f"I could not do that. {error}")

    # The tools

    def create(self, arguments: Create | CreateSimple) -> Output:
        try:
            return self._shown(self._set_up(Plan(**arguments.model_dump())))
        except Unclear as doubt:
            if not self.occasion.small_model:
                raise
            return self._ask(doubt)

    def change(self, arguments: Change) -> Output:
        intent = self.named(arguments)
        if arguments.change != "edit":
            order = Order(arguments.change, when=arguments.snooze or arguments.until or arguments.schedule)
            return self._shown(self._carry_out(order, intent))
        fields = arguments.model_dump(exclude={"name", "change", "snooze"}, exclude_defaults=True)
        if arguments.until.lower() == "never":
            fields |= {"count": 0, "until": ""}
        return self._shown(self._edit(intent, fields))

    def named(self, arguments: Change) -> Intent:
        if folded(arguments.name.strip()) not in ("", THAT):
            return self.manager.named(arguments.name)
        if len(meant := self._that(arguments.change)) != 1:
            raise Conflict("It is not clear which intent is meant.", f"Name one, or ask:\n{self.listing()}")
        return meant[0]

    def listing(self) -> str:
        lines = [self._line(intent) for intent in self.manager.all() if intent.status != "done"]
        return "\n".join(lines) or "No reminders or other intents are set up."

    def log(self, arguments: Log) -> Output:
        entries, now = self.manager.log(arguments.name or None, _LOG_LINES), self.manager.host.now()
        return Output("\n".join(run_line(*entry, now, 400) for entry in reversed(entries)) or "No runs yet.")

    def _shown(self, output: Output) -> Output:
        """The owner gets code's words for what was done, whatever the model makes of them."""
        if self.occasion.small_model or output.outcome:
            return output
        return Output(f"{output.text}\nThe owner has been shown this. Do not repeat it.", said=output.text)

    # Acting

    def _set_up(self, plan: Plan) -> Output:
        self._vet(plan, "set up", spends=bool(plan.spending))
        return _read_back(self.manager.create(plan))

    def _edit(self, intent: Intent, fields: dict[str, Any]) -> Output:
        self._vet(Plan(**fields), "change", spends=bool(intent.plan.spending) or "spend" in fields)
        if "think" in fields and not is_told_whole(intent.plan):
            fix = "The owner can change it on the page, or with `bide intents edit`."
            raise Conflict("Its task could not be brought back, so it is not replaced from chat.", fix)
        return _read_back(self.manager.change(intent, fields))

    def _vet(self, plan: Plan, verb: str, *, spends: bool) -> None:
        """Raises unless this message may do that. `plan` has the words that it brings."""
        if spends and not self.occasion.allow_act:
            raise ScopeMissing(f"This message may not {verb} spending.", "Send it with --allow-act.")
        self.manager.host.web.vet(self.manager.host.presence, self.occasion, plan)

    def _ask(self, doubt: Unclear) -> Output:
        """A small model could make no reminder of the answer, so there the owner is asked to say it all."""
        return _reply(f"{doubt.cause} {_SAY_IT_ALL}" if self.occasion.small_model else doubt.cause)

    def _obey(self, order: Order) -> Output | None:
        """None where the words fit no intent, and so may be about something else."""
        if order.verb == "list":
            return _reply(self.listing())
        fitting = [intent for intent in self._meant(order) if order.could_mean(intent.plan)]
        if order.verb == "move":
            return self._edit(fitting[0], {"schedule": order.when}) if len(fitting) == 1 else None
        # A small model cannot change an intent, and would say that it had.
        if len(fitting) > 1 or (not fitting and order.about == THAT and self.occasion.small_model):
            form = f"{order.verb} the NAME intent{order.when and f' for {order.when}'}"
            lines = [*map(self._line, fitting)] or [self.listing()]
            return _reply("\n".join([f"Which one? Say “{form}”.", *lines]))
        return self._carry_out(order, fitting[0]) if fitting else None

    def _carry_out(self, order: Order, intent: Intent) -> Output:
        manager, now = self.manager, self.manager.host.now()
        if order.verb == "snooze":
            return _read_back({**manager.snooze(intent, order.when), "warnings": []})
        if order.verb == "pause":
            return _reply(listed(manager.pause(intent), now))
        if order.verb == "resume":
            self._vet(Plan(), "resume", spends=bool(intent.plan.spending))
            return _read_back(manager.resume(intent))
        if is_told_whole(intent.plan):
            manager.remove(intent)
            return _reply(f"Removed “{intent.name}”. {summary(intent, now)}.")
        manager.pause(intent)
        return _reply(
            f"Paused “{intent.name}”, so it will not run. Its script or long text could not be brought back, "
            "so remove it yourself, on the page or with `bide intents rm`."
        )

    # Finding the intent that is meant

    def _meant(self, order: Order) -> list[Intent]:
        if order.about == THAT:
            return self._that(order.verb)
        live = [intent for intent in self.manager.all() if intent.status != "done" or order.verb == "snooze"]
        if not order.about:
            # "The reminder" may be one that has just come for the last time.
            return [*{each.id: each for each in (*live, *self._that(order.verb))}.values()]
        named = [intent for intent in live if folded(intent.name) == folded(order.about.strip('"“”'))]
        return named or [intent for intent in live if _describes(order.about, intent.plan)]

    def _that(self, verb: str) -> list[Intent]:
        """Finds what "that" can mean: an intent that has just come, or one that the last reply named."""
        intents, came, named = self.manager.all(), set[str](), set[str]()
        thread, latest = self.manager.host.presence.memory.thread.page(), None
        earlier = (turn for turn in reversed(thread) if turn.id != self.occasion.id)
        for turn in takewhile(lambda turn: turn.role != "user", earlier):
            if latest and latest - turn.at > _TOGETHER:
                break
            if turn.reply_to:
                named |= {intent.id for intent in intents if _speaks_of(turn.text, intent, verb)}
            else:
                came |= {intent.id for intent in intents if turn.id.startswith(f"{intent.id}-")}
            latest = latest or (turn.at if came or named else None)
        # A reminder can come in the middle of talk about some other time.
        if came and verb == "move":
            return []
        meant = came if came and verb == "snooze" else came | named
        return [intent for intent in intents if intent.id in meant]

    def _line(self, intent: Intent) -> str:
        line = listed(intent, self.manager.host.now())
        return f"- {marked(line) if intent.is_a_guests and self.occasion.may('memory:write') else line}"


def _describes(words: str, plan: Plan) -> bool:
    """Says whether the intent has every one of the words. "For now", which it lacks, changes the request."""

    def bare(text: str) -> set[str]:
        return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", folded(text))}

    return bare(words) - {"the", "my"} <= bare(f"{plan.name} {plan.notify} {plan.think} {plan.watch}")


def _speaks_of(reply: str, intent: Intent, verb: str) -> bool:
    """A new time is the intent's only after its read-back. After a question, it may be the answer."""
    name = f"“{intent.name}”"
    if verb != "move":
        return name in reply
    return "?" not in reply and any(f"{lead} {name}. " in reply for lead in _READ_BACKS)


def _read_back(made: IntentSet) -> Output:
    # A hold's question comes last, where the owner will answer it.
    first, _, question = made["text"].partition("\n")
    text = "\n\n".join(filter(None, (first, " ".join(made["warnings"]), question)))
    return Output(
        text, reply=text, outcome={"confirm_id": made["confirm_id"]} if "confirm_id" in made else {}
    )


def _reply(text: str) -> Output:
    return Output(text, reply=text)
