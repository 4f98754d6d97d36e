"""Reads the owner's policy strictly from its JSON."""

import difflib
import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import timedelta
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, cast

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    with_config,
)
from pydantic_core import ErrorDetails

from bide.chain.amounts import Amount, format_percent, parse_percent
from bide.chain.networks import ZERO, Network, looks_like_address, parse_address
from bide.chain.tokens import Tokens, parse_amount
from bide.errors import InvalidRequest
from bide.wallet.actions import KINDS
from bide.wallet.standing import Rule

UNISWAP = "uniswap"
NO_UNLIMITED = "approve:unlimited"
MOST_ENTRIES = 1_000
DEFAULTS: dict[str, Any] = {
    "confirm_over": None,
    "allow": [],
    "allowlist": [],
    "deny": [],
    "payees": {},
    "max_slippage": "0.5%",
    "daily_fee_cap": "0.002 ETH",
    "max_price_deviation": "3%",
    "hold_expires": "1h",
}

_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_DURATION = r"([0-9]{1,7}) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)"
_EXAMPLES = {
    **DEFAULTS,
    **dict.fromkeys(("per_tx_cap", "daily_cap", "confirm_over"), "0.05 ETH"),
    "allow": ["transfer"],
    "allowlist": [UNISWAP],
    "deny": [NO_UNLIMITED],
    "payees": {"my safe": "0x..."},
}
FIELDS = tuple(_EXAMPLES)
_SHAPES = {
    "tuple_type": "It must be a list.",
    "dict_type": "It must be an object.",
    "too_long": f"It may have at most {MOST_ENTRIES:,} entries.",
}


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("’", "'").split())


def _format_duration(duration: timedelta) -> str:
    seconds = int(duration.total_seconds())
    return next(f"{seconds // size}{unit}" for unit, size in _SECONDS.items() if seconds % size == 0)


def _cap(text: str, info: ValidationInfo) -> Amount:
    """Knows only the built-in tokens, so a cap is in ETH, WETH or USDC."""
    return parse_amount(text, Tokens(cast(Network, info.context)), zero=True)


def _share(text: str) -> Decimal:
    share = parse_percent(text)
    if not 0 <= share <= Decimal("0.5"):
        raise InvalidRequest(f"{format_percent(share)} protects nothing.", "Choose 50% at the most.")
    return share


def _duration(text: str) -> timedelta:
    found = re.fullmatch(_DURATION, text.lower())
    seconds = int(found[1]) * _SECONDS[found[2][0]] if found else 0
    if not 1 <= seconds <= 30 * _SECONDS["d"]:
        raise InvalidRequest(
            f"{text!r} is not a time of up to 30 days.", 'Write it like "30m", "1h" or "2d".'
        )
    return timedelta(seconds=seconds)


def _each_of(*words: str, addresses: bool = True) -> AfterValidator:
    def entry(text: str) -> str:
        if text.lower() in words:
            return text.lower()
        if addresses and looks_like_address(text):
            return parse_address(text)
        choices = ", ".join([*words, "addresses"] if addresses else words)
        raise InvalidRequest(f"{text!r} means nothing here.", f"It takes {choices}.", value=text)

    return AfterValidator(lambda given: tuple(dict.fromkeys(map(entry, given))))


def _payees(given: dict[str, str]) -> dict[str, str]:
    payees: dict[str, str] = {}
    taken = {"", UNISWAP}
    for written, address in given.items():
        name = " ".join(written.split())
        if len(name) > 60 or not name.isprintable() or "0x" in folded(name) or folded(name) in taken:
            raise InvalidRequest(
                f"{name[:60]!r} cannot name a payee.",
                f"Give each its own name, of 1 to 60 characters, that is not an address or {UNISWAP}.",
            )
        taken.add(folded(name))
        payees[name] = parse_address(address)
        if payees[name] == ZERO:
            raise InvalidRequest(f"{name!r} is the zero address, where funds are lost.", "Give its own.")
    return payees


Text = Annotated[str, StringConstraints(strict=True, strip_whitespace=True, max_length=200)]
_FROM_TEXT = GetPydanticSchema(lambda _, handler: handler.generate_schema(Text))
Cap = Annotated[Amount, _FROM_TEXT, AfterValidator(_cap), PlainSerializer(str)]
Share = Annotated[Decimal, _FROM_TEXT, AfterValidator(_share), PlainSerializer(format_percent)]
Duration = Annotated[timedelta, _FROM_TEXT, AfterValidator(_duration), PlainSerializer(_format_duration)]
Entries = Annotated[tuple[Text, ...], Field(max_length=MOST_ENTRIES)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True, kw_only=True)
class _Document:
    """These are the fields that the owner writes."""

    per_tx_cap: Cap
    daily_cap: Cap
    confirm_over: Cap | None
    allow: Annotated[Entries, _each_of(*KINDS, addresses=False)]
    allowlist: Annotated[Entries, _each_of(UNISWAP)]
    deny: Annotated[Entries, _each_of(*KINDS, NO_UNLIMITED, UNISWAP)]
    payees: Annotated[dict[str, Text], Field(max_length=MOST_ENTRIES), AfterValidator(_payees)]
    max_slippage: Share
    daily_fee_cap: Cap
    max_price_deviation: Share
    hold_expires: Duration


@dataclass(frozen=True, kw_only=True)
class Policy(_Document):
    """Adds what is no part of the JSON, but bears on every decision."""

    network: Network
    frozen: bool = False
    standing: tuple[Rule, ...] = ()

    def payee(self, name: str) -> tuple[str, str] | None:
        """Returns the payee's name as the owner wrote it, and its address."""
        wanted = folded(name)
        return next((entry for entry in self.payees.items() if folded(entry[0]) == wanted), None)

    def name_of(self, address: str) -> str | None:
        return next((name for name, known in self.payees.items() if known == address), None)

    def to_json(self) -> dict[str, Any]:
        written = _Document(**{field.name: getattr(self, field.name) for field in fields(_Document)})
        return _adapter().dump_python(written, mode="json")


def parse_policy(document: Mapping[str, Any], network: Network) -> Policy:
    try:
        written = _adapter().validate_python({**DEFAULTS, **document}, context=network)
    except ValidationError as error:
        # A misspelled field comes first, since it is also why another is missing.
        raise _explained(min(error.errors(), key=lambda fault: _field(fault) in _EXAMPLES)) from None
    return Policy(**vars(written), network=network)


@cache
def _adapter() -> TypeAdapter[_Document]:
    return TypeAdapter(_Document)


def _explained(fault: ErrorDetails) -> InvalidRequest:
    field = _field(fault)
    if field not in _EXAMPLES:
        near = difflib.get_close_matches(field.lower(), _EXAMPLES, 1)
        fix = f"Did you mean {near[0]}?" if near else f"Its fields are {', '.join(_EXAMPLES)}."
        return InvalidRequest(f"A policy has no field {field!r}.", fix, value=field)
    example = json.dumps(_EXAMPLES[field])
    if field not in DEFAULTS and (fault["type"] == "missing" or fault["input"] is None):
        return InvalidRequest(f"The policy has no {field}.", f'Add one, such as "{field}": {example}.')
    if isinstance(error := fault.get("ctx", {}).get("error"), InvalidRequest):
        return InvalidRequest(f"In the policy's `{field}`: {error.cause}", error.fix, value=error.value)
    cause = _SHAPES.get(fault["type"], f"{str(fault['input'])[:50]!r} is not a short string.")
    return InvalidRequest(f"In the policy's `{field}`: {cause}", f"Write it like {example}.")


def _field(fault: ErrorDetails) -> str:
    return ".".join(map(str, fault["loc"][:1]))[:50]
