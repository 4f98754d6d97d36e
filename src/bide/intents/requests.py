"""Reads the exact forms of a reminder, a watch or a repeated payment in chat. The manual lists them. Pure.

The whole message has to be one of them. Anything else is left to the model.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Literal

from bide.intents.plans import Plan
from bide.intents.schedule_parser import Unreadable
from bide.intents.schedules import Schedule, duration_in
from bide.intents.watches import page_watch_in, watch_in
from bide.text.forms import is_plain

THAT = "that"
"""In place of a name, it means the intent that the presence has just spoken of."""

_TIME_IS_UP = "Time is up."
_REMINDERS = (
    r"remind me (?P<when>.+?) (?:to|about|that) (?P<task>.+)",
    r"(?P<when>(?:every|each|daily|at|on|in|tomorrow|tonight)\b.*?),? "
    r"remind me (?:to|about|that) (?P<task>.+)",
    # After a longer task, or as a date, the time may be the task's: "to tell Bo we leave in ten minutes".
    r"remind me to (?P<task>\S+(?: the| my)?(?: \S+)?) (?P<when>in .+ (?:minute|min|hour)s?)",
)
# No list holds every name for a time: "at lunch", "on payday", "from now on", "in the spring".
_MAY_SAY_WHEN = (
    r"\b(?:at|in|during|around|through(?:out)?|(?:on|by|from|this)(?! the | my )) "
    r"|time(?:zone)?\b|\b(?:early|late|always|forever|regularly|sunrise|sunset|dawn|dusk|[ap]m)\b"
    # A time zone
    r"|\b(?:utc|gmt|msk|[ecmp][sd]?t|[ew]et|(?:[bijk]|[ecw]e|a[ecwk]|nz)[sd]t|(?-i:[A-Z]{2,4}T)"
    r"|eastern|central|mountain|pacific)\b"
)
_TIMER = r"set a timer for (.+)"
_ALERT = r"(?:(?P<when>.+?),? )?(?:tell|alert) me (?P<link>if|when) (?P<watch>.+)"
_SPEND = r"(?P<when>.+?),? (?P<spend>(?:send|pay|transfer|swap) .+)"
_LISTING = r"list my (?:reminders|intents)|what (?:reminders|intents) do i have\??"
_WHICH = r"(?P<article>the|my|that) (?:(?P<about>.+) )?(?P<kind>reminder|intent|alert|timer)"
_ORDER = rf"(?P<verb>cancel|remove|delete|pause|resume) {_WHICH}|stop reminding me to (?P<task>.+)"
_SNOOZE = rf"snooze(?: it| that| {_WHICH})?(?: for)? (?P<when>.+)"
# The hour after midnight may be at the start of the intent's day or at its end.
_MOVE = (
    r"make (?:that|it) (?!00|12(?:[:.]\d\d)? ?am)"
    r"(?P<when>\d\d?(?:[:.]\d\d)? ?[ap]m|(?:0\d|1[2-9]|2[0-3]):\d\d|noon)"
)
_ON_CHAIN = r"\b(?:w?eth|ether(?:eum)?|usdc|positions|wallet)\b|0x\w{40}"
_ASKS_A_FACT = r"\b(?:has|have|\w+[^e]ed|fell|rose)\b|^if .*\b(?:is|are)\b"

LONGEST = 400
NAMES_A_FORM = re.compile("remind|intent|alert|timer|snooze|make|tell|send|pay|transfer|swap", re.I)
"""Each of the forms has one of these words, so most messages need no closer look."""

# The next two start nothing. They choose what a model is shown.
ASKS_TO_SET_UP = re.compile(
    r"(?<!\byou )\bremind me (?!what|who|why|how|where|of\b)"
    r"|\b(?:(?:can|could|will|would) you remind me|let me forget|a reminder|a timer|minute timer)\b"
    r"|\b(?:me|know) (?:when(?:ever)?|if) .{0,80}\b(?:moves?|drops?|falls?|rises?|goes) ",
    re.I,
)
ASKS_WHAT_HAPPENED = re.compile(
    r"\b(?:what|anything|any news|how did|did (?:you|my|the|it))\b.{0,80}"
    r"\b(?:i was (?:away|gone|out|asleep|sleeping)|i slept|overnight|last night|my absence|since i left)\b"
    r"|\bwhat (?:did|have) (?:you (?:do|done|been (?:doing|up to))|i miss(?:ed)?)\b"
    r"|\bwhat(?:'s|’s| has)? happened(?: today| lately| since\b.*)?\W*$|\bcatch me up\b",
    re.I,
)


@dataclass(frozen=True)
class Order:
    """About intents that exist. `about` holds the owner's words for which one."""

    verb: Literal["list", "pause", "resume", "remove", "snooze", "move"]
    about: str = ""
    kind: str = "intent"
    """What the owner called it, such as "reminder"."""
    when: str = ""
    """How long a snooze is, or the time of day that it is moved to."""

    def could_mean(self, plan: Plan) -> bool:
        """A task for the model may be called anything, but then it has to be named."""
        if self.kind == "timer":
            return plan.notify == _TIME_IS_UP
        if self.kind == "intent" or (self.about and (plan.think or plan.script)):
            return True
        return bool(plan.notify) or (bool(plan.watch) and (self.kind == "alert" or bool(self.about)))


def understand(
    message: str, name: str, now: datetime, zone: tzinfo, is_payment: Callable[[str], bool]
) -> Plan | Order | None:
    """Raises for a request that cannot be kept, and `Unclear` for one whose time can mean two things.

    `name` is the presence's. `is_payment` says whether its wallet would act on some words in chat.
    """
    if not _is_short(message) or not NAMES_A_FORM.search(message):
        return None
    text = _without_courtesies(message, name)
    if re.fullmatch(_LISTING, text, re.I):
        return Order("list")
    if "?" in text:
        return None
    if order := _order(text):
        return order
    if (timer := re.fullmatch(_TIMER, text, re.I)) and duration_in(timer[1]):
        return Plan(schedule=f"in {timer[1]}", notify=_TIME_IS_UP)
    for found in filter(None, (re.fullmatch(form, text, re.I) for form in _REMINDERS)):
        if _is_only_a_task(found["task"]) and _schedule(found["when"], now, zone):
            return Plan(schedule=found["when"], notify=f"Reminder: {found['task']}")
    found = re.fullmatch(_SPEND, text, re.I)
    if found and is_payment(found["spend"]) and _schedule(found["when"], now, zone):
        return Plan(schedule=found["when"], spend=found["spend"])
    return _alert(text, now, zone)


def lacks_a_time(message: str, name: str) -> bool:
    """Says whether it asks for a reminder, and has no word that could say when."""
    found = re.fullmatch(r"remind me to (.+)", _without_courtesies(message, name), re.I)
    if not (found and _is_short(message)):
        return False
    return _is_only_a_task(found[1]) and not re.search(r"(?i)\b(?:on|by)\b", found[1])


def _is_short(message: str) -> bool:
    return len(message) <= LONGEST and "\n" not in message.strip()


def _order(text: str) -> Order | None:
    def which(found: re.Match[str]) -> tuple[str, str]:
        unnamed = "" if (found["article"] or THAT).lower() != THAT else THAT
        return found["about"] or found.groupdict().get("task") or unnamed, (
            found["kind"] or "reminder"
        ).lower()

    if found := re.fullmatch(_ORDER, text, re.I):
        verb = (found["verb"] or "").lower()
        return Order(verb if verb in ("pause", "resume") else "remove", *which(found))
    if (found := re.fullmatch(_SNOOZE, text, re.I)) and duration_in(found["when"]):
        return Order("snooze", *which(found), found["when"])
    found = re.fullmatch(_MOVE, text, re.I)
    return found and Order("move", THAT, when=found["when"])


def _schedule(words: str, now: datetime, zone: tzinfo) -> Schedule | None:
    try:
        return Plan(schedule=words).timed(now, zone, "owner")[1]
    except Unreadable:
        return None


def _is_only_a_task(words: str) -> bool:
    return is_plain(words) and not re.search(_MAY_SAY_WHEN, words, re.I)


def _without_courtesies(message: str, name: str) -> str:
    courtesies = rf"^(?:{re.escape(name)}, )?(?:please,? )?|(?:,? please)?[.!]?$"
    return re.sub(courtesies, "", " ".join(message.split()), flags=re.I)


def _alert(text: str, now: datetime, zone: tzinfo) -> Plan | None:
    found = re.fullmatch(_ALERT, text, re.I)
    if not found:
        return None
    if page_watch_in(found["watch"]) and found["watch"].endswith(" changes") and not found["when"]:
        return Plan(watch=found["watch"])
    if not re.search(_ON_CHAIN, found["watch"], re.I):
        return None
    if found["when"]:
        schedule = _schedule(found["when"], now, zone)
        stands = schedule is not None and not schedule.once
    else:
        # "If ETH is above 3000" asks about now, and "when ETH fell 5%" about the past.
        stands = not re.search(_ASKS_A_FACT, f"{found['link']} {found['watch']}", re.I)
    if not (stands and watch_in(found["watch"])):
        return None
    return Plan(schedule=found["when"] or "", watch=found["watch"])
