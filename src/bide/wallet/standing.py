"""Finds the limits that a standing instruction states. A rule can hold or refuse, and so can only tighten."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from bide.wallet.actions import KINDS, ActionKind

Unit = Literal["ETH", "USDC"]


@dataclass(frozen=True, kw_only=True)
class Rule:
    effect: Literal["hold", "refuse"]
    kinds: tuple[ActionKind, ...] = KINDS
    limit: Decimal | None = None
    """With none, it applies whatever the amount."""
    unit: Unit = "USDC"
    inclusive: bool = False
    """The limit itself is already too much."""
    daily: bool = False

    def __str__(self) -> str:
        what = "action" if self.kinds == KINDS else " or ".join(_NOUNS[kind] for kind in self.kinds)
        if self.limit is None:
            return f"{self.effect} every {what}"
        size = f"{self.limit.normalize():f} {self.unit}"
        if self.daily:
            reach = f"to {size} or more" if self.inclusive else f"over {size}"
            return f"{self.effect} any {what} that takes 24 hours' total {reach}"
        return (
            f"{self.effect} any {what} worth {f'{size} or more' if self.inclusive else f'more than {size}'}"
        )


_NOUNS = {"transfer": "transfer", "swap": "swap", "approve": "approval", "sign": "signature"}
_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_WORDS = {word: n for n, word in enumerate(_ONES, 1)} | {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
_SCALES = {"k": 1000, "hundred": 100, "thousand": 1000}
_NUMBER = (
    rf"(?P<number>\d{{1,12}}(?:[.,]\d{{1,18}}){{0,4}}|\.\d{{1,18}}"
    rf"|\b(?:{'|'.join(_WORDS)}|an?(?= hun| thou))\b)"
    r"(?: ?(?P<scale>k|hundred|thousand)\b)?"
)
_UNIT = r"(?:w?eth|ether|usdc?|dollars?|bucks)\b|\$"
_AMOUNT = rf"(?<![\w.,-])(?P<dollar>(?:us)?\$ ?)?{_NUMBER}(?: ?(?P<unit>{_UNIT}))?"
_CLAUSE_END = r"[.!?;](?:\s|$)|\n|,? (?:and|but) (?=(?:never|always|ask|check|confirm|get|don't|do not)\b)"

_SWAPS = r"\b(?:swap\w*|trad(?:e|es|ing)|sell\w*|convert\w*)\b"
_SENDS = r"\b(?:send\w*|transfer\w*|pay(?:s|ing|ments?)?)\b"
_SPENDS = (
    r"\b(?:spend\w*|spent|mov(?:e|es|ing)|buy\w*|purchas\w*|transactions?|txs?|withdraw\w*|wallet"
    r"|approv(?:e|ing)|anything|amounts?|(?:daily|weekly|monthly) (?:limit|cap|budget))\b"
)
_ASKS = (
    r"\b(?:ask\w*|check\w* (?:in )?with me|confirm\w*|sign-off|(?:by|past) me|i (?:approve|agree)"
    r"|my (?:\w+ )?(?:approval|permission|consent|ok|okay|go-ahead|say)"
    r"|(?:needs?|requires?|get|without) (?:approval|permission))\b"
)
_WAIVES = (
    r"\b(?:don't|do not|never|no need to|needn't|stop)(?: (?:need|have) to| bother)? (?:ask|check|confirm)"
)
_FORBIDS = r"\b(?:never|not|don't|no|nothing|cannot|can't|mustn't|avoid)\b"
_ABOVE = r"(?:more than|over|above|exceed\w*|(?:great|larg|bigg|high)er than|beyond|in excess of|>)"
_CEILING = r"\b(?:at most|max\w*|limit\w*|cap(?:ped)?|budget|up to|only|keep\b.*\b(?:under|below))\b"
_OF_PRICES = (
    r"\b(?:price|balance|portfolio|(?:eth|ether|it) (?:is|goes|rises|falls|drops|trades|gets))\b[^,]*$"
)
_PERIOD = (
    r"(?:(?:an?|per|each|every|in(?: a| one| any)?|/) ?(?:single )?(?:day|week|month|24 ?h)"
    r"|daily|weekly|monthly)"
)
_MONEY = r"(?:any |my |the |our )?(?:money|funds|crypto|tokens?|coins?|eth|usdc)"
_LEAD = (
    r"\b(?:never|not|don't|no|avoid|before|for|on|confirm) "
    r"(?:(?:you|ever|any|every|each|all|an?|mak\w+|\w+ or) ){0,4}"
)
_END = r"(?: at all| ever| first)?(?:$|,| without| unless| until| with me| before)"
_BLANKETS: list[tuple[tuple[ActionKind, ...], str]] = [
    (
        KINDS,
        rf"(?:spend(?:ing)?(?: anything)?|(?:spend|mov|touch)\w* {_MONEY}|transactions?"
        r"|us\w+ (?:the|my|your) wallet)",
    ),
    (("transfer", "approve"), rf"(?:(?:send|transfer)\w* {_MONEY}|transfers?|payments?|pay(?:ing)? any\w+)"),
    (("swap",), rf"(?:(?:swap(?:s|ping)?|trad(?:e|es|ing))(?: {_MONEY}| anything)?|sell\w* {_MONEY})"),
    (("sign",), r"sign(?:ing)? (?:anything|(?:any |a )?messages?)"),
]


@lru_cache(maxsize=512)
def rules_in(instruction: str) -> tuple[Rule, ...]:
    """English only. What it does not understand gives no rule, and the owner is told so."""
    text = re.sub(r"[^\S\n]+", " ", instruction.lower().replace("’", "'"))
    clauses = [clause.strip() for clause in re.split(_CLAUSE_END, text) if len(clause) <= 1000]
    found = (rule for clause in clauses if not re.search(_WAIVES, clause) for rule in _rules(clause))
    return tuple(dict.fromkeys(found))


def _rules(clause: str) -> Iterator[Rule]:
    asks, forbids = re.search(_ASKS, clause), re.search(_FORBIDS, clause)
    effect = "hold" if asks else "refuse"
    amounts = [found for found in re.finditer(_AMOUNT, clause) if found["dollar"] or found["unit"]]
    if not amounts and (forbids or (asks and "without" not in clause)):
        for kinds, blanket in _BLANKETS:
            if re.search(rf"{_LEAD}{blanket}(?:{_END}| or | and )|\b{blanket} (?:need|require)", clause):
                yield Rule(effect=effect, kinds=kinds)
    if not (kinds := _kinds(clause) or (KINDS if asks and re.search(r"\d ?(?:usdc|eth)\b", clause) else ())):
        return
    for number, found in enumerate(amounts):
        before, after = clause[: found.start()], clause[found.end() :]
        since = before[amounts[number - 1].end() :] if number else before
        inclusive = bool(
            re.search(r"at least $", before) or re.match(r"\+| (?:or|and) (?:more|over|above|up)\b", after)
        )
        above = inclusive or re.search(_ABOVE, before)
        ceiling = re.search(_CEILING, before) or re.match(r" (?:at most|max)", after)
        unasked = re.search(r"\b(?:under|below|less than)\b", before) and "without" in clause and not forbids
        limit = _number(found)
        if (
            limit is None
            or re.search(_OF_PRICES, before)
            or re.search(r"\b(?:keep|leave) at least $", before)
        ):
            continue
        if ceiling or (above and (asks or forbids)) or (asks and unasked):
            yield Rule(
                effect=effect,
                kinds=kinds,
                limit=limit,
                unit="ETH" if "eth" in (found["unit"] or "") else "USDC",
                inclusive=inclusive,
                # What a week may not exceed, no day of it may.
                daily=bool(
                    re.match(rf"(?: \w+){{0,3}}? ?{_PERIOD}", after)
                    or (not number and re.search(rf"\b{_PERIOD}", since))
                ),
            )


def _kinds(clause: str) -> tuple[ActionKind, ...]:
    swaps, sends = re.search(_SWAPS, clause), re.search(_SENDS, clause)
    if swaps and sends:
        return KINDS
    if re.search(r"\b(?:spend|mov)(?:e|ing)?\b", clause) or not (swaps or sends):
        return KINDS if re.search(_SPENDS, clause) else ()
    # An approval lets its spender make the transfer.
    return ("swap",) if swaps else ("transfer", "approve")


def _number(found: re.Match[str]) -> Decimal | None:
    digits = found["number"]
    if re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?", digits):
        digits = digits.replace(",", "")
    digits = str(_WORDS.get(digits, 1)) if digits.isalpha() else digits.replace(",", ".")
    return Decimal(digits) * _SCALES.get(found["scale"], 1) if digits.count(".") <= 1 else None
