"""Finds a network's JSON-RPC node, and talks to it.

Whatever goes wrong with a node is a `ChainFailed`. It shows only the host, since the rest of a node's URL
often holds an API key.
"""

import base64
import hashlib
import json
import logging
import os
import re
import time
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import unquote, urlsplit

from bide.chain.networks import DEVNET, NETWORKS, Network
from bide.errors import ChainFailed, InvalidRequest
from bide.settings import Home

if TYPE_CHECKING:
    import requests

TIMEOUT_SECONDS = 15.0
BACK_OFF_SECONDS = 0.5
"""Before the second attempt. It doubles from there."""
ATTEMPTS = 5
MAX_URL = 2000
LONGEST_WAIT_SECONDS = 8
LAG_PAUSES = (0.2, 0.5, 1.0)
"""A node that lacks the newest block is given these seconds to catch up."""
TRUSTED_SECONDS = 60
"""How long a checked chain id is relied on, unless the node fails sooner."""

_LIMITED = re.compile(r"rate.?limit|too many requests|request limit|compute units|throughput", re.I)
_REVERTED = re.compile(r"revert|out ?of ?gas|invalid ?(fe)?opcode|invalid ?jump|evm error", re.I)
_HEX = re.compile(r"0x[0-9a-fA-F]*")


class NodeRefused(ChainFailed):
    """The node answered, with an error. After any other `ChainFailed` the outcome is not known."""

    @property
    def reason(self) -> str:
        return str(self.value or "")


class Reverted(NodeRefused):
    """The contract that was called refused."""


class _Throttled(ChainFailed):
    wait = 0.0
    """What the node asked for, in seconds."""


class _Interrupted(ChainFailed):
    """The connection broke, or a gateway before the node failed."""


class Node:
    """Thread-safe. It serves no request until it has found the node to be on its network."""

    def __init__(self, network: Network, url: str, patience: float | None = None) -> None:
        self.network = network
        self._timeout = min(patience or TIMEOUT_SECONDS, TIMEOUT_SECONDS)
        self._url = check_rpc_url(url)
        self.shown = shown_url(self._url)
        self.digest = hashlib.sha256(self._url.encode()).hexdigest()[:16]
        """Tells nodes apart, even two keys at one host, and can be stored."""
        self._trusted_until = 0.0
        self._ids = count()

    def __repr__(self) -> str:
        return f"<Node {self.network.name} at {self.shown}>"

    def check(self) -> None:
        """Asks for the chain id now."""
        self._trusted_until = 0.0
        found = self.number(self._patiently("eth_chainId", ()))
        if found != self.network.chain_id:
            other = next((f" ({n.name})" for n in NETWORKS.values() if n.chain_id == found), "")
            raise ChainFailed(
                f"The node at {self.shown} is on chain {found}{other}, "
                f"and {self.network.name} is chain {self.network.chain_id}.",
                "Use a node of the right network.",
                value=str(found),
            )
        self._trusted_until = time.monotonic() + TRUSTED_SECONDS

    def request(self, method: str, *params: object) -> Any:
        """Returns the bare JSON result. After a broken connection only a read is repeated."""
        if time.monotonic() >= self._trusted_until:
            self.check()
        return self._patiently(method, params)

    def block_number(self) -> int:
        return self.number(self.request("eth_blockNumber"))

    def number(self, value: object) -> int:
        """Decodes a quantity in an answer."""
        if isinstance(value, str) and 2 < len(value) <= 66 and _HEX.fullmatch(value):
            return int(value, 16)
        raise self.garbled()

    def data(self, value: object) -> bytes:
        """Decodes bytes in an answer."""
        if isinstance(value, str) and len(value) % 2 == 0 and _HEX.fullmatch(value):
            return bytes.fromhex(value[2:])
        raise self.garbled()

    def record(self, value: object) -> dict[str, Any]:
        if isinstance(value, dict):
            return cast(dict[str, Any], value)
        raise self.garbled()

    def items(self, value: object) -> list[Any]:
        if isinstance(value, list):
            return cast(list[Any], value)
        raise self.garbled()

    def garbled(self) -> ChainFailed:
        return ChainFailed(f"{self.shown} did not answer as a node would.", "Check the node's URL.")

    @cached_property
    def _session(self) -> "requests.Session":
        import requests

        session = requests.Session()
        session.headers["User-Agent"] = "bide"
        session.trust_env = urlsplit(self._url).hostname not in ("127.0.0.1", "localhost", "::1")
        # This would log the whole URL, were anyone to turn debugging on.
        logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)
        return session

    def _patiently(self, method: str, params: tuple[object, ...]) -> Any:
        is_read = method.startswith("eth_") and not method.startswith("eth_send")
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._once(method, params)
            except NodeRefused:
                raise
            except ChainFailed as error:
                if (
                    isinstance(error, _Throttled)
                    and error.wait <= LONGEST_WAIT_SECONDS
                    and attempt < ATTEMPTS
                ):
                    time.sleep(max(error.wait, BACK_OFF_SECONDS * 2 ** (attempt - 1)))
                elif isinstance(error, _Interrupted) and is_read and attempt == 1:
                    time.sleep(BACK_OFF_SECONDS / 5)
                else:
                    # Another node may be listening there when this one is back.
                    self._trusted_until = 0.0
                    raise

    def _once(self, method: str, params: tuple[object, ...]) -> Any:
        import requests

        call = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        # The causes are dropped, since their text has the whole URL.
        try:
            response = self._session.post(self._url, json=cast(Any, call), timeout=self._timeout)
            if response.status_code >= 400:
                raise self._http_failure(response)
            answer = self.record(json.loads(response.content))
        except requests.Timeout:
            raise ChainFailed(
                f"The node at {self.shown} took over {self._timeout:g} seconds to answer.", self._remedy
            ) from None
        except requests.exceptions.SSLError:
            raise ChainFailed(
                f"No secure connection can be made to {self.shown}.", "Check its URL and its certificate."
            ) from None
        except requests.RequestException:
            raise _Interrupted(f"The node at {self.shown} does not answer.", self._remedy) from None
        except (ValueError, RecursionError):
            raise self.garbled() from None
        if answer.get("error") is not None:
            raise self._refusal(answer["error"])
        if "result" not in answer:
            raise self.garbled()
        return answer["result"]

    @property
    def another(self) -> str:
        """This is the fix for something that the node lacks."""
        variable = url_variable(self.network)
        return f"Use another node with `bide wallet node URL`, or set {variable} if there is no wallet."

    @property
    def _remedy(self) -> str:
        if self.network.mines_on_demand:
            return "Start it with `bide devnet`."
        return f"Try again later. {self.another}"

    def _throttled(self, retry_after: str | None = None) -> _Throttled:
        error = _Throttled(f"The node at {self.shown} is limiting the rate of requests.", self._remedy)
        if retry_after and re.fullmatch(r"[0-9]{1,6}", retry_after):
            error.wait = float(retry_after)
        return error

    def _http_failure(self, response: "requests.Response") -> ChainFailed:
        if (status := response.status_code) == 429:
            return self._throttled(response.headers.get("Retry-After"))
        if status in (401, 403):
            return ChainFailed(
                f"The node at {self.shown} denies access (HTTP {status}).", "Check the API key in its URL."
            )
        if status in (502, 503, 504):
            return _Interrupted(f"The node at {self.shown} is unavailable (HTTP {status}).", self._remedy)
        try:
            return self._refusal(json.loads(response.content)["error"])
        except (ValueError, KeyError, TypeError, RecursionError):
            if status == 413:
                return self._refusal("request too large")
            return ChainFailed(f"{self.shown} answered HTTP {status}.", "Check the node's URL.")

    def _refusal(self, error: object) -> ChainFailed:
        fields = cast(dict[str, Any], error) if isinstance(error, dict) else {"message": error}
        reason = printable(without_credentials(str(fields.get("message")), self._url), 200)
        # A contract chooses the words of its own revert, so those are never taken for the node's.
        if fields.get("code") == 3 or _REVERTED.search(reason):
            return Reverted(f"The contract refuses the call: {reason!r}.", value=reason)
        if fields.get("code") in (429, -32016) or _LIMITED.search(reason):
            return self._throttled()
        return NodeRefused(f"The node at {self.shown} refuses the request: {reason!r}.", value=reason)


@lru_cache(maxsize=64)
def node_at(network: Network, url: str, patience: float | None = None) -> Node:
    """Shares a node, and so its connections. `patience` shortens the seconds that it waits for an answer."""
    return Node(network, url, patience)


def printable(text: str, limit: int) -> str:
    """Makes one short line of a stranger's text, and marks whatever is invisible in it."""
    line = "".join(letter if letter.isprintable() else "\ufffd" for letter in " ".join(text[:4096].split()))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def check_rpc_url(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or len(url) > MAX_URL or not re.fullmatch(r"[!-~]+", url):
        raise InvalidRequest(
            "That is not the URL of a node.",
            "It starts with http:// or https://, such as https://mainnet.base.org.",
        )
    return url


def shown_url(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def without_credentials(text: str, url: str) -> str:
    """Masks the URL's secrets in a node's answer, which may repeat the key that it was called with."""
    parts = urlsplit(url)
    pieces = [piece for piece in re.split(r"[/&=]", f"{parts.path}/{parts.query}") if len(piece) >= 8]
    if parts.username or parts.password:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        pieces += [base64.b64encode(login.encode()).decode(), parts.username or "", parts.password or ""]
    text = text.replace(url, shown_url(url))
    for secret in sorted({*pieces, *map(unquote, pieces)} - {""}, key=len, reverse=True):
        text = text.replace(secret, "…")
    return text


def url_variable(network: Network) -> str:
    return f"BIDE_RPC_URL_{network.name.upper().replace('-', '_')}"


def devnet_url_file(home: Home) -> Path:
    """This file is written once the home's devnet answers, and stays when it stops."""
    return home.path / "devnet" / "url"


def has_devnet(home: Home) -> bool:
    return bool(os.environ.get(url_variable(DEVNET))) or devnet_url_file(home).exists()


def default_rpc_url(network: Network, home: Home) -> str:
    """Returns the node that the environment names, or else the public one or this home's devnet."""
    if chosen := os.environ.get(url_variable(network)):
        try:
            return check_rpc_url(chosen)
        except InvalidRequest as error:
            raise InvalidRequest(f"{url_variable(network)} is not the URL of a node.", error.fix) from None
    if network.public_url:
        return network.public_url
    try:
        return check_rpc_url(devnet_url_file(home).read_text())
    except FileNotFoundError:
        raise ChainFailed("The devnet is not running.", "Start it with `bide devnet`.") from None
