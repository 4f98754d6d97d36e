"""Asks the search service that the owner chose."""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from anyio.to_thread import run_sync
from httpx2 import URL

from bide.errors import DownloadFailed, InvalidRequest
from bide.faculties.web.download import Check, bounded, request
from bide.faculties.web.settings import WebSettings
from bide.faculties.web.urls import parse
from bide.memory.arguments import storable
from bide.shapes.tools import SearchResult

LONGEST_QUERY = 300
MOST_RESULTS = 6
BRAVE = "https://api.search.brave.com"
_NAMES = {"ddgs": "The search", "searxng": "SearXNG", "brave": "Brave"}

Rows = list[tuple[object, object, object]]
"""The title, the address and the snippet of each result, as the service gave them."""


def search(settings: WebSettings, query: str, check: Check = lambda: None) -> list[SearchResult]:
    ask = {"ddgs": _ddgs, "searxng": _searxng, "brave": _brave}[settings.search]
    name = _NAMES[settings.search]
    try:
        rows = bounded(ask(settings, query), name, check)
    except (json.JSONDecodeError, UnicodeError, RecursionError, KeyError, TypeError, AttributeError):
        fix = "Check its address, and set it again with `bide web provider`."
        raise DownloadFailed(f"{name} sent something other than results.", fix) from None
    results: list[SearchResult] = []
    for title, url, snippet in rows[: 3 * MOST_RESULTS]:
        with suppress(InvalidRequest):
            results.append({"title": _plain(title), "url": str(parse(str(url))), "snippet": _plain(snippet)})
    return results[:MOST_RESULTS]


async def _ddgs(_: WebSettings, query: str) -> Rows:
    from ddgs.ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        found = await run_sync(partial(DDGS().text, query, max_results=MOST_RESULTS), abandon_on_cancel=True)
    except DDGSException:
        # ddgs reports a refusal as it reports a search without results.
        raise DownloadFailed(
            "No search engine gave a result. They may be out of reach, or refusing this machine for now.",
            "Try other words, or later. `bide web provider` sets a service of the owner's own.",
        ) from None
    return [(each["title"], each["href"], each["body"]) for each in found]


async def _searxng(settings: WebSettings, query: str) -> Rows:
    url = URL(f"{settings.search_url}/search", params={"q": query, "format": "json"})
    refusal = DownloadFailed(
        "SearXNG refuses to answer in JSON.", "Add json to search.formats in its settings."
    )
    answer = await _ask(url, "SearXNG", {}, refusal)
    if not answer["results"] and answer.get("unresponsive_engines"):
        raise DownloadFailed("SearXNG's engines did not answer it.", "Try again later.")
    return [(each.get("title"), each.get("url"), each.get("content")) for each in answer["results"]]


async def _brave(settings: WebSettings, query: str) -> Rows:
    url = URL(f"{settings.search_url or BRAVE}/res/v1/web/search", params={"q": query, "count": MOST_RESULTS})
    headers = {"Accept": "application/json", "X-Subscription-Token": settings.search_key or ""}
    refusal = DownloadFailed("Brave refuses its key.", "Set another with `bide web provider brave`.")
    found = (await _ask(url, "Brave", headers, refusal)).get("web", {"results": []})["results"]
    return [(each.get("title"), each.get("url"), each.get("description")) for each in found]


async def _ask(url: URL, name: str, headers: Mapping[str, str], refusal: DownloadFailed) -> Any:
    """The owner set this address, so it may be private. A redirect would hand the query to another."""
    answer = await request(url, name, headers)
    if answer.status in (401, 403, 422):
        raise refusal
    if answer.status == 429:
        raise DownloadFailed(f"{name} has had too many searches.", "Try again later.")
    if answer.status != 200:
        raise DownloadFailed(
            f"{name} answered with status {answer.status}.", "Check its address, or try later."
        )
    return json.loads(answer.content)


def _plain(text: object) -> str:
    """Brave marks the words of the query with tags."""
    return storable(" ".join(html.unescape(re.sub("</?strong>", "", str(text or "")[:1000])).split())[:400])
