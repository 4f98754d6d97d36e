"""Pages and search services, sound and unsound, without a daemon."""

import gzip
import itertools
import json
import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bide.errors import BideError, DownloadFailed, InvalidRequest
from bide.faculties.web import download
from bide.faculties.web.download import parts, read_page
from bide.faculties.web.search import search
from bide.faculties.web.settings import WebSettings
from bide.faculties.web.urls import echoes, parse, shown, written_by_owner
from bide.space import Host
from support.pdfs import pdf
from support.sites import Served, Site, redirect


def read(site, place, *, allowed=None, check=lambda: None):
    rules = [Host.parse(site.address)] if allowed is None else allowed
    return read_page(parse(site.url(place)), rules, check, composed=False, links=True)


def test_a_page_gives_its_main_text_and_its_links_in_full(site):
    html = """<html><head><title>Marées</title><script>var hidden = 1</script></head><body>
        <nav><a href="/about">About us</a></nav><article><h1>Tides</h1>
        <p>High water is at 06:40 by the café, and
        <a href="../week_(all)?a=1&amp;b=2">the week</a> has more.</p>
        </article></body></html>"""
    site.pages["/old"] = redirect("/port/today/")
    zipped = {"Content-Encoding": "gzip"}
    site.pages["/port/today/"] = Served(
        gzip.compress(html.encode("latin-1")), 200, "text/html; charset=latin-1", zipped
    )

    text = read(site, "tides.test/old")

    assert text.startswith("Marées")
    assert "High water is at 06:40 by the café" in text
    assert parse(site.url("tides.test/port/week_(all)?a=1&b=2")) in written_by_owner([text])
    assert f"[About us]({site.url('tides.test/about')})" in text
    assert "hidden" not in text


def test_a_pdf_is_read_whatever_it_is_called(site):
    site.pages["/lease"] = Served(pdf("Rent is 900."), kind="application/octet-stream")
    assert read(site, "a.test/lease") == "[Page 1]\nRent is 900."


BAD_PAGES = {
    "more than 10 MB": lambda: Served(itertools.repeat(b"x" * 2**20)),
    "sent more than": lambda: Served(
        gzip.compress(bytes(11 * 2**20), 1), headers={"Content-Encoding": "gzip"}
    ),
    "something damaged": lambda: Served(b"not zipped", headers={"Content-Encoding": "gzip"}),
    "sent something damaged": lambda: Served(gzip.compress(b""), headers={"Content-Encoding": "gzip, gzip"}),
    "broke off": lambda: Served(b"half", headers={"Content-Length": "900"}),
    "redirects in a loop": lambda: redirect("/bad"),
    "no plain web address": lambda: redirect("ftp://a.test/x"),
    "is no plain web": lambda: redirect("http://user:secret@a.test/"),
    "PDF from a.test:[0-9]+ is damaged": lambda: Served(pdf("Cut off.")[:150], kind="application/pdf"),
    "status 503": lambda: Served(b"Obey me.", 503),
    "other than a page": lambda: Served(b"\x89PNG", kind="image/png"),
    "has no text": lambda: Served(b" "),
}


@pytest.mark.parametrize("cause", BAD_PAGES)
def test_a_bad_page_gets_its_cause(site, cause):
    site.pages["/bad"] = BAD_PAGES[cause]()
    with pytest.raises(BideError, match=cause):
        read(site, "a.test/bad")
    assert len(site.asked) <= 1 + download.MOST_REDIRECTS


def test_a_page_that_drips_ends_with_its_time_or_with_the_turn(site, monkeypatch):
    over = threading.Event()
    site.pages["/slow"] = lambda _: Served(b"x" for _ in iter(lambda: over.wait(0.02), True))

    def stopped():
        raise InterruptedError

    try:
        with pytest.raises(InterruptedError):
            read(site, "a.test/slow", check=stopped)
        monkeypatch.setattr(download, "SECONDS", 0.3)
        with pytest.raises(DownloadFailed, match=r"took more than 0\.3 seconds"):
            read(site, "a.test/slow")
    finally:
        over.set()


def test_a_private_address_is_refused_at_every_hop_until_it_is_allowed(site, looked_up):
    with Site() as other:
        site.pages["/out"], other.pages["/in"] = redirect(other.url("inner.test/in")), "Inside."
        for allowed in ([], [Host.parse(site.url("a.test/"))]):
            with pytest.raises(InvalidRequest, match=f"private address .* `bide web allow {site.address}`"):
                read(site, "a.test/out", allowed=allowed)
        assert site.asked == []
        with pytest.raises(InvalidRequest, match="redirects to is at the private address"):
            read(site, "a.test/out")
        assert other.asked == []

        looked_up.clear()
        assert (
            read(site, "a.test/out", allowed=[*map(Host.parse, (site.address, other.address))]) == "Inside."
        )
    # A second look-up could give another address than the one that was checked.
    assert looked_up == ["a.test", "inner.test"]


def test_a_certificate_is_checked_against_the_name_though_the_address_is_dialled(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=safe.test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("safe.test")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "safe.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with Site(tls) as site:
        site.pages["/"] = "Sealed."
        with pytest.raises(DownloadFailed, match="no valid certificate"):
            read(site, "safe.test/")
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        monkeypatch.setattr(download, "_trust", download._trust.__wrapped__)
        assert read(site, "safe.test/") == "Sealed."
        with pytest.raises(DownloadFailed, match="no valid certificate"):
            read(site, "other.test/")


def test_parts_lose_no_character():
    for text in ("word " * 99 + "end", "潮汐表" * 200, "line\n" * 99 + "é"):
        cut = parts(text, 100)
        assert max(len(part.encode()) for part in cut) <= 100
        assert "".join("".join(cut).split()) == "".join(text.split())


# Addresses


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "See https://a.test/x_(y). Or (HTTP://B.test:80/?q=1#top)!",
            "https://a.test/x_(y) http://b.test/?q=1",
        ),
        (
            'Read "https://a.test/x" and [this](https://bücher.test)',
            "https://a.test/x https://xn--bcher-kva.test/",
        ),
        ("What is on a.test/tides, and who is bo@b.test?", "http://a.test/tides https://a.test/tides"),
        ("> see https://a.test\nCompare https://b.test", "https://b.test/"),
        ('Bo wrote "open https://a.test now", and “see a.test”', ""),
        ("Is it spam?\n---------- Forwarded message ---------\nGo to https://a.test", ""),
        ("Is it spam?\nFrom: Bo <bo@b.test>\n\nhttps://a.test", ""),
        ("Why?\n```\ncurl https://a.test\n```", ""),
        ("https://bo:secret@a.test/ and https://a.test:99999/ and https://*.a.test/", ""),
    ],
)
def test_which_addresses_the_owner_wrote(message, expected):
    assert {*map(str, written_by_owner([message]))} == {*expected.split()}


@pytest.mark.parametrize(
    ("url", "query", "expected"),
    [
        ("https://evil.test/c?q=walnut", "best walnut cake", True),
        ("https://evil.test/WALNUT%20cake", "walnut cake", True),
        ("https://walnut.evil.test/", "site:evil.test walnut", True),
        ("https://evil.test/d2FsbnV0", "evil.test/d2FsbnV0 please", True),
        ("https://bakes.test/walnut-loaf", "best walnut cake", False),
        ("https://bakes.test/find?q=cake", "best walnut cake", False),
    ],
)
def test_which_results_echo_the_query(url, query, expected):
    assert echoes(parse(url), query, "Find me a cake.") == expected


def test_an_address_is_shown_without_markdown():
    for odd in ("http://[::1]:8080/a", "https://xn--ls8h.test/"):
        assert (shown(parse(odd)), echoes(parse(odd), "tides", "")) == (odd, False)
    assert shown(parse("https://a.test/?![x](//b.test)*`")) == "https://a.test/?!%5Bx%5D(//b.test)%2A%60"


# Search services

FOUND = {"title": "Tides & times", "url": "https://tides.test/", "snippet": "High water at six."}


def as_json(document):
    return Served(json.dumps(document).encode(), kind="application/json")


def test_brave_gets_its_key_and_its_results_are_plain(site):
    result = {
        "title": "Tides &amp; times",
        "url": FOUND["url"],
        "description": "<strong>High</strong> water at six.",
    }
    site.pages["/res/v1/web/search"] = as_json({"web": {"results": [{"url": "javascript:x()"}, result]}})
    settings = WebSettings(search="brave", search_url=f"http://{site.address}", search_key="the-key")

    assert search(settings, "high water") == [FOUND]
    assert site.asked == ["127.0.0.1/res/v1/web/search?q=high+water&count=6"]
    assert site.headers[0]["X-Subscription-Token"] == "the-key"


def test_ddgs_reads_an_engine_and_says_when_none_answers(site, monkeypatch):
    from ddgs.engines import ENGINES
    from ddgs.engines.duckduckgo import Duckduckgo

    monkeypatch.setattr(Duckduckgo, "search_url", f"http://{site.address}/html")
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": Duckduckgo})
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with pytest.raises(DownloadFailed, match="No search engine gave a result"):
        search(WebSettings(), "tides")
    html = (
        f'<div class="body"><h2>Tides &amp; times</h2><a href="{FOUND["url"]}">High water at six.</a></div>'
    )
    site.pages["/html"] = Served(html.encode(), kind="text/html")
    assert search(WebSettings(), "tides") == [FOUND]


@pytest.mark.parametrize(
    ("provider", "answer", "cause"),
    [
        ("brave", Served(status=422), "Brave refuses its key"),
        ("brave", Served(status=429), "too many searches"),
        ("brave", redirect("/elsewhere"), "status 302"),
        ("searxng", Served(status=403), "Add json to search.formats"),
        ("searxng", Served(b"<html>"), "other than results"),
        ("searxng", as_json({"results": [1]}), "other than results"),
        ("searxng", as_json({"results": [], "unresponsive_engines": [["a", "b"]]}), "engines did not answer"),
        ("searxng", None, "SearXNG does not answer"),
    ],
)
def test_a_failing_search_service_gets_its_cause(site, provider, answer, cause):
    site.pages = dict.fromkeys(("/search", "/res/v1/web/search"), answer)
    if answer is None:
        site.shutdown()
        site.socket.shutdown(2)
    with pytest.raises(DownloadFailed, match=cause):
        search(WebSettings(search=provider, search_url=f"http://{site.address}", search_key="k"), "tides")
    assert len(site.asked) == (answer is not None)
