"""What happens between messages: notes that the compactor takes, and messages to the owner."""

import hashlib
import threading
from collections import deque
from contextlib import suppress

from bide import shapes
from bide.cli.connection import Connection
from bide.cli.notes import write_noted
from bide.cli.terminal import Page, shorten
from bide.client import Event
from bide.errors import BideError, StorageFailed, Unavailable
from bide.settings import write_private

_MOST_MISSED = 20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class Notices:
    """Listens on a thread of its own. Nothing is printed until `show`, so the caller picks the moment."""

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
        with Page() as page:
            if missed:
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
        with Page() as page:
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


def _write_messages(page: Page, messages: list[Event]) -> None:
    page.rows((("!", "yellow"), (event.data["text"], "yellow")) for event in messages)
