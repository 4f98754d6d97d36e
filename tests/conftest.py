"""Every test gets a throwaway home and an environment without anyone's keys."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.clock import ManualClock

pytest_plugins = ["support.daemon", "support.devnet", "support.postgres"]

# Enough to find programs and to reach the model hub.
KEPT = (
    "PATH",
    "LANG",
    "TERM",
    "TMPDIR",
    "PYTEST_",
    "PYTHON",
    "HF_HUB_",
    "SSL_CERT_",
    "HTTPS_PROXY",
    "NO_PROXY",
)
MODELS = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if not name.startswith(KEPT)]:
            patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
        patch.setenv("HF_HOME", MODELS)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BIDE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def clock():
    return ManualClock()
