"""Moves notes from one tier to another, and into and out of the bin.

A note that `follows` an older one lives as long as that one, whatever happens to either. A value that no
longer holds is retired together with the gists and the passages of turns that repeat it.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

from bide.memory.compaction.planning import NEEDED_BY, is_protected
from bide.memory.lifecycle.matching import Value
from bide.memory.notes import GUEST, ChangeKind, Tier
from bide.memory.settings import MemorySettings, expiry
from bide.memory.store.records import Claim, Exit, NoteRecord, Pin, Said, TurnRecord
from bide.memory.store.transaction import Transaction
from bide.text.sentences import sentences
from bide.text.words import terms

_FIRMNESS = [None, Pin.EARNED, Pin.ASKED, Pin.ALWAYS]
_LASTING_IMPORTANCE = 0.6
"""At this importance a note of any age scores enough for the default policy to keep it."""

_REASONS = {Exit.REPLACED: "A newer value replaced it.", Exit.WITHDRAWN: "The owner withdrew it."}
_GIST_REASON = "It repeats a value that was replaced or withdrawn."


def firmest(*pins: Pin | None) -> Pin | None:
    return max(pins, key=_FIRMNESS.index)


def pinned(note: NoteRecord, pin: Pin) -> NoteRecord:
    return replace(note, tier=Tier.PINNED, pin=firmest(note.pin, pin), expires_at=None)


def steady(note: NoteRecord) -> NoteRecord:
    return replace(note, tier=Tier.STEADY, pin=None, expires_at=None)


def lasting(note: NoteRecord) -> NoteRecord:
    return replace(note, lasting=True, importance=max(note.importance, _LASTING_IMPORTANCE))


def one_off(note: NoteRecord, settings: MemorySettings) -> NoteRecord:
    """Fading, unless it is lasting or the policy preserves it. Nothing of a guest's is kept so."""
    fading = replace(note, tier=Tier.FADING, pin=None, expires_at=expiry(settings, note.timer_from))
    preserved = (note.lasting or is_protected(fading, settings.policy)) and not note.origin.startswith(GUEST)
    return steady(fading) if preserved else fading


def succeeding(note: NoteRecord, old: NoteRecord) -> NoteRecord:
    """A key's new value is pinned, and needed, as the old one was."""
    needs = [tag for tag in old.tags if tag.startswith(NEEDED_BY) and tag not in note.tags]
    note = replace(note, tags=[*note.tags, *needs])
    if old.pin:
        return pinned(note, old.pin)
    return steady(note) if needs and note.tier == Tier.FADING else note


def revived(note: NoteRecord, settings: MemorySettings, now: datetime) -> NoteRecord:
    """Out of the bin and back in its tier, with a fresh timer. Its key may be taken."""
    back = replace(
        note,
        tier=note.left_from or Tier.STEADY,
        updated_at=max(note.updated_at, now),
        timer_from=max(note.timer_from, now),
        left_at=None,
        left_from=None,
        exit=None,
        reason=None,
        ended_at=None,
        successor=None,
    )
    return one_off(back, settings) if back.tier == Tier.FADING else back


def outliving(tx: Transaction, note: NoteRecord, older: Iterable[NoteRecord]) -> NoteRecord:
    """The note, with a tier and a timer that take it no sooner than any of the live older ones."""
    for old in (old for old in older if old.live):
        if not note.live:
            note = replace(revived(note, tx.settings, tx.now), key=tx.free_key(note.key))
        if note.tier == Tier.FADING and old.tier == Tier.FADING:
            later = max(note.timer_from, old.timer_from)
            importance = max(note.importance, old.importance)
            note = one_off(replace(note, timer_from=later, importance=importance), tx.settings)
        elif note.tier == Tier.FADING:
            note = steady(note)
    return note


def uphold(tx: Transaction) -> None:
    """Mends the links of every note that this transaction has changed."""
    pending = [(tx.originals[note.id], note) for note in tx.written()]
    while pending:
        was, note = pending.pop()
        note = tx.current(note)
        mended = _mended(tx, was, note)
        changes = [(old, new) for new in mended if (old := tx.current(new)) != new]
        tx.update_notes([new for _, new in changes])
        pending += changes


def _mended(tx: Transaction, was: NoteRecord | None, note: NoteRecord) -> list[NoteRecord]:
    if was and was.exit != note.exit and note.exit in (Exit.REPLACED, Exit.MERGED):
        return _handed_on(tx, note)
    if not note.live:
        return []
    if note.follows and (longer := outliving(tx, note, tx.notes_by_id(note.follows))) != note:
        return [longer]
    if was and (was.tier, was.expires_at) != (note.tier, note.expires_at):
        return [outliving(tx, follower, [note]) for follower in tx.followers(note.id)]
    return []


def _handed_on(tx: Transaction, gone: NoteRecord) -> list[NoteRecord]:
    """A note that takes another's place takes its links. A new value also follows the old one's sequels."""
    if not (heir := gone.successor and tx.note(gone.successor)) or not heir.live:
        return []
    followers = [note for note in tx.followers(gone.id) if note.id != heir.id]
    if gone.exit == Exit.MERGED:
        return [_following(heir, gone.follows), *(_following(note, [heir.id]) for note in followers)]
    return [_following(heir, [*gone.follows, *(note.id for note in followers)])]


def _following(note: NoteRecord, ids: Iterable[str]) -> NoteRecord:
    return replace(note, follows=[id for id in dict.fromkeys([*note.follows, *ids]) if id != note.id])


def retired(note: NoteRecord, said: Said, now: datetime, successor: NoteRecord | None) -> NoteRecord:
    exit = Exit.REPLACED if successor else Exit.WITHDRAWN
    gone = note.binned(exit, _REASONS[exit], now, successor and successor.id)
    return replace(gone, ended_at=said.at, arrival=said.arrival)


def retire(tx: Transaction, note: NoteRecord, said: Said, successor: NoteRecord | None = None) -> NoteRecord:
    """Returns the note as it stands in the bin. Without a successor it was withdrawn."""
    gone = retired(note, said, tx.now, successor)
    tx.update_notes([gone])
    retire_echoes(tx, note, successor.content if successor else "")
    return gone


def displace(
    tx: Transaction, old: NoteRecord, said: Said, new: NoteRecord | None = None, turn_id: str | None = None
) -> NoteRecord:
    """Retires the note, and reports it as replaced or withdrawn."""
    gone = retire(tx, old, said, new)
    tx.report(ChangeKind.REPLACED if new else ChangeKind.WITHDRAWN, gone, turn_id)
    return gone


def just_now(tx: Transaction) -> Said:
    return Said(tx.now, tx.next_seq())


def retire_echoes(tx: Transaction, note: NoteRecord, new_content: str) -> None:
    """Only the turns that stated it and the replies to them are searched.

    Elsewhere the same words are as likely to be about something else: a trip to the city that one has left.
    """
    repeats = _repeats(note, new_content)
    own = {note.id, *note.related_memory_ids}
    turns = _stating_and_replies(tx, note)
    for turn in turns:
        claims = [claim._replace(retired=claim.retired or claim.note_id in own) for claim in turn.claims]
        claims += [
            Claim(note.id, sentence, retired=True)
            for sentence in sentences(turn.text)
            if repeats(sentence) and not any(overlap(sentence, claim.span) for claim in claims)
        ]
        tx.update_turns([replace(turn, claims=tuple(claims))])
    for turn_id in dict.fromkeys([*note.sources, *(turn.id for turn in turns)]):
        for gist in tx.citing(turn_id):
            if gist.gist and gist.id != note.id and not gist.fixed and (gist.live or gist.lapsed):
                _trim(tx, gist, repeats)


def reinstate_turns(tx: Transaction, note: NoteRecord) -> None:
    """Undoes what `retire_echoes` did to the turns."""
    own = {note.id, *note.related_memory_ids}
    for turn in _stating_and_replies(tx, note):
        claims = tuple(c._replace(retired=c.retired and c.note_id not in own) for c in turn.claims)
        tx.update_turns([replace(turn, claims=claims)])


def overlap(one: str, other: str) -> bool:
    return one in other or other in one


def _stating_and_replies(tx: Transaction, note: NoteRecord) -> list[TurnRecord]:
    sources = tx.turns_by_id(note.sources)
    turns = {turn.id: turn for source in sources for turn in tx.exchange(source) if turn.seq >= source.seq}
    return list(turns.values())


def _repeats(note: NoteRecord, new_content: str) -> Callable[[str], bool]:
    value = Value.of(note)
    still_true = set(terms(new_content))
    outdated = value.topics - still_true

    def repeats(sentence: str) -> bool:
        said = terms(sentence)
        if any(not still_true.issuperset(phrase) for phrase in value.phrases_in(said)):
            return True
        return len(outdated.intersection(said)) >= max(2, len(outdated) / 2) or value.is_restated_in(said)

    return repeats


def _trim(tx: Transaction, gist: NoteRecord, repeats: Callable[[str], bool]) -> None:
    said = sentences(gist.content)
    kept = [sentence for sentence in said if not repeats(sentence)]
    if not kept:
        tx.update_notes([gist.binned(Exit.WITHDRAWN, _GIST_REASON, tx.now)])
    elif len(kept) < len(said):
        tx.update_notes([replace(gist, content=" ".join(kept))])
