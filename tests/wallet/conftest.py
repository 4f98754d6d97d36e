import pytest

from bide.wallet import keystore, receipts
from support.wallet import Funded


@pytest.fixture
def proxied(flaky, devnet, ada):
    """Like `funded`, but through the node that can be made to misbehave."""
    return Funded(ada, devnet, flaky.url)


@pytest.fixture
def follow(daemon):
    """Does at once what the daemon does every two seconds."""
    return lambda: daemon.runtime.payments.follow(daemon.runtime.named("Ada").id)


@pytest.fixture
def impatient(monkeypatch):
    """A request does not wait for its receipt."""
    monkeypatch.setattr(receipts, "WAIT_SECONDS", 0)


@pytest.fixture
def quick_scrypt(monkeypatch):
    monkeypatch.setattr(keystore, "SCRYPT_COST", 2**4)
