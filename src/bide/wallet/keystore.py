"""The one module that opens a private key. It gives out addresses, signatures and encrypted keystores.

A key is stored as a Web3 Secret Storage document in the database. Its passphrase is 256 random bits in a
file, so neither a copy of the database nor a copy of that file is enough.
"""

import importlib
import os
import secrets
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from bide.chain.transactions import Draft
from bide.database import Database
from bide.errors import Conflict
from bide.sealing import check_passphrase
from bide.settings import write_private
from bide.shapes.wallet import LostKey
from bide.wallet.tables import keys

if TYPE_CHECKING:
    from eth_account import Account

Document = dict[str, Any]

SCRYPT_COST = 2**18
"""For a passphrase that a person chose: about a second and 256 MB for each guess."""
# Stretching slows down guessing, and nobody guesses 256 random bits.
_STORED_ROUNDS = 256
_RAISED_RECURSION, _USUAL_RECURSION = 100_000, 1000


@cache
def load_library() -> "type[Account]":
    """Takes most of a second the first time, which is better spent before a write than in one.

    eth_account imports py_ecc, which raises the recursion limit so far that deeply nested JSON would crash
    the process. It does so only once, so this imports it first and puts the limit back.
    """
    before = sys.getrecursionlimit()
    importlib.import_module("py_ecc")
    sys.setrecursionlimit(_USUAL_RECURSION if before == _RAISED_RECURSION else before)
    from eth_account import Account

    return Account


@dataclass(frozen=True)
class Lost:
    """A stored key that its passphrase's file does not open."""

    address: str
    file: Path

    @property
    def error(self) -> Conflict:
        # Not `StorageFailed`, which would have a message wait for ever: the owner has to be told.
        return Conflict(
            f"The key of {self.address} cannot be opened: {self.file} is missing, unreadable or wrong.",
            "Send nothing to that address. Put the file back from a copy of the folder, or from a spare home "
            "into which you restore an earlier backup. An exported keystore opens in any other wallet.",
        )

    def shown(self) -> LostKey:
        return {"address": self.address, "detail": self.error.cause, "fix": self.error.fix}


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None


def lost_keys(
    database: Database,
    folder: Path,
    read: Callable[[Path], bytes | None] = _read,
    *,
    presence_id: str | None = None,
) -> list[Lost]:
    """Opens every key, retired ones too, of one presence or of all, and returns those that fail."""
    query = sa.select(keys.c.presence_id, keys.c.address, keys.c.keystore).order_by(keys.c.number)
    rows = database.rows(query.where(keys.c.presence_id == presence_id) if presence_id else query)
    return [
        Lost(address, folder / id / address)
        for id, address, stored in rows
        if not (key := _opened(stored, read(folder / id / address)))
        or load_library().from_key(key).address != address
    ]


def _opened(stored: Document, passphrase: bytes | None) -> bytes | None:
    if passphrase is None:
        return None
    try:
        return load_library().decrypt(stored, passphrase.decode().strip())
    except (ValueError, KeyError, TypeError):
        return None


class Keystore:
    """The keys of one presence."""

    def __init__(self, database: Database, folder: Path, presence_id: str) -> None:
        self._database = database
        self._presence_id = presence_id
        self.folder = folder / presence_id

    def create(self, ref: str | None = None) -> str:
        """Makes a key in the caller's write, and returns its address."""
        account = load_library().create()
        with self._database.write() as connection:
            number = connection.scalar(
                sa.select(sa.func.count()).where(keys.c.presence_id == self._presence_id)
            )
            row = {"presence_id": self._presence_id, "address": account.address, "number": number, "ref": ref}
            stored = self._at_rest(account.address, account.key)
            connection.execute(keys.insert().values(**row, keystore=stored, next_nonce=0, exported=False))
        return account.address

    def sign_transaction(self, address: str, chain_id: int, nonce: int, draft: Draft) -> tuple[str, str]:
        """Returns the transaction's hash, and its bytes in hexadecimal."""
        fields: dict[str, Any] = {
            "type": 2,
            "chainId": chain_id,
            "nonce": nonce,
            "to": draft.call.to,
            "value": draft.call.value,
            "data": draft.call.data,
            "gas": draft.gas,
            "maxFeePerGas": draft.fees.max_fee,
            "maxPriorityFeePerGas": draft.fees.priority_fee,
        }
        signed = load_library().sign_transaction(fields, self._open(address))
        return signed.hash.to_0x_hex(), bytes(signed.raw_transaction).hex()

    def sign_text(self, address: str, text: str) -> str:
        """Signs by EIP-191, whose prefix keeps the signature from passing for a transaction or a permit."""
        key = self._open(address)
        from eth_account.messages import encode_defunct

        return load_library().sign_message(encode_defunct(text=text), key).signature.to_0x_hex()

    def export(self, address: str, passphrase: str) -> Document:
        """A keystore that opens anywhere, with nothing but this passphrase."""
        check_passphrase(passphrase)
        return load_library().encrypt(self._open(address), passphrase, kdf="scrypt", iterations=SCRYPT_COST)

    def lost(self) -> list[Lost]:
        return lost_keys(self._database, self.folder.parent, presence_id=self._presence_id)

    def _at_rest(self, address: str, key: bytes) -> Document:
        write_private(self.folder / address, passphrase := secrets.token_hex(32))
        # Funds may be sent to the key as soon as its row commits, so the file has to outlast a power cut.
        for folder in (self.folder, *self.folder.parents[:2]):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return load_library().encrypt(key, passphrase, kdf="pbkdf2", iterations=_STORED_ROUNDS)

    def _open(self, address: str) -> bytes:
        own = (keys.c.presence_id == self._presence_id) & (keys.c.address == address)
        stored = self._database.scalar(sa.select(keys.c.keystore).where(own))
        file = self.folder / address
        if key := _opened(stored, _read(file)):
            return key
        raise Lost(address, file).error
