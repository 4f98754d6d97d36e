"""Takes a presence's stimuli in order, each under a lease, and has a turn taken for it."""

import logging
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from bide.clock import Clock
from bide.database import Database, TransactionLost
from bide.errors import BideError, NotFound, StorageFailed, problem_from_error
from bide.work.bus import Bus
from bide.work.engine import Engine
from bide.work.inbox import PRESENCES_WAITING, Inbox, LeaseLost, Stimulus
from bide.work.lane import Due, Standby
from bide.work.metrics import Metrics
from bide.work.progress import OWN_FAULT, Interrupted, Progress

MAX_ATTEMPTS = 20
"""A message that keeps bringing the daemon down must not block the ones behind it for good."""
RETRY_SECONDS = 3
"""How soon a stimulus that a crash or a failing store left waiting is taken up again."""
CROWD = 8
STOP_SECONDS = 3
"""How long another worker gets to end a reply, before it is closed without what it had said."""

log = logging.getLogger(__name__)


def orders(stimulus_id: str) -> str:
    """The topic on which the worker that has a stimulus in hand can be reached."""
    return f"{stimulus_id} orders"


@dataclass
class Worker:
    database: Database
    inbox: Inbox
    bus: Bus
    metrics: Metrics
    clock: Clock
    take_turn: Callable[[Progress], object]
    """Answers the stimulus, and calls `close` in the write that stores the reply."""
    abandon: Callable[[Stimulus], object]
    """Calls `close` for one that has ended without a reply."""
    engine: Engine
    on_remembered: Callable[[str], object]
    running: dict[str, Progress] = field(default_factory=dict[str, Progress])
    """By presence."""
    _halted: bool = False

    def __post_init__(self) -> None:
        self.standby = Standby(self.bus, "turns")
        due = Due(
            PRESENCES_WAITING, RETRY_SECONDS, unless=lambda id: id in self.running or self.standby.ring(id)
        )
        self.lane = self.engine.lane("turns", self.drain, due)

    def submit(self, presence_id: str) -> None:
        """Has its waiting stimuli handled."""
        if not self.standby.ring(presence_id):
            self.lane(presence_id)

    def restart(self, presence_id: str) -> None:
        """Has the turn whose lease was revoked taken again."""
        self.lane(presence_id)
        self.standby.ring(presence_id)

    def drain(self, presence_id: str) -> None:
        """Handles all that waits. If the store fails, the rest stays waiting, for a later call."""
        try:
            with self.standby.attending(presence_id) as called:
                # Only the first claim may take a stimulus from another worker, since the lane has just given
                # the presence to this one. Otherwise a worker back from a pause and its successor would
                # take a turn from each other in circles.
                take_over, in_conversation = True, False
                while not self._halted:
                    stimulus, take_over = self.inbox.claim(presence_id, take_over=take_over), False
                    if stimulus:
                        in_conversation = in_conversation or stimulus.kind == "message"
                        # Both mean that the stimulus is no longer ours: its presence may have been deleted.
                        with self._in_progress(stimulus) as progress, suppress(LeaseLost, NotFound):
                            self._handle(progress)
                    more = bool(self.inbox.waiting(presence_id))
                    # What waits under an older lease needs a new call, which staying would hold up.
                    if not (stimulus and more) and not called(in_conversation and not more):
                        return
        except TransactionLost as error:
            # Nothing for the client to hear: after a pause, another worker is answering it by now.
            log.warning("A turn was put down, and is taken up again. %s", error)
        except StorageFailed as error:
            log.error("A message waits until the store works again. %s", error)
            delayed = StorageFailed(
                error.cause, f"{error.fix} Your message is kept, and will be answered then."
            )
            for id in self.inbox.waiting(presence_id):
                self.bus.publish(id, "error", problem_from_error(delayed))

    def stop(self, stimulus: Stimulus) -> None:
        """Ends its reply where it stands, or before it has begun."""
        progress = self.running.get(stimulus.presence_id)
        if progress and progress.stimulus.id == stimulus.id:
            progress.interrupt()
            return
        if stimulus.lease and self.bus.forward and self._stopped_elsewhere(stimulus):
            return
        try:
            self.abandon(replace(stimulus, status="stopped"))
        except LeaseLost:
            claimed = self.inbox.get(stimulus.presence_id, stimulus.id)
            if claimed and claimed.status == "waiting":
                self.stop(claimed)

    def close(self, stimulus: Stimulus) -> None:
        """Stores how it ended, in the caller's write. Raises `LeaseLost` if it is no longer this worker's."""

        def announce() -> None:
            self.bus.publish(stimulus.id, "closed")
            took = (self.clock() - stimulus.created_at).total_seconds()
            self.metrics.turn_seconds.labels(stimulus.kind, stimulus.status).observe(max(took, 0))
            self.on_remembered(stimulus.presence_id)

        self.inbox.close(stimulus)
        self.database.after_commit(announce)

    def halt(self) -> None:
        """Leaves the turns in progress waiting, for the next daemon to take up."""
        self._halted = True
        self.standby.end()
        for progress in [*self.running.values()]:
            progress.halt()

    def _stopped_elsewhere(self, stimulus: Stimulus) -> bool:
        closed = threading.Event()
        with self.bus.listening(stimulus.id, lambda type, _: type == "closed" and closed.set()):
            self.bus.publish(orders(stimulus.id), "stop")
            return closed.wait(STOP_SECONDS)

    @contextmanager
    def _in_progress(self, stimulus: Stimulus) -> Generator[Progress]:
        progress = self.running[stimulus.presence_id] = Progress(stimulus, self.bus)
        if self._halted:
            progress.halt()
        # A thread that wakes waits this long for one that computes. Python's 5 ms adds up along a reply, but
        # among many turns at once, switching more often costs a quarter of the throughput.
        sys.setswitchinterval(0.0002 if len(self.running) < CROWD else 0.005)
        try:
            with self.bus.listening(orders(stimulus.id), progress.obey):
                if stimulus.lease > 1:
                    self.bus.publish(orders(stimulus.id), "claimed", {"lease": stimulus.lease})
                yield progress
        finally:
            if self.running.get(stimulus.presence_id) is progress:
                del self.running[stimulus.presence_id]

    def _handle(self, progress: Progress) -> None:
        lease = progress.stimulus.lease
        try:
            if lease > MAX_ATTEMPTS:
                raise BideError(
                    f"The reply was cut off {MAX_ATTEMPTS} times.", "The daemon's log may say why."
                )
            if lease > 1:
                progress.reset()
            self.take_turn(progress)
            return
        except Interrupted:  # It stays waiting, for the next daemon or the worker that has taken over.
            return
        except (StorageFailed, LeaseLost):
            raise
        except BideError as error:
            progress.fail(error)
        except Exception:
            # Left waiting, it would be asked of the route again and again, to the same end.
            log.exception("A turn could not be begun or stored.")
            progress.fail(BideError(*OWN_FAULT))
        self.abandon(progress.stimulus)
