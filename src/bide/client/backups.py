"""The operator's calls that take everything out of a daemon, and put it into another."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from bide.client.transport import Transport, json_body
from bide.shapes.backups import Restored


class BackupCalls:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, passphrase: str, *, without_lost_keys: bool = False) -> Iterator[bytes]:
        body = {"passphrase": passphrase, "without_lost_keys": without_lost_keys}
        with self._api.open("POST", "/backup", **json_body(body)) as response:
            yield from response.iter_bytes()

    def restore(self, content: Iterable[bytes], passphrase: str) -> Restored:
        """Only into a daemon that holds no data."""
        headers = {"Bide-Passphrase": quote(passphrase, safe="", errors="replace")}
        return self._api.call("POST", "/restore", content=content, headers=headers)
