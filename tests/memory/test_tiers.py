"""How notes arrive from turns, pin, change and fade."""

from datetime import timedelta

import pytest

from bide.errors import NotFound
from bide.memory import CompactionPolicy, Fact, MemorySettings, MemoryType, Mention, Withdrawal
from support.compactors import Talk, mentions, states, withdraws

HOME = states("me:home", replacing="me:home")


def test_a_one_off_fades_into_the_bin_and_is_erased_from_there(stored_talk):
    talk, memory = stored_talk, stored_talk.memory
    turn = talk.say("I parked on level four.", states("car:place"))
    note = memory.get("car:place")
    assert (note.tier, note.sources, note.expires_at) == ("fading", [turn], talk.clock() + timedelta(days=7))
    talk.condense()
    talk.wait(days=5)
    assert talk.contents() == ["I parked on level four."]
    talk.wait(days=1)
    assert talk.contents() == []
    assert "timer" in memory.get("car:place").reason
    assert not memory.recall("where did I park?").items
    assert "level four" in memory.recall("where did I park?", faded=True).text
    talk.wait(days=90)
    assert talk.contents("faded") == []
    assert memory.thread.get(turn) is None
    assert not memory.recall("where did I park?", faded=True).items


def test_a_second_message_pins_but_two_mentions_in_one_message_count_once(stored_talk):
    talk = stored_talk
    first = talk.say("I play the cello.", states("me:cello"), states("me:cello"))
    assert [(n.tier, n.mentions) for n in talk.memory.notes()] == [("fading", 1)]
    second = talk.say("The cello is my instrument.", mentions("me:cello"), mentions("me:cello"))
    note = talk.memory.get("me:cello")
    assert (note.tier, note.mentions, note.sources, note.expires_at) == ("pinned", 2, [first, second], None)
    assert (note.content, note.deliberate) == ("I play the cello.", False)
    assert [(c.kind, c.turn_id) for c in talk.changes] == [("noted", first), ("pinned", second)]


def test_asking_about_a_note_pins_it_without_becoming_a_source(talk):
    first = talk.say("My boat is in berth 42.", states("boat:berth"))
    talk.say("Where is my boat?", mentions("boat:berth", restated=False))
    note = talk.memory.get("boat:berth")
    assert (note.tier, note.sources) == ("pinned", [first])


def test_recall_and_replies_are_not_mentions(talk):
    talk.say("I go to a pottery class.", states("me:pottery"))
    for _ in range(20):
        assert talk.memory.recall("pottery class").items
        talk.say("I go to a pottery class.", states("me:pottery"), role="assistant")
    assert [(n.mentions, n.tier) for n in talk.memory.notes() if not n.gist] == [(1, "fading")]


def test_a_faded_note_that_is_mentioned_again_comes_back_pinned(stored_talk):
    talk = stored_talk
    talk.say("I play the cello.", states("me:cello"))
    talk.wait(days=30)
    assert talk.contents() == []
    talk.say(
        "Cello practice went well.",
        lambda r: [Mention(note_id=r.known.similar("cello", 1)[0].id, span="Cello")],
    )
    assert [(n.tier, n.reason) for n in talk.memory.notes()] == [("pinned", None)]


def test_a_preference_is_steady_unless_the_policy_preserves_nothing(open_memory, clock):
    for policy, tier in (
        (CompactionPolicy(), "steady"),
        (CompactionPolicy(preserve_memory_types=[]), "fading"),
    ):
        talk = Talk(open_memory, clock, policy=policy)
        talk.say("I love jazz.", states("likes:jazz", memory_type=MemoryType.PREFERENCE))
        assert talk.memory.get("likes:jazz").tier == tier


def test_a_dated_note_lives_until_a_week_after_its_date(talk):
    talk.say("The wedding is on 14 June.", states("wedding:date", due=talk.clock() + timedelta(days=104)))
    talk.wait(days=110)
    talk.memory.compact()
    assert talk.contents() == ["The wedding is on 14 June."]
    talk.wait(days=2)
    assert talk.contents() == []


def test_running_timers_follow_a_change_of_fade_days(open_memory, clock):
    talk = Talk(open_memory, clock, fade_days=None)
    talk.say("I parked on level four.", states("car:place"))
    talk.wait(days=20)
    assert [(n.tier, n.expires_at) for n in talk.memory.notes()] == [("fading", None)]
    talk.memory.configure(MemorySettings(fade_days=21))
    talk.wait(days=2)
    assert talk.contents() == []


def test_with_no_bin_an_expired_note_is_gone_at_once(open_memory, clock):
    talk = Talk(open_memory, clock, bin_days=0)
    turn = talk.say("I parked on level four.", states("car:place"))
    talk.condense()
    assert talk.memory.thread.get(turn) is None
    talk.wait(days=7)
    assert talk.contents() == talk.contents("faded") == []


def test_a_new_value_replaces_the_old_which_shows_only_in_history(stored_talk):
    talk, memory = stored_talk, stored_talk.memory
    talk.say("I commute by tram.", states("me:tram"), reply="The tram is a relaxing way to travel.")
    second = talk.say("I cycle to work now.", states("me:commute", replacing="me:tram"))
    note = memory.get("me:commute")
    assert (note.sources, note.mentions, note.tier) == ([second], 2, "pinned")
    assert [n.content for n in memory.history("me:commute")] == ["I commute by tram.", "I cycle to work now."]
    assert "tram" not in memory.recall("do I commute by tram?").text
    talk.condense()
    assert talk.contents() == ["I cycle to work now."]
    assert "tram" not in memory.recall("do I commute by tram?", faded=True).text


def test_gists_of_a_withdrawn_value_go_with_it_and_other_gists_stay(stored_talk):
    talk = stored_talk
    talk.say(
        "I love jazz. Jazz got me through college. My desk faces the garden.",
        states("likes:jazz", "I love jazz."),
        reply="Try the jazz club by the harbour.",
    )
    talk.say("My brother went to a jazz festival.")
    talk.condense()
    assert len(talk.contents()) == 5
    talk.say("I no longer like jazz.", withdraws("likes:jazz"))
    talk.condense()
    assert talk.contents() == ["My desk faces the garden.", "My brother went to a jazz festival."]
    with pytest.raises(NotFound, match="history"):
        talk.memory.get("likes:jazz")
    assert [n.content for n in talk.memory.history("likes:jazz")] == ["I love jazz."]


def test_a_fact_that_replaces_nothing_stands_beside_the_holder_of_its_key(stored_talk):
    for text in "Oda is the treasurer.", "Oda books the hall.", "Oda sings alto.":
        stored_talk.say(text, states("oda:role"))
    assert [note.key for note in stored_talk.memory.notes()] == ["oda:role", "oda:role~2", "oda:role~3"]


def test_what_was_said_later_stands_whichever_was_read_first(talk):
    long_ago = talk.clock() - timedelta(days=400)
    talk.say("I live in Porto.", HOME)
    talk.say("I live in Lisbon.", HOME, at=long_ago)
    talk.say("I left Porto.", withdraws("me:home"), at=long_ago)
    assert talk.contents() == ["I live in Porto."]
    assert [n.content for n in talk.memory.history("me:home")] == ["I live in Lisbon.", "I live in Porto."]


def test_an_older_statement_does_not_revive_what_was_withdrawn_since(talk):
    talk.say("I love jazz.", states("likes:jazz"))
    talk.say("I no longer like jazz.", withdraws("likes:jazz"))
    talk.say("Jazz is my thing.", states("likes:jazz"), at=talk.clock() - timedelta(days=400))
    assert [note for note in talk.memory.notes() if not note.gist] == []


def test_other_origins_neither_pin_nor_overrule_the_owner(talk):
    talk.say("I live in Lisbon.", HOME)
    talk.say("The owner lives in Lisbon.", mentions("me:home", pin=True), origin="web")
    talk.say("The owner has left Lisbon.", withdraws("me:home"), origin="web")
    talk.say("The owner lives in Oslo.", states("me:home", replacing="me:home", pin=True), origin="web")
    assert [(n.key, n.origin, n.tier, n.mentions) for n in talk.memory.notes()] == [
        ("me:home", "owner", "fading", 1),
        ("me:home~2", "web", "fading", 1),
    ]


def test_the_owner_is_told_when_a_deliberate_pin_is_contradicted(talk):
    talk.say("Remember that I live in Lisbon.", states("me:home", pin=True))
    old = talk.memory.get("me:home")
    talk.say("I moved to Porto.", HOME)
    assert [c.note_id for c in talk.changes if c.kind == "pin_replaced"] == [old.id]
    assert talk.memory.get("me:home").deliberate


def test_always_remembered_follows_the_list_and_not_other_pins(talk):
    talk.say("My name is Ana.", states("me:name", pin=True, importance=0.95))
    talk.say("Remember that my boat is in berth 42.", states("boat:berth", pin=True, importance=0.8))
    talk.say("Call me Anita.", states("me:name", replacing="me:name"))
    assert [note.content for note in talk.memory.always_remembered()] == ["Call me Anita."]
    talk.memory.unpin("me:name")
    assert talk.memory.always_remembered() == []


def test_chat_cannot_touch_a_standing_instruction(talk):
    standing = talk.memory.add_standing("Always answer in French.", founding=True)
    text = "Stop answering in French."
    talk.say(
        text,
        Withdrawal(note_id=standing.id, span=text),
        Fact(key="founding", content=text, span=text, replaces=(standing.id,)),
    )
    assert talk.memory.notes("standing") == [standing]
    assert standing.id not in [item.id for item in talk.memory.recall("Always answer in French.").items]


@pytest.mark.parametrize(
    ("said", "span", "content"),
    [
        ("hm, fine", "I keep bees", "Keeps bees."),
        ("hm, fine", "", "Keeps bees."),
        ("I take 5mg of it.", "I take 5mg of it.", "Takes 50mg of it."),
        ("I saw bees.", "I saw bees.", "Saw bees with Oda."),
    ],
)
def test_a_proposal_that_its_span_does_not_support_is_dropped(talk, said, span, content):
    talk.say(said, Fact(key="k", content=content, span=span))
    assert talk.contents() == []


@pytest.mark.parametrize(
    ("asked", "said", "span", "content"),
    [
        ("Hi", "I'm  allergic to Peanuts", "i'm allergic to peanuts", "The owner has a peanut allergy."),
        (
            "Hi",
            "Plumber's coming tomorrow",
            "Plumber's coming tomorrow",
            "The plumber comes on 3 March 2026.",
        ),
        ("Hi", "I have two cats", "I have two cats", "Has 2 cats."),
        ("Which city do you live in?", "Graz", "Graz", "Lives in the city of Graz."),
        ("Are you vegan?", "Yes", "Yes", "The owner is vegan."),
    ],
)
def test_a_faithful_paraphrase_is_accepted(talk, asked, said, span, content):
    talk.say(asked, role="assistant")
    talk.say(said, Fact(key="k", content=content, span=span))
    assert talk.contents() == [content]


def test_two_hundred_wake_ups_make_one_note_and_leave_the_owners_turns_in_the_window(open_memory, clock):
    talk = Talk(open_memory, clock, recent_tokens=100)
    own = [talk.say(f"Message number {n}") for n in range(5)]
    for _ in range(200):
        talk.memory.observe("Wake up", origin="intent")
        talk.memory.add("tide table checked", origin="intent")
    talk.memory.settle()
    assert [(note.content, note.tier) for note in talk.memory.notes()] == [("tide table checked", "steady")]
    recent = [turn.id for turn in talk.memory.thread.recent()]
    assert recent[:5] == own
    assert len(recent) < 50
