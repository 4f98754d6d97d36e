"""What a message did to memory, as the lines under it."""

import time

from bide import shapes
from bide.cli.terminal import Page, one_line, shorten
from bide.client import Client

_MOST_CHANGES = 6
_LONGEST_NOTE = 200
_PATIENCE, _PAUSE = 3.0, 0.1


def write_noted(page: Page, noted: shapes.Noted, *, undo: str = "", indent: int = 0) -> None:
    """`undo` is what the owner types to take it back."""
    changes = noted["changes"]
    for change in changes[:_MOST_CHANGES]:
        page.text(f"· {change['verb']}: {shorten(change['note'], _LONGEST_NOTE)}", "dim", indent=indent)
        page.text(one_line(change["about"]), "dim", indent=indent + 2)
    if len(changes) > _MOST_CHANGES:
        page.text(f"· And {len(changes) - _MOST_CHANGES:,} more.", "dim", indent=indent)
    if changes and undo:
        page.text(f"{undo} takes {'it' if len(changes) == 1 else 'these'} back.", "dim", indent=indent + 2)
    if noted["remark"]:
        page.text(f"· {noted['remark']}", "dim", indent=indent)


def once_read(client: Client, turn_id: str) -> shapes.Noted:
    """Waits a moment for the compactor. One that takes longer leaves the message unread."""
    deadline = time.monotonic() + _PATIENCE
    while (noted := client.noted(turn_id))["state"] == "unread" and time.monotonic() < deadline:
        time.sleep(_PAUSE)
    return noted
