"""Commands typed into the chat."""

import os.path
import re
import shlex
from contextlib import suppress
from typing import cast

from bide import shapes
from bide.cli import notes
from bide.cli.commands.confirm import ask_to_forget, put_to_owner
from bide.cli.connection import Connection
from bide.cli.terminal import Page, tell
from bide.client import Client
from bide.client.transport import read_file
from bide.errors import InvalidRequest, NotFound

HELP = {
    "/memory [QUERY]": "List the notes, or search them",
    "/attach [FILE]": "Send an image, a PDF, text or audio with your next message; alone, drop them",
    "/undo": "Take back what your last message did to memory; again for the one before",
    "/private [on|off]": "Talk without anything being noted; /private TEXT sends one such message",
    "/pin KEY": "Keep a note for good",
    "/forget WHAT": "List a note or a subject, to erase it with no undo",
    "/confirm": "Answer the holds that wait for you",
    "/help": "This list",
    "/quit": "Leave; the presence keeps running",
    "Alt-Enter": "A new line; so is \\ before Enter",
    "Up": "Your earlier messages",
    "Tab": "Complete a command or a key",
    "Ctrl-C": "Stop a reply, or clear the line",
    "Ctrl-D": "Leave",
}
COMMANDS = [typed.split()[0] for typed in HELP if typed.startswith("/")]
_NOTES_SHOWN = 10


def parse(text: str) -> tuple[str, str] | None:
    """The command and its argument. A path such as /etc/hosts begins an ordinary message."""
    # However it is typed, what follows /private must not go out as an ordinary message.
    found = re.fullmatch(r"(?is)(/private)(?![\w/]):?(.*)", text.strip())
    found = found or re.fullmatch(r"(/[a-z]+|/\?)(?: (.*))?", text.strip())
    return (found[1].lower(), (found[2] or "").strip()) if found else None


def obey(connection: Connection, command: str, argument: str) -> None:
    """Raises EOFError to leave."""
    if command in ("/quit", "/exit"):
        raise EOFError
    if command in ("/help", "/?"):
        Page().rows(((label, "cyan"), does) for label, does in HELP.items())
    elif command not in COMMANDS:
        raise InvalidRequest(f"There is no command {command}.", "/help lists them.")
    elif command == "/memory" and argument:
        notes.write_recalled(Page(), connection.client().recall(argument, budget=500))
    elif command == "/memory":
        listing = cast(dict[str, list[shapes.NoteInfo]], connection.client().memory())
        notes.write_listing(Page(), listing, limit=_NOTES_SHOWN)
    elif command == "/confirm":
        _confirm(connection)
    elif command == "/undo":
        if argument:
            raise InvalidRequest("/undo takes nothing after it.", "Each use goes one message further back.")
        tell(connection.client().undo_turn()["text"])
    elif not argument:
        raise InvalidRequest(f"{command} needs a note's key.", "/memory lists them, and Tab completes them.")
    elif command == "/pin":
        note = connection.client().pin(argument)
        tell(f"This is kept for good: {note['note']}")
    else:
        _forget(connection.client(), argument)


def attach(files: list[tuple[str, bytes]], typed: str) -> None:
    """Adds to the `files` of the next message. A terminal types dropped files with a shell's quoting."""
    paths = [typed]
    if not os.path.exists(os.path.expanduser(typed)):  # noqa: PTH110, PTH111 (pathlib's raise for odd names)
        with suppress(ValueError):
            paths = shlex.split(typed)
    files[:] = [*files, *map(read_file, paths)] if paths else []
    names = ", ".join(name for name, _ in files)
    tell(f"Attached: {names}. Write a message, or press Enter." if files else "No file is attached.", "dim")


def _forget(client: Client, what: str) -> None:
    key, about = what, None
    try:
        client.history(what)
    except NotFound:
        key, about = None, what
    tell(ask_to_forget(client, key, about, yes=False)["text"])


def _confirm(connection: Connection) -> None:
    waiting = connection.client().holds.list()
    for hold in waiting:
        if outcome := put_to_owner(connection.client(), hold):
            tell(outcome["text"])
    if not waiting:
        tell("Nothing waits for your answer.")
