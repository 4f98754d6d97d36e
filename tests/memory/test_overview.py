"""Finding the scopes that need settling without visiting each."""

import io
from contextlib import closing

import pytest

from bide.database import Database
from bide.memory.store.scope import SCOPES_WITH_WORK, total_backlog
from support.compactors import Talk, states
from support.daemon import due


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database


def everything(memory):
    memory.export_to(stream := io.StringIO())
    return stream.getvalue().partition('"settings"')[2]


def test_a_scope_has_work_exactly_when_settling_changes_it(open_memory, database, clock):
    talk = Talk(open_memory, clock, database=database, fade_days=3, bin_days=5)
    talk.say("My boat is in berth 42.", states("boat:berth"), reply="That is a good berth.")
    talk.say("Thanks")
    talk.say("Bye")
    listed, changed = [], []
    for day in range(1, 12):
        clock.advance(days=1, seconds=1)
        before = everything(talk.memory)
        listed += [day] * len(due(database, SCOPES_WITH_WORK, clock()))
        talk.memory.settle()
        changed += [day] * (everything(talk.memory) != before)
        assert due(database, SCOPES_WITH_WORK, clock()) == []
    assert listed == changed == [1, 3, 6, 8]


def test_any_write_makes_its_own_scope_due(open_memory, database, clock):
    memory = open_memory(database, clock=clock)
    for name in ("ana", "bo"):
        memory.scope(name).observe("Hello!")
    assert (sorted(due(database, SCOPES_WITH_WORK, clock())), total_backlog(database)) == (["ana", "bo"], 2)
    memory.settle_all()
    assert (due(database, SCOPES_WITH_WORK, clock()), total_backlog(database)) == ([], 0)
    memory.scope("bo").add("The gate is green.")
    assert due(database, SCOPES_WITH_WORK, clock()) == ["bo"]


def test_a_failing_compactor_is_due_when_its_wait_is_over(open_memory, database, clock):
    def fails(_):
        raise TimeoutError

    Talk(open_memory, clock, database=database).say("My boat is in berth 42.", fails)
    assert (due(database, SCOPES_WITH_WORK, clock()), total_backlog(database)) == ([], 1)
    clock.advance(seconds=2)
    assert due(database, SCOPES_WITH_WORK, clock()) == ["default"]
