"""Chain values that the watches of one round share."""

from decimal import Decimal

from bide.errors import BideError, ChainFailed, StorageFailed, Unavailable
from bide.intents.host import Host
from bide.intents.watches import Subject

_TRIES = 3
"""After so many failures in a row, a node is not waited for again in this round."""


class Readings:
    def __init__(self) -> None:
        self._nodes: dict[tuple[str, str], str] = {}
        self._values: dict[tuple[str, Subject, str], Decimal | BideError] = {}
        self._failures: dict[str, list[ChainFailed]] = {}

    def node(self, host: Host, network: str) -> str:
        if (host.id, network) not in self._nodes:
            self._nodes[host.id, network] = host.node(network)
        return self._nodes[host.id, network]

    def value(self, host: Host, subject: Subject, network: str) -> Decimal | BideError:
        node = self.node(host, network)
        key = (node, subject, "" if subject.public else host.id)
        if key not in self._values:
            self._values[key] = self._read(host, subject, network, self._failures.setdefault(node, []))
        return self._values[key]

    def _read(
        self, host: Host, subject: Subject, network: str, failures: list[ChainFailed]
    ) -> Decimal | BideError:
        if len(failures) >= _TRIES:
            return failures[-1]
        try:
            value = host.read(subject, network)
        except (StorageFailed, Unavailable):
            raise
        except BideError as error:
            failures += [error] if isinstance(error, ChainFailed) else []
            return error
        failures.clear()
        return value
