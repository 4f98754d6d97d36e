"""The owner's policy, read strictly from its JSON."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any, TypeVar, cast

from bide.chain.addresses import ZERO, parse_address
from bide.chain.amounts import Amount, format_percent, parse_amount, parse_percent
from bide.chain.networks import Network
from bide.chain.tokens import Tokens
from bide.errors import InvalidRequest
from bide.wallet.actions import KINDS
from bide.wallet.standing import Rule

UNISWAP = "uniswap"
NO_UNLIMITED = "approve:unlimited"
MOST_ENTRIES = 1_000
REQUIRED = ("per_tx_cap", "daily_cap")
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
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Policy:
    network: Network
    per_tx_cap: Amount
    daily_cap: Amount
    confirm_over: Amount | None
    allow: tuple[str, ...]
    allowlist: tuple[str, ...]
    deny: tuple[str, ...]
    payees: Mapping[str, str]
    max_slippage: Decimal
    daily_fee_cap: Amount
    max_price_deviation: Decimal
    hold_expires: timedelta
    # These two are no part of the JSON, but bear on every decision.
    frozen: bool = False
    standing: tuple[Rule, ...] = ()

    def payee(self, name: str) -> tuple[str, str] | None:
        """Its name as the owner wrote it, and its address."""
        wanted = folded(name)
        return next((entry for entry in self.payees.items() if folded(entry[0]) == wanted), None)

    def name_of(self, address: str) -> str | None:
        return next((name for name, known in self.payees.items() if known == address), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "per_tx_cap": str(self.per_tx_cap),
            "daily_cap": str(self.daily_cap),
            "confirm_over": None if self.confirm_over is None else str(self.confirm_over),
            "allow": [*self.allow],
            "allowlist": [*self.allowlist],
            "deny": [*self.deny],
            "payees": dict(self.payees),
            "max_slippage": format_percent(self.max_slippage),
            "daily_fee_cap": str(self.daily_fee_cap),
            "max_price_deviation": format_percent(self.max_price_deviation),
            "hold_expires": format_duration(self.hold_expires),
        }


def parse_policy(document: Mapping[str, Any], network: Network) -> Policy:
    _check_fields(document)
    values, tokens = {**DEFAULTS, **document}, Tokens(network)

    def read(field: str, parse: Callable[[Any], T]) -> T:
        try:
            return parse(values[field])
        except InvalidRequest as error:
            raise InvalidRequest(
                f"In the policy's {field}: {error.cause}", error.fix, value=error.value
            ) from None

    def cap(value: object) -> Amount:
        amount = parse_amount(_text(value, "0.05 ETH"), tokens, zero=True)
        if amount.token not in (network.eth, network.weth, network.usdc):
            raise InvalidRequest(f"{amount} cannot be a limit.", "Give it in ETH or USDC.")
        return amount

    return Policy(
        network=network,
        per_tx_cap=read("per_tx_cap", cap),
        daily_cap=read("daily_cap", cap),
        confirm_over=None if values["confirm_over"] is None else read("confirm_over", cap),
        allow=read("allow", lambda value: _entries(value, KINDS, addresses=False)),
        allowlist=read("allowlist", lambda value: _entries(value, (UNISWAP,))),
        deny=read("deny", lambda value: _entries(value, (*KINDS, NO_UNLIMITED, UNISWAP))),
        payees=read("payees", _payees),
        max_slippage=read("max_slippage", _share),
        daily_fee_cap=read("daily_fee_cap", cap),
        max_price_deviation=read("max_price_deviation", _share),
        hold_expires=read("hold_expires", _duration),
    )


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("’", "'").split())


def format_duration(duration: timedelta) -> str:
    seconds = int(duration.total_seconds())
    return next(f"{seconds // size}{unit}" for unit, size in _SECONDS.items() if seconds % size == 0)


def _check_fields(document: Mapping[str, Any]) -> None:
    known = [*REQUIRED, *DEFAULTS]
    for field in document:
        if field not in known:
            near = difflib.get_close_matches(field[:50].lower(), known, 1)
            fix = f"Did you mean {near[0]}?" if near else f"Its fields are {', '.join(known)}."
            raise InvalidRequest(f"A policy has no field {field[:50]!r}.", fix, value=field[:50])
    for field in REQUIRED:
        if document.get(field) is None:
            raise InvalidRequest(f"The policy has no {field}.", f'Add one, such as "{field}": "0.05 ETH".')


def _text(value: object, example: str) -> str:
    if not isinstance(value, str) or len(value) > 200:
        raise InvalidRequest(f"{str(value)[:50]!r} is not a short string.", f'Write it like "{example}".')
    return value.strip()


def _entries(value: object, words: tuple[str, ...], *, addresses: bool = True) -> tuple[str, ...]:
    if not isinstance(value, list) or len(given := cast(list[object], value)) > MOST_ENTRIES:
        raise InvalidRequest(
            f"It must be a list of at most {MOST_ENTRIES:,}.", f'Write it like ["{words[0]}"].'
        )

    def entry(text: str) -> str:
        if text.lower() in words:
            return text.lower()
        if addresses and text.lower().startswith("0x"):
            return parse_address(text)
        choices = ", ".join([*words, "addresses"] if addresses else words)
        raise InvalidRequest(f"{text!r} means nothing here.", f"It takes {choices}.", value=text)

    return tuple(dict.fromkeys(entry(_text(each, words[0])) for each in given))


def _payees(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or len(given := cast(dict[str, object], value)) > MOST_ENTRIES:
        raise InvalidRequest(
            f"It must be an object of at most {MOST_ENTRIES:,}.", 'Write it like {"my safe": "0x..."}.'
        )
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
        payees[name] = parse_address(_text(address, "0x..."))
        if payees[name] == ZERO:
            raise InvalidRequest(f"{name!r} is the zero address, where funds are lost.", "Give its own.")
    return payees


def _share(value: object) -> Decimal:
    share = parse_percent(_text(value, "0.5%"))
    if not 0 <= share <= Decimal("0.5"):
        raise InvalidRequest(f"{format_percent(share)} protects nothing.", "Choose 50% at the most.")
    return share


def _duration(value: object) -> timedelta:
    found = re.fullmatch(_DURATION, _text(value, "1h").lower())
    seconds = int(found[1]) * _SECONDS[found[2][0]] if found else 0
    if not 1 <= seconds <= 30 * _SECONDS["d"]:
        raise InvalidRequest(
            f"{value!r} is not a time of up to 30 days.", 'Write it like "30m", "1h" or "2d".'
        )
    return timedelta(seconds=seconds)
