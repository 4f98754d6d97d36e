"""The wallet's part in a turn: what code does with a message, and the tools that the model is given.

A tool only words a request. What happens to it is the policy's to say.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pydantic import Field

from bide.errors import BideError, StorageFailed
from bide.loop.attachments import is_spoken
from bide.loop.outside import marked
from bide.loop.tools import Arguments, Occasion, Output, Tool
from bide.presence.holds.faculty import Holds
from bide.presence.presence import Presence
from bide.wallet.actions import ActionKind
from bide.wallet.descriptions import told
from bide.wallet.ledger import ROW, Origin, Payment
from bide.wallet.requests import LONGEST, Request, means_one_thing, parse, understood
from bide.wallet.rules import Verdict
from bide.wallet.spending import dry_run, spend
from bide.wallet.status import ledger_page, wallet_info
from bide.wallet.wallet import Wallet

NO_SCOPE = "Nothing was sent: this key does not have the scope wallet:act."
MAY_NOT_ACT = "Nothing was sent: this message may not act. Send it with allow_act, or --allow-act."
_SMALL_MODEL = Verdict("hold", "local_route", "Whatever the small local model proposes is held.")
_MOST_BRIEFED = 5
_PAYMENTS_SHOWN = 10
_BIDS = r"(?:^|[.!?,;:\n]|\b(?:please|you|you to|and|then|now|just))\s{0,3}"
_OF_MONEY = r"[^.!?\n]{0,80}?(?:\$|\b(?:w?eth|ether|usdc?|dollars?)\b|\d(?:eth|usdc)\b|0x)"
_ASKS_STATUS = re.compile(
    r"\b(?:what|which|how|show|list|check|tell)\b[^.!?\n]{0,80}\b(?:wallet|policy|caps?|payees|ledger|payments)\b",
    re.I,
)


@dataclass(frozen=True)
class Chat:
    presence: Presence
    wallet: Wallet
    holds: Holds
    settled: Callable[[Payment], Payment]
    """Waits a while for a pending payment."""

    def reflex(self, occasion: Occasion) -> Output | None:
        try:
            if request := self.exact_request(occasion.message):
                return replace(self._carry_out(request, occasion), command=True)
        except StorageFailed:
            raise
        except BideError as error:
            return replace(_final(f"Nothing was sent. {error}"), command=True)
        return None

    def exact_request(self, text: str) -> Request | None:
        """Returns the payment that code may act on in chat. Without a wallet, the model answers."""
        if (request := parse(text)) is None or (state := self.wallet.find()) is None:
            return None
        payees: list[str] = [*state.policy["payees"]] if state.policy else []
        return request if means_one_thing(request, self.wallet.tokens(state), payees) else None

    def propose(self, request: Request, occasion: Occasion, late: str | None) -> Output:
        """What code says of the result reaches the owner, whatever the model goes on to say."""
        attended, root_id = occasion.kind == "message", self.root_of(occasion)
        if message := self.presence.memory.thread.get(root_id):
            occasion = replace(occasion, spoken=is_spoken(message))
        if occasion.outside.sources and request.purpose:
            request = replace(request, purpose=marked(request.purpose))
        origin = Origin(
            source="model",
            root_id=root_id,
            turn_id=occasion.id if attended else None,
            intent_id=occasion.intent_id,
            # The turn that goes on would be shown the message, and is not private.
            resume_scopes=None if occasion.private else [*occasion.scopes],
            announce=not attended,
        )
        try:
            payment = self.settled(spend(self.wallet, request, origin, _caution(occasion, late)))
        except StorageFailed:
            raise
        except BideError as error:
            if occasion.intent_id:
                self.presence.tell(
                    f"An intent could not spend. {error}", "payment", id=f"{root_id}-{error.type}"
                )
            raise
        if payment.status == "held":
            reply = self._replied(payment, occasion) if attended else ""
            return Output(told(payment), reply=reply, outcome=_outcome(payment))
        if occasion.kind == "resume" and payment.id == occasion.id:
            return Output(f"That was handled already. {told(payment)}")
        return Output(told(payment), said=told(payment) if attended else None, outcome=_outcome(payment))

    def root_of(self, occasion: Occasion) -> str:
        """A turn that goes on after a hold still serves the message or the run that raised it."""
        return (occasion.kind == "resume" and self.wallet.ledger.get(occasion.id).root_id) or occasion.id

    def briefing(self, occasion: Occasion) -> list[str]:
        if (since := occasion.previous_at) is None:
            return []
        ended = self.wallet.ledger.where(ROW.status.in_(("done", "failed")), ROW.settled_at > since)
        # The thread has what the owner's own messages brought about.
        news = [payment for payment in ended if payment.turn_id is None]
        lines = [f"Wallet: {told(payment)}" for payment in news[-_MOST_BRIEFED:]]
        more = len(news) - _MOST_BRIEFED
        return [*lines, f"Wallet: {more} earlier payments."] if more > 0 else lines

    def _replied(self, payment: Payment, occasion: Occasion) -> str:
        bare = payment.status == "held" and self.holds.takes_bare_answer(self.presence, payment.id, occasion)
        return told(payment, in_chat=bare)

    def _carry_out(self, request: Request, occasion: Occasion) -> Output:
        if not occasion.may("wallet:act"):
            return _final(NO_SCOPE)
        if not occasion.allow_act:
            return _final(MAY_NOT_ACT)
        origin = Origin(source="request", root_id=occasion.id, turn_id=occasion.id)
        payment = self.settled(spend(self.wallet, request, origin))
        return Output(told(payment), reply=self._replied(payment, occasion), outcome=_outcome(payment))


def _caution(occasion: Occasion, late: str | None) -> Verdict | None:
    """Returns why the model's request is held even if the policy allows it."""
    if occasion.outside.sources:
        return Verdict("hold", "outside_text", " ".join(filter(None, (occasion.outside.reason(), late))))
    if occasion.spoken:
        return Verdict(
            "hold", "voice_note", "It was asked for in a voice note, which may have been misheard."
        )
    return Verdict("hold", "late", late) if late else _SMALL_MODEL if occasion.small_model else None


def _final(text: str) -> Output:
    return Output(text, reply=text)


def _outcome(payment: Payment) -> dict[str, object]:
    if payment.status == "held":
        return {"confirm_id": payment.id}
    acted = payment.status in ("done", "pending") and payment.terms is None
    return {**({"acted": True} if acted else {}), **({"tx": payment.tx} if payment.tx else {})}


class _Spending(Arguments):
    amount: str = Field(max_length=200, description='With its unit: "5 USDC", "0.05 ETH"')
    purpose: str | None = Field(default=None, max_length=1000, description="What it is for, in a few words")


class Transfer(_Spending):
    to: str = Field(max_length=200, description="A payee's name, or an address that the owner gave")


class Swap(_Spending):
    to_token: str = Field(max_length=200, description="The token to buy", serialization_alias="to")
    max_slippage: str | None = Field(
        default=None, max_length=30, description='Such as "0.4%"', serialization_alias="slippage"
    )


class Approve(_Spending):
    spender: str = Field(max_length=200, description="A payee's name or an address", serialization_alias="to")


class Sign(Arguments):
    message: str = Field(max_length=LONGEST, description="Readable text")


class DryRun(Arguments):
    do: str = Field(max_length=LONGEST, description='Such as "send 5 USDC to NAME" or "swap 0.1 ETH to USDC"')


# For each, its arguments, what it does, and the words of a message that calls for it.
_SPENDING: dict[ActionKind, tuple[type[Arguments], str, str]] = {
    "transfer": (Transfer, "Send ETH or a token from your wallet.", rf"(?:send|transfer|pay)\b{_OF_MONEY}"),
    "swap": (
        Swap,
        "Swap one token for another on Uniswap.",
        rf"(?:swap|convert|exchange|trade|sell|buy)\b{_OF_MONEY}",
    ),
    "approve": (
        Approve,
        "Let a spender take up to an amount of a token. A swap needs none.",
        rf"approve\b{_OF_MONEY}",
    ),
    "sign": (Sign, "Sign a text with your wallet's key.", r"sign (?:the |this |a )?(?:message|text)"),
}


def reading_tools(wallet: Wallet) -> list[Tool]:
    def status(_: Arguments, occasion: Occasion) -> Output:
        info = wallet_info(wallet)
        spending, policy = info["spending"], info["policy"] or {}
        facts: dict[str, object] = {
            "address": info["address"],
            "network": info["network"],
            "balances": info["balances"] and [balance["amount"] for balance in info["balances"]],
            "left_of_daily_cap": spending and spending["left"],
            "payees": [*policy.get("payees", ())],
            "notices": info["notices"],
        }
        if not occasion.small_model:
            latest = [f"{each['created_at']} {each['text']}" for each in ledger_page(wallet, _PAYMENTS_SHOWN)]
            facts |= {"policy": info["policy"], "standing_rules": info["standing"], "latest_payments": latest}
        return Output(json.dumps(facts, ensure_ascii=False))

    def rehearse(arguments: DryRun, _: Occasion) -> Output:
        return Output(
            json.dumps(dry_run(wallet, understood(arguments.do), by_model=True), ensure_ascii=False)
        )

    return [
        Tool(
            name="wallet_status",
            description="Your wallet's address, balances, policy, payees and latest payments.",
            arguments=Arguments,
            run=status,
            scope="wallet:read",
            repeatable=True,
            called_for=_ASKS_STATUS.search,
        ),
        Tool(
            name="dry_run",
            description="What a payment would do and which rule would decide it. Nothing is sent.",
            arguments=DryRun,
            run=rehearse,
            scope="wallet:read",
            repeatable=True,
        ),
    ]


def spending_tools(spend: Callable[[Request, Occasion], Output]) -> list[Tool]:
    """All are repeatable, since an identical request on the same occasion gets the first one's result."""

    def run(kind: ActionKind, given: Arguments, occasion: Occasion) -> Output:
        return spend(Request(kind=kind, **given.model_dump(by_alias=True)), occasion)

    return [
        Tool(
            name=kind,
            description=f"{description} The owner's policy allows it, refuses it, or asks the owner.",
            arguments=arguments,
            run=partial(run, kind),
            scope="wallet:act",
            repeatable=True,
            called_for=re.compile(_BIDS + asked, re.I).search,
        )
        for kind, (arguments, description, asked) in _SPENDING.items()
    ]
