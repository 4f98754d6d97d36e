"""Signed-in browsers. Each holds a secret of its own that stands for a key, and ends when that key does."""

import hashlib
import json
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path

from bide.clock import Clock
from bide.errors import AuthFailed
from bide.settings import write_private

CODE_LIFE = timedelta(minutes=5)
BROWSER_LIFE = timedelta(days=30)
MOST_FOR_A_KEY = 100
"""Of codes, and of browsers. Past it the oldest ends."""

_BROWSER_PREFIX = "bidepage_"


@dataclass(frozen=True)
class _Grant:
    key_digest: str
    ends: float


class SignIns:
    """A file for each, named by a hash, which workers share. Backups pass over a folder that is hidden."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._folder = folder
        self._clock = clock

    def invite(self, secret: str) -> str:
        """A code that signs one browser in, with the rights of this key or browser."""
        code = secrets.token_urlsafe(24)
        self._write(self._code_file(code), self._key_behind(secret), CODE_LIFE)
        return code

    def redeem(self, code: str) -> str:
        """The browser's secret. A code's second use signs out whoever used it first, who may be a thief."""
        file = self._code_file(code)
        # Named after the code, so that a second use finds it.
        secret = f"{_BROWSER_PREFIX}{file.stem}.{secrets.token_urlsafe(32)}"
        grant = self._read(file)
        if grant and _remove(file):
            self._write(self._browser_file(secret), grant.key_digest, BROWSER_LIFE)
            return secret
        for first in self._folder.glob(f"{file.stem}-*.browser"):
            _remove(first)
            raise AuthFailed(
                "This link was used before, so the browser that used it is now signed out.",
                "Run `bide open` for a new one.",
            )
        raise AuthFailed("This link has expired.", "Run `bide open` for a new one.")

    def key_digest(self, secret: str) -> str | None:
        """Of the key that a browser's secret stands for. None for any other secret."""
        grant = self._read(self._browser_file(secret)) if secret.startswith(_BROWSER_PREFIX) else None
        return grant and grant.key_digest

    def end(self, secret: str) -> None:
        _remove(self._browser_file(secret))

    def end_all(self, secret: str) -> None:
        """Every browser and unused code of the same key."""
        digest = self._key_behind(secret)
        for pattern in ("*.code", "*.browser"):
            for file in self._sweep(pattern, digest):
                _remove(file)

    def _key_behind(self, secret: str) -> str:
        return self.key_digest(secret) or digest_of(secret)

    def _code_file(self, code: str) -> Path:
        return self._folder / f"{digest_of(code)[:32]}.code"

    def _browser_file(self, secret: str) -> Path:
        code_name = "".join(c for c in secret.removeprefix(_BROWSER_PREFIX)[:32] if c in "0123456789abcdef")
        return self._folder / f"{code_name}-{digest_of(secret)}.browser"

    def _read(self, file: Path) -> _Grant | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            grant = _Grant(**json.loads(file.read_bytes()))
            return grant if grant.ends > self._clock().timestamp() else None
        return None

    def _write(self, file: Path, key_digest: str, life: timedelta) -> None:
        for old in self._sweep(f"*{file.suffix}", key_digest)[: 1 - MOST_FOR_A_KEY]:
            _remove(old)
        write_private(file, json.dumps(asdict(_Grant(key_digest, (self._clock() + life).timestamp()))))

    def _sweep(self, pattern: str, key_digest: str) -> list[Path]:
        """Removes those that have ended, and lists this key's, oldest first."""
        live: list[tuple[float, Path]] = []
        for file in self._folder.glob(pattern):
            if (grant := self._read(file)) is None:
                _remove(file)
            elif grant.key_digest == key_digest:
                live.append((grant.ends, file))
        return [file for _, file in sorted(live)]


def _remove(file: Path) -> bool:
    """Of several that try at once, one gets True."""
    try:
        file.unlink()
    except FileNotFoundError:
        return False
    return True


def digest_of(secret: str) -> str:
    # The secrets are random and long, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
