"""Real daemons, killed at each step of a message from a chat app."""

import pytest

from support.daemon import DaemonProcess, eventually

pytestmark = pytest.mark.usefixtures("prepared_home")

PRELUDE = """
import os, pathlib
from bide.faculties.channels import receiving
from bide.channels.matrix import Matrix
from bide.presence import turns

fuse = pathlib.Path(os.environ["BIDE_HOME"]).with_name("fuse")

def point(name):
    if fuse.exists() and fuse.read_text() == name:
        fuse.write_text(str(os.getpid()))
        os.kill(os.getpid(), 9)

def between(before, step, after):
    async def wrapped(*arguments):
        point(before)
        await step(*arguments)
        point(after)
    return wrapped

def take_turn(turn, take=turns.take_turn):
    point("thinking")
    take(turn)

receiving._accept = between("received", receiving._accept, "stored")
Matrix.send = between("answered", Matrix.send, "sent")
turns.take_turn = take_turn
"""


def texts(client):
    return [turn["text"] for turn in client.thread()]


def test_a_message_in_an_encrypted_room_is_stored_and_answered_once(home, model, phone):
    fuse = home.with_name("fuse")
    with DaemonProcess(home, prelude=PRELUDE) as daemon:
        ada = daemon.raise_presence(model)
        phone.pair(ada)
        for message, steps in {
            "One.": ["received", "thinking", "answered", "sent"],
            "Two.": ["stored"],
        }.items():
            fuse.write_text(steps[0])
            phone.say(message)
            for following in [*steps[1:], ""]:
                assert daemon.process.wait(120) == -9
                fuse.write_text(following)
                daemon.start()
            assert phone.next().body == "Noted."
        model.script("The end.")
        phone.say("Three.")

        assert phone.next().body == "The end."
        assert texts(ada) == ["One.", "Noted.", "Two.", "Noted.", "Three.", "The end."]


@pytest.mark.parametrize("backend", ["postgresql"])
def test_of_two_workers_one_polls_and_the_other_takes_over(home, model, telegram, request):
    with DaemonProcess(home, prelude=PRELUDE) as first:
        telegram.pair(first.raise_presence(model))
        ada = request.getfixturevalue("daemon").client()
        for number in range(3):
            ada.say(f"Over HTTP {number}.")
            telegram.say(f"In the chat {number}.")
            assert telegram.next().text == "Noted."
        assert telegram.conflicts == 0

        home.with_name("fuse").write_text("stored")
        model.default = "Still here."
        telegram.say("Are you there?")
        assert first.process.wait(120) == -9

        assert telegram.next().text == "Still here."
        eventually(lambda: not telegram.pending)
        model.script("The end.")
        telegram.say("Good.")
        assert telegram.next().text == "The end."
        assert texts(ada)[12:] == ["Are you there?", "Still here.", "Good.", "The end."]
