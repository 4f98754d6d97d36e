"""Turns a request such as "send 5 USDC to my safe" into an exact action.

Only the four forms that the manual lists are read. A name means what the policy says, and nothing else.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from bide.chain.amounts import Amount, parse_percent, parse_units, split_amount
from bide.chain.networks import ZERO, Token, looks_like_address, parse_address
from bide.chain.tokens import Tokens, find_token
from bide.errors import InvalidRequest, PolicyBlock
from bide.text.forms import is_plain
from bide.wallet.actions import UNLIMITED, Action, ActionKind
from bide.wallet.descriptions import refusal
from bide.wallet.policy import UNISWAP, Policy, folded
from bide.wallet.rules import NO_POLICY
from bide.wallet.wallet import State, Wallet

LONGEST = 2_500
"""Characters."""

# Anything that is meant as a number passes here, so that a bad one is refused with its cause.
_AMOUNT = r"(?P<amount>(?=\S*\d)\S+(?: (?!to\b|for\b)\S+)?|unlimited \S+)"
_FORMS: dict[ActionKind, str] = {
    "transfer": rf"(?:send|pay|transfer) {_AMOUNT} to (?P<to>.+?)(?: for (?P<purpose>.{{1,200}}))?",
    "swap": rf"swap {_AMOUNT} (?:to|for) (?P<to>[\w.$-]+)(?:,? max (?P<slippage>\S+) slippage)?",
    "approve": rf"approve {_AMOUNT} for (?P<to>.+)",
}
_SIGN = r"(?:please )?sign (?:[\"“](.+)[\"”]|'(.+)')\.?"
VERBS = re.compile(r"\b(?:send|pay|transfer|swap|approve|sign)\b", re.I)
"""Every form has one of these, so a text with none is no request."""
_PRONOUNS = ("me", "you", "him", "her", "it", "us", "them")

LONGEST_MESSAGE = 2_000
LONGEST_PURPOSE = 200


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


class Resolver:
    """Asks the node only about a token that is given by an unlisted address."""

    def __init__(self, wallet: Wallet, state: State, policy: Policy | None) -> None:
        self._wallet = wallet
        self._state = state
        self._policy = policy
        self._tokens = wallet.tokens(state)

    def action(self, request: Request) -> Action:
        if request.kind == "sign":
            return Action(kind="sign", message=_readable(request.message))
        if request.kind == "swap":
            return self._swap(request)
        if request.kind == "transfer":
            return self.transfer(self.amount(request.amount), self._whole_name(request))
        unlimited = re.fullmatch(r"(?:unlimited|infinite) (\S+)", request.amount.strip(), re.I)
        amount = (
            Amount(UNLIMITED, self.token(unlimited[1]))
            if unlimited
            else self.amount(request.amount, zero=True)
        )
        return self.approval(amount, request.to)

    def transfer(self, amount: Amount, to: str) -> Action:
        address, name = self.recipient(to)
        if address == amount.token.address:
            raise _lost(address, "the token's own contract")
        return Action(kind="transfer", amount=amount, to=address, to_name=name)

    def approval(self, amount: Amount, spender: str) -> Action:
        if amount.token.is_ether:
            raise InvalidRequest(
                "ETH cannot be approved, since it is not a token.", "Name one, such as WETH."
            )
        address, name = self._party(spender)
        return Action(kind="approve", amount=amount, to=address, to_name=name)

    def recipient(self, to: str) -> tuple[str, str | None]:
        address, name = self._party(to)
        if token := self._tokens.at(address):
            raise _lost(address, f"{token.symbol}'s own contract")
        if address in (ZERO, self._state.network.router):
            raise _lost(address, "the zero address" if address == ZERO else "Uniswap's router")
        if address == self._state.address:
            raise InvalidRequest(
                f"{address} is this wallet itself.", "Name another recipient.", value=address
            )
        return address, name

    def amount(self, text: str, *, zero: bool = False) -> Amount:
        number, unit = split_amount(text)
        return parse_units(number, self.token(unit), zero=zero)

    def token(self, text: str) -> Token:
        if looks_like_address(text):
            return find_token(self._wallet.node(self._state), self._tokens, text)
        return self._tokens.named(text)

    def _whole_name(self, request: Request) -> str:
        """In "to fund for kids", what looks like a purpose may be the rest of a payee's name."""
        if not (request.purpose and self._policy):
            return request.to
        words = folded(f"{request.to} for {request.purpose} for ")
        meant = [name for name in self._policy.payees if f"{words} ".startswith(f"{folded(name)} for ")]
        meant = [name for name in meant if len(folded(name)) >= len(folded(request.to))]
        if len(meant) > 1:
            raise InvalidRequest(
                f"That could mean the payee {' or '.join(map(repr, meant))}.", "Give the address instead."
            )
        return meant[0] if meant else request.to

    def _party(self, text: str) -> tuple[str, str | None]:
        policy, router = self._policy, self._state.network.router
        if folded(text) == UNISWAP:
            return router, UNISWAP
        if looks_like_address(text):
            address = parse_address(text)
            return address, UNISWAP if address == router else policy and policy.name_of(address)
        if policy is None:
            raise refusal(NO_POLICY.rule, f"{NO_POLICY.reason} Nor has it any payees.")
        if payee := policy.payee(text):
            return payee[1], payee[0]
        known = ", ".join([*policy.payees][:20]) or "none"
        raise InvalidRequest(
            f"{text[:60]!r} is neither an address nor a payee.",
            f"The policy's payees are: {known}. Only the owner can add one.",
            value=text[:60],
        )

    def _swap(self, request: Request) -> Action:
        amount, token_out = self.amount(request.amount), self.token(request.to)
        if amount.token == token_out:
            raise InvalidRequest(f"That would swap {token_out.symbol} for itself.", "Name another token.")
        most = self._policy.max_slippage if self._policy else Decimal(0)
        slippage = most if request.slippage is None else min(parse_percent(request.slippage), most)
        router = self._state.network.router
        return Action(
            kind="swap", amount=amount, to=router, to_name=UNISWAP, token_out=token_out, slippage=slippage
        )


def tidy_purpose(text: str | None) -> str | None:
    printable = "".join(letter if letter.isprintable() else " " for letter in text or "")
    return " ".join(printable.split())[:LONGEST_PURPOSE] or None


def _lost(address: str, what: str) -> InvalidRequest:
    return InvalidRequest(
        f"{address} is {what}, and whatever is sent there is lost.", "Name the recipient.", value=address
    )


def _readable(text: str) -> str:
    def refused(why: str) -> PolicyBlock:
        return refusal("sign", f"Only readable text is signed, and {why}.")

    if not text.strip() or len(text) > LONGEST_MESSAGE:
        raise InvalidRequest(f"The text to sign must have 1 to {LONGEST_MESSAGE:,} characters.")
    if not text.replace("\n", "").isprintable():
        raise refused("this has characters that cannot be seen")
    if re.fullmatch(r"(?:0x)?[0-9a-f]{32,}|0x[0-9a-f]*", "".join(text.split()), re.I):
        raise refused("this is a hash or raw data")
    # Contracts take a signature over any 32 bytes for one over a hash.
    if len(text.encode()) == 32:
        raise refused("a text of exactly 32 bytes could pass for a hash: make it longer or shorter")
    if re.search(r"primaryType|EIP712Domain|verifyingContract", text, re.I):
        raise refused("this is typed data, such as a permit")
    return text
