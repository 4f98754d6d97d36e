"""The wallet. What a presence's key asks for passes the policy; an admin stands outside it."""

import io
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Body as Document
from fastapi import Query, Response, Security
from fastapi.responses import StreamingResponse
from pydantic import Field

from bide.chain.networks import network_named
from bide.errors import ChainFailed
from bide.server.access import Admin, AnyScope, Daemon, IfMatch, Once, tagged
from bide.server.api import Body, subject
from bide.server.idempotency import Ticket, atomic
from bide.shapes.wallet import (
    Approval,
    DryRun,
    Keystores,
    Outcome,
    PaymentInfo,
    PolicyInfo,
    Recipient,
    Source,
    Sweep,
    WalletInfo,
    Withdrawal,
)
from bide.wallet import lifecycle, spending, status, withdrawals
from bide.wallet.descriptions import outcome, shown
from bide.wallet.ledger import Origin, Payment
from bide.wallet.requests import LONGEST, Resolver, understood
from bide.wallet.wallet import Wallet

router = subject("wallet")

Words = Annotated[str, Field(min_length=1, max_length=200)]
_POLICY = {"per_tx_cap": "0.05 ETH", "daily_cap": "0.25 ETH", "allow": ["swap"], "allowlist": ["uniswap"]}
NOT_YET: dict[int | str, dict[str, Any]] = {202: {"model": Outcome, "description": "Held, or not mined yet"}}
_TEXT = {"schema": {"type": "string"}}


class NodeChoice(Body):
    rpc_url: str | None = Field(default=None, description="None: the network's default node")


class NewWallet(NodeChoice):
    network: Literal["base", "base-sepolia", "devnet"]


class PlainRequest(Body):
    do: str = Field(max_length=LONGEST, examples=["send 5 USDC to my safe"])


class Rehearsal(PlainRequest):
    policy: dict[str, Any] | None = Field(default=None, description="A draft, in place of the stored policy")


class WithdrawalRequest(Body):
    amount: Words = Field(description='Such as "0.1 ETH", "all USDC" or "everything"')
    to: Words


class Revocation(Body):
    token: Words
    spender: Words


class Passphrase(Body):
    passphrase: str = Field(description="8 to 1,024 characters")


async def _wallet(presence: AnyScope, daemon: Daemon) -> Wallet:
    return daemon.runtime.payments.wallet(presence)


ToRead = Annotated[Wallet, Security(_wallet, scopes=["wallet:read"])]
ToSpend = Annotated[Wallet, Security(_wallet, scopes=["wallet:act"])]
AsAdmin = Annotated[Wallet, Security(_wallet, scopes=["admin"])]


@router.get("/wallet")
def get_wallet(wallet: ToRead, balances: bool = True) -> WalletInfo:
    """Its address, balances and policy, and the last 24 hours' spending.

    With `balances=false` it asks no node.
    """
    return status.wallet_info(wallet, ask_node=balances)


@router.post("/wallet", status_code=201)
def create_wallet(body: NewWallet, wallet: AsAdmin, ticket: Once) -> WalletInfo:
    """Makes the presence's one wallet. Until it has a policy it cannot spend."""
    lifecycle.create(wallet, network_named(body.network), body.rpc_url, ticket and ticket.id)
    return status.wallet_info(wallet, ask_node=False)


@router.put("/wallet/node")
def set_wallet_node(body: NodeChoice, wallet: AsAdmin) -> WalletInfo:
    """Uses another node of the same network."""
    lifecycle.set_node(wallet, body.rpc_url)
    return status.wallet_info(wallet)


@router.get("/wallet/qr", response_class=Response, responses={200: {"content": {"image/svg+xml": _TEXT}}})
def get_wallet_qr(wallet: ToRead) -> Response:
    """The address as a QR code."""
    import segno

    address, image = wallet.state().address, io.BytesIO()
    segno.make_qr(address, error="m").save(image, kind="svg", scale=5, light="#fff")
    return Response(image.getvalue(), media_type="image/svg+xml")


@router.get("/wallet/policy")
def get_policy(wallet: ToRead, response: Response) -> PolicyInfo:
    """With the rules that standing instructions add."""
    return tagged(response, status.policy_info(wallet))


@router.put("/wallet/policy")
@atomic
def set_policy(
    policy: Annotated[dict[str, Any], Document(examples=[_POLICY])],
    wallet: AsAdmin,
    presence: Admin,
    condition: IfMatch,
) -> PolicyInfo:
    """Replaces the policy. Unknown fields are refused, and what was spent still counts."""
    with condition.unchanged(presence, "the policy", lambda: status.policy_info(wallet)):
        lifecycle.set_policy(wallet, policy)
    return status.policy_info(wallet)


@router.delete("/wallet/policy", status_code=204)
@atomic
def remove_policy(wallet: AsAdmin) -> None:
    """Without one the presence cannot spend."""
    lifecycle.set_policy(wallet, None)


@router.post("/wallet/intent", responses=NOT_YET)
def do_request(
    body: PlainRequest, wallet: ToSpend, daemon: Daemon, ticket: Once, response: Response
) -> Outcome:
    """Carries out a plain request within the policy. Code reads it, and no model is asked."""
    payment = spending.spend(wallet, understood(body.do), _origin("request", ticket, body))
    return reported(outcome(daemon.runtime.payments.settled(wallet, payment)), response)


@router.post("/wallet/dry-run")
def dry_run_request(body: Rehearsal, wallet: ToRead) -> DryRun:
    """What a plain request would do, and which rule would decide it. Nothing is signed or reserved."""
    return spending.dry_run(wallet, understood(body.do), body.policy)


@router.get("/wallet/ledger")
def get_ledger(
    wallet: ToRead,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    before: str | None = None,
    all: bool = False,
) -> list[PaymentInfo]:
    """Newest first. With `all`, also permissions and what was refused, denied or left to expire."""
    return status.ledger_page(_existing(wallet), limit, before=before, all=all)


@router.get("/wallet/ledger.csv", response_class=Response, responses={200: {"content": {"text/csv": _TEXT}}})
def get_ledger_csv(wallet: ToRead, all: bool = False) -> Response:
    """The whole ledger, for a spreadsheet."""
    return StreamingResponse(status.ledger_csv(_existing(wallet), all=all), media_type="text/csv")


@router.get("/wallet/payments/{id}")
def get_payment(id: str, wallet: ToRead) -> PaymentInfo:
    """What has become of one payment or hold."""
    return shown(wallet.ledger.get(id))


@router.get("/wallet/approvals")
def list_approvals(wallet: ToRead) -> list[Approval]:
    """The allowances that this wallet gave and that still stand."""
    return status.approvals(wallet)


@router.post("/wallet/approvals/revoke", responses=NOT_YET)
def revoke_approval(
    body: Revocation, wallet: AsAdmin, daemon: Daemon, ticket: Once, response: Response
) -> Outcome:
    """Sets an allowance to zero, whatever the policy says."""
    moved = withdrawals.revoke(wallet, body.token, body.spender, _origin("owner", ticket, body))
    return reported(_outcomes(daemon, wallet, moved.payments)[0], response)


@router.post("/wallet/freeze", status_code=204)
@atomic
def freeze_wallet(presence: Admin, daemon: Daemon) -> None:
    """Stops all spending by the presence, and tries to cancel what is not mined yet."""
    daemon.runtime.payments.freeze(presence, True)


@router.post("/wallet/unfreeze", status_code=204)
@atomic
def unfreeze_wallet(presence: Admin, daemon: Daemon) -> None:
    """Lets the presence spend within its policy again."""
    daemon.runtime.payments.freeze(presence, False)


@router.get("/wallet/recipient")
def get_recipient(to: Annotated[str, Query(max_length=200)], wallet: ToRead) -> Recipient:
    """Where a withdrawal to this address or payee would go. One where money would be lost is refused."""
    state = wallet.state()
    address, name = Resolver(wallet, state, wallet.policy(state)).recipient(to)
    return {"address": address, "name": name, "network": state.network.name}


@router.post("/wallet/withdraw", responses={202: {"model": Withdrawal, "description": "Not mined yet"}})
def withdraw_funds(
    body: WithdrawalRequest, wallet: AsAdmin, daemon: Daemon, ticket: Once, response: Response
) -> Withdrawal:
    """To any address, with or without a policy, and frozen or not."""
    settled = partial(daemon.runtime.payments.settled, wallet)
    moved = withdrawals.withdraw(wallet, body.amount, body.to, _origin("owner", ticket, body), settled)
    results = _outcomes(daemon, wallet, moved.payments)
    chief = next((result for result in results if result["status"] != "done"), results[-1]).copy()
    chief["text"] = "\n".join([*(result["text"] for result in results), *moved.notices])
    return {**reported(chief, response), "payments": results}


@router.post("/wallet/rotate")
def rotate_wallet(wallet: AsAdmin, daemon: Daemon, ticket: Once) -> Sweep:
    """Makes a new key and sweeps the balances to it. The policy, the totals and the old key stay."""
    return _swept(daemon, wallet, withdrawals.rotate(wallet, _origin("owner", ticket, "rotate")))


@router.post("/wallet/sweep")
def sweep_wallet(wallet: AsAdmin, daemon: Daemon, ticket: Once) -> Sweep:
    """Brings in what has reached the addresses from before a rotation, and pays for their gas."""
    settled = partial(daemon.runtime.payments.settled, wallet)
    return _swept(daemon, wallet, withdrawals.sweep(wallet, _origin("owner", ticket, "sweep"), settled))


@router.post("/wallet/export")
def export_wallet(body: Passphrase, wallet: AsAdmin) -> Keystores:
    """The keys, encrypted under this passphrase and nothing else."""
    return lifecycle.export(wallet, body.passphrase)


def _existing(wallet: Wallet) -> Wallet:
    wallet.state()
    return wallet


def _origin(source: Source, ticket: Ticket | None, asked: object) -> Origin:
    return Origin(source=source, ref=ticket and ticket.id, digest=ticket and ticket.digest(source, asked))


def _outcomes(daemon: Daemon, wallet: Wallet, payments: list[Payment]) -> list[Outcome]:
    return [outcome(daemon.runtime.payments.settled(wallet, payment)) for payment in payments]


def _swept(daemon: Daemon, wallet: Wallet, moved: withdrawals.Moved) -> Sweep:
    return {
        "address": wallet.state().address,
        "payments": _outcomes(daemon, wallet, moved.payments),
        "notices": [*moved.notices, *status.export_notices(wallet)],
    }


def reported(result: Outcome, response: Response) -> Outcome:
    if result["status"] == "failed":
        raise ChainFailed(result["text"], "`bide wallet ledger` has it.", value=result.get("tx"))
    if result["status"] in ("pending", "needs_confirm"):
        response.status_code = 202
    return result
