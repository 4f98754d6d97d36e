"""A list of what forgetting would erase, as the owner reads it and as a ticket to apply it by."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from bide.errors import Conflict, InvalidRequest
from bide.memory.notes import Role, Tier
from bide.memory.store.records import FOUNDING, NoteRecord, TurnRecord
from bide.memory.store.view import View
from bide.memory.upkeep.cuts import Cut, Record, text_of
from bide.memory.upkeep.listing import Listing
from bide.memory.upkeep.traces import Span, Traces, without


@dataclass(frozen=True, slots=True, kw_only=True)
class Listed:
    id: str
    kind: Literal["note", "gist", "turn"]
    key: str | None
    tier: Tier
    """An old wording is faded, and a turn is recent or faded."""
    role: Role
    at: datetime
    passages: list[str]
    """The words that go."""
    whole: bool
    """Nothing of its text is left."""
    tool_record: bool
    """The turn's payload goes."""
    along: list["Listed"] = field(default_factory=list["Listed"])
    """What goes with a sharing note if it is chosen: its old wordings, its source and the reply to that."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ForgetPreview:
    erased: list[Listed]
    """What `apply_forget` erases or cuts."""
    sharing: list[Listed]
    """What shares a rare word or number with it, and stays unless it is chosen."""
    ticket: str
    """What `apply_forget` takes, in any process. It holds no words but the subject."""
    _traces: Traces = field(repr=False, compare=False)

    def scrub(self, value: Any) -> Any:
        """What `Forgotten.scrub` will make of the caller's own text or JSON."""
        return self._traces.scrub(value)


class Stub(NamedTuple):
    """A cut without its words."""

    id: str
    is_turn: bool
    digest: str
    spans: list[Span]
    payload: bool


class Ticket(NamedTuple):
    subject: str
    last_seq: int
    erased: list[Stub]
    sharing: dict[str, list[Stub]]


def preview(view: View, listing: Listing) -> ForgetPreview:
    erased = listing.erased()
    cuts = sorted(erased.values(), key=lambda cut: ("note", "gist", "turn").index(_kind(cut.record)))
    offers = listing.sharing(erased)
    ticket = Ticket(
        listing.traces.subject,
        view.state.last_seq,
        [*map(_stub, cuts)],
        {offer[0].record.id: [*map(_stub, offer)] for offer in offers},
    )
    return ForgetPreview(
        erased=[*map(_listed, cuts)],
        sharing=[replace(_listed(first), along=[*map(_listed, rest)]) for first, *rest in offers],
        ticket=TypeAdapter(Ticket).dump_json(ticket).decode(),
        _traces=listing.traces,
    )


def parse(text: str) -> Ticket:
    try:
        return TypeAdapter(Ticket).validate_json(text)
    except ValidationError:
        raise InvalidRequest("That is not the ticket of a list.", "Ask for the list again.") from None


def redeemed(view: View, stubs: Sequence[Stub]) -> list[Cut]:
    """The cuts, but for those of which nothing is stored any more."""
    notes = view.notes_by_id(stub.id for stub in stubs if not stub.is_turn)
    turns = view.turns_by_id(stub.id for stub in stubs if stub.is_turn)
    records = {(isinstance(record, TurnRecord), record.id): record for record in (*notes, *turns)}
    cuts: list[Cut] = []
    for stub in stubs:
        if (record := records.get((stub.is_turn, stub.id))) is None:
            continue
        if _is_founding(record) or stub.digest != _digest(text_of(record)):
            raise Conflict(
                "Something on the list has been reworded since, so nothing was erased.",
                "Ask for the list again.",
            )
        cuts.append(Cut(record, stub.spans, stub.payload))
    return cuts


def _is_founding(record: Record) -> bool:
    return isinstance(record, NoteRecord) and record.live and record.key == FOUNDING


def _kind(record: Record) -> Literal["note", "gist", "turn"]:
    return "turn" if isinstance(record, TurnRecord) else "gist" if record.gist else "note"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _stub(cut: Cut) -> Stub:
    record = cut.record
    return Stub(
        record.id, isinstance(record, TurnRecord), _digest(text_of(record)), [*cut.spans], cut.payload
    )


def _listed(cut: Cut) -> Listed:
    text, entry = text_of(cut.record), cut.record.entry()
    return Listed(
        id=cut.record.id,
        kind=_kind(cut.record),
        key=cut.record.key if isinstance(cut.record, NoteRecord) else None,
        tier=entry.tier,
        role=cut.record.role,
        at=entry.at,
        passages=[text[start:end] for start, end in cut.spans],
        whole=bool(cut.spans) and not without(text, cut.spans),
        tool_record=cut.payload,
    )
