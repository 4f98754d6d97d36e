"""Creates and configures a wallet, exports, backs up and restores its keys, and checks its deletion."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from bide.chain.amounts import Amount
from bide.chain.contracts import known_balances
from bide.chain.networks import Network, Token
from bide.chain.node import Node, check_rpc_url, node_at
from bide.database import Database
from bide.errors import ChainFailed, Conflict
from bide.shapes.wallet import Keystores, LostKey
from bide.wallet.keystore import load_library, lost_keys
from bide.wallet.ledger import ROW
from bide.wallet.policy import parse_policy
from bide.wallet.tables import keys, payments, wallets
from bide.wallet.wallet import FOLDER, Wallet
from bide.wallet.withdrawals import known_tokens

DUST = 10**14
"""In wei. A withdrawal of everything leaves behind what it did not need of its fees."""


def create(wallet: Wallet, network: Network, rpc_url: str | None, ref: str | None) -> None:
    taken = Conflict("This presence has a wallet already.", "`bide wallet rotate` gives it a new key.")
    if state := wallet.find():
        if ref and wallet.key_rows()[0].ref == ref and (state.network, state.rpc_url) == (network, rpc_url):
            return
        raise taken
    rpc_url = _checked(network, rpc_url)
    load_library()
    row = {"presence_id": wallet.presence_id, "network": network.name, "rpc_url": rpc_url, "frozen": False}
    try:
        with wallet.database.write() as connection:
            connection.execute(wallets.insert().values(**row, address="", created_at=wallet.clock()))
            wallet.update(address=wallet.keystore.create(ref))
    except IntegrityError:
        raise taken from None


def set_node(wallet: Wallet, rpc_url: str | None) -> None:
    wallet.update(rpc_url=_checked(wallet.state().network, rpc_url))


def set_policy(wallet: Wallet, document: Mapping[str, Any] | None) -> None:
    network = wallet.state().network
    wallet.update(policy=None if document is None else parse_policy(document, network).to_json())


def export(wallet: Wallet, passphrase: str) -> Keystores:
    present = wallet.state().address
    # A retired key that is lost must not keep the owner from saving the others.
    lost = {key.address for key in wallet.keystore.lost()} - {present}
    addresses = [key.address for key in wallet.key_rows() if key.address not in lost]
    documents = {address: wallet.keystore.export(address, passphrase) for address in addresses}
    for address in documents:
        wallet.update_key(address, exported=True)
    return {"keystore": documents.pop(present), "retired": [*documents.values()]}


def check_empty(wallet: Wallet) -> None:
    """Raises unless the chain shows that erasing the keys loses nothing."""
    if (state := wallet.find()) is None:
        return
    anyway = "export the key and use `bide presences rm NAME --force`"
    fix = f"Move them with `bide wallet withdraw everything --to ADDRESS`, or {anyway}."
    if wallet.ledger.pending():
        raise Conflict("Its wallet has funds on their way.", "Wait until they are mined.")
    if state.network.real and wallet.ledger.watched():
        raise Conflict(
            "Its wallet's last payments are not final, and the chain may yet return the funds to it.",
            f"Try again in half an hour, or {anyway}.",
        )
    try:
        node, tokens = wallet.node(state), known_tokens(wallet, state)
        addresses = [key.address for key in wallet.key_rows()]
        funds = [f"{amount} at {at}" for at in addresses for amount in funds_at(node, at, tokens)]
    except ChainFailed as error:
        raise Conflict(f"Its wallet may hold funds. {error.cause}", fix) from None
    if funds:
        raise Conflict(f"Its wallet holds funds: {', '.join(funds)}.", fix)
    if state.network.real and not all(key.exported for key in wallet.key_rows()):
        raise Conflict(
            "Its wallet's key has no copy, so unlisted tokens, NFTs and later deposits would be lost.",
            "Keep a copy first, with `bide wallet export` (on the command line, --force deletes it anyway).",
        )


def funds_at(node: Node, address: str, tokens: Sequence[Token]) -> list[Amount]:
    """Returns the balances that are more than dust."""
    return [each for each in known_balances(node, address, tokens) if each.units > DUST * each.token.is_ether]


def _checked(network: Network, rpc_url: str | None) -> str | None:
    if rpc_url is not None:
        node_at(network, rpc_url := check_rpc_url(rpc_url)).check()
    return rpc_url


def wallet_keys(database: Database) -> list[str]:
    """The address of every key, retired ones too."""
    return [row.address for row in database.rows(sa.select(keys.c.address))]


def prove_keys(
    database: Database, secrets: Path, gathered: Mapping[str, bytes] | None = None
) -> list[LostKey]:
    """Returns the keys that a home's secrets do not open, or the copies of them that were `gathered`."""
    with database.read() as connection:
        if not sa.inspect(connection).has_table(keys.name):
            return []
    if gathered is None:
        return [key.shown() for key in lost_keys(database, secrets / FOLDER)]
    lost = lost_keys(
        database, secrets / FOLDER, lambda file: gathered.get(file.relative_to(secrets).as_posix())
    )
    return [key.shown() for key in lost]


def mark_backed_up(database: Database, addresses: Sequence[str]) -> None:
    database.execute(keys.update().where(keys.c.address.in_(addresses)).values(exported=True))


def after_restore(database: Database, now: datetime) -> int:
    """Freezes every wallet, and says how many. The original may still be running, so no yes carries over.

    What was pending stays so. The daemon looks each up, and cancels those that are not mined.
    """
    standing = (ROW.status == "held") | ((ROW.status == "done") & (ROW.kind == "permission"))
    void = {"status": "void", "reason": "The wallet was restored from a backup.", "settled_at": now}
    with database.write() as connection:
        frozen = connection.execute(wallets.update().values(frozen=True)).rowcount
        connection.execute(keys.update().values(exported=True))
        connection.execute(
            payments.update().where(ROW.status == "pending").values(resume_scopes=None, announce=True)
        )
        connection.execute(payments.update().where(standing).values(**void, version=ROW.version + 1))
    return frozen
