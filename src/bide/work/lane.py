"""A lane is one kind of durable work, on a DBOS queue that runs one workflow at a time for each key.

A workflow carries its key and nothing else. What it is to do, and has done so far, is in bide's own tables,
where `forget` and backups reach it. So a lost workflow loses nothing: its rows are still due, and the
engine's sweep queues it again. With a `Standby`, a workflow that is done waits a while for more.
"""

import contextvars
import logging
import random
import threading
import time
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from dbos import DBOS, SetEnqueueOptions, SetWorkflowID, WorkflowStatus
from dbos import error as engine_errors
from sqlalchemy.exc import DBAPIError

from bide.errors import BideError, Unavailable
from bide.work.bus import Bus

EngineStopped = engine_errors.DBOSException
STRANDED_SECONDS = 2
POLL_SECONDS = 60
"""Whatever queues work also wakes its queue, so DBOS's own polls are only a last resort."""
MOST_IN_A_SWEEP = 200
"""The other due keys wait for the next sweep, so that no lane holds up the rest."""
STAY_SECONDS = 30
MOST_STAYING = 256
"""Presences with which a lane stays at once. Each takes a thread."""
_WAKE_AFTER = (0.005, 0.02, 0.08, 0.3, 1)
_UNLISTED = ""
"""Stands for workflows that may be waiting, and whose ids are not known."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Due:
    """Tells the sweep which keys of a lane have work."""

    keys: sa.Select[Any] | sa.CompoundSelect[Any]
    """Selects one column of text. It may use the parameter `now`."""
    every: float
    """Seconds between two looks, which is also how soon unfinished work is tried again."""
    unless: Callable[[str], bool] = lambda _key: False


class Lane:
    """Call it with a key to have the lane's work done for that key, by whichever worker is free."""

    def __init__(
        self, name: str, work: Callable[[str], object], concurrency: int | None, on_wanted: Callable[[], None]
    ) -> None:
        self.name = name
        self.running: list[str | None] = []
        """Workflow ids. One that was taken away and came back may be there twice."""
        self.queue = f"bide_{name}"
        self._concurrency = concurrency
        self._on_wanted = on_wanted
        self._wanted: set[str] = set()
        self._waiting: set[str | None] = set()
        """The ids of workflows that have not begun. Without any, the queue is not made to poll."""
        self._idle_since: dict[str, float] = {}
        self._to_wake = threading.Event()
        self._stopped = False

        # A limit on attempts belongs with the work, where running out can be explained to the owner.
        @DBOS.workflow(name=self.queue, max_recovery_attempts=None)
        def workflow(key: str) -> None:
            self.running.append(id := DBOS.workflow_id)
            self._waiting.discard(id)
            try:
                # DBOS would store the words of an exception that reached it.
                with logging_failure(f"Work in the lane {name}"):
                    if not self._stopped:
                        # In the workflow's own context, what the work queues would be steps to replay.
                        contextvars.Context().run(work, key)
            finally:
                self.running.remove(id)
                self._to_wake.set()

        self._workflow = workflow

    def __call__(self, key: str) -> None:
        """The work itself is stored elsewhere, so a failure here only delays it."""
        self._enqueue(key, deduplicate=False)
        # Another worker may be just about to let go of the key.
        self._to_wake.set()

    def soon(self, key: str) -> None:
        """Leaves the queueing to the sweep's thread. Calls that come close together make one run."""
        self._wanted.add(key)
        self._on_wanted()

    def ensure(self, due: Collection[str]) -> None:
        """Queues each due key that no worker has queued or in hand, and those that `soon` was given."""
        wanted = {self._wanted.pop() for _ in range(len(self._wanted))}
        if not due and not wanted:
            return
        known = self._waiting - {_UNLISTED}
        found = DBOS.list_queued_workflows(queue_name=self.queue, load_input=False, load_output=False)
        waiting = {each.workflow_id: each.queue_partition_key for each in found if each.status == "ENQUEUED"}
        self._waiting.difference_update(known - waiting.keys())
        self._waiting.update(waiting)
        dropped = self._drop_stranded(found)
        taken = {each.queue_partition_key for each in found if each.workflow_id not in dropped}
        # A workflow that has begun may already have looked for its work, so it does not count for `soon`.
        for key in wanted - {*waiting.values()}:
            self._enqueue(key, deduplicate=False)
        missing = [*{*due} - wanted - taken]
        # By chance, so that keys which stay due for long cannot crowd out the same others every time.
        for key in random.sample(missing, min(len(missing), MOST_IN_A_SWEEP)):
            self._enqueue(key, deduplicate=True)
        if waiting:
            DBOS.wake_queue(self.queue)

    def wake(self) -> None:
        """Has the queue look for what an earlier daemon or another worker has left."""
        self._waiting.add(_UNLISTED)
        self._to_wake.set()

    def start(self) -> None:
        DBOS.register_queue(
            self.queue,
            partition_concurrency=1,
            worker_concurrency=self._concurrency,
            polling_interval_sec=POLL_SECONDS,
            on_conflict="always_update",
        )
        threading.Thread(target=self._keep_waking, name="lane", daemon=True).start()

    def stop(self) -> None:
        """From now on its workflows end at once. Their work stays due, for another worker."""
        self._stopped = True
        self._to_wake.set()

    def _enqueue(self, key: str, *, deduplicate: bool) -> None:
        """Every worker's sweep finds the same keys due, and `deduplicate` lets one of them queue each."""
        # SQLite before 3.42 orders a queue by id within each second.
        id = f"{time.time_ns():x}-{uuid4().hex[:8]}"
        options = SetEnqueueOptions(queue_partition_key=key, deduplication_id=key if deduplicate else None)
        self._waiting.add(id)
        try:
            with SetWorkflowID(id), options:
                DBOS.enqueue_workflow(self.queue, self._workflow, key)
            DBOS.wake_queue(self.queue)
        except engine_errors.DBOSQueueDeduplicatedError:
            self._waiting.discard(id)
        except (DBAPIError, EngineStopped):
            self._waiting.discard(id)
            if not self._stopped:
                log.exception("The engine could not queue work.")

    def _drop_stranded(self, found: Sequence[WorkflowStatus]) -> list[str]:
        """One whose end could not be recorded, as on a full disk, would hold up its key until a restart."""
        now = time.monotonic()
        ours = (w.workflow_id for w in found if w.status == "PENDING" and w.executor_id == DBOS.executor_id)
        idle = self._idle_since = {id: self._idle_since.get(id, now) for id in ours if id not in self.running}
        if stranded := [id for id, since in idle.items() if now - since > STRANDED_SECONDS]:
            DBOS.delete_workflows(stranded)
        return stranded

    def _keep_waking(self) -> None:
        """Wakes the queue several times, since DBOS records a workflow's end a moment late."""
        with suppress(EngineStopped):
            while self._to_wake.wait() and not self._stopped:
                self._to_wake.clear()
                for pause in _WAKE_AFTER:
                    again = self._to_wake.wait(pause)
                    if self._waiting and not self._stopped:
                        DBOS.wake_queue(self.queue)
                    if again:
                        break
                else:
                    self._waiting.discard(_UNLISTED)


class Standby:
    """Lets a lane's work stay with a presence for a while, since a conversation tends to go on.

    The next message then needs no round through the queue, which costs a quarter of a turn's time, and finds
    its recall index in the same process.
    """

    def __init__(self, bus: Bus, lane: str) -> None:
        self._bus = bus
        self._topic = f"{lane} bell of {{}}".format
        self._bells: dict[str, threading.Event] = {}
        self._lock = threading.Lock()
        self._ended = False

    def ring_here(self, key: str) -> bool:
        """True if this process attends to the key, and will look at its work again."""
        with self._lock:
            if bell := self._bells.get(key):
                bell.set()
            return bell is not None

    def ring(self, key: str) -> bool:
        """Like `ring_here`, and otherwise tells any other worker that attends to it."""
        if not (here := self.ring_here(key)):
            self._bus.publish(self._topic(key), "ring")
        return here

    def ring_all(self) -> None:
        with self._lock:
            for bell in self._bells.values():
                bell.set()

    def end(self) -> None:
        self._ended = True
        self.ring_all()

    @contextmanager
    def attending(self, key: str) -> Generator[Callable[[bool], bool]]:
        """Gives `called(stay)`, which says whether there was a ring. After a no, rings go unanswered."""
        bell = threading.Event()

        def leave() -> None:
            if self._bells.get(key) is bell:
                del self._bells[key]

        def called(stay: bool) -> bool:
            if stay and not self._ended and len(self._bells) <= MOST_STAYING:
                bell.wait(STAY_SECONDS)
            with self._lock:
                if not (rung := bell.is_set()):
                    leave()
                bell.clear()
            return rung

        with self._lock:
            self._bells[key] = bell
        try:
            with self._bus.listening(self._topic(key), lambda _type, _data: bell.set()):
                yield called
        finally:
            with self._lock:
                leave()


@contextmanager
def logging_failure(what: str) -> Generator[None]:
    """Nobody waits for this work, so its failure can only be logged. It stays due for the next sweep."""
    try:
        yield
    except Unavailable:
        pass
    except BideError as error:
        log.warning("%s is put off. %s", what, error)
    except Exception:
        log.exception("%s failed.", what)
