"""The parts that all presences of a daemon share."""

import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from bide.clock import Clock
from bide.database import Database
from bide.errors import InvalidRequest
from bide.loop.mind import Mind
from bide.memory import Change, ChangeKind, Forgotten, Memory
from bide.presence.holds.store import HoldStore
from bide.presence.models import Models
from bide.presence.profiles import Profiles
from bide.presence.route_keys import RouteKeys
from bide.settings import Home, lasting_secret
from bide.wallet.ledger import was_signed
from bide.work.background import Background
from bide.work.bus import Bus
from bide.work.cluster import Cluster, new_worker_id
from bide.work.engine import Engine
from bide.work.events import Events
from bide.work.inbox import Inbox
from bide.work.metrics import Metrics
from bide.work.relay import Relay
from bide.work.standby import Standby
from bide.work.worker import Worker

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
        self.bus = Bus()
        self.standby = Standby(self.bus)
        self.metrics = Metrics()
        self.profiles = Profiles(self.database)
        self.inbox = Inbox(self.database)
        self.holds = HoldStore(self.database)
        self.events = Events(self.database, self.bus, clock)
        self.route_keys = RouteKeys(home.route_keys)
        self.models = Models(self.route_keys)
        self.background = Background(settle)
        self.imports = ThreadPoolExecutor(1, thread_name_prefix="import")
        self.on_forget: list[Callable[[str, Forgotten], None]] = []
        """Called with the presence's id, inside the write that forgets."""
        self.worker = Worker(
            self.database,
            self.inbox,
            self.bus,
            self.standby,
            self.models,
            self.metrics,
            clock,
            mind,
            self.background.request,
        )
        self.engine = Engine(self.database, home.engine_file, self.worker_id)
        self.turns = self.engine.lane("turns", self.worker.drain, poll_seconds=1)
        self.cluster: Cluster | None = None
        self._relay: Relay | None = None
        if not self.database.is_sqlite:
            folder = lasting_secret(home.secrets / "folder.id", secrets.token_hex)
            self.cluster = Cluster(self.database, self.engine, self.worker_id, folder)
            self._relay = Relay(self.database, self.bus, self.worker_id)

    def submit(self, presence_id: str) -> None:
        """Has its waiting stimuli handled."""
        if not self.standby.ring(presence_id):
            self.turns(presence_id)

    def start(self) -> None:
        if self.cluster and self._relay:
            self.cluster.join()
            self._relay.start()
        self.engine.start()
        if self.cluster:
            self.cluster.start()

    def halt(self) -> None:
        self.background.stop()
        self.worker.halt()
        self.models.cancel_all()

    def join(self) -> None:
        """Waits for the work that `halt` has told to end."""
        parting = (self.cluster.leave, self._relay.stop) if self.cluster and self._relay else ()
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
