"""The chat on a terminal: the line that the owner types on, and the notices that appear above it."""

import asyncio
import hashlib
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import cast

import typer
from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.shortcuts import CompleteStyle
from rich.console import Console
from rich.segment import SegmentLines

from bide import shapes
from bide.cli.chat import slash
from bide.cli.chat.exchange import Draft, is_guests, mark, with_files
from bide.cli.chat.reply import drawn, stream_reply
from bide.cli.commands.confirm import holds_waiting
from bide.cli.connection import Connection
from bide.cli.notes import write_noted
from bide.cli.terminal import Page, complain, counted, inert, shorten, tell
from bide.client import Event
from bide.errors import BideError, StorageFailed, Unavailable
from bide.settings import write_private
from bide.text.forms import read_answer

_TURNS_SHOWN = 6
_TURNS_IN_HISTORY = 200
_KEYS_NAMED = 5
_LINES_SHOWN = 10
_MOST_MISSED = 20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_PRIVATE_ON = "Private: nothing is noted until /private off. What you say stays in the thread."
_PRIVATE_OFF = "No longer private. Replies from here on do not see what you said in private."
PROMPT = "› "
PRIVATE_PROMPT = "private › "


class Notices:
    """What happens between messages: notes that the compactor takes, and messages to the owner.

    It listens on a thread of its own. Nothing is printed until `show`, so the caller picks the moment.
    """

    def __init__(self, connection: Connection, presence: shapes.PresenceInfo) -> None:
        self._connection = connection
        self._opened_at = presence["last_event"]
        self._waiting: deque[Event] = deque()
        self._read: deque[tuple[int, str, shapes.Noted]] = deque()
        """The number and the text of each message that the compactor has read, and what it made of it."""
        self._sent = 0
        self._closed = threading.Event()
        identity = f"{connection.remote} {presence['created_at']}".encode()
        self._bookmark = connection.home.path / "seen" / hashlib.sha256(identity).hexdigest()[:16]

    def open(self) -> None:
        """Shows the messages that came since the last chat, and starts to listen."""
        past = self._connection.client().events(after=self._last_seen(), follow=False)
        missed = [e for e in past if e.type == "message" and (e.id or 0) <= self._opened_at]
        if missed:
            page = Page()
            cut = f"the last {_MOST_MISSED} of {len(missed):,}" if len(missed) > _MOST_MISSED else ""
            page.text()
            page.heading("While you were away", cut)
            _write_messages(page, missed[-_MOST_MISSED:])
        self._mark(self._opened_at)
        threading.Thread(target=self._listen, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def next_message(self) -> None:
        """Shows what waits, while it can still stand under the message that it is about."""
        self.show()
        self._sent += 1

    def follow(self, turn_id: str, text: str) -> None:
        """Has what is noted from the latest message shown once the compactor has read it."""
        threading.Thread(target=self._await_reading, args=(self._sent, turn_id, text), daemon=True).start()

    @property
    def waiting(self) -> bool:
        return bool(self._waiting or self._read)

    def show(self) -> None:
        events = [self._waiting.popleft() for _ in range(len(self._waiting))]
        page = Page()
        for number, text, noted in [self._read.popleft() for _ in range(len(self._read))]:
            if number == self._sent:
                write_noted(page, noted, undo="/undo")
            elif noted["changes"]:
                page.text(shorten(f"From your earlier message: {text}", page.width), "dim")
                write_noted(page, noted)
        _write_messages(page, events)
        if events:
            self._mark(events[-1].id or 0)

    def _listen(self) -> None:
        after = self._opened_at
        while not self._closed.is_set():
            # It waits for a daemon and starts none, or an open chat would undo `bide stop`.
            with suppress(BideError):
                client = self._connection.running()
                for event in client.events(after=after) if client else ():
                    after = event.id or after
                    if event.type == "message":
                        self._waiting.append(event)
            self._closed.wait(1)

    def _await_reading(self, number: int, turn_id: str, text: str) -> None:
        pause = _FIRST_PAUSE
        # A message that has been erased, or a key that may not read notes, ends the wait.
        with suppress(BideError):
            while not self._closed.wait(pause):
                with suppress(Unavailable):
                    client = self._connection.running()
                    if client and (noted := client.noted(turn_id))["state"] != "unread":
                        self._read.extend([(number, text, noted)] * (noted["state"] != "undone"))
                        return
                pause = min(pause * 1.3, _LONGEST_PAUSE)

    def _last_seen(self) -> int:
        try:
            return min(int(self._bookmark.read_text()), self._opened_at)
        except (OSError, ValueError):
            return 0

    def _mark(self, id: int) -> None:
        # At worst a notice is shown twice, which is no reason to end a chat.
        with suppress(StorageFailed):
            self._connection.home.create()
            write_private(self._bookmark, str(id))


def converse(connection: Connection, presence: shapes.PresenceInfo) -> None:
    turns = connection.client().thread(limit=_TURNS_IN_HISTORY)
    _greet(presence, turns[-_TURNS_SHOWN:])
    with closing(Notices(connection, presence)) as notices:
        notices.open()
        editor = Editor(connection, notices, _typed(turns))
        private, files = False, list[tuple[str, bytes]]()
        while True:
            try:
                text = editor.read(private=private)
                if (command := slash.parse(text)) is None:
                    _send(connection, notices, text, files, private=private)
                elif command[0] == "/attach":
                    slash.attach(files, command[1])
                elif command[0] != "/private":
                    slash.obey(connection, *command)
                elif (switch := command[1].lower()) in ("", "on", "off"):
                    private = switch == "on" if switch else not private
                    tell(_PRIVATE_ON if private else _PRIVATE_OFF, "dim")
                else:
                    _send(connection, notices, command[1], files, private=True)
                # What a yes has erased must not come back with the Up key.
                if command[0] in ("/forget", "/confirm") if command else read_answer(text):
                    turns = connection.client().thread(limit=_TURNS_IN_HISTORY)
                    editor = Editor(connection, notices, _typed(turns))
            except EOFError:
                return
            except BideError as error:
                complain(error)
            except (KeyboardInterrupt, typer.Abort, typer.Exit):
                # These end a line, a question or a wait, and not the chat.
                continue


def _send(
    connection: Connection, notices: Notices, text: str, files: list[tuple[str, bytes]], *, private: bool
) -> None:
    """Takes the `files` out of their list, so that one which is refused does not hold up the next message."""
    if not (text.strip() or files):
        return
    draft = Draft(text=text if text.strip() else None, private=private, attachments=[*files])
    files.clear()
    notices.next_message()
    if result := stream_reply(connection, draft):
        _show_recalled(result["memory"]["recalled"])
        notices.follow(result["turn_id"], text)


def _show_recalled(recalled: list[shapes.RecalledRef]) -> None:
    """One line, naming as many of the notes as fit."""
    keys = list(dict.fromkeys(item["key"] for item in recalled if item["key"]))
    turns = sum(not item["key"] for item in recalled)

    def naming(count: int) -> str:
        parts = keys[:count]
        if more := len(keys) - count:
            parts.append(counted(more, "more note" if count else "note"))
        if turns:
            parts.append(counted(turns, "earlier turn"))
        return f"· recalled: {', '.join(parts)}"

    page = Page()
    lines = map(naming, range(min(len(keys), _KEYS_NAMED), 0, -1))
    if recalled:
        page.text(shorten(next((s for s in lines if len(s) <= page.width), naming(0)), page.width), "dim")


def _typed(turns: list[shapes.TurnInfo]) -> list[str]:
    """A private message comes back with its command, so that sending it again does not get it noted."""
    own = (turn for turn in turns if turn["role"] == "user" and turn["text"] and not is_guests(turn))
    return ["/private " * _is_private(turn) + turn["text"] for turn in own]


def _is_private(turn: shapes.TurnInfo) -> bool:
    return "noted" in turn and turn["noted"]["state"] == "private"


def _greet(presence: shapes.PresenceInfo, turns: list[shapes.TurnInfo]) -> None:
    memory = presence["memory"]
    notes = counted(memory["pinned"] + memory["steady"] + memory["fading"], "note")
    page = Page()
    page.heading(presence["name"], f"{presence['route']['model']} · {notes}")
    page.text("/help for commands, Ctrl-D to leave.", "dim")
    if waiting := presence["waiting_messages"]:
        page.text(f"Still answering {counted(waiting, 'earlier message')}.", "dim")
    if holds := presence.get("holds"):
        page.text(f"{holds_waiting(holds)}, or /confirm here.", "yellow")
    console = Console(highlight=False)
    for turn in turns:
        if turn["role"] == "user":
            lead = "A guest: " if is_guests(turn) else PRIVATE_PROMPT if _is_private(turn) else PROMPT
            tell("\n" + shorten(lead + with_files(turn), 3 * console.width - 20), "dim")
            if lack := mark(turn):
                tell(lack, "yellow")
            if "noted" in turn and turn["noted"]["changes"]:
                write_noted(page, turn["noted"])
            continue
        lines = drawn(console, turn["text"])
        console.print(SegmentLines(lines[:_LINES_SHOWN], new_lines=True), style="dim")
        if len(lines) > _LINES_SHOWN:
            tell("… `bide thread show` has the rest.", "dim")


class Editor:
    """Its history is never written to a file, where forgetting could not reach it."""

    def __init__(self, connection: Connection, notices: Notices, earlier: Iterable[str]) -> None:
        self._notices = notices
        self._session = PromptSession[str](
            multiline=True,
            prompt_continuation="  ",
            key_bindings=_keys(),
            history=InMemoryHistory([inert(text) for text in earlier]),
            completer=_Completer(connection),
            complete_style=CompleteStyle.READLINE_LIKE,
            complete_while_typing=False,
            reserve_space_for_menu=0,
        )

    def read(self, *, private: bool) -> str:
        """Notices appear above the line meanwhile. Ctrl-C raises KeyboardInterrupt, and Ctrl-D EOFError."""
        application = self._session.app
        return self._session.prompt(
            [("bold ansimagenta", f"\n{PRIVATE_PROMPT}") if private else ("bold ansicyan", f"\n{PROMPT}")],
            pre_run=lambda: application.create_background_task(self._relay()) and None,
        )

    async def _relay(self) -> None:
        while True:
            await asyncio.sleep(0.2)
            if self._notices.waiting:
                await run_in_terminal(self._notices.show)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    def enter(event: KeyPressEvent) -> None:
        line = event.current_buffer
        if line.document.text_before_cursor.endswith("\\"):
            line.delete_before_cursor()
            line.insert_text("\n")
        else:
            line.validate_and_handle()

    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    keys.add("enter")(enter)
    keys.add("escape", "enter")(new_line)
    return keys


class _Completer(Completer):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        command, space, start = document.text_before_cursor.partition(" ")
        if not space and command.startswith("/"):
            names, start = slash.COMMANDS, command
        else:
            names = self._note_keys() if command in ("/pin", "/forget") else []
        return (Completion(inert(name), -len(start)) for name in names if name.startswith(start))

    def _note_keys(self) -> list[str]:
        try:
            client = self._connection.running()
            listing = cast(dict[str, list[shapes.NoteInfo]], client.memory() if client else {})
        except BideError:
            return []
        return sorted(note["key"] for tier, notes in listing.items() if tier != "standing" for note in notes)


def _write_messages(page: Page, messages: list[Event]) -> None:
    page.rows((("!", "yellow"), (event.data["text"], "yellow")) for event in messages)
