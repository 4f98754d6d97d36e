"""Presences that chat, wake and pay, while daemons are killed and paused and PostgreSQL is restarted."""

import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal

from bide.errors import BideError, ChainFailed, PolicyBlock, RateLimited, StorageFailed, Unavailable
from support.daemon import DaemonProcess, eventually
from support.scripted import Reply, ScriptedRoute

USERS = 4
PAYMENT_USDC = 3
PASSING = (Unavailable, StorageFailed, RateLimited)


@dataclass
class Owner:
    name: str
    wallet: str
    safe: str
    messages: dict[str, str] = field(default_factory=dict)
    """Each accepted one's text, by its id."""
    requests: list[str] = field(default_factory=list)
    """The idempotency keys of payments that were asked for."""


class Soak:
    """With a `postgres` server there are two workers, and without it one daemon on SQLite."""

    def __init__(self, home, devnet, *, seed, seconds, presences=50, postgres=None):
        self.home, self.devnet, self.postgres = home, devnet, postgres
        self.seed, self.seconds, self.presences = seed, seconds, presences
        # Low enough that many wallets run into it.
        self.cap = max(PAYMENT_USDC + 1, seconds // 10)
        self.counts = Counter()
        self._over = threading.Event()

    def run(self):
        """What is wrong afterwards, as sentences."""
        environment = {"BIDE_DATABASE_URL": self.postgres.new_database()} if self.postgres else {}
        # A pause then need not last long to be taken for a death.
        prelude = "from bide.work import cluster; cluster.SILENT_SECONDS = 4"
        with ExitStack() as stack:
            echo = ScriptedRoute(default=lambda request: Reply(f"Re: {request.last.split()[-1]}", delay=0.2))
            self.model = stack.enter_context(echo)
            self.workers = [
                stack.enter_context(DaemonProcess(self.home, prelude=prelude, environment=environment))
                for _ in range(2 if self.postgres else 1)
            ]
            owners = [self._raise(f"Ada{number}") for number in range(self.presences)]
            self._clients = {(w, o.name): w.client(o.name) for w in self.workers for o in owners}
            chance = random.Random(self.seed)
            for owner in owners:
                self._schedule(owner, chance)
            with ThreadPoolExecutor(USERS) as users:
                busy = [users.submit(self._use, owners[n::USERS], f"{self.seed} {n}") for n in range(USERS)]
                try:
                    self._disturb(chance)
                finally:
                    self._over.set()
                for user in busy:
                    user.result()
            for owner in owners:
                self._settle(owner)
            return [f"{owner.name}: {fault}" for owner in owners for fault in self._faults(owner)]

    def _raise(self, name):
        client, safe = self.workers[0].raise_presence(self.model, name), self.devnet.address()
        wallet = client.wallet.create("devnet", rpc_url=self.devnet.url)["address"]
        self.devnet.fund(wallet, "0.1 ETH", "1000 USDC")
        caps = {"daily_cap": f"{self.cap} USDC", "per_tx_cap": f"{PAYMENT_USDC} USDC"}
        client.wallet.set_policy({**caps, "allow": ["transfer"], "payees": {"my safe": safe}})
        return Owner(name, wallet, safe)

    def _schedule(self, owner, chance):
        intents = self._client(owner).intents
        action = chance.choice([{"notify": "once-only"}, {"think": "Think it over."}])
        intents.add(name="once", schedule=f"in {chance.randint(5, self.seconds)} seconds", **action)
        intents.add(name="often", schedule="every 1m", notify="once-a-minute")

    def _client(self, owner, chance=None):
        return self._clients[chance.choice(self.workers) if chance else self.workers[0], owner.name]

    def _use(self, owners, seed):
        chance = random.Random(seed)
        while not self._over.wait(chance.uniform(0, 0.2)):
            owner, key = chance.choice(owners), f"{chance.getrandbits(64):x}"
            if chance.random() < 0.4:
                owner.requests.append(key)
                self._insist(owner, chance, self._pay, key)
            else:
                text = f"send {PAYMENT_USDC} USDC to my safe" if chance.random() < 0.3 else f"Hello {key}"
                owner.messages[self._insist(owner, chance, self._post, text, key)] = text

    def _insist(self, owner, chance, request, *arguments):
        """As a careful client does: again under the same key, at any worker, until one takes it."""
        for _ in range(300):
            with suppress(*PASSING):
                return request(self._client(owner, chance), *arguments)
            self.counts["retries"] += 1
            time.sleep(0.3)
        raise AssertionError("No worker took a request.")

    def _pay(self, client, key):
        with suppress(PolicyBlock, ChainFailed):
            client.wallet.do(f"send {PAYMENT_USDC} USDC to my safe", idempotency_key=key)

    def _post(self, client, text, key):
        for event in client.stream(text, allow_act=True, idempotency_key=key):
            return event.data["id"]
        raise Unavailable("The stream ended before the message was accepted.")

    def _disturb(self, chance):
        end = time.monotonic() + self.seconds
        kinds = ["kill", "pause", "restart PostgreSQL"] if self.postgres else ["kill", "kill", "pause"]
        while time.monotonic() < end:
            for kind in chance.sample(kinds, len(kinds)):
                time.sleep(chance.uniform(1, 4))
                worker = chance.choice(self.workers)
                self.counts[kind] += 1
                if kind == "kill":
                    worker.kill()
                    worker.start()
                elif kind == "pause":
                    worker.process.send_signal(signal.SIGSTOP)
                    time.sleep(7 if self.postgres else 2)
                    worker.process.send_signal(signal.SIGCONT)
                else:
                    self.postgres.crash()
                    self.postgres.start()

    def _settle(self, owner):
        client = self._client(owner)

        def quiet():
            with suppress(BideError):
                client.intents.pause("often")
                done = client.intents.get("once")["status"] == "done"
                unfinished = ("waiting", "checking", "spending", "thinking")
                running = any(run["status"] in unfinished for run in client.intents.log())
                paying = any(row["status"] == "pending" for row in client.wallet.ledger(limit=500, all=True))
                return done and not (running or paying or client.me()["waiting_messages"])

        eventually(quiet, 120)

    def _faults(self, owner):
        client = self._client(owner)
        thread = client.thread(limit=1000)
        yield from self._message_faults(owner, client, thread)
        yield from self._intent_faults(client, Counter(turn["text"] for turn in thread))
        yield from self._wallet_faults(owner, client)

    def _message_faults(self, owner, client, thread):
        self.counts["messages"] += len(owner.messages)
        if [turn["id"] for turn in thread if turn["role"] == "user"] != [*owner.messages]:
            yield "the thread does not hold each accepted message once, in order."
        for id, text in owner.messages.items():
            replies = [turn["text"] for turn in thread if turn["id"] == f"{id}-reply"]
            if len(replies) != 1 or (text.startswith("Hello") and replies != [f"Re: {text.split()[-1]}"]):
                yield f"{text!r} got {replies}, and ended as {client.message(id)}."

    def _intent_faults(self, client, said):
        once, often = client.intents.get("once"), client.intents.get("often")
        self.counts["runs"] += once["runs"] + often["runs"]
        self.counts["missed"] += once["missed"] + often["missed"]
        told = sum(count for text, count in said.items() if "once-only" in text)
        if once["runs"] != 1 or told != bool(once["fields"].get("notify")):
            yield f"a single due time ran {once['runs']} times, with {told} messages."
        if sum(count for text, count in said.items() if "once-a-minute" in text) != often["runs"]:
            yield f"{often['runs']} runs of a reminder do not match its messages."
        began = datetime.fromisoformat(often["created_at"])
        last = datetime.fromisoformat(often["last_run"]["at"]) if often["last_run"] else began
        # Times are given to the second.
        if (
            not (last - began).total_seconds() - 61
            < 60 * (often["runs"] + often["missed"])
            <= (datetime.now(UTC) - began).total_seconds()
        ):
            yield f"{often['runs']} runs and {often['missed']} misses do not account for its due times."

    def _wallet_faults(self, owner, client):
        ledger = client.wallet.ledger(limit=500, all=True)
        done = [row for row in ledger if row["status"] == "done"]
        self.counts["payments"] += len(done)
        self.counts["refusals"] += sum(row["status"] == "refused" for row in ledger)
        paid = sum(Decimal(row["amount"].split()[0]) for row in done)
        if paid * 10**6 != (arrived := self.devnet.balance(owner.safe, "USDC")):
            yield f"the ledger says {paid} USDC, and {arrived} units arrived."
        if sum(bool(row["block"]) for row in ledger) != int(
            self.devnet.rpc("eth_getTransactionCount", owner.wallet, "latest"), 16
        ):
            yield "the ledger and the chain differ in their number of transactions."
        if arrived > self.cap * 10**6:
            yield f"{arrived} units passed a cap of {self.cap} USDC."
        if len(ledger) > len(owner.requests) + sum(t.startswith("send") for t in owner.messages.values()):
            yield "a request was entered twice."
