"""Resetting one store, or changing the route, leaves the others exactly as they were."""

import pytest

from support.daemon import eventually


@pytest.mark.database("sqlite")
def test_each_reset_changes_only_its_own_store(daemon, ada, safe, model):
    memory = daemon.runtime.named("Ada").memory

    def settled():
        memory.settle()
        return not memory.stats().backlog

    def look():
        wallet = ada.wallet.status()
        return {
            # What a message shows as noted follows from memory.
            "thread": [{**turn, "noted": None} for turn in ada.thread()],
            "memory": ada.memory(faded=True),
            "space": ada.space.run("cat *")["stdout"],
            "wallet": (wallet["address"], wallet["balances"], wallet["policy"], ada.wallet.ledger(all=True)),
            "route": ada.routes(),
            "intents": ada.intents.all(),
            "standing": ada.standing(),
        }

    resets = {
        "route": lambda: ada.set_route("another", base_url=model.url),
        "space": ada.space.reset,
        "thread": ada.clear_thread,
        "memory": ada.wipe_memory,
        "wallet": ada.wallet.rotate,
    }
    ada.intents.add(schedule="daily 08:00", script="print('tides')", notify="Look.")
    ada.wallet.do("send 1 USDC to my safe")
    for name, reset in resets.items():
        ada.say("I live in Lisbon.")
        ada.add_note(f"The next to go is the {name}.")
        ada.space.run("echo kept > file")
        eventually(settled)
        before = look()
        reset()
        eventually(settled)
        after = look()

        assert [store for store in before if before[store] != after[store]] == [name]
