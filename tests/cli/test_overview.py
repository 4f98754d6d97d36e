"""What `bide status`, `bide doctor` and the chat show of a presence's wallet, space, intents and push."""

import json
from types import SimpleNamespace

import pytest

from bide.cli import terminal
from bide.cli.commands.daemon import write_overview
from bide.cli.commands.doctor import examine_faculties
from support.wallet import USDC, Funded


@pytest.fixture
def held(api, devnet):
    """Two payments wait for the owner."""
    funded = Funded(api, devnet, devnet.url)
    for amount in (60, 70):
        funded.wallet.do(f"send {amount} USDC to my safe")
    yield funded
    api.delete_presence(api.me()["name"], force=True)


def test_status_and_doctor_show_how_a_presence_stands(bide, held, name):
    held.add_note("My boat is in berth 42.")
    held.intents.add(name="stretch", schedule="daily 08:00", notify="Stretch.")

    shown = " ".join(bide("status").split())
    found = {check["name"]: check for check in json.loads(bide.run("doctor", "--json").out)["checks"]}

    assert f"{name} scripted memory 1 pinned, 0 steady, 0 fading" in shown
    assert "tokens today 0 in chat, 0 of 500,000 unattended" in shown
    assert f"wallet {held.address} on " in shown
    assert "2 holds waiting for `bide confirm` intents 1 active space sandboxed, no network" in shown
    assert found["sandbox"]["status"] == "ok"
    assert {check["name"]: check["status"] for check in held.chain.check()}.items() <= {
        label: check["status"] for label, check in found.items()
    }.items()
    assert (found["service"]["status"], found["service"]["fix"]) == ("warning", "Run `bide service install`.")


def test_a_shell_that_is_off_and_a_failing_push_are_shown_as_text(api, capsys):
    presence = api.me()
    presence["space"] |= {"available": False, "problem": "bubblewrap is missing.", "fix": "Install it."}
    presence["push"] |= {"targets": 1, "failing": ["phone\x1b[2J refused it."]}

    write_overview(terminal.Page(), presence)
    connection = SimpleNamespace(client=lambda: api)
    first, later = ([*examine_faculties(connection, presence, first=each)] for each in (True, False))

    shown = capsys.readouterr().out
    assert "The shell is off. bubblewrap is missing." in shown
    assert "refused it." in shown
    assert "\x1b" not in shown
    assert [(finding.name, finding.status) for finding in first] == [
        ("sandbox", "warning"),
        ("push", "warning"),
        ("web", "note"),
    ]
    assert first[0].fix == "Install it."
    assert later == first[1:]


def test_holds_are_answered_in_the_chat(bide, held):
    amounts = [60 if "60" in hold["text"].split() else 70 for hold in held.wallet.holds()]
    with bide.on_terminal() as chat:
        chat.enter("/confirm")
        chat.expect(held.safe)
        chat.answer("for later?", "")
        chat.answer("for later?", "YES")
        chat.enter("/confirm")
        chat.answer("for later?", "no")
        chat.enter("/confirm")
        chat.expect("Nothing waits for your answer.")
        chat.leave()

    assert held.paid() == amounts[1] * USDC
