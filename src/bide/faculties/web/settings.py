"""What the owner has set for each presence's use of the web. It holds a key, so it is among the secrets."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from httpx2 import URL

from bide.errors import InvalidRequest, NotFound, TooLarge
from bide.faculties.web.urls import host_of, parse, port_of
from bide.settings import locked, write_private
from bide.shapes.tools import SearchProvider, WebInfo
from bide.space.rules import MOST_HOSTS, Host, is_allowed


@dataclass(frozen=True)
class WebSettings:
    on: bool = False
    search: SearchProvider = "ddgs"
    search_url: str | None = None
    search_key: str | None = field(default=None, repr=False)
    hosts: list[str] = field(default_factory=list[str])

    @property
    def rules(self) -> list[Host]:
        return [Host.parse(host) for host in self.hosts]

    def allows(self, url: URL) -> bool:
        return is_allowed(host_of(url).name, port_of(url), self.rules)

    def shown(self) -> WebInfo:
        return {"on": self.on, "search": self.search, "search_url": self.search_url, "hosts": self.hosts}


class SettingsFile:
    def __init__(self, folder: Path, presence_id: str) -> None:
        self._file = folder / f"{presence_id}.json"

    def get(self) -> WebSettings:
        try:
            return WebSettings(**json.loads(self._file.read_bytes()))
        # A damaged file means that the web is off, as `bide web` then shows. Any change writes it anew.
        except (FileNotFoundError, ValueError, TypeError):
            return WebSettings()

    def switch(self, *, on: bool) -> WebSettings:
        return self._change(lambda old: replace(old, on=on))

    def set_search(self, provider: SearchProvider, url: str | None, key: str | None) -> WebSettings:
        """The earlier key is erased, so that it is never sent to another address."""
        if provider == "searxng" and not url:
            raise InvalidRequest(
                "SearXNG needs its address.", "Give it as `url`, like http://localhost:8888."
            )
        if provider == "brave" and not (key and key.isascii() and key.isprintable()):
            fix = "Give it as `api_key` (on the command line, with --key-env VARIABLE or --key-stdin)."
            raise InvalidRequest("Brave needs an API key, in plain characters.", fix)
        if (key and provider != "brave") or (url and provider == "ddgs"):
            raise InvalidRequest(f"{provider} takes no {'key' if key else 'address'}.", "Leave it out.")
        url = str(parse(url).copy_with(query=None)).rstrip("/") if url else None
        return self._change(lambda old: replace(old, search=provider, search_url=url, search_key=key or None))

    def allow(self, host: Host) -> WebSettings:
        def add(old: WebSettings) -> WebSettings:
            if len(hosts := sorted({*old.hosts, str(host)})) > MOST_HOSTS:
                raise TooLarge(f"At most {MOST_HOSTS} hosts can be allowed.", "*.example.com covers many.")
            return replace(old, hosts=hosts)

        return self._change(add)

    def deny(self, host: Host) -> WebSettings:
        def remove(old: WebSettings) -> WebSettings:
            if str(host) not in old.hosts:
                raise NotFound(f"{host} is not on the list.", "`bide web` shows it.", value=str(host))
            return replace(old, hosts=[other for other in old.hosts if other != str(host)])

        return self._change(remove)

    def delete(self) -> None:
        self._file.unlink(missing_ok=True)

    def _change(self, change: Callable[[WebSettings], WebSettings]) -> WebSettings:
        with locked(self._file.parent):
            new = change(self.get())
            write_private(self._file, json.dumps(asdict(new)))
        return new
