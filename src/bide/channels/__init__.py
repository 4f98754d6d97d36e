"""What bide needs of a chat app, and what an app hands it.

A further app is one subclass of `Bot`, and one line in `_BOTS`.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from bide.errors import ChatAppFailed, InvalidRequest
from bide.settings import write_private
from bide.shapes.channels import App

if TYPE_CHECKING:
    from bide.channels.text import Text

POLL_SECONDS = 30
CALL_SECONDS = 60
"""The longest that any request may take, a poll or a download included."""
KEYS = ".keys"
"""The folder of a device's keys. Backups leave it out, since old or shared keys break the encryption."""
_BOTS: dict[App, str] = {
    "telegram": "bide.channels.telegram:Telegram",
    "matrix": "bide.channels.matrix:Matrix",
}


class Trouble(ChatAppFailed):
    """It may pass. Its words never quote the server, whose answer could repeat a token."""

    def __init__(self, cause: str, fix: str = "bide keeps trying.", *, wait: float = 0) -> None:
        super().__init__(cause, fix)
        self.wait = wait
        """Seconds that the server has asked for."""


class SignedOut(InvalidRequest):
    """The server does not take the token, so trying again is of no use."""


@dataclass(frozen=True, kw_only=True)
class Login:
    app: App
    server: str
    account: str
    token: str = field(repr=False)
    device: str = ""

    def save(self, folder: Path) -> None:
        write_private(folder / "login.json", json.dumps(vars(self)))


@dataclass(frozen=True, kw_only=True)
class Update:
    id: str
    """The same when the server sends it again."""
    chat: str
    sender: str
    private: bool
    """The sender is no bot, and is alone with ours in this chat."""


@dataclass(frozen=True, kw_only=True)
class File:
    name: str
    size: int
    voice: bool
    """It was spoken into the app. Other audio may be anyone's."""
    fetch: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True, kw_only=True)
class Message(Update):
    sender_name: str
    at: datetime
    text: str = ""
    file: File | None = None
    forwarded: bool = False
    encrypted: bool = False
    """It could not be decrypted."""


@dataclass(frozen=True, kw_only=True)
class Press(Update):
    hold: str
    button: str
    """It is "yes", "no", or the number of the one choice that a yes takes in."""


@dataclass(frozen=True)
class Buttons:
    hold: str
    names: Sequence[str]


class Bot(ABC):
    """Its calls raise `Trouble` or `SignedOut`. It may keep files in its folder, which is private."""

    how_to_press: str
    """Tells the owner how to answer a hold."""

    def __init__(self, login: Login, folder: Path) -> None:
        self.login = login
        self.folder = folder

    @classmethod
    @abstractmethod
    async def sign_in(
        cls, server: str | None, user: str | None, secret: str, folder: Path
    ) -> tuple[Login, str]:
        """Also returns the cursor after which updates are new."""

    @staticmethod
    @abstractmethod
    def link(account: str, code: str) -> str:
        """Returns the address that opens a chat with it."""

    @abstractmethod
    async def updates(self, cursor: str, chat: str | None) -> tuple[list[Update], str]:
        """Waits for what follows the cursor, and returns the next cursor. `chat` is the paired one."""

    @abstractmethod
    def parts(self, text: "Text") -> list["Text"]:
        """Returns the messages that the text takes."""

    @abstractmethod
    async def send(self, chat: str, owner: str, part: "Text", key: str, buttons: Buttons | None) -> None:
        """Nobody but `owner` may get it. An app that can do so drops a repeat of the `key`."""

    @abstractmethod
    async def typing(self, chat: str, busy: bool) -> None: ...

    @abstractmethod
    async def pressed(self, press: Press, *, closed: bool) -> None:
        """Shows that the press was taken, and whether its hold has closed."""

    @abstractmethod
    async def close(self, *, sign_out: bool = False) -> None: ...


def bot_class(app: App) -> type[Bot]:
    """Loads the app's library."""
    return resolve_name(_BOTS[app])


def open_bot(folder: Path) -> Bot:
    try:
        login = Login(**json.loads((folder / "login.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        raise SignedOut("The bot's token is missing from the secrets folder.") from None
    return bot_class(login.app)(login, folder)
