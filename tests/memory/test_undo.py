"""Previews, applying them, and taking them back."""

from datetime import timedelta

import pytest

from bide.errors import Conflict, NotFound
from bide.memory import CompactionPolicy


@pytest.fixture
def memory(open_memory, database_url, clock):
    memory = open_memory(database_url, clock=clock)
    memory.add("The office is in Graz.", tags=["work"], metadata={"a": 1}, key="office")
    memory.add("the office is in graz", tags=["place"], metadata={"b": 2})
    memory.add("My limit is 5000 USDC.", key="limit", pinned=True)
    memory.add("my limit is 5000 usdc!", tags=["money"])
    memory.add("Lunch was fine.", importance=0.1, at=clock() - timedelta(days=400), key="lunch")
    return memory


def test_a_preview_changes_nothing_and_is_applied_as_shown(memory):
    before = memory.notes()
    diff = memory.preview_compaction()
    assert memory.notes() == before
    memory.apply(diff)
    assert memory.notes() == [*diff.updated, *diff.created]
    assert (memory.get("limit").tags, memory.get("office").metadata) == (["money"], {"a": 1, "b": 2})
    assert {n.id: n.reason for n in memory.notes("faded")} == {
        decision.memory_id: decision.reason for decision in diff.merged + diff.discarded
    }
    assert [item.id for item in memory.recall("office Graz").items] == [diff.created[0].id]
    memory.undo(diff.id)
    assert (memory.notes(), memory.notes("faded")) == (before, [])
    with pytest.raises(NotFound, match="undone already"):
        memory.undo(diff.id)


def test_a_stale_preview_and_another_scopes_are_refused(memory):
    diff = memory.preview_compaction()
    with pytest.raises(Conflict, match="stale"):
        memory.scope("other").apply(diff)
    memory.pin("lunch")
    before = memory.notes()
    with pytest.raises(Conflict, match="stale"):
        memory.apply(diff)
    assert memory.notes() == before


def test_undo_keeps_what_was_done_since(memory):
    diff = memory.compact()
    memory.add("Lunch is at noon.", key="lunch")
    memory.undo(diff.id)
    assert [memory.get(key).content for key in ("lunch", "lunch~2")] == [
        "Lunch is at noon.",
        "Lunch was fine.",
    ]


def test_undo_is_refused_once_a_merged_note_has_been_edited(memory):
    diff = memory.compact()
    memory.edit("office", "The office is in Linz.")
    before = memory.notes()
    with pytest.raises(Conflict, match="office"):
        memory.undo(diff.id)
    assert memory.notes() == before


def test_an_undone_merge_is_not_made_again_by_settle(memory):
    memory.undo(memory.compact().id)
    memory.settle()
    assert len(memory.notes()) == 5


def test_undo_records_go_when_the_bin_is_emptied(memory, clock):
    diff = memory.compact()
    clock.advance(days=91)
    memory.settle()
    with pytest.raises(NotFound, match="bin_days"):
        memory.undo(diff.id)


def test_max_memories_is_a_hard_limit(open_memory):
    memory = open_memory()
    memory.undo(memory.compact().id)
    for n in range(20):
        memory.add(f"Server {n} is in rack {n}", importance=0.95)
    memory.compact(CompactionPolicy(max_memories=5))
    assert len(memory.notes()) == 5


def test_a_saved_preview_is_applied_by_another_process_days_later(open_memory, database_url, clock):
    first = open_memory(database_url, clock=clock)
    for content in ("The gate code is 0042.", "the gate code is 0042", "The lobby has a plant."):
        first.add(content)
    preview = first.preview_compaction(CompactionPolicy(min_score_to_keep=0.6), save=True)
    clock.advance(days=30)
    second = open_memory(database_url, clock=clock)
    with pytest.raises(NotFound, match="no preview"):
        second.scope("other").apply(preview.id)
    assert second.apply(preview.id) == preview
    assert len(first.notes()) == 2
    with pytest.raises(Conflict, match="stale"):
        second.apply(preview.id)
