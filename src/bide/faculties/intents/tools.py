"""Standing intents and `notify`, as tools. Only a message from the owner gets the ones for intents."""

import re
from collections.abc import Callable
from typing import Literal

from pydantic import Field

from bide.errors import InvalidRequest, ScopeMissing
from bide.intents.desk import Desk
from bide.intents.plans import MAX_TEXT, Plan, folded
from bide.intents.requests import ASKS_TO_SET_UP, Order
from bide.intents.wording import is_told_whole, listed, run_line, summary
from bide.loop.tools import Arguments, Occasion, Output, Tool
from bide.shapes.intents import IntentSet

_SCHEDULES = (
    '"every 10m", "daily 08:00", "weekdays 09:30", "every monday 09:00", "in 3 hours", "2027-03-05 14:00"'
)
_WATCHES = '"ETH moves 5%", "ETH below 2000", "USDC balance below 80", "positions move 10%"'
_NAMES_INTENTS = re.compile(
    r"\b(?:my|your|what|which|any) (?:standing )?(?:reminders|intents|alerts)\b", re.I
)
_LOG_LINES = 40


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
    watch: str = Field(
        default="",
        description=f'Fires on becoming true: {_WATCHES}, "ETH below note:KEY". Alone, it tells the owner',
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
    name: str
    change: Literal["pause", "resume", "remove", "edit"]
    schedule: str = Field(default="", description="For an edit. It keeps whatever is left out")
    notify: str = ""
    spend: str = ""
    total: str = ""


class Log(Arguments):
    name: str = Field(default="", description="Leave out for all intents")


class Notify(Arguments):
    text: str = Field(min_length=1, max_length=MAX_TEXT)


def set_up(desk: Desk, plan: Plan, occasion: Occasion) -> Output:
    if plan.spending and not occasion.allow_act:
        raise ScopeMissing("This message may not set up spending.", "Send it with --allow-act.")
    return _read_back(desk.create(plan))


def obey(desk: Desk, order: Order, occasion: Occasion) -> Output | None:
    """None where the words fit no intent, and so may be about something else."""
    if order.verb == "list":
        return _reply(_listing(desk))
    live = [intent for intent in desk.all() if intent.status != "done" and order.could_mean(intent.plan)]
    fitting = [intent for intent in live if folded(intent.name) == folded(order.about.strip('"“”'))] or [
        intent for intent in live if _describes(order.about, intent.plan)
    ]
    if len(fitting) > 1:
        lines = [f"- {listed(intent, desk.clock())}" for intent in fitting]
        return _reply("\n".join([f"Which one? Say “{order.verb} the NAME intent”.", *lines]))
    return _change(desk, fitting[0].name, order.verb, occasion) if fitting else None


def intent_tools(desk: Desk, *, small_model: bool) -> list[Tool]:
    def shown(output: Output) -> Output:
        """The owner gets code's words for what was done, whatever the model makes of them."""
        if small_model or output.outcome:
            return output
        return Output(f"{output.text}\nThe owner has been shown this. Do not repeat it.", said=output.text)

    def create(arguments: Create | CreateSimple, occasion: Occasion) -> Output:
        return shown(set_up(desk, Plan(**arguments.model_dump()), occasion))

    def change(arguments: Change, occasion: Occasion) -> Output:
        fields = arguments.model_dump(exclude={"name", "change"}, exclude_defaults=True)
        if arguments.change != "edit":
            return shown(_change(desk, arguments.name, arguments.change, occasion))
        intent = desk.named(arguments.name)
        if (intent.plan.spending or arguments.spend) and not occasion.allow_act:
            raise ScopeMissing("This message may not change spending.", "Send it with --allow-act.")
        return shown(_read_back(desk.change(intent, fields)))

    def log(arguments: Log, _: Occasion) -> Output:
        entries = reversed(desk.log(arguments.name or None, _LOG_LINES))
        return Output("\n".join(run_line(*entry, desk.clock(), 400) for entry in entries) or "No runs yet.")

    return [
        Tool(
            name="create_intent",
            description="Set up what the owner wants later or regularly: a reminder, a watch on the chain, "
            "a task or a payment. Give at most one action.",
            arguments=CreateSimple if small_model else Create,
            run=create,
            scope="talk",
            repeatable=True,
            called_for=ASKS_TO_SET_UP.search,
        ),
        Tool(
            name="list_intents",
            description="List the standing intents: reminders, watches and routines.",
            arguments=Nothing,
            run=lambda _arguments, _occasion: Output(_listing(desk)),
            scope="talk",
            repeatable=True,
            called_for=_NAMES_INTENTS.search,
        ),
        Tool(
            name="change_intent",
            description="Pause, resume, remove or edit an intent, when the owner asks.",
            arguments=Change,
            run=change,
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


def _change(desk: Desk, name: str, change: str, occasion: Occasion) -> Output:
    intent = desk.named(name)
    if change == "pause":
        return _reply(listed(desk.pause(intent), desk.clock()))
    if change == "remove" and not is_told_whole(intent.plan):
        desk.pause(intent)
        return _reply(
            f"Paused “{intent.name}”, so it will not run. Its script or long text could not be brought back, "
            "so remove it yourself, on the page or with `bide intents rm`."
        )
    if change == "remove":
        desk.remove(intent)
        return _reply(f"Removed “{intent.name}”. {summary(intent, desk.clock())}.")
    if intent.plan.spending and not occasion.allow_act:
        raise ScopeMissing("This message may not resume spending.", "Send it with --allow-act.")
    return _read_back(desk.resume(intent))


def _listing(desk: Desk) -> str:
    lines = [f"- {listed(intent, desk.clock())}" for intent in desk.all() if intent.status != "done"]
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
