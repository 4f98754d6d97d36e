from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import InvalidRequest
from bide.memory.compaction.planning import CompactionPolicy, is_protected, plan, plan_merges, score
from bide.memory.notes import MemoryType, Note, Tier

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
DEFAULT = CompactionPolicy()
SERIALS = count()


def note(content, days=0.0, tier=Tier.STEADY, **fields):
    at, serial = NOW - timedelta(days=days), f"{next(SERIALS):06}"
    return Note(
        id=serial, key=f"note:{serial}", content=content, tier=tier, created_at=at, updated_at=at, **fields
    )


def applied(notes, diff):
    kept = {decision.memory_id for decision in diff.kept}
    outcome = {n.id: n for n in notes if n.id in kept} | {n.id: n for n in (*diff.updated, *diff.created)}
    return list(outcome.values())


def test_the_score_weighs_importance_recency_and_repetition():
    assert score(note("a"), NOW) == 0.625
    assert score(note("a", days=60), NOW) == 0.4
    assert score(note("a", importance=1, mentions=2), NOW) == 0.9
    assert score(note("a", days=-30), NOW) == 0.625


@pytest.mark.parametrize(
    ("doomed", "cause"),
    [
        (note("a", 8, Tier.FADING, expires_at=NOW - timedelta(days=1)), "expired on 2026-03-01"),
        (note("a", 400), "0.18 is under min_score_to_keep (0.2)"),
        (note("a", 181, importance=0.49), "not updated for 181 days"),
    ],
)
def test_a_discard_gives_its_cause(doomed, cause):
    diff = plan([doomed, note("b", 181)], DEFAULT, NOW)
    assert [(d.memory_id, cause in d.reason) for d in diff.discarded] == [(doomed.id, True)]
    assert diff.summary == "2 notes before, 1 after: 1 kept, 0 merged, 1 discarded, 0 created."
    assert diff.stats.estimated_reduction_ratio == 0.5


def test_a_note_waits_for_its_date_however_far_off():
    wedding = note("The wedding", 400, Tier.FADING, importance=0.3, expires_at=NOW + timedelta(days=30))
    assert plan([wedding], DEFAULT, NOW).stats.kept_count == 1


def test_max_memories_holds_over_notes_of_high_importance():
    notes = [note(f"Fact {n}", days=n, importance=1) for n in range(20)]
    assert applied(notes, plan(notes, CompactionPolicy(max_memories=5), NOW)) == notes[:5]


def test_the_summary_says_when_protected_notes_alone_exceed_the_limit():
    notes = [note("x", tier=Tier.PINNED), note("y", tags=["Ops"]), note("z")]
    diff = plan(notes, CompactionPolicy(max_memories=1, preserve_tags=["ops"]), NOW)
    assert applied(notes, diff) == notes[:2]
    assert "2 protected notes alone exceed max_memories (1)" in diff.summary


def test_duplicates_become_one_note_that_holds_what_each_had():
    old = note("I prefer Python.", 3, tags=["code"], metadata={"a": 1, "b": 1}, importance=0.9)
    new = note("i prefer python", tags=["work"], metadata={"b": 2}, memory_type=MemoryType.PREFERENCE)
    diff = plan([new, old], DEFAULT, NOW)
    (merged,) = diff.created
    assert (merged.content, merged.key, merged.importance) == (old.content, old.key, 0.9)
    assert (merged.tags, merged.metadata) == (["code", "work"], {"a": 1, "b": 2})
    assert (merged.created_at, merged.updated_at) == (old.created_at, new.updated_at)
    assert (merged.tier, merged.memory_type) == ("steady", "preference")
    assert merged.related_memory_ids == [old.id, new.id]
    assert [(d.related_memory_ids, d.resulting_memory_id) for d in diff.merged] == [
        ([new.id], merged.id),
        ([old.id], merged.id),
    ]
    assert not plan([new, old], CompactionPolicy(merge_duplicates=False), NOW).merged


def test_a_duplicate_folds_into_a_pinned_note_and_leaves_its_words():
    pinned = note("my locker is 318", 9, Tier.PINNED, sources=["t1"])
    diff = plan([pinned, note("My locker is 318.", tags=["gym"], sources=["t2"])], DEFAULT, NOW)
    (updated,) = diff.updated
    assert (updated.id, updated.content, updated.tags) == (pinned.id, pinned.content, ["gym"])
    assert updated.sources == ["t2", "t1"]
    assert [decision.resulting_memory_id for decision in diff.merged] == [pinned.id]
    assert not diff.created


@pytest.mark.parametrize(
    ("second", "tier"),
    [
        ({"sources": ["t2"]}, "pinned"),
        ({"sources": ["t1"]}, "fading"),
        ({"sources": ["t2"], "gist": True}, "fading"),
    ],
)
def test_only_two_messages_of_the_owner_make_a_pin(second, tier):
    notes = [note("I row", 1, Tier.FADING, sources=["t1"]), note("I row", 0, Tier.FADING, **second)]
    assert [merged.tier for merged in plan(notes, DEFAULT, NOW).created] == [tier]


def test_200_wake_ups_leave_one_note_and_no_pin():
    notes = [
        note("tide table checked", n / 24, Tier.FADING, origin="intent", sources=[f"t{n}"])
        for n in range(200)
    ]
    (merged,) = applied(notes, plan(notes, DEFAULT, NOW))
    assert (merged.tier, merged.mentions, len(merged.related_memory_ids)) == ("fading", 1, 200)


@pytest.mark.parametrize("other", [{"speaker": "Bo"}, {"origin": "tool"}, {"tier": Tier.STANDING}])
def test_the_same_words_from_another_source_stay_apart(other):
    assert not plan([note("I live in Graz"), note("I live in Graz", **other)], DEFAULT, NOW).merged


@pytest.mark.parametrize(
    ("content", "fields", "one_thing"),
    [
        ("I bought a coffee for $4", {}, False),
        ("Paid Bo 20 USDC", {}, False),
        ("Coffee, $4.50", {}, False),
        ("Lunch is done and I have paid", {}, False),
        ("The plumber comes tomorrow", {}, False),
        ("今天买了咖啡", {}, False),
        ("Morning run", {"memory_type": MemoryType.EPISODIC}, False),
        ("I paid Bo on 1 March 2026", {"memory_type": MemoryType.EPISODIC}, True),
        ("I have a dog called Rex", {}, True),
        ("The rent is $900", {}, True),
    ],
)
def test_the_same_event_on_two_days_is_two_events(content, fields, one_thing):
    today = note(content, **fields)
    assert bool(plan([note(content, 1, **fields), today], DEFAULT, NOW).merged) == one_thing
    assert plan([note(content, 0.1, **fields), today], DEFAULT, NOW).merged


def test_one_bare_value_under_two_keys_is_two_facts():
    notes = [note("Lisbon"), note("Lisbon")]
    assert plan(notes, DEFAULT, NOW).merged
    keyed = [replace(n, key=key) for n, key in zip(notes, ("me:home", "sister:home"), strict=True)]
    assert not plan(keyed, DEFAULT, NOW).merged


def test_a_day_ends_in_the_owners_time_zone():
    notes = [note("I bought a coffee", 0.4), note("I bought a coffee")]
    assert plan(notes, DEFAULT, NOW).merged
    assert not plan(notes, DEFAULT, NOW, timezone="America/Denver").merged


def test_a_naive_time_is_refused():
    with pytest.raises(InvalidRequest, match="naive"):
        plan([], DEFAULT, NOW.replace(tzinfo=None))


TEXTS = ["I like tea.", "i like tea", "I bought tea", "I bought tea!", "Bo owes Ana", "Ana owes Bo"]
some_tags = st.lists(st.sampled_from(["ops", "home"]), max_size=1)
drafts = st.builds(
    note,
    st.sampled_from(TEXTS),
    st.sampled_from([0, 0.1, 1, 100, 400]),
    st.sampled_from(Tier),
    memory_type=st.sampled_from(MemoryType),
    importance=st.floats(0, 1),
    tags=some_tags,
    mentions=st.integers(1, 3),
    origin=st.sampled_from(["owner", "owner", "tool"]),
    sources=st.lists(st.sampled_from(["t1", "t2"]), max_size=1),
    gist=st.booleans(),
    expires_at=st.sampled_from([None, NOW - timedelta(days=1), NOW + timedelta(days=1)]),
)
stores = st.lists(drafts, min_size=5, max_size=30).map(
    lambda notes: [n if n.tier == Tier.FADING else replace(n, expires_at=None) for n in notes]
)
policies = st.builds(
    CompactionPolicy,
    max_memories=st.none() | st.integers(1, 20),
    min_score_to_keep=st.floats(0, 1),
    merge_duplicates=st.sampled_from([True, True, False]),
    stale_after_days=st.none() | st.integers(1, 500),
    preserve_memory_types=st.lists(st.sampled_from(MemoryType), max_size=2),
    preserve_tags=some_tags,
)


@given(stores, policies)
def test_every_live_note_gets_one_decision_whatever_the_order(notes, policy):
    diff = plan(notes, policy, NOW)
    decisions = [*diff.kept, *diff.merged, *diff.discarded]
    assert sorted(d.memory_id for d in decisions) == sorted(n.id for n in notes if n.tier != Tier.FADED)
    assert all(decision.reason.endswith(".") for decision in decisions)
    assert diff.stats.after_count == len(applied(notes, diff))
    assert plan(notes[::-1], policy, NOW) == diff


@given(stores, policies)
def test_protected_notes_survive_every_policy(notes, policy):
    diff = plan(notes, policy, NOW)
    outcome = {n.id: n for n in applied(notes, diff)}
    heirs = {decision.memory_id: decision.resulting_memory_id for decision in diff.merged}
    for before in notes:
        if before.tier in (Tier.PINNED, Tier.STANDING):
            assert outcome[before.id].content == before.content
        elif before.tier != Tier.FADED and is_protected(before, policy):
            assert is_protected(outcome[heirs.get(before.id, before.id)], policy)


@given(stores, policies, st.integers(1, 10))
def test_only_protected_notes_exceed_max_memories(notes, policy, limit):
    outcome = applied(notes, plan(notes, replace(policy, max_memories=limit), NOW))
    assert len(outcome) <= limit or all(is_protected(n, policy) for n in outcome)


@given(stores, policies, st.sampled_from([plan, plan_merges]))
def test_planning_again_changes_nothing(notes, policy, planner):
    first = planner(notes, policy, NOW)
    again = planner(applied(notes, first), policy, NOW)
    assert again.merged == again.discarded == again.created == again.updated == []
    assert planner is plan or not first.discarded
