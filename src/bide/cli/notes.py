"""How notes, and what a message did to them, read in a terminal."""

import time
from collections.abc import Sequence

from bide import shapes
from bide.cli.terminal import Cell, Page, counted, local_time, one_line, shorten, width_of_labels
from bide.client import Client

TIERS = {
    "standing": "in every conversation",
    "pinned": "kept for good",
    "steady": "lasting, with no timer",
    "fading": "passing; pinned if you mention them again",
    "faded": "`bide memory restore KEY` brings one back",
}
_MOST_CHANGES = 6
_LONGEST_NOTE = 200
_PATIENCE, _PAUSE = 3.0, 0.1


def write_listing(page: Page, listing: dict[str, list[shapes.NoteInfo]], *, limit: int | None = None) -> None:
    """Each tier with its facts and then its gists, the newest first, and at most `limit` of them."""
    tiers = {tier: sorted(listing[tier], key=_rank)[::-1] for tier in TIERS if listing.get(tier)}
    column = width_of_labels(note["key"] for notes in tiers.values() for note in notes[:limit])
    for tier, notes in tiers.items():
        page.heading(f"{tier.capitalize()} ({len(notes):,})", TIERS[tier])
        page.rows(map(_row, notes[:limit]), indent=2, label_width=column)
        if limit is not None and len(notes) > limit:
            page.text(f"and {len(notes) - limit:,} more: bide memory ls --tier {tier}", "dim", indent=2)


def write_by_file(page: Page, notes: list[shapes.NoteInfo]) -> None:
    files: dict[str, list[shapes.NoteInfo]] = {}
    for note in notes:
        files.setdefault(note["imported_from"] or "Notes", []).append(note)
    for file, own in files.items():
        page.text(f"{file} ({len(own):,})", "bold")
        page.rows(map(_row, own), indent=2)


def write_recalled(page: Page, recalled: shapes.Recalled) -> None:
    for item in recalled["items"]:
        page.text(item["text"])
        about = (item["key"], item["tier"], local_time(item["at"], "%Y-%m-%d"), item["reason"])
        page.text(" · ".join(filter(None, about)), "dim", indent=2)
    if not recalled["items"]:
        page.text("Nothing comes to mind.")


def write_history(page: Page, versions: Sequence[shapes.NoteInfo]) -> None:
    page.rows(
        (
            (local_time(version["updated_at"]), "dim"),
            version["note"],
            (version["reason"], "dim") if version["reason"] else (version["tier"], "green"),
        )
        for version in versions
    )


def _rank(note: shapes.NoteInfo) -> tuple[bool, str]:
    return not note["gist"], note["updated_at"]


def _row(note: shapes.NoteInfo) -> list[Cell]:
    text = f"{note['speaker']}: {note['note']}" if note["speaker"] else note["note"]
    cells: list[Cell] = (
        [(note["key"], "dim"), (text, "dim")] if note["gist"] else [(note["key"], "cyan"), text]
    )
    if note["tags"]:
        cells.append((" ".join(f"#{tag}" for tag in note["tags"]), "dim"))
    if note["origin"] == "quoted":
        cells.append(("quoted, not your words", "dim"))
    if note["follows"]:
        cells.append(("linked to an earlier note", "dim"))
    if note["reason"]:
        cells.append((note["reason"], "dim"))
    if (days := note.get("days_left")) is not None:
        cells.append(
            (f"{counted(days, 'day')} left" if days else "last day", "yellow" if days <= 2 else "dim")
        )
    return cells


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
