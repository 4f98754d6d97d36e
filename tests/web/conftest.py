import pytest
from playwright.sync_api import expect

from support.browser import chromium, sign_in_link

PATIENCE = 60_000
"""Milliseconds. It only bounds a failure."""


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as launched:
        yield launched


@pytest.fixture
def tolerated():
    """What a test adds here may stand in a console error, such as a status that it provokes."""
    return []


@pytest.fixture
def blank(browser, daemon, tolerated):
    """A tab that fails its test on any console error, and on any request that is not to the daemon."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE)
    errors, requests = [], []
    context.on("console", lambda message: errors.append(message) if message.type == "error" else None)
    context.on("request", lambda request: requests.append(request.url))
    page = context.new_page()
    crashes = []
    page.on("pageerror", lambda error: crashes.append(error.stack))
    yield page
    context.close()

    said = [f"{error.text} {error.location['url']}" for error in errors]
    assert crashes + [text for text in said if not any(part in text for part in tolerated)] == []
    assert [url for url in requests if not url.removeprefix("blob:").startswith(f"{daemon.url}/")] == []


@pytest.fixture
def visit(blank, daemon):
    """Signs in as the operator, and goes to a screen."""

    def go(screen="Chat"):
        if blank.url == "about:blank":
            blank.goto(sign_in_link(daemon.client()))
        blank.get_by_role("navigation", name="Screens").get_by_role("link", name=screen).click()
        return blank

    return go
