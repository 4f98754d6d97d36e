"""Plain requests, such as "send 5 USDC to my safe", understood by code."""

import re
from dataclasses import dataclass

from bide.errors import InvalidRequest
from bide.wallet.actions import ActionKind

LONGEST = 2_500
"""Characters."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What was asked, still in the asker's words."""

    kind: ActionKind
    amount: str = ""
    to: str = ""
    """A recipient, a spender, or the token that a swap buys."""
    slippage: str | None = None
    message: str = ""
    purpose: str | None = None


# Anything that is meant as a number passes here, so that a bad one is refused with its cause.
_AMOUNT = (
    r"(?P<amount>(?:\$ ?)?(?=\S*\d)\S+(?: (?!to\b|for\b|into\b)\S+)?|(?:nan|inf|infinity|unlimited) \S+)"
)
_TOKEN = r"(?P<to>[\w.$-]+?)"
_SLIPPAGE = (
    r"(?:,? \(?(?:with |at )?(?:an? )?(?:max(?:imum|\.)? |at most |up to |no more than )?"
    r"(?:(?P<slippage>\S+(?: ?%)?) (?:max(?:imum)? )?slippage"
    r"|slippage:? (?:of )?(?P<after>[^\s)]+(?: ?%)?))\)?)?"
)
_PURPOSE = r"(?:,? for (?P<purpose>.{1,200}))?"
_FORMS: list[tuple[ActionKind, str]] = [
    ("transfer", rf"(?:send|transfer|pay) {_AMOUNT} to (?P<to>.+?){_PURPOSE}"),
    ("transfer", rf"(?:send|pay) (?P<to>0x\w+|\D+?) {_AMOUNT}{_PURPOSE}"),
    ("swap", rf"(?:swap|convert|exchange|trade|sell) {_AMOUNT} (?:to|for|into) {_TOKEN}{_SLIPPAGE}"),
    ("swap", rf"buy {_TOKEN} with {_AMOUNT}{_SLIPPAGE}"),
    ("approve", rf"(?:approve|allow) (?P<to>.+?) to spend {_AMOUNT}"),
    ("approve", rf"approve {_AMOUNT} (?:for|to) (?P<to>.+)"),
    ("approve", rf"approve (?P<to>.+?) for {_AMOUNT}"),
    ("approve", r"revoke (?P<revoked>\S+) (?:approval )?(?:from|for) (?P<to>.+)"),
]
_POLITE = r"(?:(?P<asking>(?:can|could|would|will) you )?(?:please,? )?)"
_SIGN = (
    rf"{_POLITE}sign(?: (?:the|this))?(?: (?:message|text))?"
    r"(?::?\s+[\"“'](?P<quoted>.+)[\"”']\.?|:\s+(?P<bare>.+))"
)


def parse(text: str) -> Request | None:
    """None unless the whole text is one request."""
    if len(text) > LONGEST:
        return None
    if signing := re.fullmatch(_SIGN, text.strip(), re.I | re.S):
        return Request(kind="sign", message=signing["quoted"] or signing["bare"])
    words = " ".join(text.split())
    for kind, form in _FORMS if len(words) <= 400 else ():
        found = re.fullmatch(rf"{_POLITE}{form}", _unclosed(words), re.I)
        # "Send 5 USDC to Bo?" wonders. "Can you send 5 USDC to Bo?" asks.
        if found and (found["asking"] or not words.endswith("?")):
            parts = found.groupdict()
            return Request(
                kind=kind,
                amount=parts.get("amount") or f"0 {parts['revoked']}",
                to=parts["to"],
                slippage=parts.get("slippage") or parts.get("after"),
                purpose=parts.get("purpose"),
            )
    return None


def understood(text: str) -> Request:
    if request := parse(text):
        return request
    raise InvalidRequest(
        "That is not a request that the wallet understands.",
        'Say "send 5 USDC to NAME", "swap 0.1 ETH to USDC, max 0.4% slippage", "approve 5 USDC for NAME" '
        "or \"sign 'TEXT'\".",
        value=text[:200],
    )


def _unclosed(words: str) -> str:
    return re.sub(r"(?:,? (?:please|now|thanks)){0,2}$", "", words.rstrip(".!? "), flags=re.I)
