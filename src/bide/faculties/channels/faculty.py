"""Adds and removes chat apps, and has one worker at a time run each."""

import asyncio
import secrets
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bide.channels import KEYS, SignedOut, Trouble, bot_class, open_bot
from bide.channels.store import CHANNELS_DUE, ROW, Channel, ChannelStore
from bide.clock import Clock, stamp
from bide.database import Database
from bide.errors import ChatAppFailed, Conflict, InvalidRequest, NotFound, TooLarge
from bide.faculties.channels.session import Session, add_again, code_digest, topic
from bide.presence.faculty import Faculty
from bide.presence.feed import Feed
from bide.presence.holds.faculty import Holds
from bide.presence.presence import LoadPresence, Presence
from bide.settings import Home, write_private
from bide.shapes.channels import App, ChannelInfo, ChannelProblem, ChannelsSummary, NewChannel
from bide.work.bus import Bus
from bide.work.engine import Engine
from bide.work.lane import Due

SWEEP_SECONDS = 2
MOST_CHANNELS = 10
CODE_LIFE = timedelta(minutes=30)
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


@dataclass(kw_only=True, eq=False)
class Channels(Faculty):
    home: Home
    database: Database
    clock: Clock
    engine: Engine
    bus: Bus
    load_presence: LoadPresence
    feed: Feed
    holds: Holds

    def __post_init__(self) -> None:
        self._store = ChannelStore(self.database)
        self._sessions: dict[str, Session] = {}
        self._halted = False
        due = Due(CHANNELS_DUE, SWEEP_SECONDS, unless=lambda id: id in self._sessions)
        self._lane = self.engine.lane("channels", self._run, due)

    def halt(self) -> None:
        self._halted = True
        for session in [*self._sessions.values()]:
            self.bus.deliver(topic(session.channel.presence_id), "halt")

    def summary(self, presence: Presence) -> Mapping[str, Any]:
        own = self.all(presence)
        paired: list[App] = [channel["app"] for channel in own if channel["status"] == "paired"]
        problems = [problem for channel in own for problem in channel["problems"]]
        return {"channels": ChannelsSummary(paired=paired, problems=problems)}

    def deleted(self, presence_id: str) -> None:
        self.bus.publish(topic(presence_id), "changed")
        for folder in self._folder(presence_id).glob("*"):
            _sign_out(folder)
        shutil.rmtree(self._folder(presence_id), ignore_errors=True)

    # The owner's doing

    def all(self, presence: Presence) -> list[ChannelInfo]:
        return [*map(self._shown, self._store.where(ROW.presence_id == presence.id))]

    def add(
        self,
        presence: Presence,
        *,
        app: App,
        secret: str,
        server: str | None,
        user: str | None,
        **rights: bool,
    ) -> NewChannel:
        """`rights` are `may_act` and `may_confirm`."""
        bot, folder = bot_class(app), self._folder(presence.id) / secrets.token_hex(8)
        code = "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(4)) for _ in range(3))
        with ExitStack() as unless_stored:
            unless_stored.callback(_sign_out, folder)
            write_private(folder / "login.json", "")
            try:
                login, cursor = asyncio.run(bot.sign_in(server and _address(server), user, secret, folder))
            except Trouble as trouble:
                when = f"in {trouble.wait:.0f} seconds" if trouble.wait else "when it answers"
                raise ChatAppFailed(trouble.cause, f"Check the address, and try again {when}.") from None
            login.save(folder)
            given = {"login": folder.name, "cursor": cursor, "code_until": self.clock() + CODE_LIFE, **rights}
            channel, replaced = self._keep(presence, app, login.account, code_digest(code), given)
            unless_stored.pop_all()
        self._restart(channel)
        if replaced:
            _sign_out(self._folder(presence.id) / replaced.login, even_the_original=True)
        added: NewChannel = {**self._shown(channel)}
        if channel.chat is None:
            link, until = bot.link(channel.account, code), stamp(channel.code_until)
            added["pairing"] = {"code": code, "link": link, "expires_at": until}
        return added

    def resume(self, presence: Presence, id: str) -> ChannelInfo:
        if (channel := self._own(presence, id)).stopped:
            channel = self._store.change(ROW.id == id, **_fresh_start(presence, channel)) or channel
            self._restart(channel)
        return self._shown(channel)

    def remove(self, presence: Presence, id: str) -> None:
        channel = self._own(presence, id)
        self._store.remove(id)
        self.bus.publish(topic(presence.id), "changed")
        _sign_out(self._folder(presence.id) / channel.login)

    def _keep(
        self, presence: Presence, app: App, account: str, code: str, given: dict[str, Any]
    ) -> tuple[Channel, Channel | None]:
        """Stores a bot that has signed in. Also returns what was stored of it before."""
        with presence.locked():
            for old in self._store.where(ROW.app == app, ROW.account == account):
                changes = {**given, **_fresh_start(presence, old), "code": old.code if old.chat else code}
                if renewed := self._store.change(ROW.id == old.id, ROW.presence_id == presence.id, **changes):
                    return renewed, old
                raise Conflict("Another presence uses this bot.", "Give each presence a bot of its own.")
            if len(self.all(presence)) >= MOST_CHANNELS:
                raise TooLarge(f"A presence has at most {MOST_CHANNELS} chat apps.", "Remove one first.")
            channel = Channel(
                id=secrets.token_hex(4),
                presence_id=presence.id,
                app=app,
                account=account,
                code=code,
                last_event=0,
                created_at=self.clock(),
                **given,
            )
            self._store.add(channel)
        return channel, None

    def _restart(self, channel: Channel) -> None:
        self.bus.publish(topic(channel.presence_id), "changed")
        self._lane(channel.id)

    def _run(self, id: str) -> None:
        """Lasts until the daemon stops, or the chat app is removed, changed or taken over."""
        from bide.faculties.channels.running import run  # It loads the Markdown parser.

        if (channel := self._store.claim(id, self.clock())) is None:
            return
        session = self._sessions[id] = Session(
            channel=channel,
            folder=self._folder(channel.presence_id) / channel.login,
            store=self._store,
            bus=self.bus,
            clock=self.clock,
            load_presence=self.load_presence,
            feed=self.feed,
            holds=self.holds,
            halted=lambda: self._halted,
        )
        try:
            asyncio.run(run(session))
        finally:
            if self._sessions.get(id) is session:
                del self._sessions[id]

    def _own(self, presence: Presence, id: str) -> Channel:
        for channel in self._store.where(ROW.presence_id == presence.id, ROW.id == id):
            return channel
        raise NotFound(f"There is no chat app {id!r}.", "`bide channels ls` lists them.", value=id)

    def _folder(self, presence_id: str) -> Path:
        return self.home.secrets / "channels" / presence_id

    def _shown(self, channel: Channel) -> ChannelInfo:
        unpaired = "pairing" if channel.code_until > self.clock() else "expired"
        status = channel.stopped or ("paired" if channel.chat else unpaired)
        problems = {problem["detail"]: problem["fix"] for problem in channel.problems.values()}
        if status == "expired":
            problems = {"Nobody sent the pairing code in time.": add_again(channel)}
        if status == "restored":
            resume, add = f"`bide channels resume {channel.id}`", f"`bide channels add {channel.app}`"
            how = resume if channel.app == "telegram" else add
            fix = f"Stop the original, then run {how}. It stays paired."
            problems = {"It is paused, since it was restored from a backup.": fix}
        name = f"{channel.app.title()} ({channel.id})"
        return {
            "id": channel.id,
            "app": channel.app,
            "account": channel.account,
            "status": status,
            "owner": channel.owner_name,
            "may_act": channel.may_act,
            "may_confirm": channel.may_confirm,
            "problems": [ChannelProblem(detail=f"{name}: {what}", fix=fix) for what, fix in problems.items()],
            "created_at": stamp(channel.created_at),
        }


def _fresh_start(presence: Presence, channel: Channel) -> dict[str, Any]:
    """What was waiting to be sent when a backup was made has been sent by the original."""
    skipped = {"last_event": presence.events.last(presence.id), "parts_sent": 0}
    changes: dict[str, Any] = {"stopped": None, "problems": {}}
    return changes | skipped if channel.stopped == "restored" else changes


def _sign_out(folder: Path, *, even_the_original: bool = False) -> None:
    """Erases a login. In a restored copy, which lacks the keys, its token is still the original's."""

    async def sign_out() -> None:
        await open_bot(folder).close(sign_out=True)

    if even_the_original or (folder / KEYS).exists():
        with suppress(SignedOut):
            asyncio.run(sign_out())
    shutil.rmtree(folder, ignore_errors=True)


def _address(server: str) -> str:
    address = server.strip().rstrip("/")
    address = address if "://" in address else f"https://{address}"
    with suppress(ValueError):
        parts = urlsplit(address)
        plain = parts.hostname and parts.port != 0 and not {*"@?# "} & {*address}
        if parts.scheme in ("http", "https") and plain:
            return address
    raise InvalidRequest("That is not a server's address.", "Write it like https://matrix.example.org.")
