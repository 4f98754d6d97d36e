from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from support.browser import chromium, sign_in_link
from support.daemon import DaemonThread

PATIENCE = 60_000
"""Milliseconds. It only bounds a failure."""


class DaemonAside(DaemonThread):
    """Playwright keeps an event loop running in the test's thread, where the engine refuses to start."""

    def start(self):
        with ThreadPoolExecutor() as aside:
            aside.submit(super().start).result()

    def stop(self):
        with ThreadPoolExecutor() as aside:
            aside.submit(super().stop).result()


@pytest.fixture
def daemon(prepared_home, clock):
    with DaemonAside(prepared_home, clock) as started:
        yield started


# No longer than a module, so that its event loop is gone before other tests run.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as browser:
        yield browser


@pytest.fixture
def tolerated():
    """What a test adds here may stand in a console error, such as a status that it provokes."""
    return []


@pytest.fixture
def blank(browser, daemon, tolerated):
    """A tab that fails its test on any console error, and on any request that is not to the daemon."""
    # A new one, since the last test's page may still be about to reload itself.
    tab = browser.new_page(
        viewport={"width": 1280, "height": 800}, reduced_motion="reduce", locale="en-US", timezone_id="UTC"
    )
    tab.set_default_timeout(PATIENCE)
    errors, requests = [], []
    listeners = {
        "console": lambda said: said.type == "error" and errors.append(f"{said.text} {said.location['url']}"),
        "pageerror": lambda error: errors.append(error.stack),
        "request": lambda request: requests.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.close()

    assert [text for text in errors if not any(part in text for part in tolerated)] == []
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
