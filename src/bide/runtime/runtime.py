"""A daemon's runtime: its wiring, its start and stop, its presences, and the work between messages."""

import logging
import secrets
import shutil
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from bide.clock import Clock, stepping_aside
from bide.database import Database
from bide.errors import BideError, InvalidRequest, NotFound
from bide.faculties.approvals import Approvals
from bide.faculties.attachments import Attaching
from bide.faculties.chain import Chains
from bide.faculties.channels.faculty import Channels
from bide.faculties.forgetting import Forgetting
from bide.faculties.intents.faculty import Automations
from bide.faculties.memory import MemoryTools
from bide.faculties.outside_tools.faculty import OutsideTools
from bide.faculties.push import Pushes
from bide.faculties.skills import Skills
from bide.faculties.space import Spaces
from bide.faculties.wallet import Payments
from bide.faculties.web.faculty import Web
from bide.intents.store import Store
from bide.memory import Forgotten, Memory
from bide.memory.embedder import shared_embedder
from bide.memory.store.scope import SCOPES_WITH_WORK, total_backlog
from bide.migrations import upgrade
from bide.presence import batches
from bide.presence.faculty import Faculty, Reading
from bide.presence.feed import Feed, log_changes
from bide.presence.holds.faculty import Holds
from bide.presence.models import Models, RouteKeys
from bide.presence.presence import Presence
from bide.presence.profiles import Profile, Profiles
from bide.presence.turns import Turns
from bide.presence.usage import prune_usage
from bide.routes import Route
from bide.settings import Home, lasting_secret
from bide.wallet.holds import Standing
from bide.wallet.ledger import was_signed
from bide.work.bus import Bus, Relay
from bide.work.cluster import Cluster, new_worker_id
from bide.work.engine import Engine
from bide.work.events import Events
from bide.work.inbox import Inbox
from bide.work.lane import Due, Standby
from bide.work.metrics import Metrics
from bide.work.tables import presences
from bide.work.worker import Worker, orders

SETTLE_SECONDS = 3
COMPACTORS = 4
"""Presences whose turns one worker reads at once."""
SHARE_SECONDS = 2
"""After this long, a presence with a backlog lets the compactor go on to another."""
MOST_PUT_OFF = 50
"""While messages come without a pause, a presence's turns are read slowly, until this many are unread."""
TEND_SECONDS = 600
RESULTS_KEPT = timedelta(days=7)
WARMED = 20
"""Presences whose routes and indexes are loaded at start-up, so that no first message waits for them."""

log = logging.getLogger(__name__)
F = TypeVar("F", bound=Faculty)


class Runtime:
    def __init__(self, home: Home, clock: Clock) -> None:
        self.home = home
        self.clock = clock
        self.worker_id = new_worker_id()
        self._open_stores()
        self.faculties: list[Faculty] = []
        self._set_up_work()
        self.feed = Feed(self.faculties)
        self.on_forget: list[Callable[[Presence, Forgotten], object]] = []
        """Each is called inside the write that forgets."""
        self.on_tend: list[Callable[[], object]] = []
        self._add_faculties()

    # Wiring

    def _open_stores(self) -> None:
        self.database = Database(self.home.database, client=self.worker_id)
        if self.database.in_memory:
            raise InvalidRequest(
                "BIDE_DATABASE_URL names no file, so nothing would be kept.", "Correct it, or unset it."
            )
        upgrade(self.database)
        self.bus = Bus()
        self.events = Events(self.database, self.bus, self.clock)
        self.memory = Memory(
            self.database,
            clock=self.clock,
            on_change=partial(log_changes, self.events),
            is_transaction=partial(was_signed, self.database),
        )
        self.profiles = Profiles(self.database)
        self.inbox = Inbox(self.database)

    def _set_up_work(self) -> None:
        self.metrics = Metrics()
        self.models = Models(RouteKeys(self.home.route_keys))
        self.engine = Engine(self.database, self.home.engine_file, self.worker_id, self.clock)
        self.imports = ThreadPoolExecutor(1, "import", stepping_aside.set, (self.engine.step_aside,))
        # Users of the library may have scopes of their own in this database.
        ours = SCOPES_WITH_WORK.join(presences, presences.c.id == SCOPES_WITH_WORK.selected_columns.scope)
        self._settling = Standby(self.bus, "compactor")
        due = Due(ours, SETTLE_SECONDS, unless=self._settling.ring_here)
        self._compactor = self.engine.lane("compactor", self._settle, due, concurrency=COMPACTORS)
        self.engine.lane("upkeep", lambda _: self.tend(), Due(sa.select(sa.literal("all")), TEND_SECONDS))
        self.holds = Holds(
            database=self.database, clock=self.clock, engine=self.engine, load_presence=self.presence
        )
        self.approvals = Approvals(holds=self.holds)
        turns = Turns(self.database, self.presence, self.faculties, self.approvals.hold)
        self.worker = Worker(
            database=self.database,
            inbox=self.inbox,
            bus=self.bus,
            metrics=self.metrics,
            clock=self.clock,
            take_turn=turns.take,
            abandon=turns.abandon,
            engine=self.engine,
            on_remembered=self._call_compactor,
        )
        self.cluster: Cluster | None = None
        self._relay: Relay | None = None
        if not self.database.is_sqlite:
            folder = lasting_secret(self.home.secrets / "folder.id", secrets.token_hex)
            self.cluster = Cluster(self.database, self.engine, self.worker_id, folder)
            self._relay = Relay(self.database, self.bus, self.worker_id)

    def _add_faculties(self) -> None:
        """A new faculty is added here and nowhere else. A turn asks the faculties in this order."""
        home, database, clock = self.home, self.database, self.clock
        engine, intents = self.engine, Store(database)
        self._add(MemoryTools())
        self._add(self.holds)
        self._add(self.approvals)
        self.forgetting = self._add(Forgetting(holds=self.holds, faculties=self.faculties))
        self.payments = self._add(
            Payments(
                home=home,
                database=database,
                clock=clock,
                engine=engine,
                load_presence=self.presence,
                holds=self.holds,
                intents=intents,
                on_permission=self._permission_ended,
            )
        )
        self.chains = self._add(Chains(home=home, database=database, clock=clock, payments=self.payments))
        self.spaces = self._add(Spaces(home=home, database=database, engine=engine, chains=self.chains))
        self.web = self._add(Web(home=home, intents=intents))
        self._add(Attaching(home=home, load_presence=self.presence))
        self.automations = self._add(
            Automations(
                store=intents,
                clock=clock,
                engine=engine,
                payments=self.payments,
                home=home,
                load_presence=self.presence,
                chains=self.chains,
                spaces=self.spaces,
                web=self.web,
            )
        )
        self.pushes = self._add(
            Pushes(
                home=home,
                database=database,
                clock=clock,
                engine=engine,
                log=self.events,
                load_presence=self.presence,
                feed=self.feed,
            )
        )
        self.skills = self._add(Skills(home=home, spaces=self.spaces))
        self.outside_tools = self._add(OutsideTools(home=home, load_presence=self.presence))
        self.channels = self._add(
            Channels(
                home=home,
                database=database,
                clock=clock,
                engine=engine,
                bus=self.bus,
                load_presence=self.presence,
                feed=self.feed,
                holds=self.holds,
            )
        )

    def _add(self, faculty: F) -> F:
        self.faculties.append(faculty)
        self.on_forget.append(faculty.forgotten)
        self.on_tend.append(faculty.tend)
        return faculty

    # Start and stop

    def start(self) -> None:
        # What a killed daemon was importing or exporting is in plain text there.
        shutil.rmtree(self.home.uploads, ignore_errors=True)
        self.start_engine()
        for faculty in self.faculties:
            faculty.start()
        self.engine.start_sweeping()
        self.engine.in_thread("warm-up", self._warm)

    def start_engine(self) -> None:
        if self.cluster and self._relay:
            self.cluster.join()
            self._relay.start()
        self.engine.start()
        if self.cluster:
            self.cluster.start()

    def halt(self) -> None:
        """Has all work put down. What is unfinished stays stored, for the next daemon."""
        self.engine.halt()
        self.worker.halt()
        self._settling.end()
        self.models.cancel_all()
        for faculty in self.faculties:
            faculty.halt()

    def close(self) -> None:
        """Takes these steps in order, each even if the one before it fails."""
        steps = [
            self.halt,
            self.engine.stop,
            self.imports.shutdown,
            *((self.cluster.leave, self._relay.stop) if self.cluster and self._relay else ()),
            *(faculty.close for faculty in reversed(self.faculties)),
            self.models.close,
            self.memory.close,
            self.database.close,
        ]
        with ExitStack() as last_first:
            for step in reversed(steps):
                last_first.callback(step)

    # Presences

    def presence(self, id: str) -> Presence:
        return self.presence_of(self.profiles.get(id, lock=False))

    def named(self, name: str) -> Presence:
        return self.presence_of(self.profiles.named(name))

    def presence_of(self, profile: Profile) -> Presence:
        return Presence(
            profile=profile,
            clock=self.clock,
            database=self.database,
            profiles=self.profiles,
            all_memory=self.memory,
            spaces=self.home.spaces,
            models=self.models,
            inbox=self.inbox,
            events=self.events,
            bus=self.bus,
            metrics=self.metrics,
            worker=self.worker,
            call_compactor=self._call_compactor,
            on_forget=self.on_forget,
        )

    def raise_presence(
        self, name: str, instruction: str, route: Route, key: str | None, preferences: Mapping[str, Any]
    ) -> Presence:
        profile = Profile(
            id=secrets.token_hex(12), name=name.strip(), routes={"chat": route}, created_at=self.clock()
        )
        presence = self.presence_of(profile)
        with self.database.write():
            self.profiles.add(profile)
            presence.memory.add_standing(instruction, founding=True)
            presence.set_preferences(preferences)
            presence.set_route("chat", route, key)
        return presence

    def delete(self, presence: Presence, *, force: bool = False) -> None:
        for faculty in self.faculties:
            faculty.check_deletion(presence, force=force)
        waiting = self.inbox.waiting(presence.id)
        with presence.locked():
            presence.memory.erase()
            self.profiles.delete(presence.id)
            self.models.keys.delete_all(presence.id)
        for id in waiting:
            self.bus.publish(orders(id), "stop")
            self.bus.publish(id, "closed")
        for faculty in self.faculties:
            faculty.deleted(presence.id)

    # Between messages

    def tend(self) -> None:
        """What time alone brings about: notes age, each presence compacts once a day, old records go."""
        now = self.clock()
        yesterday = now - timedelta(days=1)
        for id in self.profiles.compacted_before(yesterday):
            self.engine.give_way()
            try:
                if self.profiles.claim_compaction(id, last_before=yesterday, now=now):
                    batches.compact(self.presence(id))
            except BideError as error:
                log.warning("A daily compaction failed. %s", error)
        self.inbox.prune(now - RESULTS_KEPT)
        prune_usage(self.database, now.date())
        self.engine.prune()
        for tend in self.on_tend:
            tend()

    def readings(self) -> list[Reading]:
        return [
            Reading("presences", "Presences stored", self.profiles.count()),
            Reading("stimuli_waiting", "Stimuli not yet handled to the end", self.inbox.count_waiting()),
            Reading("compactor_backlog", "Turns not yet read by a compactor", total_backlog(self.database)),
            Reading(
                "workers", "Daemons on this database", len(self.cluster.members()) if self.cluster else 1
            ),
            *(reading for faculty in self.faculties for reading in faculty.readings()),
        ]

    def _permission_ended(self, presence: Presence, intent_id: str, standing: Standing) -> None:
        self.automations.permission_ended(presence, intent_id, standing)

    def _call_compactor(self, id: str) -> None:
        if not self._settling.ring(id):
            self._compactor.soon(id)

    def _settle(self, id: str) -> None:
        """Stays for the presence's next turn, as long as that leaves a compactor free for the others."""

        def all_taken() -> bool:
            return len(self._compactor.running) >= COMPACTORS

        stepping_aside.set(self.engine.step_aside)
        if all_taken():
            self._settling.ring_all()
        with suppress(NotFound), self._settling.attending(id) as called:
            while self._catch_up(id):
                stay = not all_taken()
                if not called(stay):
                    return
                if not stay:
                    break
            self._compactor.soon(id)

    def _catch_up(self, id: str) -> bool:
        """Has turns read one by one, so that a message never waits long. False if the time ran out first."""
        until = time.monotonic() + SHARE_SECONDS
        while time.monotonic() < until:
            crowded = self.engine.give_way()
            if crowded and self.memory.scope(id).stats().backlog < MOST_PUT_OFF:
                self.engine.give_way(SHARE_SECONDS)
            if not self.presence(id).memory.settle(limit=1):
                return True
        return False

    def _warm(self) -> None:
        shared_embedder()
        for profile in self.profiles.all(limit=WARMED):
            presence = self.presence_of(profile)
            presence.warm()
            presence.memory.recall("anything")
