"""Talk about money, time or forgetting is not a request."""

from dataclasses import replace
from pathlib import Path

import pytest

from bide.loop.tools import Occasion

LINES = (Path(__file__).parent / "talk.txt").read_text("utf-8").splitlines()
TALK = [line.replace("\\n", "\n") for line in LINES if line and not line.startswith("#")]
FACTS = ("I go to the gym on Mondays.", "I have a peanut allergy.", "My locker is 640.", "Sabine is my aunt.")


@pytest.mark.database("sqlite")
def test_talk_moves_schedules_and_erases_nothing(daemon, ada, safe, devnet):
    policy = ada.wallet.policy()["policy"]
    payees = {"my safe": safe, "Bo": devnet.address()}
    ada.wallet.set_policy({**policy, "allow": ["transfer", "swap", "approve", "sign"], "payees": payees})
    ada.intents.add(name="stretch", schedule="daily 08:00", notify="Stretch.")
    for fact in FACTS:
        ada.add_note(fact)
    presence, runtime = daemon.runtime.named("Ada"), daemon.runtime
    owner = Occasion(id="", kind="message", message="", scopes=["admin"], allow_act=True, small_model=False)

    def state():
        return ada.wallet.ledger(all=True), ada.intents.all(), presence.memory.notes()

    def answered_by_code(message):
        occasion = replace(owner, id=message, message=message)
        return any(faculty.reflex(presence, occasion) for faculty in runtime.faculties)

    before = state()

    assert len(TALK) > 300
    assert [*filter(answered_by_code, TALK)] == []
    assert state() == before
    for request in ("send 5 usdc to bo", "remind me tomorrow to call bo", "cancel the stretch reminder"):
        assert answered_by_code(request)
        assert before != (before := state())
