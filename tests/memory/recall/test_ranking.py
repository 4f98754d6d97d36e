from datetime import UTC, date, datetime

import pytest

from bide.memory.notes import Tier
from bide.memory.recall import similar
from bide.text.dates import named_periods


@pytest.mark.parametrize(
    ("query", "word"),
    [
        ("what's my job?", "nurse"),
        ("hey, what's my cat called?", "Miso"),
        ("Wo ist mein Fahrrad?", "Keller"),
        ("周六", "周六"),
        ("车", "自行车"),
        ("歯医者", "歯医者"),
        ("열쇠", "열쇠"),
        ("usdc", "USDC"),
    ],
)
def test_the_answer_comes_first_and_little_else_comes(either, query, word):
    found = either.fill().texts(query)
    assert word in found[0]
    assert len(found) <= 3


def test_where_the_owner_lives_is_not_where_their_sister_does(shelf):
    assert shelf.fill().texts("where do I live?")[0] == "I moved to Berlin."


def test_a_liking_is_found_though_no_model_knows_the_word(either):
    either.put("I love zydeco.")
    assert either.texts("What music do I love?") == ["I love zydeco."]
    assert "I love zydeco." in either.fill().texts("What music do I love?")


def test_an_earlier_asking_does_not_hide_a_distant_answer(shelf):
    shelf.put("The dentist found a cavity.")
    shelf.put("Why do I have toothache?", kind="turn", tier=Tier.RECENT)
    assert "The dentist found a cavity." in shelf.texts("Why do I have toothache?")


def test_the_to_do_list_is_the_tasks(either):
    either.fill().put("I need to renew my passport.", key="todo:renew-passport")
    assert "I need to renew my passport." in either.texts("What's on my to-do list?")


def test_meaning_finds_what_shares_no_word(shelf):
    shelf.fill().put("The dentist found a cavity.")
    (item,) = shelf.recall("toothache").items
    assert "dentist" in item.text
    assert item.reason == "It is close in meaning."


def test_an_entry_without_a_vector_competes_with_those_that_have_one(shelf):
    shelf.fill().put("The boat needs a new anchor.", embed=False)
    assert shelf.texts("boat anchor")[0] == "The boat needs a new anchor."


@pytest.mark.parametrize(
    "query",
    [
        "hello",
        "Thanks!",
        "ok great",
        "Good morning!",
        "How are you?",
        "What is the capital of Mongolia?",
        "天气怎么样",
    ],
)
def test_nothing_comes_when_nothing_is_relevant(either, query):
    either.fill().put("Hello! Thanks, that was great.", kind="turn", tier=Tier.RECENT)
    context = either.recall(query)
    assert (context.text, context.tokens, context.items) == ("", 0, [])


@pytest.mark.parametrize(
    "odd",
    ["", '"', "''", "*", "NEAR(", "😀", "\0", "\ud800", "31 February 2024", "99 years ago", "é " * 50_000],
    ids=lambda odd: ascii(odd[:16]),
)
def test_an_odd_query_gives_an_ordinary_result(either, odd):
    either.fill()
    assert either.recall(odd).tokens < 100
    assert "My boat is in berth 42." in either.texts(f"{odd} which berth is the boat in?")


def test_asking_what_is_known_gives_the_owners_pinned_facts_first(either):
    either.fill().put("My name is Tomas.", tier=Tier.PINNED, importance=0.9)
    either.put("Paris is the capital of France.", kind="gist", role="assistant")
    found = either.texts("What do you know about me?")
    assert found[0] == "My name is Tomas."
    assert "I moved to Berlin." in found
    assert "Paris is the capital of France." not in found


@pytest.mark.parametrize(("name", "dog"), [("Oda", "Rex"), ("Marguerite", "Pip"), ("Marg", "Pip")])
def test_the_speaker_named_comes_first(either, name, dog):
    either.put("My dog is called Rex.", speaker="Oda Lind", days_ago=5)
    either.put("My dog is called Pip.", speaker="Marguerite", days_ago=9)
    assert dog in either.texts(f"What is {name}'s dog called?")[0]


@pytest.mark.parametrize(
    ("when", "dish"), [("on 3 January", "risotto"), ("in February 2026", "goulash"), ("yesterday", "ramen")]
)
def test_the_time_named_comes_first(either, when, dish):
    for text, month, day in [("risotto", 1, 3), ("goulash", 2, 12), ("ramen", 3, 19)]:
        either.put(f"I cooked {text}.", at=datetime(2026, month, day, 18, tzinfo=UTC))
    assert dish in either.texts(f"What did I cook {when}?")[0]


def test_a_day_finds_the_note_that_is_about_it(either):
    either.fill().put("The plumber comes in two weeks (2026-03-21).", days_ago=13)
    assert either.texts("What do I have tomorrow?") == ["The plumber comes in two weeks (2026-03-21)."]


def test_a_day_alone_finds_what_was_said_then(either):
    either.fill().put("The boiler broke down.", days_ago=1)
    assert either.texts("What did we talk about yesterday?") == ["The boiler broke down."]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2025-06-14", "2025-06-14", "2025-06-14"),
        ("on June 14th, 2025", "2025-06-14", "2025-06-14"),
        ("the 14th of Jun 2025", "2025-06-14", "2025-06-14"),
        ("4.6.2025", "2025-06-04", "2025-06-04"),
        ("6/14/2025", "2025-06-14", "2025-06-14"),
        ("February 2024", "2024-02-01", "2024-02-29"),
        ("in 2024", "2024-01-01", "2024-12-31"),
        ("last week", "2026-03-09", "2026-03-15"),
        ("last month", "2026-02-01", "2026-02-28"),
        ("last Friday", "2026-03-13", "2026-03-13"),
        ("three days ago", "2026-03-17", "2026-03-17"),
    ],
)
def test_periods_are_read_in_their_usual_spellings(text, first, last):
    periods, _ = named_periods(text, date(2026, 3, 20))
    assert periods == [(date.fromisoformat(first), date.fromisoformat(last))]


@pytest.mark.parametrize("text", ["May I ask April?", "locker 2024", "2024-02-31"])
def test_what_only_looks_like_a_day_is_none(text):
    assert named_periods(text, date(2026, 3, 20)) == ([], text)


def test_an_answer_is_found_by_its_question_which_is_not_shown(either):
    either.fill().put("About three years now.", kind="gist", asked="How long have you played the cello?")
    context = either.recall("cello")
    assert context.items[0].text == "About three years now."
    assert "cello" not in context.text


def test_what_leans_on_a_match_comes_with_it_unless_days_lie_between(either):
    either.fill().put("We toured the glassworks in Murano.", kind="gist", position=50, days_ago=9)
    either.put("It cost 40 euros each.", kind="gist", position=51, days_ago=9)
    either.put("It rained for 6 hours.", kind="gist", position=52, days_ago=3)
    assert either.texts("glassworks") == ["We toured the glassworks in Murano.", "It cost 40 euros each."]


def test_neighbours_never_crowd_out_the_best_match(either):
    for position in range(12):
        either.put(f"It was a kayak trip of {position} days with Noor.", kind="gist", position=position)
    either.put("The kayak padlock is 4471.", days_ago=60)
    assert either.texts("kayak padlock", budget=20) == ["The kayak padlock is 4471."]


def test_an_earlier_asking_does_not_hide_the_answer(either):
    either.fill().put("What do I drive?", kind="turn", tier=Tier.RECENT)
    assert either.texts("What do I drive?")[0] == "I drive a blue Volvo."


def test_a_small_budget_keeps_the_newer_of_two_rivals(shelf):
    shelf.put("My locker is 318.", days_ago=3)
    shelf.put("My locker is number 207 at the moment.", days_ago=2)
    assert shelf.texts("my locker", budget=18) == ["My locker is number 207 at the moment."]


def test_the_presence_comes_first_only_when_it_is_asked_about(either):
    either.put("The ferry to Hydra leaves at 9.", kind="gist", role="assistant")
    either.put("The ferry to Hydra leaves at 8.", kind="gist")
    assert "8" in either.texts("ferry to Hydra")[0]
    assert "9" in either.texts("What did you say about the ferry to Hydra?")[0]


def test_filters_narrow_the_search(either):
    both = either.put("Deploys need two approvals.", tags=["ops", "rule"], metadata={"team": ["a"]})
    ops = either.put("Deploys run at noon.", tags=["ops"], metadata={"team": ["b"]})
    binned = either.put("Deploys were manual.", tier=Tier.FADED)

    def found(**options):
        return {item.id for item in either.recall("deploys", **options).items}

    assert found() == found(tags=["ops"]) == {both.id, ops.id}
    assert found(tags=["ops", "rule"]) == found(exclude={ops.id, "unknown"}) == {both.id}
    assert found(metadata={"team": ["b"]}) == {ops.id}
    assert found(metadata={"other": 1}) == set()
    assert found(faded=True) == {both.id, ops.id, binned.id}


def test_similar_gives_live_and_expired_facts_alone(either):
    live = either.put("My boat is in berth 42.")
    expired = either.put("My boat is red.", tier=Tier.FADED, expired=True)
    either.put("My boat is in berth 40.", tier=Tier.FADED)
    either.put("Never sell my boat.", tier=Tier.STANDING)
    either.put("The boat left its berth.", kind="gist")
    either.put("The boat left its berth!", kind="turn", tier=Tier.RECENT)

    def nearest(limit):
        return [e.id for e in similar(either.index, "The boat's berth is 7", limit, embedder=either.embedder)]

    assert nearest(9) == [live.id, expired.id]
    assert nearest(1) == [live.id]
