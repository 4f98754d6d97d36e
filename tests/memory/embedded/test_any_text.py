"""Whatever is said, the proposals are sound and the work is bounded."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bide.memory import Fact, Note, OffRecord, Reading, Tier, Turn
from bide.memory.embedded import EmbeddedCompactor, compactor, reader, resolve

NOW = datetime(2026, 3, 2, tzinfo=UTC)
PIECES = """
    I|my|sister|she|it|live in|moved to|Rome|is|not|no longer|used to|like|need to|remember that|
    tomorrow|next Friday|31 February|999 years ago|9:15|$1,200.50|0xabcd1234|actually|make it|from|to|and|
    but|,|.|?|"|(|)|;|—|\\|ß|İ|周六|\n|```
"""
TEXTS = st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=4), max_size=14).map(" ".join)


class FewNotes:
    def __init__(self, *contents):
        self.notes = [
            Note(id=str(n), key=f"k:{n}", content=content, tier=Tier.FADING, created_at=NOW, updated_at=NOW)
            for n, content in enumerate(contents)
        ]
        self.searches = 0

    def under(self, key_prefix):
        return []

    def similar(self, text, limit):
        self.searches += 1
        return self.notes

    def stated_in(self, turn_id):
        return self.notes


def reading(text, known, before=()):
    turns = [Turn(id=f"b{n}", role=role, text=said, at=NOW) for n, (role, said) in enumerate(before)]
    turn = Turn(id="t", role="user", text=text, at=NOW)
    return Reading(turn=turn, before=turns, known=known, timezone="UTC", always_remember=["name"])


@settings(max_examples=60)
@given(TEXTS, TEXTS)
def test_every_proposal_cites_the_turn_and_known_notes(text, earlier):
    known = FewNotes("I live in Rome.", earlier)
    before = [("user", earlier), ("assistant", "Where do you live?")]
    for proposal in EmbeddedCompactor().extract(reading(text, known, before)):
        assert proposal.span in text
        if isinstance(proposal, Fact):
            assert {*proposal.replaces, *proposal.touches} <= {"0", "1"}
        elif not isinstance(proposal, OffRecord):
            assert proposal.note_id in {"0", "1"}


@pytest.mark.parametrize(("piece", "share"), [("I own {} goats. ", 0.1), ("a", 1), ("1 ", 1)])
def test_a_message_of_a_million_characters_is_read_in_part_but_its_request_is_heard(
    monkeypatch, piece, share
):
    """Where every statement is compared with the one before, a share of the limits shows the same."""
    monkeypatch.setattr(reader, "MOST_WORDS", int(share * reader.MOST_WORDS))
    monkeypatch.setattr(compactor, "MOST_STATEMENTS", int(share * compactor.MOST_STATEMENTS))
    text = "".join(piece.replace("{}", str(n % 90 + 10)) for n in range(1_000_000 // len(piece)))
    known = FewNotes()
    proposals = EmbeddedCompactor().extract(reading(text + "\nRemember: my boat is in berth 42.", known))
    assert any("boat is in berth 42" in one.content for one in proposals if isinstance(one, Fact) and one.pin)
    assert known.searches <= 3 * compactor.MOST_STATEMENTS


def test_another_compactor_can_have_its_own_sentence_resolved():
    span = "done with ghent, oslo it is"
    [fact] = resolve(reading(span, FewNotes("I live in Ghent.")), "I live in Oslo.", span)
    assert (fact.content, fact.replaces) == ("I live in Oslo.", ("0",))
