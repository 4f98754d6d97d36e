"""`Memory`: a store, its scopes, their settings, and their notes. The calls around a turn are in its base.

Each call checks the caller's arguments, and hands them to the part that does the work.
"""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import IO, Any, Self

from bide.clock import Clock, utc_now
from bide.errors import InvalidRequest
from bide.memory import arguments
from bide.memory.browse import MemoryStats, always_given, stats_of
from bide.memory.compaction.planning import CompactionDiff, CompactionPolicy
from bide.memory.embedder import embedder_error
from bide.memory.lifecycle import compact, edit, forget, tiers, undo
from bide.memory.lifecycle.age import Losses, losses_of
from bide.memory.lifecycle.budget import bounded, change_note, embedded_ahead
from bide.memory.lifecycle.forget import ForgetPreview, Forgotten
from bide.memory.notes import OWNER, MemoryType, Note, OnChange, Tier
from bide.memory.proposals import Compactor
from bide.memory.settings import MemorySettings, settings_text
from bide.memory.store.records import FOUNDING, Embeddings, NoteRecord, Pin, new_id
from bide.memory.store.scope import Scope, Store, Target
from bide.memory.store.transaction import Transaction
from bide.memory.store.view import NOTE
from bide.memory.transfer import ID_PREFIX, ImportReport, PastImport, Progress, history
from bide.memory.turn_calls import TurnCalls
from bide.text.secrets import IsPublic

DEFAULT_SCOPE = "default"


class Memory(TurnCalls):
    """One owner's memory, in a SQLite file, at a database URL, or (with neither) in this process alone.

    It is thread-safe, and several processes may open one store. Wherever a method takes a key, a note's id
    will do. Given a `Database`, it joins the calling thread's open write, and never closes it.
    """

    def __init__(
        self,
        database: Target = None,
        *,
        settings: MemorySettings | None = None,
        clock: Clock = utc_now,
        compactor: Compactor | None = None,
        on_change: OnChange | None = None,
        is_transaction: IsPublic | None = None,
    ) -> None:
        first_settings = settings_text(MemorySettings() if settings is None else settings)
        self._compactor = arguments.compactor(compactor)
        self._scope = Scope(Store(database, clock, first_settings, on_change, is_transaction), DEFAULT_SCOPE)
        self._is_root = True
        if settings is not None:
            self.configure(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store for all of its scopes. On what `scope` gave, it only frees that scope's index."""
        if self._is_root:
            self._scope.store.close()
        else:
            self._scope.store.indexes.discard(self.name)

    @property
    def name(self) -> str:
        """The scope's."""
        return self._scope.name

    def scope(self, name: str, compactor: Compactor | None = None) -> Self:
        """Another owner's memory in the same store. Without a compactor of its own it uses this one's."""
        other = copy.copy(self)
        other._scope = Scope(self._scope.store, arguments.filled("The scope's name", name))
        other._compactor = arguments.compactor(compactor) or self._compactor
        other._is_root = False
        return other

    def scopes(self) -> list[str]:
        """The names of those that hold anything."""
        return self._scope.store.names()

    def erase(self) -> None:
        """Deletes everything in this scope, its settings and standing instructions included."""
        self._scope.erase()

    def wipe(self) -> None:
        """Deletes the notes and the bin's notes. Turns and standing instructions stay."""
        with self._scope.write() as tx:
            edit.wipe(tx)

    @property
    def settings(self) -> MemorySettings:
        with self._scope.read(single=True) as view:
            return copy.deepcopy(view.settings)

    def configure(self, settings: MemorySettings) -> None:
        """Stores the scope's settings. A smaller budget and a new `fade_days` apply at once."""
        text = settings_text(settings)
        with bounded(self._scope) as tx:
            edit.configure(tx, text)

    def preview_settings(self, settings: MemorySettings) -> Losses:
        """What `configure` would fade or erase at once. It changes nothing."""
        return losses_of(self._scope, settings_text(settings))

    def stats(self) -> MemoryStats:
        error = embedder_error()
        with self._scope.read() as view:
            return stats_of(view, error)

    def add(
        self,
        content: str,
        memory_type: MemoryType | str = MemoryType.SEMANTIC,
        importance: float = 0.5,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        key: str | None = None,
        at: datetime | None = None,
        *,
        origin: str = OWNER,
        pinned: bool = False,
        resolve: bool = False,
        turn_id: str | None = None,
    ) -> Note:
        """Stores a steady note, or a deliberate pin. With a key it replaces that key's note.

        With `resolve` it is read like a message, and may repeat, replace or be linked to other notes.
        """
        given = content, memory_type, importance, tags, metadata, key, at
        return self.prepare_add(*given, origin=origin, pinned=pinned, resolve=resolve, turn_id=turn_id)()

    def prepare_add(
        self,
        content: str,
        memory_type: MemoryType | str = MemoryType.SEMANTIC,
        importance: float = 0.5,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        key: str | None = None,
        at: datetime | None = None,
        *,
        origin: str = OWNER,
        pinned: bool = False,
        resolve: bool = False,
        turn_id: str | None = None,
    ) -> Callable[[], Note]:
        """Does the slow part of `add`, and returns the rest, to be called inside a write of the caller's."""
        note = replace(
            self._drafted(content, "note", at),
            memory_type=arguments.member("memory_type", memory_type, MemoryType),
            importance=float(arguments.number("importance", importance, 0, 1)),
            tags=[] if tags is None else arguments.labels("tags", tags),
            metadata={} if metadata is None else arguments.metadata(metadata),
            origin=arguments.label("origin", origin),
            sources=[] if turn_id is None else [arguments.filled("turn_id", turn_id)],
        )
        if key is not None:
            note = replace(note, key=arguments.label("key", key))
        if pinned and note.origin != OWNER:
            raise InvalidRequest("Only the owner's words can be pinned.", "Leave out pinned or origin.")
        note = tiers.pinned(note, Pin.ASKED) if pinned else note
        proposals = edit.proposals_for(self._scope, note) if resolve else ()
        undated, keyed = at is None, key is not None
        change = partial(edit.add_resolved, note=note, proposals=proposals, undated=undated, keyed=keyed)
        embeddings = Embeddings([note.entry()])
        return lambda: change_note(self._scope, change, embeddings).public()

    def add_standing(self, text: str, founding: bool = False) -> Note:
        """An instruction for every window. The founding one can be edited, but never forgotten."""
        note = replace(
            self._drafted(text, "standing", None),
            tier=Tier.STANDING,
            memory_type=MemoryType.OPERATIONAL,
            importance=1.0,
            unmatched=False,
        )
        return self._change(
            lambda tx: edit.add_standing(tx, replace(note, key=FOUNDING) if founding else note)
        )

    def remove_standing(self, key: str) -> Note:
        """Moves it to the bin. Unlike `forget`, it leaves alone the turns that speak of the same thing."""
        return self._change(lambda tx: edit.remove_standing(tx, arguments.key(key)))

    def notes(self, tier: Tier | str | None = None) -> list[Note]:
        """The live notes, or one tier's: oldest first, facts before gists. "faded" lists the bin."""
        wanted = None if tier is None else arguments.member("tier", tier, Tier)
        with self._scope.read() as view:
            return view.public_notes(NOTE.tier == wanted.value if wanted else NOTE.tier != Tier.FADED.value)

    def always_remembered(self) -> list[Note]:
        """The notes for every window, oldest first. Their `updated_at` is when they were last stated."""
        with self._scope.read() as view:
            return always_given(view)

    def get(self, key: str) -> Note:
        """The key's live note, or the one that faded from it. Raises `NotFound` if there is neither."""
        with self._scope.read() as view:
            return edit.find(view, arguments.key(key)).public()

    def history(self, key: str) -> list[Note]:
        """Every value that it has had, oldest first, and the live one last."""
        with self._scope.read() as view:
            return [note.public() for note in edit.history(view, arguments.key(key))]

    def edit(self, key: str, content: str) -> Note:
        text = self._content(content)
        return self._change(lambda tx: edit.edit(tx, arguments.key(key), text), text)

    def revise(self, key: str, content: str | None, turn_id: str, span: str = "") -> Note:
        """Corrects a note, or without `content` retracts it, as a change that `undo_turn` takes back."""
        text, turn_id = content and self._content(content), arguments.filled("turn_id", turn_id)
        return self._change(lambda tx: edit.revise(tx, arguments.key(key), text or None, turn_id, span), text)

    def pin(self, key: str) -> Note:
        return self._change(lambda tx: edit.pin(tx, arguments.key(key)))

    def unpin(self, key: str) -> Note:
        return self._change(lambda tx: edit.unpin(tx, arguments.key(key)))

    def keep(self, key: str, needed_by: str) -> Note:
        """Protects the note, and the values that replace it, from fading and compaction until `release`."""
        return self._change(lambda tx: edit.keep(tx, arguments.key(key), needed_by))

    def release(self, needed_by: str) -> None:
        """Ends every `keep` under this name."""
        with self._scope.write() as tx:
            edit.release(tx, needed_by)

    def restore(self, key: str) -> Note:
        """Takes a note out of the bin. Name a replaced value by its id, and it replaces the current one."""
        return self._change(lambda tx: edit.restore(tx, arguments.key(key)))

    def forget(self, key: str) -> Forgotten:
        """Erases the note, its history, and what turns and gists hold of its value. There is no undo.

        Given a turn's id, it erases the turn, its reply, and the notes that no other turn states.
        """
        with bounded(self._scope) as tx:
            return forget.forget(tx, arguments.key(key))

    def preview_forget(self, keys: str | Iterable[str] = (), *, subject: str | None = None) -> ForgetPreview:
        """Lists what forgetting these notes or turns, or all about a subject, would erase."""
        wanted = [arguments.key(keys)] if isinstance(keys, str) else arguments.strings("keys", keys)
        subject = "" if subject is None else arguments.label("subject", subject)
        if not (wanted or subject):
            raise InvalidRequest("Nothing was named to forget.", "Give a note's key or a subject.")
        with self._scope.read() as view:
            return forget.preview(view, wanted, subject)

    def apply_forget(self, ticket: str, also: Iterable[str] = ()) -> Forgotten:
        """Erases what a preview listed, and no more. Raises `Conflict` if any of that was reworded since.

        `also` takes the ids that were chosen from its `sharing`, and those of turns that came after it.
        """
        ticket, also = arguments.instance("ticket", ticket, str), arguments.strings("also", also)
        with bounded(self._scope) as tx:
            return forget.apply(tx, ticket, also)

    def preview_compaction(
        self, policy: CompactionPolicy | None = None, *, save: bool = False
    ) -> CompactionDiff:
        """What `compact` would do, by this policy or the scope's own. It changes no note.

        With `save`, any process can later pass its id to `apply`.
        """
        now = self._scope.store.now()
        with self._scope.read() as view:
            policy = _policy(policy) or view.settings.policy
            diff = compact.preview(view, policy, now)
        if save:
            with self._scope.write() as tx:
                compact.save_preview(tx, diff, policy, now)
        return diff

    def compact(self, policy: CompactionPolicy | None = None) -> CompactionDiff:
        # Planned before the lock is taken, so that other writers wait only for the changes.
        diff = self.preview_compaction(policy)
        with bounded(self._scope) as tx:
            if compact.is_stale(tx, diff):
                diff = compact.preview(tx, policy, tx.now)
            compact.apply_previewed(tx, diff)
        return diff

    def apply(self, diff: CompactionDiff | str) -> CompactionDiff:
        """Applies a preview, or a saved one by its id. Raises `Conflict` if memory has changed since."""
        if isinstance(diff, str):
            with self._scope.read() as view:
                diff = compact.load_preview(view, arguments.filled("The id", diff))
        arguments.instance("diff", diff, CompactionDiff)
        with bounded(self._scope) as tx:
            compact.apply_previewed(tx, diff)
        return diff

    def undo(self, diff_id: str) -> None:
        """Reverses a compaction, for `bin_days` after it, or an import."""
        if arguments.filled("The id", diff_id).startswith(ID_PREFIX):
            history.undo_import(self._scope, diff_id)
            return
        with bounded(self._scope) as tx:
            undo.undo_compaction(tx, diff_id)

    def undo_turn(self, turn_id: str) -> None:
        """Moves the notes that this turn made to the bin, and puts back those that it changed."""
        with bounded(self._scope) as tx:
            undo.undo_turn(tx, arguments.filled("The id", turn_id))

    def import_from(
        self,
        path: str | os.PathLike[str],
        *,
        preview: bool = False,
        user: str | None = None,
        on_progress: Progress | None = None,
        embedded: bool = True,
        standing: bool = True,
    ) -> ImportReport:
        """Imports a file, a folder or a zip. Its report's id can be passed to `undo`.

        Only with `embedded=False` are chats read by this memory's own compactor, which may cost tokens.
        """
        from bide.memory.transfer.importer import import_from

        return import_from(
            self._scope,
            path,
            preview=preview,
            user=user,
            on_progress=on_progress,
            compactor=None if embedded else self._compactor,
            standing=standing,
        )

    def past_imports(self) -> list[PastImport]:
        """Those that can be undone, the latest first."""
        return history.past_imports(self._scope)

    def imported_notes(self, import_id: str) -> list[Note]:
        """The notes that an import brought and that undoing it would erase, the live ones first."""
        return history.imported_notes(self._scope, import_id)

    def export_to(self, target: str | os.PathLike[str] | IO[bytes] | IO[str], format: str = "bide") -> None:
        from bide.memory.transfer.exporter import export_to

        export_to(self._scope, target, format)

    def _content(self, content: str) -> str:
        masked = arguments.text("The note's content", content, arguments.LONGEST_NOTE, self._scope.is_public)
        return masked.text.strip()

    def _drafted(self, content: str, kind: str, at: datetime | None) -> NoteRecord:
        id, now = new_id(), self._scope.store.now()
        said_at = now if at is None else arguments.moment("at", at)
        return NoteRecord(
            id=id,
            key=f"{kind}:{id[:12]}",
            content=self._content(content),
            tier=Tier.STEADY,
            created_at=said_at,
            updated_at=said_at,
            said_at=said_at,
            timer_from=now,
        )

    def _change(self, change: Callable[[Transaction], NoteRecord], text: str | None = None) -> Note:
        return change_note(self._scope, change, embedded_ahead(self._scope, text)).public()


def _policy(policy: CompactionPolicy | None) -> CompactionPolicy | None:
    return None if policy is None else arguments.instance("policy", policy, CompactionPolicy)
