"""Where a network's node is. A node's URL often holds an API key, so only its host is ever shown."""

import base64
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bide.chain.networks import DEVNET, Network
from bide.errors import ChainFailed, InvalidRequest
from bide.settings import Home

MAX_URL = 2000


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
    """For what a node says, which may repeat the key that it was called with."""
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
    """Written once this home's devnet answers, and left there when it stops."""
    return home.path / "devnet" / "url"


def has_devnet(home: Home) -> bool:
    return bool(os.environ.get(url_variable(DEVNET))) or devnet_url_file(home).exists()


def default_rpc_url(network: Network, home: Home) -> str:
    """The one that the environment names; failing that, the public node, or this home's devnet."""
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
