"""Matrix, in a plain or an encrypted room. The bot is a device of its own, whose keys are in its folder."""

import asyncio
import logging
import re
import threading
from collections.abc import Awaitable, Generator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import nio
from nio.crypto.attachments import decrypt_attachment
from nio.store import SqliteStore

from bide.channels import (
    CALL_SECONDS,
    KEYS,
    POLL_SECONDS,
    Bot,
    Buttons,
    File,
    Login,
    Message,
    Press,
    SignedOut,
    Trouble,
    Update,
)
from bide.channels.text import Text
from bide.errors import InvalidRequest

LIMIT = 3000
"""An event may have 65,536 bytes, and holds the text twice, escaped and encrypted."""
TIMELINE = 100
_HOLD = "bide.hold"
_REACTIONS = {"yes": "👍", "no": "👎", **{str(n): f"{n}\ufe0f\u20e3" for n in range(1, 10)}}
_BUTTONS = {reaction[0]: name for name, reaction in _REACTIONS.items()}
_REACTION = re.compile("[👍👎][\ufe0f🏻-🏿]?|[1-9]\ufe0f?\u20e3")
_ADDRESS = re.compile(r"(?<=:)(?=//)|(?<=\w\.)(?=[^\W\d]{2}|\w{1,63}[/?#:])|(?<=@)(?=\w)")
"""A place inside a web address or a mention."""
_NO_PREVIEWS_OR_MENTIONS: dict[str, Any] = {
    "m.mentions": {},
    "m.url_previews": [],
    "com.beeper.linkpreviews": [],
}
_FORWARDED = {"m.forwarded", "com.famedly.app.forwarded"}
_QUOTED_REPLY = re.compile(r"\A(?:>.*\n)+\n")
_BINDING = threading.RLock()


class _Rejected(Trouble):
    """The server has no such thing, or does not allow it."""


class Keys(SqliteStore):
    """nio binds its tables to one store at a time for the whole process, so threads have to take turns."""

    def _create_database(self) -> Any:
        database: Any = super()._create_database()
        bind = database.bind_ctx

        @contextmanager
        def in_turn(models: object) -> Generator[None]:
            with _BINDING, bind(models):
                yield

        database.bind_ctx = in_turn
        return database


class Matrix(Bot):
    how_to_press = "React with 👍 or 👎"

    def __init__(self, login: Login, folder: Path) -> None:
        super().__init__(login, folder)
        # It would log parts of the events that it cannot read.
        logging.getLogger("nio").setLevel(logging.CRITICAL + 1)
        config = nio.AsyncClientConfig(store=Keys, store_name="keys.db", max_limit_exceeded=0, max_timeouts=0)
        self._client: Any = nio.AsyncClient(login.server, login.account, "", str(folder / KEYS), config)
        self._client.access_token = login.token
        self._synced = asyncio.Event()

    @classmethod
    async def sign_in(
        cls, server: str | None, user: str | None, secret: str, folder: Path
    ) -> tuple[Login, str]:
        if not server or not user:
            raise InvalidRequest(
                "Matrix needs the homeserver and the bot's user.", "Give `server` and `user`."
            )
        bot = cls(Login(app="matrix", server=server, account=user, token=""), folder)
        client = bot._client
        (folder / KEYS).mkdir(mode=0o700)
        try:
            await _call(client.login(secret, device_name="bide"))
            await _call(client.keys_upload())
            cursor = (await _call(client.sync(sync_filter=_filter([])))).next_batch
        except _Rejected:
            raise InvalidRequest(
                "The homeserver does not accept that user and password.",
                "Check them, and the server's address.",
            ) from None
        finally:
            await bot.close()
        token, device = client.access_token, client.device_id
        return Login(app="matrix", server=server, account=client.user_id, token=token, device=device), cursor

    @staticmethod
    def link(account: str, code: str) -> str:
        return f"https://matrix.to/#/{account}"

    async def updates(self, cursor: str, chat: str | None) -> tuple[list[Update], str]:
        client, first = self._client, not self._synced.is_set()
        if not (self.folder / KEYS).exists():
            raise SignedOut("The bot's encryption keys are missing, as they are from every backup.")
        if client.olm is None:
            client.restore_login(self.login.account, self.login.device, self.login.token)
        await self._exchange_keys()
        client.next_batch = ""  # Or nio would not decrypt an answer that it has had before.
        wait, rooms = 0 if first else 1000 * POLL_SECONDS, _filter([chat] if chat else None)
        synced = await _call(client.sync(wait, rooms, cursor, full_state=first or None))
        for room in synced.rooms.leave:
            client.rooms.pop(room, None)
        self._synced.set()
        for room in () if chat else synced.rooms.invite:
            with suppress(_Rejected):
                await _call(client.join(room))
        found: list[Update | None] = []
        for room, joined in synced.rooms.join.items():
            timeline = joined.timeline
            missed = await self._gap(room, cursor, timeline.prev_batch) if chat and timeline.limited else []
            found += [await self._update(room, event, chat) for event in (*missed, *timeline.events)]
        return [*filter(None, found)], synced.next_batch

    def parts(self, text: Text) -> list[Text]:
        return text.as_code(_ADDRESS).split(LIMIT)

    async def send(self, chat: str, owner: str, part: Text, key: str, buttons: Buttons | None) -> None:
        await self._prepare(chat, owner)
        # No standard turns previews off, and some clients look for addresses in the plain body.
        content = {
            "msgtype": "m.text",
            "body": _ADDRESS.sub("\u2060", part.plain),
            **_NO_PREVIEWS_OR_MENTIONS,
        }
        content |= {"format": "org.matrix.custom.html", "formatted_body": part.html("<br>")}
        content |= {_HOLD: buttons.hold} if buttons else {}
        send = partial(self._client.room_send, chat, ignore_unverified_devices=True)
        sent = await _call(send("m.room.message", content, key))
        for name in buttons.names if buttons else ():
            relation = {"rel_type": "m.annotation", "event_id": sent.event_id, "key": _REACTIONS[name]}
            with suppress(_Rejected):  # It has this one already.
                await _call(send("m.reaction", {"m.relates_to": relation}, f"{key}-{name}"))

    async def typing(self, chat: str, busy: bool) -> None:
        await _call(self._client.room_typing(chat, busy, timeout=10_000))

    async def pressed(self, press: Press, *, closed: bool) -> None:
        """The owner's reaction shows by itself."""

    async def close(self, *, sign_out: bool = False) -> None:
        if sign_out:
            with suppress(Trouble, SignedOut):
                await _call(self._client.logout())
        await self._client.close()
        if self._client.store:
            self._client.store.database.close()

    async def _exchange_keys(self) -> None:
        client = self._client
        if client.should_upload_keys:
            await _call(client.keys_upload())
        if client.should_query_keys:
            await _call(client.keys_query())
        if client.should_claim_keys:
            await _call(client.keys_claim(client.get_users_for_key_claiming()))
        for message in [*client.outgoing_to_device_messages]:
            await _call(client.to_device(message))

    async def _prepare(self, chat: str, owner: str) -> None:
        """Raises unless the owner, and nobody else, will be able to read what is sent."""
        await self._synced.wait()
        client = self._client
        if (room := client.rooms.get(chat)) is None or {*room.users} != {owner, self.login.account}:
            fix = (
                "Be alone with the bot there, and what waits is sent. Or remove the chat app and add it anew."
            )
            raise Trouble("The room does not have just you and the bot in it.", fix)
        if room.encrypted and client.olm.should_share_group_session(chat):
            await _call(client.joined_members(chat))
            if client.should_query_keys:
                await _call(client.keys_query())
            client.sharing_session.pop(chat, None)  # nio leaves this behind when a request fails.
            shared = await _call(client.share_group_session(chat, ignore_unverified_devices=True))
            if all(user == self.login.account for user, _ in shared.users_shared_with):
                client.invalidate_outbound_session(chat)
                raise Trouble("None of your devices took the room's key.", "Open your Matrix client.")

    async def _gap(self, room: str, start: str, end: str) -> list[Any]:
        """Returns the events that a sync left out, since there were too many."""
        events: list[Any] = []
        while start:
            page = await _call(
                self._client.room_messages(room, start, end, nio.MessageDirection.front, TIMELINE)
            )
            events += page.chunk
            start = page.end if page.chunk else ""
        return events

    async def _update(self, room: str, event: Any, chat: str | None) -> Update | None:
        if not isinstance(event, nio.Event) or event.sender == self.login.account:
            return None
        source: Any = vars(event)["source"]
        content, sender = source["content"], source["sender"]
        if content.get("msgtype") == "m.notice":  # By convention, that is what bots write.
            return None
        private = {*self._client.rooms[room].users} == {sender, self.login.account}
        origin: dict[str, Any] = {"id": event.event_id, "chat": room, "sender": sender, "private": private}
        if isinstance(event, nio.ReactionEvent):
            hold = room == chat and _REACTION.fullmatch(event.key) and await self._hold(room, event.reacts_to)
            return Press(hold=hold, button=_BUTTONS[event.key[0]], **origin) if hold else None
        origin |= {"sender_name": sender, "at": datetime.fromtimestamp(event.server_timestamp / 1000, UTC)}
        relation = _object(content, "m.relates_to")
        if relation.get("rel_type") == "m.replace":
            return None
        if isinstance(event, nio.MegolmEvent):
            return Message(encrypted=True, **origin)
        if not isinstance(event, nio.RoomMessage):
            return None
        text, file = str(content.get("body", "")), None
        text = _QUOTED_REPLY.sub("", text) if "m.in_reply_to" in relation else text
        if isinstance(event, nio.RoomMessageMedia | nio.RoomEncryptedMedia):
            file = self._file(event, content)
            text = "" if text == file.name else text
        return Message(text=text, file=file, forwarded=not _FORWARDED.isdisjoint(content), **origin)

    async def _hold(self, room: str, id: str) -> str | None:
        """Returns the hold that this message of the bot's asks about."""
        with suppress(_Rejected):
            source = (await _call(self._client.room_get_event(room, id))).event.source
            return source["content"].get(_HOLD) if source["sender"] == self.login.account else None
        return None

    def _file(self, event: Any, content: dict[str, Any]) -> File:
        async def fetch() -> bytes:
            data: bytes = (await _call(self._client.download(event.url))).body
            if "file" not in content:
                return data
            try:
                return decrypt_attachment(data, event.key["k"], event.hashes["sha256"], event.iv)
            except nio.EncryptionError:
                raise Trouble("The file cannot be decrypted.") from None

        name, stated = str(content.get("filename") or event.body), _object(content, "info").get("size")
        size = stated if isinstance(stated, int) else 0
        return File(name=name, size=size, voice="org.matrix.msc3245.voice" in content, fetch=fetch)


def _object(content: dict[str, Any], name: str) -> dict[str, Any]:
    """A sender can put anything under any name."""
    return content[name] if isinstance(content.get(name), dict) else {}


def _filter(rooms: list[str] | None) -> dict[str, Any]:
    nothing = {"not_types": ["*"]}
    room = {"timeline": {"limit": TIMELINE}, "ephemeral": nothing, "account_data": nothing}
    return {
        "presence": nothing,
        "account_data": nothing,
        "room": room | ({} if rooms is None else {"rooms": rooms}),
    }


async def _call(request: Awaitable[Any]) -> Any:
    try:
        async with asyncio.timeout(CALL_SECONDS):
            answer = await request
    except (aiohttp.ClientError, TimeoutError):
        raise Trouble("The homeserver cannot be reached.") from None
    status: int = answer.transport_response.status if answer.transport_response else 200
    if status == 429:
        asked: str = answer.transport_response.headers.get("Retry-After", "")
        wait = int(asked) if asked.isdecimal() else (getattr(answer, "retry_after_ms", 0) or 0) / 1000
        raise Trouble("The homeserver has asked the bot to slow down.", wait=wait)
    if status == 401:
        raise SignedOut("The homeserver has signed the bot out.")
    if 400 <= status < 500:
        raise _Rejected(f"The homeserver refuses the bot's request (status {status}).")
    if status >= 500 or isinstance(answer, nio.ErrorResponse):
        raise Trouble(f"The homeserver does not answer as it should (status {status}).")
    return answer
