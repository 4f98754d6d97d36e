"""The calls of `Memory` that reach many notes at once: forget, compact, import, export and undo."""

import os
from collections.abc import Iterable
from typing import IO

from bide.errors import InvalidRequest
from bide.memory import arguments
from bide.memory.compaction.planning import CompactionDiff, CompactionPolicy
from bide.memory.lifecycle import compact, forget, undo
from bide.memory.lifecycle.budget import bounded
from bide.memory.lifecycle.forget import ForgetPreview, Forgotten
from bide.memory.notes import Note
from bide.memory.proposals import Compactor
from bide.memory.store.scope import Scope
from bide.memory.transfer.report import ID_PREFIX, ImportReport, PastImport, Progress


class BulkCalls:
    _scope: Scope
    _compactor: Compactor | None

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
            from bide.memory.transfer.history import undo_import

            undo_import(self._scope, diff_id)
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
        from bide.memory.transfer.history import past_imports

        return past_imports(self._scope)

    def imported_notes(self, import_id: str) -> list[Note]:
        """The notes that an import brought and that undoing it would erase, the live ones first."""
        from bide.memory.transfer.history import imported_notes

        return imported_notes(self._scope, import_id)

    def export_to(self, target: str | os.PathLike[str] | IO[bytes] | IO[str], format: str = "bide") -> None:
        from bide.memory.transfer.exporter import export_to

        export_to(self._scope, target, format)


def _policy(policy: CompactionPolicy | None) -> CompactionPolicy | None:
    return None if policy is None else arguments.instance("policy", policy, CompactionPolicy)
