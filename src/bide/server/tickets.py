"""An idempotency key, made into what may be stored: an id, digests, and sealed text."""

import base64
import hashlib
import hmac
import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from bide.errors import InvalidRequest

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

HEADER = "Idempotency-Key"
LONGEST_KEY = 255


@dataclass(frozen=True)
class Ticket:
    """One caller's use of one key. The key itself is stored nowhere, and the daemon's secret is in a file.

    So the database, or a copy of it, lets nobody open a result or try guesses against a digest.
    """

    id: str
    """Made without the secret, so that a daemon with another refuses a repeat, and does not pay twice."""
    _root: bytes = field(repr=False)

    @classmethod
    def issue(cls, secret: str, caller_id: str, key: str) -> Self:
        if not 1 <= len(key) <= LONGEST_KEY:
            raise InvalidRequest(
                f"An {HEADER} has 1 to {LONGEST_KEY} characters.", "Use a random one, such as a UUID."
            )
        use = f"{caller_id} {key}".encode()
        return cls(hashlib.sha256(use).hexdigest()[:32], hmac.digest(secret.encode(), use, "sha256"))

    def digest(self, *parts: object) -> str:
        """Tells one request from another."""
        return self._derived(f"digest {parts!a}").hex()

    def seal(self, content: bytes) -> str:
        return self._cipher().encrypt(zlib.compress(content, 1)).decode()

    def open(self, sealed: str) -> bytes:
        return zlib.decompress(self._cipher().decrypt(sealed))

    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet

        return Fernet(base64.urlsafe_b64encode(self._derived("seal")))

    def _derived(self, purpose: str) -> bytes:
        return hmac.digest(self._root, purpose.encode(), "sha256")
