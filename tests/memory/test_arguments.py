"""Bad input is refused with its cause, and secrets are masked wherever they are passed."""

from datetime import UTC, datetime

import pytest

from bide.errors import InvalidRequest
from bide.memory import CompactionPolicy, Memory, MemorySettings
from support.stores import everything_stored

NAIVE = datetime(2026, 1, 1, tzinfo=UTC).replace(tzinfo=None)
CYCLE = {}
CYCLE["self"] = CYCLE


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.observe(" \n"), "empty"),
        (lambda m: m.observe(b"bytes"), "not bytes"),
        (lambda m: m.observe("a\x00b"), "NUL"),
        (lambda m: m.observe("a\ud800"), "surrogate"),
        (lambda m: m.observe("a" * 1_000_001), "limit is 1,000,000"),
        (lambda m: m.observe("a", role="system"), "role"),
        (lambda m: m.observe("a", at=NAIVE), "naive"),
        (lambda m: m.observe("a", at="2026-01-01"), "datetime"),
        (lambda m: m.observe("a", at=datetime.max.replace(tzinfo=UTC)), "years"),
        (lambda m: m.observe("a", id=7), "id must be a string"),
        (lambda m: m.observe("a", speaker=""), "speaker"),
        (lambda m: m.add(None), "string"),
        (lambda m: m.add("a", importance=1.5), "importance"),
        (lambda m: m.add("a", importance=float("nan")), "importance"),
        (lambda m: m.add("a", memory_type="dream"), "semantic"),
        (lambda m: m.add("a", tags="ops"), "list of strings"),
        (lambda m: m.add("a", tags=[str(n) for n in range(101)]), "limit is 100"),
        (lambda m: m.add("a", metadata=[1]), "mapping"),
        (lambda m: m.add("a", metadata={1: 2}), "key of metadata"),
        (lambda m: m.add("a", metadata={"a": {1}}), "type set"),
        (lambda m: m.add("a", metadata={"a": float("inf")}), "inf"),
        (lambda m: m.add("a", metadata={"a": "\x00"}), "NUL"),
        (lambda m: m.add("a", metadata=CYCLE), "nested"),
        (lambda m: m.add("a", key="k" * 201), "limit is 200"),
        (lambda m: m.add("a", origin="web", pinned=True), "owner"),
        (lambda m: m.get(None), "key"),
        (lambda m: m.notes("old"), "fading"),
        (lambda m: m.recall(None), "query"),
        (lambda m: m.recall("a", budget=-1), "budget"),
        (lambda m: m.settle(0), "limit"),
        (lambda m: m.scope(""), "empty"),
        (lambda m: m.compact({"max_memories": 1}), "CompactionPolicy"),
        (lambda m: m.apply(None), "CompactionDiff"),
        (lambda m: m.configure({}), "MemorySettings"),
        (lambda m: m.thread.page(limit=0), "limit"),
        (lambda _: Memory(5), "path or a URL"),
        (lambda _: Memory("mysql://host/db"), "not supported"),
        (lambda _: Memory(compactor="haiku"), "extract and condense"),
        (lambda _: Memory(clock=lambda: NAIVE).add("a"), "naive"),
        (lambda _: MemorySettings(fade_days=-1), "fade_days"),
        (lambda _: MemorySettings(budget_tokens=0), "budget_tokens"),
        (lambda _: MemorySettings(recent_hours="24"), "recent_hours"),
        (lambda _: MemorySettings(timezone="Mars/Olympus"), "time zone"),
        (lambda _: MemorySettings(always_remember="name"), "list of strings"),
        (lambda _: MemorySettings.from_json({"fade_day": 1}), "no setting 'fade_day'"),
    ],
)
def test_a_wrong_argument_names_its_cause_and_stores_nothing(open_memory, call, cause):
    memory = open_memory()
    with pytest.raises(InvalidRequest, match=cause):
        call(memory)
    assert memory.scopes() == []


def test_settings_survive_json():
    settings = MemorySettings(
        bin_days=None, always_remember=["pets"], policy=CompactionPolicy(max_memories=3)
    )
    assert MemorySettings.from_json(settings.to_json()) == settings


@pytest.mark.parametrize("query", ['"', "*", "NEAR(", "🙂", "", "\x00", "\ud800", "'; DROP TABLE x; --"])
def test_any_query_gets_an_ordinary_result(open_memory, query):
    memory = open_memory()
    memory.add("The gate is green.")
    assert memory.recall(query, budget=50).tokens <= 50


def test_a_secret_is_stored_nowhere_and_a_transaction_hash_is_kept(open_memory, database_url):
    memory = open_memory(database_url)
    secret, tx_hash = "sk-ant-api03-" + "Dummy0Key1" * 4, "0x" + "ab12" * 16
    opened = memory.thread.open(f"My key is {secret}, and the transaction hash is {tx_hash}.")
    reply = memory.thread.finish(opened.id, f"Not {secret}!", payload={"out": [secret], "tx": tx_hash})
    memory.observe(secret, speaker=secret)
    note = memory.add(f"Use {secret}", key=secret, tags=[secret], metadata={"k": secret, secret: 1})
    memory.edit(note.id, f"Still {secret}")
    memory.add_standing(f"Never say {secret}")
    memory.settle()
    assert (opened.masked, reply.payload["tx"]) == (("API key",), tx_hash)
    assert tx_hash in memory.thread.get(opened.id).text
    assert b"dummy0key1" not in everything_stored(database_url)
