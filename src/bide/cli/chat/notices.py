"""What happens between messages: notes that the compactor takes, and messages to the owner."""

import hashlib
import threading
from collections import deque
from contextlib import suppress

from bide import shapes
from bide.cli.connection import Connection
from bide.cli.terminal import Page, shorten
from bide.client import Event
from bide.errors import BideError, StorageFailed
from bide.settings import write_private

_VERBS = {"noted": "noted", "pinned": "pinned", "replaced": "updated", "withdrawn": "dropped"}
_MOST_CHANGES = 3
_MOST_MISSED = 20


class Notices:
    """Listens on a thread of its own. Nothing is printed until `show`, so the caller picks the moment."""

    def __init__(self, connection: Connection, presence: shapes.PresenceInfo) -> None:
        self._connection = connection
        self._opened_at = presence["last_event"]
        self._waiting: deque[Event] = deque()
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

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    def show(self) -> None:
        events = [self._waiting.popleft() for _ in range(len(self._waiting))]
        changes = {event.data["key"]: event.data for event in events if event.type == "memory"}
        with Page() as page:
            for change in list(changes.values())[:_MOST_CHANGES]:
                line = f"· {_VERBS[change['change']]}: {change.get('note') or change['key']}"
                page.text(shorten(line, page.width), "dim")
            if len(changes) > _MOST_CHANGES:
                page.text(f"· and {len(changes) - _MOST_CHANGES:,} more: /memory", "dim")
            _write_messages(page, [event for event in events if event.type == "message"])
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
                    if event.type == "message" or (
                        event.type == "memory" and event.data.get("change") in _VERBS
                    ):
                        self._waiting.append(event)
            self._closed.wait(1)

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
