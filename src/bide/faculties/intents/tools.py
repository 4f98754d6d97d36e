"""Standing intents and `notify`, as tools. Only a message from the owner gets the ones for intents."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Literal

from pydantic import Field

from bide.errors import Conflict, InvalidRequest, ScopeMissing
from bide.faculties.intents.manager import Manager
from bide.intents.descriptions import is_told_whole, listed, run_line, summary
from bide.intents.plans import MAX_TEXT, Plan, covers, folded
from bide.intents.requests import ASKS_TO_SET_UP, THAT, Order
from bide.intents.schedule_parser import Unclear
from bide.intents.store import Intent
from bide.loop.outside import marked
from bide.loop.tools import Arguments, Occasion, Output, Tool, after_outside_text
from bide.shapes.intents import IntentSet

_SCHEDULES = (
    '"every 10m", "daily 08:00", "weekdays 09:30", "every monday 09:00", "in 3 hours", "2027-03-05 14:00"'
)
_WATCHES = '"ETH moves 5%", "ETH below 2000", "USDC balance below 80", "positions move 10%"'
_NAMES_INTENTS = re.compile(
    r"\b(?:my|your|what|which|any) (?:standing )?(?:reminders|intents|alerts)\b", re.I
)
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


class Nothing(Arguments):
    pass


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


class Notify(Arguments):
    text: str = Field(min_length=1, max_length=MAX_TEXT)


def set_up(manager: Manager, plan: Plan, occasion: Occasion) -> Output:
    if plan.spending and not occasion.allow_act:
        raise ScopeMissing("This message may not set up spending.", "Send it with --allow-act.")
    manager.host.web.vet(manager.host.presence, occasion, plan)
    return _read_back(manager.create(plan))


def ask(doubt: Unclear, occasion: Occasion) -> Output:
    """A small model could not make a reminder of the answer, so there the owner is asked to say it all."""
    return _reply(f"{doubt.cause} {_SAY_IT_ALL}" if occasion.small_model else doubt.cause)


def obey(manager: Manager, order: Order, occasion: Occasion) -> Output | None:
    """None where the words fit no intent, and so may be about something else."""
    if order.verb == "list":
        return _reply(_listing(manager))
    fitting = [intent for intent in _meant(manager, order, occasion) if order.could_mean(intent.plan)]
    if order.verb == "move":
        return _edit(manager, fitting[0], {"schedule": order.when}, occasion) if len(fitting) == 1 else None
    # A small model cannot change an intent, and would say that it had.
    if len(fitting) > 1 or (not fitting and order.about == THAT and occasion.small_model):
        form = f"{order.verb} the NAME intent{order.when and f' for {order.when}'}"
        lines = [_line(manager, intent) for intent in fitting] or [_listing(manager)]
        return _reply("\n".join([f"Which one? Say “{form}”.", *lines]))
    return _change(manager, fitting[0], order, occasion) if fitting else None


def intent_tools(manager: Manager, asking: Occasion) -> list[Tool]:
    small_model = asking.small_model

    def shown(output: Output) -> Output:
        """The owner gets code's words for what was done, whatever the model makes of them."""
        if small_model or output.outcome:
            return output
        return Output(f"{output.text}\nThe owner has been shown this. Do not repeat it.", said=output.text)

    def create(arguments: Create | CreateSimple, occasion: Occasion) -> Output:
        try:
            return shown(set_up(manager, Plan(**arguments.model_dump()), occasion))
        except Unclear as doubt:
            if not small_model:
                raise
            return ask(doubt, occasion)

    def change(arguments: Change, occasion: Occasion) -> Output:
        intent = _named(manager, arguments, occasion)
        if arguments.change != "edit":
            order = Order(arguments.change, when=arguments.snooze or arguments.until or arguments.schedule)
            return shown(_change(manager, intent, order, occasion))
        fields = arguments.model_dump(exclude={"name", "change", "snooze"}, exclude_defaults=True)
        if arguments.until.lower() == "never":
            fields |= {"count": 0, "until": ""}
        return shown(_edit(manager, intent, fields, occasion))

    def log(arguments: Log, _: Occasion) -> Output:
        entries = reversed(manager.log(arguments.name or None, _LOG_LINES))
        return Output(
            "\n".join(run_line(*entry, manager.clock(), 400) for entry in entries) or "No runs yet."
        )

    return [
        Tool(
            name="create_intent",
            description="Set up what the owner wants later or regularly: a reminder, a watch on the chain "
            "or a page, a task or a payment. Give at most one action.",
            arguments=CreateSimple if small_model else Create,
            run=create,
            needs_yes=after_outside_text("set up an intent"),
            scope="talk",
            repeatable=True,
            called_for=ASKS_TO_SET_UP.search,
        ),
        Tool(
            name="list_intents",
            description="List the standing intents: reminders, watches and routines.",
            arguments=Nothing,
            run=lambda _arguments, _occasion: Output(_listing(manager)),
            scope="talk",
            repeatable=True,
            called_for=_NAMES_INTENTS.search,
        ),
        Tool(
            name="change_intent",
            description="Pause, resume, remove, edit or snooze an intent, when the owner asks.",
            arguments=Change,
            run=change,
            needs_yes=after_outside_text(
                "change an intent", lambda given: {"name": _named(manager, given, asking).name}
            ),
            scope="talk",
        ),
        Tool(
            name="intent_log",
            description="What the intents did in their latest runs.",
            arguments=Log,
            run=log,
            scope="talk",
            repeatable=True,
        ),
    ]


def notify_tool(send: Callable[[str], str]) -> Tool:
    """`send` says what became of the text."""

    def notify(arguments: Notify, _: Occasion) -> Output:
        if not arguments.text.strip():
            raise InvalidRequest("The text is empty.")
        return Output(send(arguments.text))

    return Tool(
        name="notify",
        description="Send the owner a message that reaches them while they are away. In chat, just reply.",
        arguments=Notify,
        run=notify,
        scope="talk",
        repeatable=True,
    )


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


def _that(manager: Manager, verb: str, occasion: Occasion) -> list[Intent]:
    """Finds what "that" can mean: an intent that has just come, or one that the last reply named."""
    intents, came, named = manager.all(), set[str](), set[str]()
    latest = None
    for turn in manager.host.said_since(occasion.id):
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


def _meant(manager: Manager, order: Order, occasion: Occasion) -> list[Intent]:
    if order.about == THAT:
        return _that(manager, order.verb, occasion)
    live = [intent for intent in manager.all() if intent.status != "done" or order.verb == "snooze"]
    if not order.about:
        # "The reminder" may be one that has just come for the last time.
        return [*{each.id: each for each in (*live, *_that(manager, order.verb, occasion))}.values()]
    named = [intent for intent in live if folded(intent.name) == folded(order.about.strip('"“”'))]
    return named or [intent for intent in live if _describes(order.about, intent.plan)]


def _named(manager: Manager, arguments: Change, occasion: Occasion) -> Intent:
    if folded(arguments.name.strip()) not in ("", THAT):
        return manager.named(arguments.name)
    if len(meant := _that(manager, arguments.change, occasion)) != 1:
        raise Conflict("It is not clear which intent is meant.", f"Name one, or ask:\n{_listing(manager)}")
    return meant[0]


def _edit(manager: Manager, intent: Intent, fields: dict[str, Any], occasion: Occasion) -> Output:
    if (intent.plan.spending or "spend" in fields) and not occasion.allow_act:
        raise ScopeMissing("This message may not change spending.", "Send it with --allow-act.")
    if "think" in fields and not is_told_whole(intent.plan):
        fix = "The owner can change it on the page, or with `bide intents edit`."
        raise Conflict("Its task could not be brought back, so it is not replaced from chat.", fix)
    manager.host.web.vet(manager.host.presence, occasion, Plan(**fields))
    return _read_back(manager.change(intent, fields))


def _change(manager: Manager, intent: Intent, order: Order, occasion: Occasion) -> Output:
    change = order.verb
    if change == "snooze":
        return _read_back({**manager.snooze(intent, order.when), "warnings": []})
    if change == "pause":
        return _reply(listed(manager.pause(intent), manager.clock()))
    if change == "remove" and not is_told_whole(intent.plan):
        manager.pause(intent)
        return _reply(
            f"Paused “{intent.name}”, so it will not run. Its script or long text could not be brought back, "
            "so remove it yourself, on the page or with `bide intents rm`."
        )
    if change == "remove":
        manager.remove(intent)
        return _reply(f"Removed “{intent.name}”. {summary(intent, manager.clock())}.")
    if intent.plan.spending and not occasion.allow_act:
        raise ScopeMissing("This message may not resume spending.", "Send it with --allow-act.")
    return _read_back(manager.resume(intent))


def _line(manager: Manager, intent: Intent) -> str:
    line = listed(intent, manager.clock())
    return f"- {marked(line) if intent.is_a_guests and covers(manager.scopes, ['memory:write']) else line}"


def _listing(manager: Manager) -> str:
    lines = [_line(manager, intent) for intent in manager.all() if intent.status != "done"]
    return "\n".join(lines) or "No reminders or other intents are set up."


def _read_back(made: IntentSet) -> Output:
    # A hold's question comes last, where the owner will answer it.
    first, _, question = made["text"].partition("\n")
    text = "\n\n".join(filter(None, (first, " ".join(made["warnings"]), question)))
    return Output(
        text, reply=text, outcome={"confirm_id": made["confirm_id"]} if "confirm_id" in made else {}
    )


def _reply(text: str) -> Output:
    return Output(text, reply=text)
