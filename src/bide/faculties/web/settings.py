"""What the owner has set for each presence's use of the web. It holds a key, so it is among the secrets."""

from dataclasses import dataclass, field

from httpx2 import URL

from bide.errors import InvalidRequest
from bide.faculties.web.urls import host_of, parse, port_of
from bide.shapes.tools import SearchProvider, WebInfo
from bide.space.rules import Host, is_allowed, with_host, without_host


@dataclass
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

    def set_search(self, provider: SearchProvider, url: str | None, key: str | None) -> None:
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
        self.search_url = str(parse(url).copy_with(query=None)).rstrip("/") if url else None
        self.search, self.search_key = provider, key or None

    def allow(self, host: Host) -> None:
        self.hosts = with_host(self.hosts, host)

    def deny(self, host: Host) -> None:
        self.hosts = without_host(self.hosts, host, "bide web")
