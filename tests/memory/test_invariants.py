"""Whatever is done to a memory, in whatever order, these hold."""

from contextlib import suppress
from datetime import timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from bide.database import Database
from bide.errors import Conflict, NotFound
from bide.memory import CompactionPolicy, Memory, MemorySettings, MemoryType
from bide.memory.store import tables
from bide.tokens import count_tokens
from support.clock import ManualClock
from support.compactors import Talk, mentions, states, withdraws

VALUES = ["Quokka", "Zephyr", "Marzipan", "Oxbow"]
KEYS = st.sampled_from(["a", "b", "c"])
TEXTS = st.builds(
    str.format,
    st.sampled_from(
        ["My word is {}.", "my word is {}", "The boat is called {}.", "A long note about {} again."]
    ),
    st.sampled_from(VALUES),
)
POLICIES = st.builds(
    CompactionPolicy,
    max_memories=st.none() | st.integers(1, 4),
    min_score_to_keep=st.sampled_from([0, 0.2, 0.6]),
    merge_duplicates=st.booleans(),
    preserve_tags=st.sampled_from([[], ["kept"]]),
)


class AnyUse(RuleBasedStateMachine):
    @initialize(budget=st.sampled_from([30, 60, None]), bin_days=st.sampled_from([0, 20, 90]))
    def open(self, budget, bin_days):
        self.database = Database()
        chosen = MemorySettings(budget_tokens=budget, bin_days=bin_days, recent_tokens=20)
        self.talk = Talk(lambda **options: Memory(self.database, settings=chosen, **options), ManualClock())
        self.memory = self.talk.memory
        self.compactions = []

    def pick(self, n):
        notes = self.memory.notes() + self.memory.notes("faded")
        return notes[n % len(notes)] if notes else None

    def snapshot(self):
        return self.memory.notes(), self.memory.notes("faded")

    @rule(
        text=TEXTS,
        key=st.none() | KEYS,
        kind=st.sampled_from([MemoryType.SEMANTIC, MemoryType.PREFERENCE]),
        tags=st.sampled_from([[], ["kept"]]),
        pinned=st.sampled_from([False, False, True]),
        days_ago=st.sampled_from([0, 0, 300]),
    )
    def add(self, text, key, kind, tags, pinned, days_ago):
        with suppress(Conflict):
            at = self.talk.clock() - timedelta(days=days_ago)
            self.memory.add(text, kind, tags=tags, key=key, at=at, pinned=pinned)

    @rule(text=TEXTS, key=KEYS, how=st.integers(0, 5), origin=st.sampled_from(["owner", "owner", "web"]))
    def say(self, text, key, how, origin):
        steps = [
            [states(key)],
            [states(key, replacing=key)],
            [states(key, pin=True), mentions(key)],
            [mentions(key)],
            [withdraws(key), states(key)],
            [],
        ][how]
        self.talk.say(text, *steps, reply=f"You said: {text}", origin=origin)

    @rule(days=st.sampled_from([1, 8, 30]))
    def wait(self, days):
        self.talk.wait(days=days)

    @rule(n=st.integers(0, 20), action=st.sampled_from(["pin", "unpin", "restore", "edit"]), text=TEXTS)
    def change_by_hand(self, n, action, text):
        if note := self.pick(n):
            with suppress(Conflict):
                getattr(self.memory, action)(note.id, *[text][: action == "edit"])

    @rule(policy=POLICIES, undo=st.booleans())
    def a_preview_is_what_is_applied_and_undo_restores_the_store(self, policy, undo):
        before = self.snapshot()
        diff = self.memory.preview_compaction(policy)
        assert self.snapshot() == before
        self.memory.apply(diff)
        kept = {note.id: note for note in before[0] if note.id in {d.memory_id for d in diff.kept}}
        assert {n.id: n for n in self.memory.notes()} == kept | {n.id: n for n in diff.updated + diff.created}
        if undo and self.memory.settings.bin_days:
            self.memory.undo(diff.id)
            assert self.snapshot() == before
        else:
            self.compactions.append(diff.id)

    @rule(n=st.integers(0, 5))
    def undo_an_earlier_compaction(self, n):
        if self.compactions:
            with suppress(Conflict, NotFound):
                self.memory.undo(self.compactions[n % len(self.compactions)])

    @rule(n=st.integers(0, 20))
    def what_is_forgotten_is_in_no_row_unless_another_fact_says_it(self, n):
        if (note := self.pick(n)) is None:
            return
        [value] = [value for value in VALUES if value in note.content]
        self.memory.forget(note.id)
        others = self.memory.notes() + self.memory.notes("faded")
        if not any(value in other.content and not other.gist for other in others):
            with self.database.read() as connection:
                assert value not in str([connection.execute(table.select()).all() for table in tables.ALL])

    @invariant()
    def the_budget_holds_and_a_key_has_one_live_note(self):
        notes, stats = self.memory.notes(), self.memory.stats()
        assert stats.tokens == sum(count_tokens(note.content) for note in notes)
        assert stats.tokens <= (stats.budget_tokens or stats.tokens)
        assert len({note.key for note in notes}) == len(notes)
        assert all(note.origin == "owner" or note.deliberate for note in notes if note.tier == "pinned")
        assert all((note.expires_at is not None) == (note.tier == "fading") for note in notes)

    @invariant()
    def an_index_that_followed_agrees_with_a_new_one(self):
        fresh = Memory(self.database, clock=self.talk.clock)
        query = " ".join(VALUES)
        followed, built = ({i.text for i in m.recall(query).items} for m in (self.memory, fresh))
        assert followed == built


TestAnyUse = AnyUse.TestCase
TestAnyUse.settings = settings(max_examples=10, stateful_step_count=25)
