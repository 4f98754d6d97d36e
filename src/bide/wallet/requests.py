"""Reads the four exact forms of a payment, such as "send 5 USDC to my safe". The manual lists them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bide.chain.addresses import looks_like_address
from bide.chain.tokens import Tokens
from bide.errors import InvalidRequest
from bide.text.qualifiers import is_plain
from bide.wallet.actions import ActionKind
from bide.wallet.policy import UNISWAP, folded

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
_AMOUNT = r"(?P<amount>(?=\S*\d)\S+(?: (?!to\b|for\b)\S+)?|unlimited \S+)"
_FORMS: dict[ActionKind, str] = {
    "transfer": rf"(?:send|pay|transfer) {_AMOUNT} to (?P<to>.+?)(?: for (?P<purpose>.{{1,200}}))?",
    "swap": rf"swap {_AMOUNT} (?:to|for) (?P<to>[\w.$-]+)(?:,? max (?P<slippage>\S+) slippage)?",
    "approve": rf"approve {_AMOUNT} for (?P<to>.+)",
}
_SIGN = r"(?:please )?sign (?:[\"“](.+)[\"”]|'(.+)')\.?"
_PRONOUNS = ("me", "you", "him", "her", "it", "us", "them")


def parse(text: str) -> Request | None:
    """Returns None unless the whole text is one of the forms. A question never is."""
    if len(text) > LONGEST:
        return None
    if signing := re.fullmatch(_SIGN, text.strip(), re.I | re.S):
        return Request(kind="sign", message=signing[1] or signing[2])
    if len(text) > 400 or "?" in text or "\n" in text.strip():
        return None
    words = re.sub(r"^please,? |(?:,? please)?[.!]?$", "", " ".join(text.split()), flags=re.I)
    for kind, form in _FORMS.items():
        if found := re.fullmatch(form, words, re.I):
            return Request(kind=kind, **found.groupdict())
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


def means_one_thing(request: Request, tokens: Tokens, payees: Collection[str]) -> bool:
    """Decides whether code may act on a request in chat, where the same words could be mere talk."""
    if request.kind == "sign":
        # A quotation mark inside may end the text, as in `sign "Bo" or "Boris"`.
        return not re.search(r"[\"“”]|\B'|'\B", request.message)
    to, names = folded(request.to), [*map(folded, payees)]
    unit = re.sub(r"^\S+ |^[^a-z]*", "", request.amount, flags=re.I)
    is_money = bool(tokens.get(unit)) or looks_like_address(unit) or (not unit and "$" in request.amount)
    is_address = " " not in to and looks_like_address(to)
    if request.kind == "swap":
        return is_money and (is_address or bool(tokens.get(to)))
    if purpose := request.purpose:
        noun = re.sub(r"^(?:the|my) ", "", purpose, flags=re.I)
        if " " in noun or not is_plain(noun) or f"{to} for {folded(purpose)}" in names:
            return False
    if is_address or to in (*names, UNISWAP):
        # With no unit it is refused by code, before a model can guess one.
        return is_money or not unit
    # So is an unknown name, before a model can look it up in memory.
    return is_money and to.isalpha() and to not in _PRONOUNS
