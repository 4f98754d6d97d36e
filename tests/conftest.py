"""Every test gets a throwaway home and an environment without anyone's keys."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.clock import ManualClock

pytest_plugins = [
    "support.daemon",
    "support.devnet",
    "support.postgres",
    "support.sharing",
    "support.sites",
    "support.wallet",
]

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
ON_BOTH = ("loop", "workers", "wallet", "intents")
MODELS = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# As in a real daemon. With its libraries loaded, a full collection takes half a second.
gc.set_threshold(20_000, 20, 20)


def pytest_configure(config):
    """Where no core is spare, each process keeps to one, since Python's threads are slow to change cores."""
    if (worker := getattr(config, "workerinput", None)) and hasattr(os, "sched_getaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        if worker["workercount"] % len(cores) == 0:
            os.sched_setaffinity(0, [cores[int(worker["workerid"].removeprefix("gw")) % len(cores)]])


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if not name.startswith(KEPT)]:
            patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
        patch.setenv("HF_HOME", MODELS)
        yield


def pytest_generate_tests(metafunc):
    """Some folders' tests that start a daemon run on each database, unless they are marked for one."""
    starts_one = {"daemon", "model"} & {*metafunc.fixturenames}
    if starts_one and metafunc.definition.path.parent.name in ON_BOTH:
        chosen = metafunc.definition.get_closest_marker("database")
        metafunc.parametrize("backend", chosen.args if chosen else ["sqlite", "postgresql"])


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, backend, request):
    if backend == "postgresql":
        monkeypatch.setenv("BIDE_DATABASE_URL", request.getfixturevalue("daemon_postgres_url"))
    monkeypatch.setenv("BIDE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def clock():
    return ManualClock()


def pytest_collection_modifyitems(items):
    """What is slow comes first. At the end, processes share out what is left and each starts a browser."""
    items.sort(key=lambda item: (item.path.name != "test_soak.py", item.path.parent.name != "web"))
