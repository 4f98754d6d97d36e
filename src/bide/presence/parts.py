"""The parts that all presences of a daemon share."""

import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from bide.clock import Clock
from bide.database import Database
from bide.errors import InvalidRequest
from bide.loop.attendance import Attendance
from bide.loop.background import Background
from bide.loop.broadcast import Broadcast
from bide.loop.crew import Crew, new_worker_id
from bide.loop.engine import Engine
from bide.loop.events import Events
from bide.loop.inbox import Inbox
from bide.loop.metrics import Metrics
from bide.loop.mind import Mind
from bide.loop.models import Models
from bide.loop.profiles import Profiles
from bide.loop.relay import Relay
from bide.loop.route_keys import RouteKeys
from bide.loop.worker import Worker
from bide.memory import Change, ChangeKind, Forgotten, Memory
from bide.presence.holds.store import HoldStore
from bide.settings import Home, lasting_secret
from bide.wallet.ledger import was_signed

MESSAGE_PREFIX = "msg_"
_NOTICES = (ChangeKind.PIN_REPLACED, ChangeKind.PIN_REFUSED, ChangeKind.EVICTED)


class Parts:
    """By its id, `mind` gives a presence to the loop, and `settle` does a piece of its compactor's work."""

    def __init__(
        self, home: Home, clock: Clock, mind: Callable[[str], Mind], settle: Callable[[str], bool]
    ) -> None:
        self.home = home
        self.clock = clock
        self.worker_id = new_worker_id()
        self.database = Database(home.database, client=self.worker_id)
        if self.database.in_memory:
            raise InvalidRequest(
                "BIDE_DATABASE_URL names no file, so nothing would be kept.", "Correct it, or unset it."
            )
        self.memory = Memory(
            self.database,
            clock=clock,
            on_change=self._log_changes,
            is_transaction=partial(was_signed, self.database),
        )
        self.broadcast = Broadcast()
        self.attendance = Attendance(self.broadcast)
        self.metrics = Metrics()
        self.profiles = Profiles(self.database)
        self.inbox = Inbox(self.database)
        self.holds = HoldStore(self.database)
        self.events = Events(self.database, self.broadcast, clock)
        self.route_keys = RouteKeys(home.route_keys)
        self.models = Models(self.route_keys)
        self.background = Background(settle)
        self.imports = ThreadPoolExecutor(1, thread_name_prefix="import")
        self.on_forget: list[Callable[[str, Forgotten], None]] = []
        """Called with the presence's id, inside the write that forgets."""
        self.worker = Worker(
            self.database,
            self.inbox,
            self.broadcast,
            self.attendance,
            self.models,
            self.metrics,
            clock,
            mind,
            self.background.request,
        )
        self.engine = Engine(self.database, home.engine_file, self.worker_id)
        self.turns = self.engine.lane("turns", self.worker.drain, poll_seconds=1)
        self.crew: Crew | None = None
        self._relay: Relay | None = None
        if not self.database.is_sqlite:
            folder = lasting_secret(home.secrets / "folder.id", secrets.token_hex)
            self.crew = Crew(self.database, self.engine, self.worker_id, folder)
            self._relay = Relay(self.database, self.broadcast, self.worker_id)

    def submit(self, presence_id: str) -> None:
        """Has its waiting stimuli handled."""
        if not self.attendance.ring(presence_id):
            self.turns(presence_id)

    def start(self) -> None:
        if self.crew and self._relay:
            self.crew.join()
            self._relay.start()
        self.engine.start()
        if self.crew:
            self.crew.start()

    def halt(self) -> None:
        self.background.stop()
        self.worker.halt()
        self.models.cancel_all()

    def join(self) -> None:
        """Waits for the work that `halt` has told to end."""
        parting = (self.crew.leave, self._relay.stop) if self.crew and self._relay else ()
        _each(self.background.join, self.engine.stop, self.imports.shutdown, *parting)

    def close(self) -> None:
        _each(self.models.close, self.memory.close, self.database.close)

    def _log_changes(self, presence_id: str, changes: Sequence[Change]) -> None:
        # What the compactor makes of imported turns would bury every other event.
        live = [c for c in changes if c.turn_id is None or c.turn_id.startswith(MESSAGE_PREFIX)]
        self.events.append(
            presence_id,
            [
                (
                    "message" if c.kind in _NOTICES else "memory",
                    {"id": c.note_id, "tier": c.tier, "change": c.kind},
                )
                for c in live
            ],
        )


def _each(*steps: Callable[[], object]) -> None:
    """In order, and each even if the one before it fails."""
    with ExitStack() as last_first:
        for step in reversed(steps):
            last_first.callback(step)
