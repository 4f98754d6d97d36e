"""A wallet from its making to its deletion."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.exc import IntegrityError

from bide.chain.networks import Network
from bide.chain.node import check_rpc_url, node_at
from bide.errors import ChainFailed, Conflict
from bide.shapes.wallet import Keystores
from bide.wallet.emptying import known_tokens
from bide.wallet.keystore import load_library
from bide.wallet.policy import parse_policy
from bide.wallet.preparing import holdings
from bide.wallet.tables import wallets
from bide.wallet.wallet import Wallet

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
    fix = "Move them with `bide wallet withdraw everything --to ADDRESS`, or export the key and add --force."
    if wallet.ledger.with_status("pending"):
        raise Conflict("Its wallet has funds on their way.", "Wait until they are mined.")
    if state.network.real and wallet.ledger.watched():
        raise Conflict(
            "Its wallet's last payments are not final, and the chain may yet return the funds to it.",
            "Try again in half an hour, or export the key and add --force.",
        )
    try:
        node, tokens = wallet.node(state), known_tokens(wallet, state)
        held = [
            (key.address, amount)
            for key in wallet.key_rows()
            for amount in holdings(node, key.address, tokens)
        ]
    except ChainFailed as error:
        raise Conflict(f"Its wallet may hold funds. {error.cause}", fix) from None
    if funds := [f"{amount} at {at}" for at, amount in held if amount.units > DUST * amount.token.is_ether]:
        raise Conflict(f"Its wallet holds funds: {', '.join(funds)}.", fix)
    if state.network.real and not all(key.exported for key in wallet.key_rows()):
        raise Conflict(
            "Its wallet's key has no copy, so unlisted tokens, NFTs and later deposits would be lost.",
            "Run `bide wallet export` first, or add --force.",
        )


def _checked(network: Network, rpc_url: str | None) -> str | None:
    if rpc_url is not None:
        node_at(network, rpc_url := check_rpc_url(rpc_url)).check()
    return rpc_url
