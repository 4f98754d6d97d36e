"""Downloads from the web within bounds of bytes and time. No error repeats what a server said."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Collection, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import httpx2
from anyio.to_thread import run_sync
from httpx2 import URL

from bide import confined
from bide.errors import DownloadFailed, InvalidRequest, TooLarge
from bide.faculties.web import html
from bide.faculties.web.urls import host_of, parse, port_of
from bide.memory.arguments import storable
from bide.pdf import MOST_CHARACTERS, is_pdf, read_pdf
from bide.space.rules import Host, is_allowed, reachable
from bide.text.decode import decode

MOST_BYTES = 10 * 2**20
"""As it is sent, and again once it is decompressed."""
SECONDS = 20
"""For all of it: look-ups, redirects and the body."""
MOST_REDIRECTS = 5
_CONNECT_SECONDS = 6
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; bide)", "Accept-Encoding": "gzip"}

T = TypeVar("T")
Check = Callable[[], object]
"""Raises once the work is no longer wanted."""


@dataclass(frozen=True)
class Download:
    url: URL
    """Where the redirects ended."""
    status: int
    headers: httpx2.Headers
    charset: str | None
    content: bytes


def bounded(work: Coroutine[Any, Any, T], who: object, check: Check) -> T:
    """Runs the work on this thread, and ends it when its time is up."""

    async def supervise() -> T:
        task = asyncio.create_task(work)
        async with asyncio.timeout(SECONDS):
            while not (await asyncio.wait([task], timeout=0.1))[0]:
                check()
        return task.result()

    try:
        return asyncio.run(supervise())
    except TimeoutError:
        raise DownloadFailed(f"{who} took more than {SECONDS:g} seconds.", "Try again later.") from None


async def follow(first: URL, rules: Collection[Host], *, composed: bool) -> Download:
    """Each hop obeys the space's rule on private addresses.

    A `composed` address may hold anything that the model knows, so its redirects stay on allowed hosts.
    """
    url, host = first, host_of(first)
    for hop in range(MOST_REDIRECTS + 1):
        name, port = host_of(url).name, port_of(url)
        who = f"The address that {host} redirects to" if hop else str(host)
        if composed and not is_allowed(name, port, rules):
            raise InvalidRequest(f"{who} is not on an allowed host.", "The owner can write that address out.")
        found = await _look_up(name, port, who)
        if not (addresses := reachable(found, port, rules)):
            fix = f"If it is the owner's own, `bide web allow {Host(found[0], url.port)}` opens it."
            raise InvalidRequest(f"{who} is at the private address {found[0]}.", fix)
        answer = await _first_to_answer(url, addresses, who)
        if answer.status not in (301, 302, 303, 307, 308) or "location" not in answer.headers:
            return answer
        try:
            url = parse(str(url.join(answer.headers["location"])))
        except (ValueError, httpx2.InvalidURL):
            raise DownloadFailed(f"{host} redirects to something that is no plain web address.") from None
    raise DownloadFailed(f"{host} redirects in a loop, or more than {MOST_REDIRECTS} times.")


async def request(url: URL, who: str, headers: Mapping[str, str], address: str | None = None) -> Download:
    """With an `address`, the name is not looked up again, where it could give another answer."""
    sent = httpx2.Request(
        "GET",
        url.copy_with(host=address) if address else url,
        headers={**_HEADERS, "Host": url.netloc.decode(), **headers},
        extensions={"sni_hostname": host_of(url).name, "timeout": {"connect": _CONNECT_SECONDS}},
    )
    try:
        # Unlike a client, a transport has no cookies, takes no proxy and reads no redirect by itself.
        async with httpx2.AsyncHTTPTransport(verify=_trust()) as transport:
            response = await transport.handle_async_request(sent)
            content = await _body(response, who) if response.is_success else b""
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        why = "has no valid certificate" if "CERTIFICATE_VERIFY" in str(error) else "does not answer"
        raise _Unreachable(f"{who} {why}.", "Check the address, or try again later.") from None
    except (httpx2.HTTPError, ssl.SSLError):
        raise DownloadFailed(f"{who} broke off, or sent something damaged.", "Try again later.") from None
    return Download(url, response.status_code, response.headers, response.charset_encoding, content)


class _Unreachable(DownloadFailed):
    pass


async def _look_up(name: str, port: int, who: str) -> list[str]:
    look_up = partial(socket.getaddrinfo, name, port, type=socket.SOCK_STREAM)
    try:
        return [str(info[4][0]) for info in await run_sync(look_up, abandon_on_cancel=True)]
    except OSError:
        raise DownloadFailed(f"{who} cannot be looked up.", "Check the address and the network.") from None


async def _first_to_answer(url: URL, addresses: list[str], who: str) -> Download:
    try:
        return await request(url, who, {}, addresses[0])
    except _Unreachable:
        if not addresses[1:]:
            raise
        return await _first_to_answer(url, addresses[1:], who)


async def _body(response: httpx2.Response, who: str) -> bytes:
    # Layers of compression could unpack without end and still give no byte to count.
    if "," in response.headers.get("content-encoding", ""):
        raise httpx2.DecodingError("It is compressed more than once.")
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if max(len(content), response.num_bytes_downloaded) > MOST_BYTES:
            raise TooLarge(f"{who} sent more than {MOST_BYTES // 2**20} MB, so none of it was read.")
    return bytes(content)


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def read_page(url: URL, rules: Collection[Host], check: Check, *, composed: bool, links: bool) -> str:
    host = host_of(url)
    answer = bounded(follow(url, rules, composed=composed), host, check)
    if not 200 <= answer.status < 300:
        fix = "Try again later." if answer.status >= 429 else "The page may be gone, or closed to programs."
        raise DownloadFailed(f"{host} answered with status {answer.status}.", fix)
    kind = answer.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if is_pdf(answer.content) or kind == "application/pdf":
        text = read_pdf(answer.content, f"The PDF from {host}").text
    elif "html" in kind:
        text = confined.run(html.__name__, _decoded(answer).encode(), *[str(answer.url)] * links)
        if text is None:
            raise InvalidRequest(f"The page from {host} takes too much time or memory to read.")
    elif kind.startswith("text/") or kind.endswith(("json", "xml")):
        text = _decoded(answer)
    else:
        raise InvalidRequest(f"{host} sent something other than a page, a text or a PDF.")
    if not text.strip():
        raise DownloadFailed(
            f"The page from {host} has no text.", "It may need a browser to run its scripts."
        )
    rest = "\n[The rest of it was not read.]" if len(text) > MOST_CHARACTERS else ""
    return storable(text[:MOST_CHARACTERS].strip()) + rest


def parts(text: str, size: int) -> list[str]:
    """Cuts a text into parts of at most `size` bytes, between lines or words where it can."""
    content, found, start = text.encode(), list[str](), 0
    while start < len(content):
        end = start + size
        if end < len(content):
            breaks = (content.rfind(mark, start + size // 2, end) for mark in (b"\n", b" "))
            end = next((at for at in breaks if at > 0), end)
            while content[end] & 0xC0 == 0x80:  # Inside a character.
                end -= 1
        found.append(content[start:end].decode().strip())
        start = end
    return found


def _decoded(answer: Download) -> str:
    with suppress(LookupError, ValueError):
        # Other codecs are no character sets, and some take very long.
        if answer.charset and answer.charset.lower() not in ("punycode", "idna"):
            return storable(answer.content.decode(answer.charset))
    return storable(decode(answer.content))
