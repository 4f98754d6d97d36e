"""Web addresses: their one spelling, how they are found in text, and who wrote them. Pure.

An address that the model composed could carry the owner's notes away.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote_plus

from httpx2 import URL, InvalidURL

from bide.errors import InvalidRequest
from bide.space.rules import Host

LONGEST = 2_000

_CHARACTER = r"""[^\s<>"`()\[\]“”«»]"""
_REST = rf"(?:{_CHARACTER}|\({_CHARACTER}*+\)|\[{_CHARACTER}*+\])"
_WHOLE = re.compile(rf"https?://{_REST}++", re.I)
_BARE = re.compile(
    rf"(?<![\w@./-])(?:[a-z0-9-]{{1,63}}\.){{1,8}}[a-z]{{2,24}}(?![\w@-])(?:[:/]{_REST}*+)?", re.I
)
_CLOSING = ".,;:!?'’*。，"


def parse(text: str) -> URL:
    """What is sent depends only on the result, so the choice of a spelling tells a host nothing."""
    try:
        url = URL(text.strip()).copy_with(fragment=None)
        if url.scheme not in ("http", "https") or len(text) > LONGEST or not 0 < port_of(url) < 2**16:
            raise InvalidURL(text)
        if (name := Host.parse(url.raw_host.decode()).name).startswith("*"):
            raise InvalidURL(text)
    except (InvalidURL, ValueError):
        fix = f"Give a whole http:// or https:// address, of at most {LONGEST:,} characters."
        raise InvalidRequest("That is not a web address.", fix) from None
    if url.userinfo:
        raise InvalidRequest(
            "An address with a name or a password in it is not used.", "Leave that part out."
        )
    return url.copy_with(host=name, raw_path=url.raw_path)


def port_of(url: URL) -> int:
    return {"http": 80, "https": 443}[url.scheme] if url.port is None else url.port


def host_of(url: URL) -> Host:
    """Returns the host as the owner would allow it."""
    return Host(url.raw_host.decode(), url.port)


def shown(url: URL) -> str:
    """Escapes what would start Markdown in the middle of an address."""
    return quote(str(url), safe="%/:?=&+,;@~'()$!" + "[]" * (b":" in url.raw_host)).replace("![", "%21[")


def urls_in(text: str, *, bare: bool = False) -> set[URL]:
    """With `bare`, "example.com/tides" counts too. A full stop after an address is no part of it."""
    found = _WHOLE.findall(text)
    if bare:
        names = _BARE.findall(_WHOLE.sub(" ", text))
        found += [f"{scheme}://{name}" for name in names for scheme in ("http", "https")]
    urls: set[URL] = set()
    for spelling in found:
        with suppress(InvalidRequest):
            urls.add(parse(spelling if f"({spelling})" in text else spelling.rstrip(_CLOSING)))
    return urls


_PASSED_ON = re.compile(
    r"""
      ^[ \t]*>[^\n]*                                    # A quoted line
    | (```|~~~).*?(?:\1|\Z)                             # A pasted block
    | ^[-– \t]*(?:begin\ )?(?:forwarded\ (?:message|from)|original\ message|fwd?:).*
    | ^(?:from:[^\n]*@|on\ [^\n]{1,200}\ wrote:).*      # A mail, to the end of the message
    """,
    re.I | re.M | re.S | re.X,
)
_QUOTATION = re.compile(r'"[^"]*+"|“[^“”]*+”|„[^„“”]*+[“”]|«[^«»]*+»')


def own_words(message: str) -> str:
    """Returns a message less what it quotes or forwards. An address alone in quotation marks stays."""
    text = _PASSED_ON.sub(" ", message)
    return _QUOTATION.sub(lambda found: " " if len(found[0].split()) > 1 else found[0], text)


def written_by_owner(messages: Iterable[str]) -> set[URL]:
    return {url for message in messages for url in urls_in(own_words(message), bare=True)}


def echoes(result: URL, query: str, message: str) -> bool:
    """Says whether a search result's address hands its host words that the model added to the owner's.

    Honest results often have a word of the query in their path. So a word counts only in the address's own
    query, on a host that the search named, or where the address repeats the whole search.
    """
    added = {*_words(query)} - {*_words(own_words(message))}
    address = "".join(_words(unquote_plus(str(result))))
    site = ".".join(host_of(result).name.split(".")[-2:])
    steered = site in query.casefold() or "".join(_words(query)) in address
    if steered and any(word in address for word in added):
        return True
    return not added.isdisjoint(_words(unquote_plus(result.query.decode())))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
