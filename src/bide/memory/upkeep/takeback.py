"""Taking back what one turn did to memory."""

from dataclasses import replace

from bide.errors import Conflict
from bide.memory.changes import ChangeKind
from bide.memory.notes import Tier
from bide.memory.store.records import Exit, NoteRecord, Said, TurnRecord
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import View
from bide.memory.upkeep import undoing
from bide.memory.upkeep.retiring import retire


def batch_of(turn_id: str) -> str:
    """The id under which a turn's changes to older notes are recorded."""
    return f"turn:{turn_id}"


def made_by(view: View, turn_id: str) -> list[NoteRecord]:
    """The facts that this turn was the first to state."""
    return [note for note in view.citing(turn_id) if note.sources[0] == turn_id and not note.gist]


def undo_turn(tx: Transaction, turn_id: str) -> None:
    """Moves the turn's notes to the bin, and puts the notes that it changed back as they were.

    The turn goes off the record, so no compactor notes it later, whether or not one has read it yet.
    """
    made = made_by(tx, turn_id)
    own = {note.id for note in made}
    succeeded = (note for note in made if note.exit in (Exit.REPLACED, Exit.MERGED))
    if overtaken := next((note for note in succeeded if note.successor not in own), None):
        raise Conflict(
            "A later message has changed what this one noted.",
            "Undo that message first, or edit the note.",
            value=overtaken.key,
        )
    for note in (note for note in made if note.live or note.lapsed):
        tx.report(ChangeKind.WITHDRAWN, retire(tx, note, Said(tx.now, tx.next_seq())), turn_id)
    undoing.take_back(tx, batch_of(turn_id))
    if (turn := tx.turn(turn_id)) and turn.silence != "private":
        exchange = [said for said in tx.exchange(turn) if turn_id in (said.id, said.reply_to)]
        tx.update_turns([said.struck("undone") for said in exchange])


def strike(tx: Transaction, turn: TurnRecord) -> None:
    """Puts the turn and its replies off the record. Their words stay in the thread alone."""
    exchange = [said for said in tx.exchange(turn) if said.id == turn.id or said.reply_to == turn.id]
    own = [note for said in exchange for note in tx.citing(said.id) if note.sources == [said.id]]
    for note in own:
        tx.report(ChangeKind.FORGOTTEN, replace(note, tier=Tier.FADED), turn.id)
    tx.delete_notes(own)
    undoing.drop_notes(tx, [note.id for note in own])
    undoing.take_back(tx, batch_of(turn.id))
    tx.update_turns([said.struck() for said in tx.turns_by_id(said.id for said in exchange)])
