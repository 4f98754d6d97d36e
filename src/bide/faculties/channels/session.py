"""One worker's hold on one chat app: what its receiving and its sending share."""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import sqlalchemy as sa

from bide.channels import Bot, Buttons, Trouble, open_bot
from bide.channels.store import ROW, Channel, ChannelStore
from bide.clock import Clock
from bide.errors import BideError
from bide.presence.feed import Feed
from bide.presence.holds.faculty import Holds
from bide.presence.presence import MESSAGE_PREFIX, LoadPresence, Presence
from bide.shapes import Scope
from bide.work.bus import Bus

if TYPE_CHECKING:
    from bide.channels.text import Text

T = TypeVar("T")


class Ended(Exception):
    """The chat app is no longer this worker's to run."""


@dataclass(kw_only=True, eq=False)
class Session:
    channel: Channel
    folder: Path
    store: ChannelStore
    bus: Bus
    clock: Clock
    load_presence: LoadPresence
    feed: Feed
    holds: Holds
    halted: Callable[[], bool]

    def __post_init__(self) -> None:
        self.prefix = f"{MESSAGE_PREFIX}{self.channel.id}_"
        """Starts the id of each message that came through it, so that the reply finds its way back."""
        self.news = asyncio.Event()
        """There may be something to send."""
        self.busy = asyncio.Event()
        """A message has come in, or has its reply."""
        self.quiet_until = 0.0
        self.sending = asyncio.Lock()
        self._saving = asyncio.Lock()
        self._leased = (ROW.id == self.channel.id) & (ROW.lease == self.channel.lease)
        self._held = self._leased & (ROW.login == self.channel.login)

    @cached_property
    def bot(self) -> Bot:
        return open_bot(self.folder)

    @property
    def scopes(self) -> list[Scope]:
        rights: dict[Scope, bool] = {
            "wallet:act": self.channel.may_act,
            "wallet:confirm": self.channel.may_confirm,
        }
        chosen: list[Scope] = [scope for scope, given in rights.items() if given]
        return ["talk", "memory:read", "memory:write", "wallet:read", "space", "tools", *chosen]

    def may(self, scope: Scope) -> bool:
        return scope in self.scopes

    def is_own(self, id: str | None) -> bool:
        """Says whether the message or the press with this id came through it."""
        return (id or "").startswith(self.prefix)

    async def ask(self, work: Callable[[Presence], T]) -> T:
        """Does blocking work with the presence, if the chat app is still this worker's."""

        def checked() -> T:
            if self.halted() or not self.store.where(self._held):
                raise Ended
            return work(self.load_presence(self.channel.presence_id))

        return await asyncio.to_thread(checked)

    async def save(self, **changes: Any) -> None:
        async with self._saving:
            await self._save(self._held, changes)

    async def note(self, work: str, error: BideError | None) -> None:
        """Keeps what holds this work up for `status` and `doctor`. None means that it works."""
        async with self._saving:
            problems = {name: problem for name, problem in self.channel.problems.items() if name != work}
            if error:
                problems[work] = {"detail": error.cause, "fix": error.fix}
            await self._save(self._held, {"problems": problems})

    async def send(self, part: "Text", key: str, buttons: Buttons | None = None, **progress: int) -> None:
        """Sends one message to the paired chat and saves the progress, after any wait that was asked for."""
        await asyncio.sleep(self.quiet_until - time.monotonic())
        async with self.sending:
            await self.ask(lambda _: None)
            chat, owner = self.channel.chat or "", self.channel.owner or ""
            try:
                await self.bot.send(chat, owner, part, f"{self.channel.id}-{key}", buttons)
            except Trouble as trouble:
                self.quiet_until = time.monotonic() + trouble.wait
                raise
            async with self._saving:
                # It counts even if the token has just been renewed.
                await self._save(self._leased, progress)

    async def _save(self, fence: sa.ColumnElement[bool], changes: Mapping[str, Any]) -> None:
        if any(getattr(self.channel, name) != value for name, value in changes.items()):
            if (changed := await asyncio.to_thread(self.store.change, fence, **changes)) is None:
                raise Ended
            self.channel = changed


def topic(presence_id: str) -> str:
    """Its sessions hear there that they may have to end."""
    return f"{presence_id} channels"


def code_digest(text: str) -> str:
    """Takes the code in either case, with or without its dashes, and as Telegram's link sends it."""
    return hashlib.sha256(re.sub(r"^/START |[\s-]", "", text.upper()).encode(errors="replace")).hexdigest()


def add_again(channel: Channel) -> str:
    return f"Run `bide channels add {channel.app}` again." + (" It stays paired." if channel.chat else "")
