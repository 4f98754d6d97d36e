"""One daemon serves most of these tests, and each gets a presence of its own on it."""

import itertools

import pytest

from support.commands import Commands
from support.daemon import DaemonProcess

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    with DaemonProcess(tmp_path_factory.mktemp("shared") / "home") as daemon:
        yield daemon


@pytest.fixture
def name():
    return f"Ada{next(_numbers)}"


@pytest.fixture
def api(shared, model, name):
    return shared.raise_presence(model, name)


@pytest.fixture
def bide(shared, api, name):
    return Commands(shared.home.path, BIDE_PRESENCE=name)


@pytest.fixture
def fresh(home):
    """An empty home, where commands start their own daemon."""
    commands = Commands(home)
    yield commands
    commands.run("stop")
