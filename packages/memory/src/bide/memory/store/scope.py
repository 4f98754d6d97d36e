"""A store, and the way into one scope of it."""

import logging
import os
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import cast
from weakref import WeakValueDictionary

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

from bide.clock import Clock, as_utc, let_others_pass
from bide.database import Database
from bide.errors import Conflict
from bide.memory.arguments import refusal
from bide.memory.notes import OnChange
from bide.memory.recall import Index
from bide.memory.store import tables
from bide.memory.store.indexes import Follower, Indexes
from bide.memory.store.records import Embeddings, new_id
from bide.memory.store.rewriting import Rewriter
from bide.memory.store.transaction import Transaction
from bide.memory.store.upgrading import upgrade
from bide.memory.store.view import TURN, View
from bide.text.secrets import IsPublic

Target = str | os.PathLike[str] | Database | None

SCOPES_WITH_WORK = sa.select(tables.scopes.c.scope).where(tables.scopes.c.due_at <= sa.bindparam("now"))
"""The scopes that `settle` may have something to do for by `now`. The rest have nothing."""


class Store:
    """What the scopes of one `Memory` share."""

    def __init__(
        self,
        target: Target,
        clock: Clock,
        first_settings: str,
        on_change: OnChange | None,
        is_transaction: IsPublic | None,
    ) -> None:
        if not isinstance(cast(object, target), str | os.PathLike | Database | None):
            raise refusal("The database", "a path or a URL", target)
        self._borrowed = isinstance(target, Database)
        self._database = target if isinstance(target, Database) else Database(target)
        self._closed = False
        self._clock = clock
        self._lock = threading.Lock()
        # Its thread starts with the first job.
        self._background = ThreadPoolExecutor(1, "bide-memory")
        self._settling: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()
        self.first_settings = first_settings
        """What a scope starts with."""
        self.on_change = on_change
        self.is_transaction = is_transaction
        self.indexes = Indexes()
        self.rewriter = Rewriter(self._database)
        self.leaving: dict[str, list[str]] = {}
        """By scope, the rest of a block of turns that `settle` has begun to condense, the next one last."""
        with ExitStack() as unless_opened:
            unless_opened.callback(self.close)
            self._open()
            unless_opened.pop_all()

    def _open(self) -> None:
        if self._borrowed:
            upgrade(self._database)
        elif self._database.in_memory:
            with self._database.write() as connection:
                for statement in _schema():
                    connection.exec_driver_sql(statement)
        else:
            self._database.check()
            upgrade(self._database)

    @property
    def database(self) -> Database:
        if self._closed:
            raise Conflict("This memory is closed.", "Open it again with Memory(...).")
        return self._database

    def now(self) -> datetime:
        return as_utc(self._clock(), "The clock's time")

    def settling(self, scope: str) -> AbstractContextManager[object]:
        """Keeps two threads from paying a compactor for the same turn. Correctness does not rest on it."""
        if self.database.writing:
            # Whoever holds it may be waiting for this very transaction.
            return nullcontext()
        with self._lock:
            return self._settling.setdefault(scope, threading.RLock())

    def in_background(self, job: Callable[[], bool]) -> Future[bool]:
        def logged() -> bool:
            try:
                return job()
            except Exception:
                logging.getLogger(__name__).exception("Memory could not settle. The turns will wait.")
                raise

        # A closed store refuses here, with its own error.
        _ = self.database
        return self._background.submit(logged)

    def names(self) -> list[str]:
        """The scopes that hold a note or a turn."""
        name = tables.scopes.c.scope
        holding = [sa.exists().where(table.c.scope == name) for table in (tables.notes, tables.turns)]
        with self.database.read() as connection:
            return list(connection.scalars(sa.select(name).where(sa.or_(*holding)).order_by(name)))

    def close(self) -> None:
        self._background.shutdown()
        self._closed = True
        self.indexes.discard()
        if not self._borrowed:
            self._database.close()


@dataclass(frozen=True, slots=True)
class Scope:
    store: Store
    name: str

    @contextmanager
    def read(self, *, single: bool = False) -> Generator[View]:
        with self.store.database.read(single=single) as connection:
            yield View(connection, self.name, self.store.first_settings)

    @contextmanager
    def search(self, *, with_bin: bool = False) -> Generator[tuple[View, Index]]:
        """A view, and an index that agrees with it."""
        with self.following(with_bin=with_bin) as (view, follower):
            yield view, follower.index

    @contextmanager
    def following(self, *, with_bin: bool = False) -> Generator[tuple[View, Follower]]:
        """A view, and what this process keeps of the scope, brought up to that view."""
        committed = not self.store.database.writing
        with (
            self.read() as view,
            self.store.indexes.current(view, with_bin=with_bin, committed=committed) as follower,
        ):
            yield view, follower

    @contextmanager
    def write(
        self, embeddings: Embeddings | None = None, *, checks_first: bool = False
    ) -> Generator[Transaction]:
        """All or nothing, also inside a caller's transaction that goes on after an error.

        That takes a savepoint, unless the block `checks_first` and refuses nothing once it has written.
        """
        let_others_pass()
        store = self.store
        nested = store.database.writing and not checks_first
        with store.database.write() as connection, connection.begin_nested() if nested else nullcontext():
            tx = Transaction(
                connection, self.name, store.first_settings, store.now(), embeddings or Embeddings()
            )
            yield tx
            tx.close()
            if tx.changes and store.on_change:
                store.on_change(self.name, tx.changes)
            if tx.has_erased:
                store.rewriter.owe()

    def is_public(self, digits: str) -> bool:
        """Whether 64 hex digits are a transaction of the caller's, or a hash that a tool has shown."""
        if self.store.is_transaction and self.store.is_transaction(digits):
            return True
        shown = sa.exists().where(TURN.scope == self.name, TURN.payload.icontains(digits))
        with self.read() as view:
            return view.run(sa.select(shown)).scalar_one()

    def erase(self) -> None:
        with self.store.database.write() as connection:
            # The scope's own row is first: deleting it waits for whoever holds its lock.
            for table in tables.ALL:
                connection.execute(sa.delete(table).where(table.c.scope == self.name))
            self.store.indexes.discard(self.name)
            self.store.leaving.pop(self.name, None)
            self.store.rewriter.owe()


@cache
def _schema() -> list[str]:
    """Compiled once, which is most of the cost of a store in memory."""
    statements = [CreateTable(table) for table in tables.ALL]
    statements += [CreateIndex(index) for table in tables.ALL for index in sorted(table.indexes, key=str)]
    return [str(statement.compile(dialect=sqlite.dialect())) for statement in statements]


def total_backlog(database: Database) -> int:
    """The turns of all scopes that compactors have yet to read."""
    return database.scalar(sa.select(sa.func.count()).select_from(tables.turns).where(sa.text(tables.UNREAD)))


def renew_epochs(database: Database) -> None:
    """Restored scopes count their revisions from the backup's, so what any process keeps of them is void."""
    database.execute(sa.update(tables.scopes).values(epoch=new_id()))
