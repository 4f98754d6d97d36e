"""The `presence` module and its socket."""

import time

import pytest

from bide.errors import PolicyBlock


@pytest.fixture
def script(run):
    return lambda source, **job: run(f"from presence import *\n{source}", python=True, **job)


def test_calls_reach_their_handlers_and_state_comes_back(script):
    told = []
    calls = {
        "notify": lambda text: told.append(text),
        "chain": lambda view, params: {"asked": [view, params]},
    }

    outcome = script(
        "notify(chain.read('pools', pair='ETH-USDC', blocks=5)['asked']); state['seen'].append('é')",
        calls=calls,
        state={"seen": [1]},
    )

    assert outcome.ok
    assert told == ["['pools', {'pair': 'ETH-USDC', 'blocks': '5'}]"]
    assert outcome.state == {"seen": [1, "é"]}


def test_state_survives_a_crash_and_a_limit(script):
    crashed = script("state['n'] = 1\n1 / 0")
    flooded = script(
        "state['paid'] = True\nspend('x')\nwhile True: print('y' * 999)", calls={"spend": lambda text: None}
    )

    assert crashed.failure == "It exited with status 1: ZeroDivisionError: division by zero."
    assert crashed.state == {"n": 1}
    assert (flooded.limit, flooded.state) == ("output", {"paid": True})


def refuse(text):
    raise PolicyBlock("That is over the cap.")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("think('x')", "may not call think. It may call notify, spend."),
        ("import presence; presence._call('confirm', id='x')", "may not call confirm"),
        ("spend('send 5 USDC')", "over the cap"),
        ("for _ in range(6): notify('x')", "may call notify 5 times"),
        ("notify(' ')", "text: String should have at least 1"),
        ("notify('x' * 4001)", "at most 4000"),
        ("notify('x' * 3_000_000)", "A call has at most"),
        ("notify('a\\0')", "text: "),
        ("notify('\\ud800')", "Invalid JSON"),
        ("state['big'] = 'x' * 70_000", "the limit is 65,536"),
        ("state['set'] = {1}", "only JSON values"),
        ("state['n'] = float('nan')", "only JSON values"),
    ],
)
def test_a_refusal_is_raised_in_the_script(script, source, words):
    outcome = script(source, calls={"notify": lambda text: None, "spend": refuse}, state={"old": 1})

    assert "presence.Refused" in outcome.failure
    assert words in outcome.failure
    assert outcome.state == {"old": 1}


def test_a_run_outlasts_the_call_in_hand(script, root):
    finished = []

    def spend(text):
        (root / "called").touch()
        time.sleep(0.3)
        finished.append(text)

    leave = "while not os.path.exists('called'): time.sleep(0.01)\nos._exit(0)"
    start = "import os, threading, time\nthreading.Thread(target=spend, args=['x']).start()"

    assert script(f"{start}\n{leave}", calls={"spend": spend}).ok
    assert finished == ["x"]
