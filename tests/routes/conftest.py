import threading

import pytest

from bide.routes import Patience, Route, Routes
from support.hub import Hub
from support.scripted import ScriptedRoute


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    with ScriptedRoute() as server:
        yield server


@pytest.fixture
def route(model):
    return Route("scripted", base_url=model.url)


@pytest.fixture
async def routes():
    routes = Routes(Patience(backoff=0.001))
    yield routes
    await routes.close()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Takes the real hub's place, for a machine that has no model yet."""
    from huggingface_hub import constants

    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("HF_HOME")
        monkeypatch.delenv("HF_HUB_CACHE", raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "shared"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield server
        server.shutdown()
