"""All the presences of a daemon: raising and deleting them, and the work that goes on between messages."""

import logging
import secrets
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import timedelta
from typing import Any

from bide.clock import Clock
from bide.errors import BideError, NotFound
from bide.faculties.chain import Chains
from bide.faculties.intents import Automations
from bide.faculties.memory import batches
from bide.faculties.memory.forgetting import Forgetting
from bide.faculties.push import Pushes
from bide.faculties.space import Spaces
from bide.faculties.wallet import Payments
from bide.memory.embedder import shared_embedder
from bide.memory.store.overview import scopes_with_work, total_backlog
from bide.presence.faculty import Faculty, Reading
from bide.presence.feed import Feed
from bide.presence.holds.faculty import Holds
from bide.presence.mind import WholeMind
from bide.presence.parts import Parts
from bide.presence.presence import Presence
from bide.presence.profiles import Profile
from bide.presence.usage import prune_usage
from bide.routes import Route
from bide.settings import Home
from bide.work.worker import orders

SWEEP_SECONDS = 3
TEND_SECONDS = 600
RESULTS_KEPT = timedelta(days=7)
WARMED = 20
"""Presences whose routes and indexes are loaded at start-up, so that no first message waits for them."""

log = logging.getLogger(__name__)


class Runtime:
    def __init__(self, home: Home, clock: Clock) -> None:
        parts = self.parts = Parts(home, clock, self._mind, self._settle)
        self.holds = Holds(parts)
        self.payments = Payments(parts, self.holds)
        self.chains = Chains(parts, self.payments)
        self.spaces = Spaces(parts, self.chains)
        self.automations = Automations(parts, self.payments, self.chains, self.spaces)
        self.forgetting = Forgetting(parts, self.holds, [self.payments, self.automations])
        self.feed = Feed([self.holds, self.payments, self.spaces, self.automations])
        self.pushes = Pushes(parts, self.feed)
        self.faculties: list[Faculty] = [
            self.holds,
            self.forgetting,
            self.payments,
            self.chains,
            self.spaces,
            self.automations,
            self.pushes,
        ]
        parts.on_forget += [faculty.forgotten for faculty in self.faculties]

    def start(self) -> None:
        parts = self.parts
        # What a killed daemon was importing or exporting is in plain text there.
        shutil.rmtree(parts.home.uploads, ignore_errors=True)
        parts.start()
        for faculty in self.faculties:
            faculty.start()
        self._sweep()
        parts.background.soon(self._warm)
        parts.background.soon(self.tend)
        parts.background.every(SWEEP_SECONDS, self._sweep)
        parts.background.every(TEND_SECONDS, self.tend)

    def halt(self) -> None:
        """Has all work put down. What is unfinished stays stored, for the next daemon."""
        self.parts.halt()
        for faculty in self.faculties:
            faculty.halt()

    def close(self) -> None:
        with ExitStack() as last_first:
            last_first.callback(self.parts.close)
            for faculty in self.faculties:
                last_first.callback(faculty.close)
            last_first.callback(self.parts.join)
            last_first.callback(self.halt)

    def presence(self, id: str) -> Presence:
        return Presence.load(self.parts, id)

    def named(self, name: str) -> Presence:
        return Presence(self.parts, self.parts.profiles.named(name))

    def raise_presence(
        self, name: str, instruction: str, route: Route, key: str | None, preferences: Mapping[str, Any]
    ) -> Presence:
        parts = self.parts
        profile = Profile(
            id=secrets.token_hex(12), name=name.strip(), routes={"chat": route}, created_at=parts.clock()
        )
        presence = Presence(parts, profile)
        with parts.database.write():
            parts.profiles.add(profile)
            presence.memory.add_standing(instruction, founding=True)
            presence.set_preferences(preferences)
            presence.set_route("chat", route, key)
        return presence

    def delete(self, presence: Presence, *, force: bool = False) -> None:
        parts = self.parts
        for faculty in self.faculties:
            faculty.check_deletion(presence, force=force)
        waiting = parts.inbox.waiting(presence.id)
        with parts.inbox.exclusively(presence.id):
            presence.memory.erase()
            parts.profiles.delete(presence.id)
            parts.route_keys.delete_all(presence.id)
        for id in waiting:
            parts.bus.publish(orders(id), "stop")
            parts.bus.publish(id, "closed")
        for faculty in self.faculties:
            faculty.deleted(presence.id)

    def tend(self) -> None:
        """What time alone brings about: notes age, each presence compacts once a day, old records go."""
        parts, now = self.parts, self.parts.clock()
        yesterday = now - timedelta(days=1)
        for id in parts.profiles.compacted_before(yesterday):
            parts.background.give_way()
            try:
                if parts.profiles.claim_compaction(id, last_before=yesterday, now=now):
                    batches.compact(self.presence(id))
            except BideError as error:
                log.warning("A daily compaction failed. %s", error)
        self._sweep()
        parts.inbox.prune(now - RESULTS_KEPT)
        prune_usage(parts.database, now.date())
        parts.engine.prune()
        for faculty in self.faculties:
            faculty.tend()

    def readings(self) -> list[Reading]:
        parts = self.parts
        return [
            Reading("presences", "Presences stored", parts.profiles.count()),
            Reading("stimuli_waiting", "Stimuli not yet handled to the end", parts.inbox.count_waiting()),
            Reading("compactor_backlog", "Turns not yet read by a compactor", total_backlog(parts.database)),
            Reading(
                "workers", "Daemons on this database", len(parts.cluster.members()) if parts.cluster else 1
            ),
            *(reading for faculty in self.faculties for reading in faculty.readings()),
        ]

    def _mind(self, id: str) -> WholeMind:
        return WholeMind(self.presence(id), self.faculties)

    def _sweep(self) -> None:
        """Takes up what has come due, or what a crash, a full disk or a failing compactor left waiting."""
        parts = self.parts
        waiting = {*parts.inbox.presences_waiting()} - {*parts.worker.running}
        parts.turns.ensure([id for id in waiting if not parts.standby.ring(id)])
        for id in scopes_with_work(parts.database, parts.clock()):
            parts.background.request(id)

    def _settle(self, id: str) -> bool:
        try:
            memory = self.presence(id).memory
        except NotFound:  # It was deleted, or the scope is that of a library user who shares the database.
            return False
        return memory.settle(limit=1)

    def _warm(self) -> None:
        shared_embedder()
        for profile in self.parts.profiles.all(limit=WARMED):
            presence = Presence(self.parts, profile)
            presence.warm()
            presence.memory.recall("anything")
