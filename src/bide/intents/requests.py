"""Plain requests, such as "remind me to stretch in ten minutes", understood by code. Pure.

The whole message has to be the request. Whatever is doubtful is left to the model.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Literal

from bide.intents.durations import duration_in
from bide.intents.phrases import schedule_in
from bide.intents.plans import Plan
from bide.intents.watches import watch_in
from bide.wallet.requests import parse

LONGEST = 400

_POLITE = (
    r"(?:(?:hey|hi|ok|okay|also|and|oh)\b,? )?"
    r"(?:(?:can|could|would|will) you |i(?: want| need| would like|['’]d like) you to )?(?:please,? )?"
)
_CLOSING = re.compile(r"(?:,? (?:please|thanks|thank you|ok)){0,2}[.!? ]*$", re.I)
_REMIND = (
    r"(?:remind me|(?:set(?: up)?|add|create|make|send|give)(?: me)? a reminder(?: for)?"
    r"|(?:don['’]?t|do not) let me forget)"
)
_TIMER = re.compile(r"(?:set|start) (?:a timer for (?P<after>.+)|an? (?P<before>.+) timer)", re.I)
_TIME_IS_UP = "Time is up."
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_ALERT = r"(?:(?:tell|alert|notify|warn|ping|message|text) me|let me know)"
_SPEND = r"(?=(?:send|transfer|pay|swap|convert|buy|sell) )"
_TIMING = re.compile(
    r"(?:in|at|on|every|each|once|tomorrow|tonight|today|this|next|daily|hourly|nightly|weekly|monthly"
    rf"|weekdays|weekends|the day after|everyday|{_WEEKDAY})\b",
    re.I,
)
_WITHIN_A_DAY = re.compile(
    rf"(?:(?<=\bnext)|(?<=\bthis)|(?<=\bon)|(?<=\beach)|(?<=\bother)|(?<=\bcoming)) {_WEEKDAY}", re.I
)
# Before "at 5", such words may be its date, and then the reminder is not for today.
_NAMES_A_DAY = re.compile(
    rf"\b(?:{_WEEKDAY}|\d\d?(?:st|nd|rd|th)|\d\d?[/.-]\d\d?|(?:next|this) (?:week(?:end)?|month|year)"
    r"|in \w+ (?:day|week|month)s?|christmas|new year|birthday|tmrw?"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w* \d\d?)\b",
    re.I,
)
# A time beside one of these words is about the matter, not about the reminder, or there is more to it.
_UNFINISHED = re.compile(
    r"\b(?:for|by|before|after|from|of|about|since|last|the|a|is|are|was|and|or|but|not|due)$"
    r"|^(?:what|when|where|who|why|how|which)\b"
    r"|\b(?:if|unless|when(?:ever)?|until|till|except|every|tomorrow|tonight|remind)\b"
    r"|\b\d\d?(?::\d\d| ?[ap]m\b)|(?<!\bdr)(?<!\bmr)(?<!\bms)(?<!\bmrs)(?<!\bst)[.!?;] ",
    re.I,
)
_ON_CHAIN = re.compile(r"(?i:\b(?:w?eth|ether(?:eum)?|usdc|positions|wallet)\b|0x\w{40})")
_PERSONS = {"i am": "you are", "i'm": "you're", "i": "you", "me": "you", "my": "your", "myself": "yourself"}
_PERSON = re.compile(rf"(?<![\w'’./-])(?:{'|'.join(_PERSONS)})(?![\w'’/-]|\.\w)", re.I)
_KIND = r"(?:reminder|intent|alert|watch|automation|timer)"
_KINDS = rf"(?:standing )?{_KIND}e?s"
_LISTING = re.compile(
    rf"(?:(?:list|show)(?: me)?(?: all)?(?: of)? (?:my|your|the)|what are (?:my|your)) {_KINDS}"
    rf"|(?:what|which) {_KINDS} (?:do (?:i|you|we) have(?: set(?: up)?)?|are (?:set(?: up)?|there))",
    re.I,
)
_ORDER = re.compile(
    rf"(?P<verb>cancel|remove|delete|stop|pause|resume) (?:the|my|that) "
    rf"(?:(?P<before>.+?) (?P<kind>{_KIND})|(?P<bare>{_KIND})(?: (?:to|about|for|on) (?P<after>.+))?)"
    rf"|stop (?:reminding me (?:to|about|of)|(?P<watching>watch)ing) (?P<doing>.+)",
    re.I,
)

ASKS_TO_SET_UP = re.compile(
    rf"(?:^|[.!?,] |\b(?:please|can you|could you) ){_POLITE}(?:{_REMIND} (?!what|who|why|how|where|of\b)"
    rf"|{_ALERT} (?:when(?:ever)?|if) .{{0,80}}\b(?:moves?|drops?|falls?|rises?|goes) )",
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

    verb: Literal["list", "pause", "resume", "remove"]
    about: str = ""
    kind: str = "intent"
    """What the owner called it, such as "reminder"."""

    def could_mean(self, plan: Plan) -> bool:
        """A task for the model may be called anything, but then it has to be named."""
        if self.kind == "timer":
            return plan.notify == _TIME_IS_UP
        if self.kind in ("intent", "automation") or (self.about and (plan.think or plan.script)):
            return True
        reminds = bool(plan.notify) and self.kind != "watch"
        return reminds or (bool(plan.watch) and (self.kind != "reminder" or bool(self.about)))


def could_be_request(message: str) -> bool:
    return len(message) <= LONGEST and "\n" not in message.strip()


def understand(message: str, name: str, now: datetime, zone: tzinfo) -> Plan | Order | None:
    """`name` is the presence's. Raises where the request is plain and cannot be kept."""
    if not could_be_request(message):
        return None
    text = _CLOSING.sub("", " ".join(message.split()), count=1)
    text = re.sub(rf"^(?:(?:hey |hi )?{re.escape(name)}[,:]? )?{_POLITE}", "", text, count=1, flags=re.I)
    if _LISTING.fullmatch(text):
        return Order("list")
    if order := _ORDER.fullmatch(text):
        verb, about = (order["verb"] or "").lower(), order["before"] or order["after"] or order["doing"]
        kind = order["kind"] or order["bare"] or order["watching"] or "reminder"
        return Order(verb if verb in ("pause", "resume") else "remove", about or "", kind.lower())
    if timer := _TIMER.fullmatch(text):
        length = timer["after"] or timer["before"].replace("-", " ")
        return Plan(schedule=f"in {length}", notify=_TIME_IS_UP) if duration_in(length) else None
    for lead, when in ((_REMIND + " ", _reminders), (_ALERT + " ", _alerts), (_SPEND, _spends)):
        found = re.fullmatch(rf"(?:(?P<before>.+?),? )??{_POLITE}{lead}(?P<rest>.+)", text, re.I)
        if found and (not found["before"] or _TIMING.match(found["before"])):
            for plan in when(found["before"] or "", found["rest"]):
                if not (plan.schedule or plan.watch) or (plan.spend and message.rstrip().endswith("?")):
                    continue
                if not plan.schedule or schedule_in(plan.schedule, now, zone, spoken=True):
                    return plan
    return None


def lacks_a_time(message: str) -> bool:
    """Whether it asks for a reminder, and has no word that could say when."""
    hint = (
        r"\d|\b(?:in|at|on|by|before|after|when|if|next|later|soon|each|every\w*|noon|\w*(?:day|night)s?)\b"
    )
    asks = re.match(rf"\s*{_POLITE}remind me to ", message, re.I)
    return bool(asks) and not re.search(
        rf"{hint}|\b(?:tomorrow|morning|afternoon|evening|\w+ly)\b", message, re.I
    )


def _reminders(before: str, rest: str) -> Iterator[Plan]:
    if not (found := re.fullmatch(r"(?:(.+?),? )??(to|about|of|that) (.+)", rest, re.I)):
        return
    lead, link, matter = f"{before} {found[1] or ''}".strip(), found[2].lower(), found[3]
    # In "remind me that the shop shuts at 6", the time is the shop's.
    for words, after in [(matter, "")] if link == "that" else _splits(matter):
        undated = after.lower().startswith("at ") and _NAMES_A_DAY.search(words)
        if link == "that" or not (undated or _UNFINISHED.search(words)):
            said = _PERSON.sub(lambda person: _PERSONS[person[0].lower()], words)
            yield Plan(schedule=f"{lead} {after}".strip(), notify=f"Reminder: {said}")


def _alerts(before: str, rest: str) -> Iterator[Plan]:
    found = re.fullmatch(r"(?:(.+?),? )??(if|when|whenever|as soon as) (.+)", rest, re.I)
    if not found or not _ON_CHAIN.search(found[3]):
        return
    for words, after in _splits(found[3]):
        timing = " ".join(filter(None, (before, found[1], after)))
        # "Tell me if ETH is above 3000" asks about now, and "moves 5% today" sets no schedule.
        asks = found[2].lower() == "if" and re.search(r"(?i)\b(?:is|are|has|have|\w+ed|fell|rose)\b", words)
        repeats = re.search(r"(?i)\b(?:every|each|daily|hourly|nightly|weekly|monthly|week\w+s)\b", timing)
        if (repeats or not (timing or asks)) and watch_in(words):
            yield Plan(schedule=timing, watch=words)


def _spends(before: str, rest: str) -> Iterator[Plan]:
    for words, after in _splits(rest):
        if (request := parse(words)) and not _UNFINISHED.search(request.to):
            yield Plan(schedule=f"{before} {after}".strip(), spend=words)


def _splits(text: str) -> Iterator[tuple[str, str]]:
    """Each way to take a time off its end, the longest first, and last of all none."""
    for gap in re.finditer(r",? ", text):
        if _TIMING.match(text, gap.end()) and not _WITHIN_A_DAY.match(text, gap.start()):
            yield text[: gap.start()], text[gap.end() :]
    yield text, ""
