"""Of two values, the one that arrived later stands, whatever the clock says."""

from datetime import timedelta

import pytest

from support.compactors import states, withdraws

STEPS_BACK = [timedelta(seconds=90), timedelta(days=4000)]


def history(memory):
    return [note.content for note in memory.history("home")]


@pytest.mark.parametrize("back", STEPS_BACK)
def test_a_statement_replaces_and_withdraws_after_the_clock_went_back(talk, back):
    homes = ["I live in Lisbon.", "I moved to Porto.", "I moved to Faro."]
    for home in homes:
        talk.say(home, states("home", replacing="home"))
        assert talk.contents() == [home]
        talk.clock.advance(seconds=-back.total_seconds())
    assert history(talk.memory) == homes
    talk.say("I have left Faro.", withdraws("home"))
    assert talk.contents() == []
    talk.clock.advance(seconds=-back.total_seconds())
    talk.say("I live in Graz.", states("home", replacing="home"))
    assert talk.contents() == ["I live in Graz."]


def test_what_is_added_under_a_key_replaces_unless_it_was_given_an_earlier_time(stored_talk):
    memory, clock = stored_talk.memory, stored_talk.clock
    memory.add("Lisbon", key="home")
    clock.advance(seconds=-90)
    assert memory.add("Braga", key="home", at=clock()).tier == "faded"
    assert memory.add("Porto", key="home").tier == "steady"
    assert history(memory) == ["Braga", "Lisbon", "Porto"]
    stored_talk.say("I live in Faro.", states("home", replacing="home"), at=clock() - timedelta(days=1))
    assert stored_talk.contents() == ["Porto"]


@pytest.mark.parametrize("seconds", [-90, 0, 90])
@pytest.mark.parametrize("change", ["add", "edit", "restore"])
def test_a_turn_that_is_read_late_does_not_overrule_what_came_after_it(talk, seconds, change):
    memory = talk.memory
    first = memory.add("I live in Porto." if change == "restore" else "I live in Graz.", key="home")
    memory.add("I live in Braga.", key="home")
    talk.compactor.script["I live in Lisbon."] = [states("home", replacing="home")]
    memory.observe("I live in Lisbon.")
    talk.clock.advance(seconds=seconds)
    {
        "add": lambda: memory.add("I live in Porto.", key="home"),
        "edit": lambda: memory.edit("home", "I live in Porto."),
        "restore": lambda: memory.restore(first.id),
    }[change]()
    memory.settle()
    assert talk.contents() == ["I live in Porto."]
