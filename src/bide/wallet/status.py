"""The wallet as its owner looks at it."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress

from bide.chain.amounts import Amount
from bide.chain.contracts import known_balances
from bide.chain.networks import DEVNET
from bide.chain.node import Node
from bide.chain.prices import eth_price
from bide.chain.transactions import nonce
from bide.clock import stamp
from bide.errors import ChainFailed
from bide.shapes.wallet import Approval, PaymentInfo, PolicyInfo, Spending, WalletInfo, WalletSummary
from bide.wallet.actions import Action, PriceNeeded, Prices, Worth, total
from bide.wallet.descriptions import amount_of, ether, shown
from bide.wallet.holds import open_holds
from bide.wallet.ledger import ROW, UNSENT
from bide.wallet.lifecycle import funds_at
from bide.wallet.policy import Policy
from bide.wallet.standing import rules_in
from bide.wallet.wallet import State, Wallet
from bide.wallet.withdrawals import allowances, known_tokens

PATIENCE_SECONDS = 3
"""The status waits only so long for an answer, since the owner may be looking at it to freeze the wallet."""

_CSV = (
    *("created_at", "settled_at", "id", "kind", "status", "amount", "unit", "token", "sender", "to"),
    *("to_name", "received", "received_unit", "fee_eth", "tx", "block", "source", "purpose", "reason"),
)


def summary(wallet: Wallet) -> WalletSummary | None:
    if (state := wallet.find()) is None:
        return None
    spend = f"{state.policy['daily_cap']} a day" if state.policy else "no policy"
    return {
        "chain": state.network.name,
        "spend": "frozen" if state.frozen else spend,
        "address": state.address,
        "frozen": state.frozen,
        "holds": len(open_holds(wallet)),
    }


def policy_info(wallet: Wallet) -> PolicyInfo:
    return {
        "policy": wallet.state().policy,
        "standing": [
            {"instruction": text, "rule": str(rule)}
            for text in wallet.instructions()
            for rule in rules_in(text)
        ],
    }


def wallet_info(wallet: Wallet, *, ask_node: bool = True) -> WalletInfo:
    """Gives all that is stored even if the node fails, which is then not asked again."""
    state, keys = wallet.state(), wallet.key_rows()
    policy, lost = wallet.policy(state), wallet.keystore.lost()
    info: WalletInfo = {
        "address": state.address,
        "network": state.network.name,
        "chain_id": state.network.chain_id,
        "node": "",
        "frozen": state.frozen,
        "exported": keys[-1].exported,
        "balances": None,
        **policy_info(wallet),
        "spending": None,
        "holds": len(open_holds(wallet)),
        "pending": len(wallet.ledger.pending()),
        "retired": [key.address for key in keys[:-1]],
        "lost_keys": [key.shown() for key in lost],
        "notices": [*(str(key.error) for key in lost), *export_notices(wallet)],
    }
    if policy is None:
        info["notices"].append("With no policy it cannot spend. Set one with `bide wallet policy set FILE`.")
    if state.frozen:
        info["notices"].append("It is frozen. `bide wallet unfreeze` lets it spend again.")
    answering = None
    try:
        node = wallet.node(state, PATIENCE_SECONDS)
        info["node"] = node.shown
        if ask_node:
            _read_chain(wallet, state, node, info)
            answering = node
    except ChainFailed as error:
        info["notices"].append(str(error))
    info["spending"] = policy and _spending(wallet, state, policy, answering)
    return info


def export_notices(wallet: Wallet) -> list[str]:
    keys = wallet.key_rows()
    if keys[-1].exported or wallet.state().network == DEVNET:
        return []
    if len(keys) > 1:
        return [
            "The new key is in none of your exports or backups. Keep a copy now with `bide wallet export`."
        ]
    return ["The key exists only on this machine. Before you fund it, keep a copy with `bide wallet export`."]


def ledger_page(
    wallet: Wallet, limit: int, *, before: str | None = None, all: bool = False
) -> list[PaymentInfo]:
    """Newest first. Without `all`, only what was signed or may yet be."""
    only = [] if all else [ROW.status.not_in(UNSENT), ROW.kind != "permission"]
    return [shown(payment) for payment in wallet.ledger.latest(limit, *only, before=before)]


def ledger_csv(wallet: Wallet, *, all: bool = False) -> Iterator[str]:
    yield _lines([_CSV])
    before = None
    while page := ledger_page(wallet, 1000, before=before, all=all):
        yield _lines(map(_cells, page))
        before = page[-1]["id"]


def approvals(wallet: Wallet) -> list[Approval]:
    """Lists the approvals that this wallet gave and the chain still shows."""
    state = wallet.state()
    return [
        {
            "token": amount.token.contract,
            "spender": spender,
            "amount": amount_of(Action(kind="approve", amount=amount)) or "",
        }
        for amount, spender in allowances(wallet, state, state.address)
    ]


def _read_chain(wallet: Wallet, state: State, node: Node, info: WalletInfo) -> None:
    held = known_balances(node, state.address, wallet.tokens(state))
    info["balances"] = [{"amount": str(amount), "token": amount.token.address} for amount in held]
    if (unknown := nonce(node, state.address) - wallet.key_rows()[-1].next_nonce) > 0:
        info["notices"].append(
            f"The chain has {unknown} from this address that the ledger lacks: its key is in use elsewhere, "
            "or was since a backup. The caps do not count those transactions."
        )
    for address in info["retired"]:
        if late := ", ".join(map(str, funds_at(node, address, known_tokens(wallet, state)))):
            info["notices"].append(f"{late} is at the retired {address}. `bide wallet sweep` brings it in.")


def _spending(wallet: Wallet, state: State, policy: Policy, node: Node | None) -> Spending:
    now, cap, prices = wallet.clock(), policy.daily_cap, Prices()
    spent = wallet.ledger.spent(now)
    try:
        total([spend.worth for spend in spent], cap.token, state.network, prices)
    except PriceNeeded:
        with suppress(ChainFailed):
            prices = Prices(node and eth_price(node, now))

    def counted(*worths: Worth) -> Amount | None:
        with suppress(PriceNeeded):
            return total(worths, cap.token, state.network, prices)
        return None

    so_far = counted(*(spend.worth for spend in spent))
    holds = {hold.id for hold in wallet.ledger.with_status("held")}
    return {
        "spent": so_far and str(so_far),
        "cap": str(cap),
        "left": so_far and str(Amount(max(cap.units - so_far.units, 0), cap.token)),
        "fees": ether(sum(spend.fee for spend in spent)),
        "fee_cap": str(policy.daily_fee_cap),
        "payments": [
            {
                "id": spend.id,
                "amount": (amount := counted(spend.worth)) and str(amount),
                "status": "done" if spend.at else "held" if spend.id in holds else "pending",
                "at": stamp(spend.at or now),
            }
            for spend in sorted(spent, key=lambda spend: spend.at or now)
            if spend.worth != Worth()
        ],
    }


def _cells(payment: PaymentInfo) -> list[object]:
    cells: dict[str, object] = {**payment, "fee_eth": (payment["fee"] or "").partition(" ")[0]}
    cells["amount"], _, cells["unit"] = (payment["amount"] or "").partition(" ")
    cells["received"], _, cells["received_unit"] = (payment["received"] or "").partition(" ")
    # A spreadsheet would run such a cell as a formula.
    return [
        f"'{cell}" if str(cell := cells[name]).startswith(("=", "+", "-", "@")) else cell for name in _CSV
    ]


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
