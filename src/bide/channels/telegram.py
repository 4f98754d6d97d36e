"""Telegram, by long polling."""

import asyncio
import logging
import re
from collections.abc import Awaitable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import telegram
from telegram import error as errors
from telegram.request import HTTPXRequest

from bide.channels import (
    CALL_SECONDS,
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

SERVER = "https://api.telegram.org"
LIMIT = 4096
_MENTION = re.compile(r"@\w")
_UNSHOWN = "Telegram refused one of my messages. It is in the thread, on the page and in the terminal."

T = TypeVar("T")


class _Rejected(Trouble):
    """The request itself was refused."""


class Telegram(Bot):
    how_to_press = "Answer with a button"

    def __init__(self, login: Login, folder: Path) -> None:
        super().__init__(login, folder)
        # It would log what a server answers, which may repeat the token in the address.
        logging.getLogger("telegram").setLevel(logging.CRITICAL + 1)
        self._http = HTTPXRequest(read_timeout=20, write_timeout=20, connect_timeout=10)
        self._api = telegram.Bot(
            login.token,
            base_url=lambda token: f"{login.server}/bot{token}",
            base_file_url=lambda token: f"{login.server}/file/bot{token}",
            request=self._http,
            get_updates_request=self._http,
        )

    @classmethod
    async def sign_in(
        cls, server: str | None, user: str | None, secret: str, folder: Path
    ) -> tuple[Login, str]:
        if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", secret):
            raise InvalidRequest(
                "That is not a Telegram bot's token.",
                "Copy all that @BotFather gave you, like 123456:ABC-DEF.",
            )
        bot = cls(Login(app="telegram", server=server or SERVER, account="", token=secret), folder)
        try:
            me = await _call(bot._api.get_me())
        except SignedOut as error:
            raise InvalidRequest(error.cause, "@BotFather shows the present one under /mybots.") from None
        finally:
            await bot.close()
        return Login(app="telegram", server=bot.login.server, account=me.name, token=secret), ""

    @staticmethod
    def link(account: str, code: str) -> str:
        return f"https://t.me/{account.removeprefix('@')}?start={code}"

    async def updates(self, cursor: str, chat: str | None) -> tuple[list[Update], str]:
        offset, kinds = int(cursor) if cursor else None, ["message", "callback_query"]
        found = await _call(self._api.get_updates(offset, timeout=POLL_SECONDS, allowed_updates=kinds))
        # An offset is dropped once the server has seen it, since after a quiet week the ids start anywhere.
        return [*filter(None, map(self._update, found))], str(found[-1].update_id + 1) if found else ""

    def parts(self, text: Text) -> list[Text]:
        return text.as_code(_MENTION).split(LIMIT)

    async def send(self, chat: str, owner: str, part: Text, key: str, buttons: Buttons | None) -> None:
        send = partial(self._api.send_message, chat, disable_web_page_preview=True)
        keyboard = buttons and _keyboard(buttons)
        with suppress(_Rejected):
            await _call(send(part.html(), parse_mode="HTML", reply_markup=keyboard))
            return
        try:
            await _call(send(part.plain.replace("@", "＠"), reply_markup=keyboard))
        except _Rejected:
            await _call(send(_UNSHOWN))

    async def typing(self, chat: str, busy: bool) -> None:
        if busy:
            await _call(self._api.send_chat_action(chat, "typing"))

    async def pressed(self, press: Press, *, closed: bool) -> None:
        message, _, query = press.id.partition(" ")
        if closed:
            with suppress(_Rejected):  # The buttons are gone already.
                await _call(self._api.edit_message_reply_markup(press.chat, int(message)))
        await _call(self._api.answer_callback_query(query))

    async def close(self, *, sign_out: bool = False) -> None:
        await self._http.shutdown()

    def _update(self, update: telegram.Update) -> Update | None:
        chat, user = update.effective_chat, update.effective_user
        if chat is None or user is None:
            return None
        private = chat.type == "private" and not user.is_bot
        origin: dict[str, Any] = {"chat": str(chat.id), "sender": str(user.id), "private": private}
        if (query := update.callback_query) and query.message and query.data:
            hold, _, button = query.data.partition(" ")
            return Press(id=f"{query.message.message_id} {query.id}", hold=hold, button=button, **origin)
        if (message := update.message) is None:
            return None
        text = message.text or message.caption or ""
        if not text and not message.effective_attachment:
            return None  # A note of the app's own, such as that a message was pinned.
        return Message(
            id=str(update.update_id),
            sender_name=user.name,
            at=message.date,
            text=text,
            file=self._file(message),
            forwarded=bool(message.forward_origin or message.via_bot),
            **origin,
        )

    def _file(self, message: telegram.Message) -> File | None:
        if named := message.document or message.audio:
            found, name = named, named.file_name or "file"
        elif message.voice:
            found, name = message.voice, "voice.ogg"
        elif message.photo:
            found, name = message.photo[-1], "photo.jpg"
        else:
            return None
        fetch = partial(self._fetch, found.file_id)
        return File(name=name, size=found.file_size or 0, voice=bool(message.voice), fetch=fetch)

    async def _fetch(self, id: str) -> bytes:
        address = (await _call(self._api.get_file(id))).file_path or ""
        # The library's own download would read any path on this machine that the server names.
        if not address.startswith(f"{self._api.base_file_url}/"):
            raise Trouble("Telegram gave no address for the file.")
        return await _call(self._http.retrieve(address))


def _keyboard(buttons: Buttons) -> telegram.InlineKeyboardMarkup:
    keys = [
        telegram.InlineKeyboardButton(
            f"Yes, with {name}" if name.isdigit() else name.title(), callback_data=f"{buttons.hold} {name}"
        )
        for name in buttons.names
    ]
    return telegram.InlineKeyboardMarkup([keys[start : start + 2] for start in range(0, len(keys), 2)])


async def _call(request: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(CALL_SECONDS):
            return await request
    except errors.RetryAfter as error:
        wait = error.retry_after
        seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
        raise Trouble("Telegram has asked the bot to slow down.", wait=seconds) from None
    except errors.InvalidToken:
        raise SignedOut("Telegram does not accept the bot's token.") from None
    except errors.Forbidden:
        raise Trouble("The bot is blocked in Telegram.", "Unblock it, and what waits is sent.") from None
    except errors.Conflict:
        fix = "Stop that program or delete the bot's webhook, or give bide a bot of its own."
        raise Trouble("Another program is reading this bot's messages.", fix) from None
    except errors.BadRequest:
        raise _Rejected("Telegram refuses the bot's request.") from None
    except (errors.TelegramError, TimeoutError, KeyError):
        raise Trouble("Telegram cannot be reached, or does not answer as it should.") from None
