"""Correcting or retracting a note at the owner's word, as a change of their turn that can be undone."""

from collections.abc import Iterable
from dataclasses import replace

from bide.errors import Conflict, NotFound
from bide.memory.changes import ChangeKind
from bide.memory.notes import Tier
from bide.memory.proposals import OffRecord, Proposal
from bide.memory.store.records import Claim, NoteRecord, Said, TurnRecord, new_id
from bide.memory.store.transaction import Transaction
from bide.memory.upkeep import editing, tiers, undoing
from bide.memory.upkeep.retiring import overlap, retire
from bide.memory.upkeep.takeback import batch_of


def revise(tx: Transaction, key: str, content: str | None, turn_id: str, span: str) -> NoteRecord:
    """Returns the corrected note, or without `content` the retracted one as it stands in the bin.

    `span` is the passage of the turn that asks for it, which no compactor then reads a second way. Where the
    turn does not hold it, the whole turn stands for it.
    """
    old = editing.follow(tx, editing.find(tx, key))
    if Tier.STANDING in (old.tier, old.left_from):
        raise Conflict(f"{old.key!r} is a standing instruction.", "Edit it to change it.", value=key)
    if not (old.live or old.lapsed):
        raise Conflict("That note has been replaced or withdrawn already.", "Leave it as it is.", value=key)
    if (turn := tx.turn(turn_id)) is None or turn.off_record:
        raise NotFound("No turn on the record has that id.", "Name the turn that corrects it.", value=turn_id)
    if content == old.content:
        return old
    # It counts as said after the turn, so that the compactor's own reading of the turn cannot overrule it.
    said = Said(tx.now, tx.next_seq())
    if content is None:
        note = retire(tx, old, said)
        tx.report(ChangeKind.WITHDRAWN, note, turn_id)
    else:
        note = replace(_corrected(tx, old, content, said), sources=[turn_id], position=turn.seq)
        tx.report(ChangeKind.REPLACED, retire(tx, old, said, note), turn_id)
        [note] = tx.insert_notes([replace(note, key=tx.free_key(note.key))])
        tx.report(ChangeKind.NOTED, note, turn_id)
    [turn] = tx.turns_by_id([turn_id])
    claim = Claim(note.id, span if span.strip() and span in turn.text else turn.text)
    tx.update_turns([replace(turn, claims=(*turn.claims, claim))])
    undoing.record(tx, batch_of(turn_id), older_only=True)
    return note


def unclaimed(turn: TurnRecord, proposals: Iterable[Proposal]) -> list[Proposal]:
    """Leaves out what a compactor makes of the passages that a revision has dealt with."""
    taken = [claim.span for claim in turn.claims if not claim.retired]
    return [p for p in proposals if isinstance(p, OffRecord) or not any(overlap(p.span, s) for s in taken)]


def _corrected(tx: Transaction, old: NoteRecord, content: str, said: Said) -> NoteRecord:
    """The new note keeps the old one's tier and origin, and a timer starts afresh."""
    return replace(
        tiers.revived(replace(old, left_from=old.left_from or old.tier), tx.settings, tx.now),
        id=new_id(),
        seq=0,
        content=content,
        created_at=said.at,
        updated_at=said.at,
        said_at=said.at,
        arrival=said.arrival,
        related_memory_ids=[],
        gist=False,
        asked="",
        import_id=None,
        unmatched=True,
    )
