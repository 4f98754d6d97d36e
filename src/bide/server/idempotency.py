"""Requests that came with an idempotency key: what of it may be stored, who is at each, and how it ended."""

import base64
import hashlib
import hmac
import secrets
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec, TypeVar
from weakref import WeakSet

import sqlalchemy as sa
from pydantic_core import to_json

from bide.database import Moment, metadata, presence_column
from bide.errors import Conflict, InvalidRequest, Unavailable
from bide.runtime import Runtime
from bide.settings import lasting_secret
from bide.work.tables import workers

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

HEADER = "Idempotency-Key"
LONGEST_KEY = 255
KEPT = timedelta(hours=24)
MOST_STORED = 256 * 2**20
"""Bytes of sealed results. Past it the oldest are dropped, and their keys stay used."""

P = ParamSpec("P")
T = TypeVar("T")

requests = sa.Table(
    "bide_requests",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    presence_column(nullable=True, index=True),
    sa.Column("worker", sa.Text, nullable=False),
    sa.Column("attempt", sa.Text, nullable=False),
    sa.Column("atomic", sa.Boolean, nullable=False),
    sa.Column("wordless", sa.Boolean, nullable=False),
    sa.Column("erased", sa.Boolean, nullable=False),
    sa.Column("digest", sa.Text),
    sa.Column("status", sa.Integer),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("sealed", sa.Text),
)


@dataclass(frozen=True)
class Ticket:
    """One caller's use of one key. The key itself is stored nowhere, and the daemon's secret is in a file.

    So the database, or a copy of it, lets nobody open a result or try guesses against a digest.
    """

    id: str
    """Made without the secret, so that a daemon with another refuses a repeat, and does not pay twice."""
    _root: bytes = field(repr=False)

    def digest(self, *parts: object) -> str:
        """Tells one request from another."""
        return self._derived(f"digest {parts!a}").hex()

    def seal(self, content: bytes) -> str:
        return self._cipher().encrypt(zlib.compress(content, 1)).decode()

    def open(self, sealed: str) -> bytes:
        return zlib.decompress(self._cipher().decrypt(sealed))

    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet

        return Fernet(base64.urlsafe_b64encode(self._derived("seal")))

    def _derived(self, purpose: str) -> bytes:
        return hmac.digest(self._root, purpose.encode(), "sha256")


@dataclass(frozen=True)
class Result:
    status: int
    media_type: str
    body: bytes | None
    """None if it is too large to keep."""


@dataclass(kw_only=True)
class Attempt:
    """One arrival of a request."""

    results: "Results"
    ticket: Ticket
    presence_id: str | None
    status: int
    """Of its route, when that succeeds."""
    atomic: bool
    """Its effect and its result commit together, so one that left no result has not happened."""
    wordless: bool
    """Its result holds nothing that the owner could ask to have forgotten."""
    digest: Callable[[], str]
    """Of the request, once its body has been read."""
    token: str = field(default_factory=lambda: secrets.token_hex(8))


attempting: ContextVar[Attempt | None] = ContextVar("attempting", default=None)
"""The attempt that the running code belongs to."""
atomic_routes: WeakSet[Callable[..., object]] = WeakSet()


def atomic(route: Callable[P, T]) -> Callable[P, T]:
    """For a route that changes only the database, and asks no node, model or process.

    With an idempotency key it runs in one write with its result, so no crash leaves its outcome in doubt.
    """

    @wraps(route)
    def joined(*args: P.args, **kwargs: P.kwargs) -> T:
        return with_result(lambda: route(*args, **kwargs))

    return ends_atomically(joined)


def ends_atomically(route: Callable[P, T]) -> Callable[P, T]:
    """The same for a route that first does something slow. It makes all its changes in `with_result`."""
    atomic_routes.add(route)
    return route


def with_result(change: Callable[[], T]) -> T:
    attempt = attempting.get()
    return attempt.results.commit(attempt, change) if attempt else change()


@dataclass(frozen=True)
class Ended:
    """An earlier arrival that has its result."""

    digest: str
    status: int
    sealed: str | None

    def result(self, attempt: Attempt) -> Result:
        if attempt.digest() != self.digest:
            raise InvalidRequest(f"This {HEADER} was used for another request.", "Give each request its own.")
        if self.status == 204:
            return Result(204, "", b"")
        if self.sealed is None:
            raise Conflict(
                f"This request was answered with status {self.status}, and that answer is no longer kept.",
                "It was not carried out again. Read the present state instead.",
            )
        media_type, _, body = attempt.ticket.open(self.sealed).partition(b"\n")
        return Result(self.status, media_type.decode(), body)


class Results:
    def __init__(self, runtime: Runtime) -> None:
        self._clock = runtime.clock
        self._worker_id = runtime.worker_id
        self._database = runtime.database
        self._secret = lasting_secret(runtime.home.secrets / "requests.key", secrets.token_urlsafe)
        self.running: set[str] = set()
        """The tokens of this worker's attempts."""
        runtime.on_forget.append(lambda presence, _: self.erase(presence.id))
        runtime.on_tend.append(self.tend)

    def ticket(self, caller_id: str, key: str) -> Ticket:
        if not 1 <= len(key) <= LONGEST_KEY:
            raise InvalidRequest(
                f"An {HEADER} has 1 to {LONGEST_KEY} characters.", "Use a random one, such as a UUID."
            )
        use = f"{caller_id} {key}".encode()
        return Ticket(hashlib.sha256(use).hexdigest()[:32], hmac.digest(self._secret.encode(), use, "sha256"))

    def claim(self, attempt: Attempt) -> Ended | bool:
        """True if it is this attempt's to carry out, and False while another is at it."""
        mine = requests.c.id == attempt.ticket.id
        # Judged before the row is read: an attempt that ends in between has stored its result by then.
        holder = self._database.row(sa.select(requests.c.worker, requests.c.attempt).where(mine))
        gone = holder.attempt if holder and not self._lives(holder.worker, holder.attempt) else None
        row = self._database.row(requests.select().where(mine))
        if row is None:
            return self._take(attempt, replacing=None)
        if row.created_at <= self._clock() - KEPT:
            return self._take(attempt, replacing=requests.c.attempt == row.attempt)
        if row.status is not None:
            return Ended(row.digest, row.status, row.sealed)
        if row.attempt != gone:
            return False
        if row.atomic:
            return self._take(attempt, replacing=(requests.c.attempt == gone) & requests.c.status.is_(None))
        raise cut_off()

    def finish(self, attempt: Attempt, result: Result) -> bool:
        """Joins the caller's write. False if the attempt has its result already, or was taken over."""
        sealed = None
        if result.body is not None and result.status != 204:
            sealed = attempt.ticket.seal(b"%s\n%s" % (result.media_type.encode(), result.body))
        update = requests.update().values(
            digest=attempt.digest(),
            status=result.status,
            sealed=sa.case((requests.c.erased, None), else_=sa.literal(sealed, sa.Text)),
            size=len(sealed or ""),
        )
        return bool(self._database.execute(update.where(_held(attempt))))

    def commit(self, attempt: Attempt, work: Callable[[], T]) -> T:
        """Stores what `work` returns along with what it changes, or neither."""
        with self._database.write():
            value = work()
            if not self.finish(attempt, Result(attempt.status, "application/json", to_json(value))):
                raise Unavailable("Another worker has taken this request over.", "Send it again as it is.")
        return value

    def release(self, attempt: Attempt) -> None:
        """Frees the key of an attempt that changed nothing."""
        self._database.execute(requests.delete().where(_held(attempt)))

    def erase(self, presence_id: str) -> None:
        """Drops the results that may quote a presence's memory, also those that are still being made."""
        quoting = requests.update().where(
            requests.c.presence_id == presence_id, ~requests.c.wordless, ~requests.c.erased
        )
        if own := attempting.get():
            quoting = quoting.where(requests.c.id != own.ticket.id)
        self._database.execute(quoting.values(erased=True, sealed=None, size=0))

    def tend(self) -> None:
        newer = sa.func.sum(requests.c.size).over(order_by=requests.c.created_at.desc(), rows=(None, 0))
        sizes = sa.select(requests.c.id, newer.label("total")).where(requests.c.size > 0).subquery()
        excess = requests.c.id.in_(sa.select(sizes.c.id).where(sizes.c.total > MOST_STORED))
        with self._database.write() as connection:
            connection.execute(requests.delete().where(requests.c.created_at <= self._clock() - KEPT))
            connection.execute(requests.update().where(excess).values(erased=True, sealed=None, size=0))

    def _take(self, attempt: Attempt, *, replacing: sa.ColumnElement[bool] | None) -> bool:
        insert = self._database.insert(requests).values(
            id=attempt.ticket.id,
            presence_id=attempt.presence_id,
            worker=self._worker_id,
            attempt=attempt.token,
            atomic=attempt.atomic,
            wordless=attempt.wordless,
            erased=False,
            size=0,
            created_at=self._clock(),
        )
        with self._database.write() as connection:
            if replacing is not None:
                connection.execute(requests.delete().where(requests.c.id == attempt.ticket.id, replacing))
            return bool(connection.execute(insert.on_conflict_do_nothing().returning(requests.c.id)).all())

    def _lives(self, worker: str, token: str) -> bool:
        if worker == self._worker_id:
            return token in self.running
        if self._database.is_sqlite:
            return False
        return self._database.scalar(sa.select(workers.c.id).where(workers.c.id == worker)) is not None


def cut_off() -> Conflict:
    return Conflict(
        f"The first request with this {HEADER} was cut off, and may or may not have taken effect.",
        "Look whether it did, and if not, send it again with a new key.",
    )


def _held(attempt: Attempt) -> sa.ColumnElement[bool]:
    return sa.and_(
        requests.c.id == attempt.ticket.id, requests.c.attempt == attempt.token, requests.c.status.is_(None)
    )
