from dataclasses import replace

import pytest

from bide.intents.store import LANES_DUE, UNDER_WAY
from bide.routes import Route
from bide.work.inbox import PRESENCES_WAITING
from support.daemon import eventually


@pytest.fixture
def passing(daemon, clock):
    """Moves the clock, and waits until all that came due has run to its end."""

    def idle():
        automations = daemon.runtime.automations
        lanes, under_way = daemon.due(LANES_DUE), daemon.due(UNDER_WAY)
        # The daemon's own sweep would take up to a second to get here.
        for lane in lanes:
            automations.scheduler.start_due(lane)
        return not (lanes or under_way or daemon.due(PRESENCES_WAITING))

    def move(**delta):
        clock.advance(**delta)
        eventually(idle)

    return move


@pytest.fixture
def told(ada):
    """What the presence has said unasked since the last look."""
    seen = [0]

    def look():
        events = [*ada.events(after=seen[0], follow=False)]
        seen[0] = events[-1].id if events else seen[0]
        return [event.data["text"] for event in events if event.type == "message"]

    return look


@pytest.fixture
def logged(ada):
    """The statuses in the run log, oldest first, each with its count if that is more than one."""

    def look(name=None):
        entries = reversed(ada.intents.log(name, limit=1000))
        return [f"{run['status']} {run['count']}".removesuffix(" 1") for run in entries]

    return look


@pytest.fixture
def small(daemon, ada, model, monkeypatch):
    """Puts Ada on the local route, with the scripted model answering for it."""
    runtime, scripted = daemon.runtime, Route("scripted", base_url=model.url)
    ask = runtime.models.ask
    monkeypatch.setattr(runtime.models, "ask", lambda id, _, *more: ask(id, scripted, *more))
    runtime.profiles.save(replace(runtime.profiles.named("Ada"), routes={"chat": Route("local")}))


@pytest.fixture
def safe(ada, devnet):
    """Gives Ada a funded wallet and a policy, and returns the address of its payee "my safe"."""
    payee = devnet.address()
    devnet.fund(ada.wallet.create("devnet")["address"], "1 ETH", "1000 USDC")
    caps = {"daily_cap": "100 USDC", "per_tx_cap": "50 USDC", "confirm_over": "2 USDC"}
    ada.wallet.set_policy(
        {**caps, "allow": ["transfer", "swap"], "allowlist": ["uniswap"], "payees": {"my safe": payee}}
    )
    return payee
