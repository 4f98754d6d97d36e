"""Takes a presence's stimuli in order, has each thought through, and remembers how it ended."""

import logging
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from bide.clock import Clock
from bide.database import Database, TransactionLost
from bide.errors import BideError, NotFound, StorageFailed, problem_from_error
from bide.loop.mind import Mind
from bide.loop.rounds import to_payload
from bide.loop.think import Thinking
from bide.loop.tools import offered
from bide.presence.models import Models
from bide.routes import Route
from bide.work.bus import Bus
from bide.work.engine import Engine
from bide.work.inbox import Inbox, LeaseLost, Status, Stimulus
from bide.work.journal import Journal
from bide.work.metrics import Metrics
from bide.work.progress import Interrupted, Progress
from bide.work.standby import Standby

MAX_ATTEMPTS = 20
"""A message that keeps bringing the daemon down must not block the ones behind it for good."""
CROWD = 8
STOP_SECONDS = 3
"""How long another worker gets to end a reply, before it is closed without what it had said."""
_OWN_FAULT = ("The reply failed on a fault in bide itself.", "The daemon's log has the details.")

log = logging.getLogger(__name__)


def orders(stimulus_id: str) -> str:
    """The topic on which the worker that has a stimulus in hand can be reached."""
    return f"{stimulus_id} orders"


@dataclass
class Worker:
    database: Database
    inbox: Inbox
    bus: Bus
    standby: Standby
    models: Models
    metrics: Metrics
    clock: Clock
    mind: Callable[[str], Mind]
    engine: Engine
    on_remembered: Callable[[str], object]
    running: dict[str, Progress] = field(default_factory=dict[str, Progress])
    """By presence."""
    _limits: dict[Route, int] = field(default_factory=dict[Route, int])
    _halted: bool = False

    def __post_init__(self) -> None:
        self.lane = self.engine.lane("turns", self.drain, poll_seconds=1)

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
                # The engine vouches for this call only as it starts. Were later claims to take over too, a
                # worker back from a pause and its successor would take a turn from each other in circles.
                take_over, in_conversation = True, False
                while not self._halted:
                    stimulus, take_over = self.inbox.claim(presence_id, take_over=take_over), False
                    if stimulus is None:
                        # What waits under an older lease needs a new call, which staying would hold up.
                        if not called(in_conversation and not self.inbox.waiting(presence_id)):
                            return
                        continue
                    in_conversation = in_conversation or stimulus.kind == "message"
                    # Both mean that the stimulus is no longer ours: its presence may have been deleted.
                    with self._in_progress(stimulus) as progress, suppress(LeaseLost, NotFound):
                        self._handle(stimulus, progress)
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
            self._remember(replace(stimulus, status="stopped"))
        except LeaseLost:
            claimed = self.inbox.get(stimulus.presence_id, stimulus.id)
            if claimed and claimed.status == "waiting":
                self.stop(claimed)

    def halt(self) -> None:
        """Leaves the turns in progress waiting, for the next daemon to take up."""
        self._halted = True
        self.standby.end()
        for progress in [*self.running.values()]:
            progress.interrupt()

    def _stopped_elsewhere(self, stimulus: Stimulus) -> bool:
        closed = threading.Event()
        with self.bus.listening(stimulus.id, lambda type, _: type == "closed" and closed.set()):
            self.bus.publish(orders(stimulus.id), "stop")
            return closed.wait(STOP_SECONDS)

    @contextmanager
    def _in_progress(self, stimulus: Stimulus) -> Generator[Progress]:
        progress = self.running[stimulus.presence_id] = Progress(stimulus, self.bus)
        if self._halted:
            progress.interrupt()
        # A thread that wakes waits this long for one that computes. Python's 5 ms adds up along a reply, but
        # among many turns at once, switching more often costs a quarter of the throughput.
        sys.setswitchinterval(0.001 if len(self.running) < CROWD else 0.005)
        try:
            with self.bus.listening(orders(stimulus.id), progress.obey):
                if stimulus.lease > 1:
                    self.bus.publish(orders(stimulus.id), "claimed", {"lease": stimulus.lease})
                yield progress
        finally:
            if self.running.get(stimulus.presence_id) is progress:
                del self.running[stimulus.presence_id]

    def _handle(self, stimulus: Stimulus, progress: Progress) -> None:
        thinking: Thinking | None = None
        status: Status = "answered"
        failure: BideError | None = None
        try:
            thinking = self._thinking(stimulus, progress)
            thinking.run()
        except Interrupted:
            if self._halted or progress.superseded:
                return
            status = "stopped"
        except (StorageFailed, LeaseLost):
            raise
        except BideError as error:
            failure = error
        except Exception:
            # Left waiting, a message that hits a bug would block the thread behind it.
            log.exception("A turn failed.")
            failure = BideError(*_OWN_FAULT)
        try:
            self._remember(
                _failed(progress, failure) if failure else replace(stimulus, status=status), thinking
            )
        except (StorageFailed, LeaseLost, NotFound):
            raise
        except Exception:
            # Left waiting, it would be asked of the route again and again, to the same end.
            log.exception("A reply could not be stored.")
            self._remember(_failed(progress, BideError(*_OWN_FAULT)))

    def _thinking(self, stimulus: Stimulus, progress: Progress) -> Thinking:
        if stimulus.lease > MAX_ATTEMPTS:
            raise BideError(f"The reply was cut off {MAX_ATTEMPTS} times.", "The daemon's log may say why.")
        if stimulus.lease > 1:
            progress.reset()
        mind = self.mind(stimulus.presence_id)
        occasion, cue = mind.perceive(stimulus)
        tools = offered(mind.tools(occasion), occasion, cue.text)
        journal = Journal(self.database, stimulus, progress.scrub)
        return Thinking(mind, occasion, cue, tools, self.models, journal, progress, self.clock, self._limits)

    def _remember(self, stimulus: Stimulus, thinking: Thinking | None = None) -> None:
        """Commits the reply and the stimulus's end together, and only then calls on the compactor."""
        mind = self.mind(stimulus.presence_id)
        with self.inbox.exclusively(stimulus.presence_id):
            reply, payload = None, None
            if thinking:
                progress = thinking.progress
                payload = progress.scrub(to_payload(thinking.rounds))
                reply = progress.scrub(progress.reply).strip()
                recalled = None if progress.scrubs else thinking.recalled
                stimulus = replace(stimulus, recalled=recalled, outcome=thinking.outcome or None)
            self.inbox.close(stimulus)
            mind.conclude(stimulus, reply, payload)
        self.bus.publish(stimulus.id, "closed")
        took = (self.clock() - stimulus.created_at).total_seconds()
        self.metrics.turn_seconds.labels(stimulus.kind, stimulus.status).observe(max(took, 0))
        self.on_remembered(stimulus.presence_id)


def _failed(progress: Progress, failure: BideError) -> Stimulus:
    progress.reset()
    return replace(progress.stimulus, status="failed", error=problem_from_error(failure))
