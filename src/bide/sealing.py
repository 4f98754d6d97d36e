"""A file that opens only with its passphrase, and only whole: Argon2id and libsodium's secret stream.

After `MAGIC` come a salt, a check value for the passphrase, the stream's header, and its blocks.
"""

import secrets
import unicodedata
from collections.abc import Iterator
from typing import IO

from nacl import bindings as sodium
from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id

from bide.errors import InvalidRequest

MAGIC = b"bide backup 1\n"
_PASSPHRASE_LENGTHS = range(8, 1025)
_BLOCK = 2**20
_SEALED_BLOCK = _BLOCK + sodium.crypto_secretstream_xchacha20poly1305_ABYTES
_HEADER = sodium.crypto_secretstream_xchacha20poly1305_HEADERBYTES
_FINAL = sodium.crypto_secretstream_xchacha20poly1305_TAG_FINAL
_SALT = _CHECK = 16
# Part of the format: each guess takes three passes over 256 MiB.
_PASSES, _MEMORY = 3, 2**28


def check_passphrase(passphrase: str) -> None:
    if len(passphrase) not in _PASSPHRASE_LENGTHS or not passphrase.isprintable():
        raise InvalidRequest(
            "A passphrase is one line of 8 to 1,024 characters.",
            "Whoever gets the file can guess at it for ever, so choose several random words.",
        )


def seal(plain: IO[bytes], passphrase: str) -> Iterator[bytes]:
    salt, state = secrets.token_bytes(_SALT), sodium.crypto_secretstream_xchacha20poly1305_state()
    check, key = _derive(passphrase, salt)
    yield MAGIC + salt + check + sodium.crypto_secretstream_xchacha20poly1305_init_push(state, key)
    while len(block := plain.read(_BLOCK)) == _BLOCK:
        yield sodium.crypto_secretstream_xchacha20poly1305_push(state, block)
    yield sodium.crypto_secretstream_xchacha20poly1305_push(state, block, tag=_FINAL)


def unseal(sealed: IO[bytes], passphrase: str) -> Iterator[bytes]:
    """Trust none of it before the last block has come."""
    if (magic := sealed.read(len(MAGIC))) != MAGIC:
        if magic.startswith(MAGIC[:-2]) and magic[-2:-1].isdigit() and magic[-2:-1] > b"1":
            raise InvalidRequest("This backup was made by a newer bide.", "Upgrade bide.")
        raise InvalidRequest("This file is not a bide backup.", "Give one that `bide backup` wrote.")
    salt, check, header = sealed.read(_SALT), sealed.read(_CHECK), sealed.read(_HEADER)
    if len(header) < _HEADER:
        raise damaged()
    expected, key = _derive(passphrase, salt)
    if not secrets.compare_digest(check, expected):
        raise InvalidRequest("The passphrase does not open this backup.", "Give the one chosen for it.")
    state, tag = sodium.crypto_secretstream_xchacha20poly1305_state(), None
    sodium.crypto_secretstream_xchacha20poly1305_init_pull(state, header, key)
    while tag != _FINAL:
        try:
            block, tag = sodium.crypto_secretstream_xchacha20poly1305_pull(state, sealed.read(_SEALED_BLOCK))
        except CryptoError:
            raise damaged() from None
        yield block


def _derive(passphrase: str, salt: bytes) -> tuple[bytes, bytes]:
    # Keyboards differ in how they spell an accented letter.
    words = unicodedata.normalize("NFKC", passphrase).encode(errors="replace")
    derived = argon2id.kdf(_CHECK + 32, words, salt, opslimit=_PASSES, memlimit=_MEMORY)
    return derived[:_CHECK], derived[_CHECK:]


def damaged() -> InvalidRequest:
    return InvalidRequest("The backup is damaged or cut short.", "Nothing was changed. Use another copy.")
