"""What the owner has set for each space: the hosts that it may reach, and its limits."""

import ipaddress
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from urllib.parse import urlsplit

import idna
import sqlalchemy as sa

from bide.database import Database, metadata, presence_column
from bide.errors import InvalidRequest, NotFound, TooLarge
from bide.space.limits import Limits

WEB_PORTS = (80, 443)
MOST_HOSTS = 200

_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z][a-z0-9-]{0,62}")
_INTERNET_V6 = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Private in fact, though `ipaddress` may call them global. The last is Azure's host agent.
_ALSO_PRIVATE = [ipaddress.ip_network(block) for block in ("192.0.0.0/24", "224.0.0.0/4", "168.63.129.16/32")]


@dataclass(frozen=True)
class Host:
    """A name or an address. As a rule it may start with `*.`, and with no port it covers `WEB_PORTS`."""

    name: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Takes a URL too. Each host has one spelling: lower case, and in ASCII."""
        text = text.strip()
        with suppress(ValueError):
            return cls(_spelled(text))
        try:
            url = urlsplit(text if "://" in text else f"//{text}")
            if url.port == 0 or ("://" not in text and url.path.strip("/")):
                raise ValueError(text)
            return cls(_spelled(url.hostname or ""), url.port)
        except ValueError:
            raise InvalidRequest(
                f"{text[:100]!r} is not a host.",
                "Give a name or an address: api.example.com, *.example.com or 192.168.1.5:8123.",
            ) from None

    def __str__(self) -> str:
        if self.port is None:
            return self.name
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    def covers(self, name: str, port: int) -> bool:
        named = name.endswith(self.name[1:]) if self.name.startswith("*.") else name == self.name
        return named and port in ((self.port,) if self.port else WEB_PORTS)


def with_host(hosts: Collection[str], host: Host) -> list[str]:
    if len(more := sorted({*hosts, str(host)})) > MOST_HOSTS:
        raise TooLarge(f"At most {MOST_HOSTS} hosts can be allowed.", "One like *.example.com covers many.")
    return more


def without_host(hosts: Collection[str], host: Host, shown_by: str) -> list[str]:
    if str(host) not in hosts:
        raise NotFound(f"{host} is not on the list.", f"`{shown_by}` shows it.", value=str(host))
    return [other for other in hosts if other != str(host)]


def is_allowed(name: str, port: int, rules: Collection[Host]) -> bool:
    return any(rule.covers(name, port) for rule in rules)


def reachable(addresses: Sequence[str], port: int, rules: Collection[Host]) -> list[str]:
    """Of the addresses that an allowed name has: the public ones, and those that are allowed themselves."""
    return [
        address
        for address in addresses
        if is_public(ipaddress.ip_address(address)) or is_allowed(address, port, rules)
    ]


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not any(address in block for block in _ALSO_PRIVATE)
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    return address in _INTERNET_V6 and address.is_global and not (address.sixtofour or address.teredo)


def _spelled(name: str) -> str:
    if "%" not in name:
        with suppress(ValueError):
            return str(ipaddress.ip_address(name))
    bare = name.removeprefix("*.").removesuffix(".")
    bare = bare.lower() if bare.isascii() else idna.encode(bare, uts46=True).decode()
    wild = name.startswith("*.")
    if len(bare) > 253 or not _NAME.fullmatch(bare) or (wild and "." not in bare):
        raise ValueError(name)
    return f"*.{bare}" if wild else bare


spaces = sa.Table(
    "bide_spaces",
    metadata,
    presence_column(primary_key=True),
    sa.Column("hosts", sa.JSON, nullable=False),
    sa.Column("limits", sa.JSON, nullable=False),
)
_OWN = spaces.select().where(spaces.c.presence_id == sa.bindparam("presence"))


class Rules:
    def __init__(self, database: Database, presence_id: str) -> None:
        self._database = database
        self._id = presence_id

    def get(self) -> tuple[list[Host], Limits]:
        row = self._database.row(_OWN, {"presence": self._id})
        return ([Host.parse(host) for host in row.hosts], Limits(**row.limits)) if row else ([], Limits())

    def allow(self, host: Host) -> None:
        self._change("hosts", lambda hosts: with_host(hosts, host))

    def deny(self, host: Host) -> None:
        self._change("hosts", lambda hosts: without_host(hosts, host, "bide space status"))

    def limit(self, changes: Mapping[str, float]) -> None:
        self._change("limits", lambda limits: {**limits, **changes})

    def _change(self, column: str, change: Callable[[Any], object]) -> None:
        own = spaces.c.presence_id == self._id
        empty = self._database.insert(spaces).values(presence_id=self._id, hosts=[], limits={})
        with self._database.write() as connection:
            connection.execute(empty.on_conflict_do_nothing())
            old = connection.scalar(sa.select(spaces.c[column]).where(own).with_for_update())
            connection.execute(spaces.update().where(own).values({column: change(old)}))
