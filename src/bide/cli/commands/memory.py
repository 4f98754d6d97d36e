"""`bide memory`. Its imports and exports are in `transfer`."""

import sys
from typing import Annotated, Literal, cast

from bide import shapes
from bide.cli import notes
from bide.cli.commands import transfer
from bide.cli.commands.confirm import ask_to_forget
from bide.cli.commands.prefs import parse_value
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, flag, group, option
from bide.cli.terminal import Page, Style, counted

_SCREENFUL = 40
_KEPT_SHOWN = 10

Key = Annotated[str, argument("KEY", "A note's key or id.")]
Faded = Annotated[bool, flag("Include the bin.", "--faded")]


def ls(
    run: Run,
    tier: Annotated[
        Literal["standing", "pinned", "steady", "fading", "faded"] | None,
        option("TIER", "All of one: standing, pinned, steady, fading or faded.", "--tier"),
    ] = None,
    faded: Faded = False,
    everything: Annotated[bool, flag("Do not shorten long tiers.", "--all", "-a")] = False,
) -> None:
    """List the notes by tier.

    A terminal gets the newest 40 of each tier. A pipe gets them all, one on a line.
    """
    listing = cast(dict[str, list[shapes.NoteInfo]], run.client.memory(faded=faded or tier == "faded"))
    if tier:
        run.show({tier: listing[tier]}, notes.write_listing if listing[tier] else f"No {tier} notes.")
    elif page := run.page(listing):
        notes.write_listing(
            page, listing, limit=_SCREENFUL if sys.stdout.isatty() and not everything else None
        )
        if not any(found for name, found in listing.items() if name != "standing"):
            page.heading("No notes yet")
            page.text("Talk with `bide`, and what matters is noted. Or start with one of these:", indent=2)
            page.text('bide memory add "I live in Lisbon."\nbide memory import PATH', "cyan", indent=2)


commands = group("See and steer what it remembers.", alone=ls)


@commands.command()
def recall(
    run: Run,
    query: Annotated[list[str], argument("QUERY", "A question, or a few words.")],
    budget: Annotated[int, option("TOKENS", "The most to return.")] = 2000,
    faded: Faded = False,
) -> None:
    """Show what a question brings to mind, and why."""
    run.show(run.client.recall(" ".join(query), budget=budget, faded=faded), notes.write_recalled)


@commands.command()
def add(
    run: Run,
    text: Annotated[str, argument("TEXT", "A sentence that stands alone.")],
    key: Annotated[str | None, option("KEY", "Replaces the note of this key.", "--key")] = None,
    tag: Annotated[list[str] | None, option("TAG", "May be repeated.", "--tag")] = None,
    memory_type: Annotated[
        str | None, option("TYPE", "semantic, episodic, procedural, preference or operational.", "--type")
    ] = None,
    importance: Annotated[float | None, option("N", "From 0 to 1.")] = None,
) -> None:
    """Add a note of your own, pinned.

    It is read like a message, so it may repeat a note, replace one or be linked to one.
    """
    note = run.client.add_note(
        text, key=key, tags=tag, memory_type=memory_type, importance=importance, resolve=True
    )
    linked = "\nIt is linked to an earlier note, and both stay." * bool(note["follows"])
    _changed(run, "Already had" if note["mentions"] > 1 else "Added", note, _replacing(note) + linked)


def _replacing(note: shapes.AddedNote) -> str:
    return "".join(
        f"\nIt replaces “{old['note']}”, which `bide memory restore {old['id']}` brings back."
        for old in note.get("replaced", ())
    )


@commands.command()
def edit(run: Run, key: Key, text: Annotated[str, argument("TEXT", "The new words.")]) -> None:
    """Reword a note, and pin it."""
    _changed(run, "Changed", run.client.edit_note(key, text))


@commands.command()
def pin(run: Run, key: Key) -> None:
    """Keep a note for good."""
    _changed(run, "Pinned", run.client.pin(key))


@commands.command()
def unpin(run: Run, key: Key) -> None:
    """Let a note leave in the ordinary way."""
    _changed(run, "Unpinned", run.client.unpin(key))


@commands.command()
def forget(
    run: Run,
    key: Annotated[str | None, argument("KEY", "A note's key or id.")] = None,
    about: Annotated[str | None, option("WORDS", "In place of a key: all that holds these words.")] = None,
    yes: Yes = False,
) -> None:
    """Erase a note or a subject, with no undo.

    It first lists what would go, and what shares its words. Backups and exports are untouched.
    """
    if yes and key is not None and about is None:
        erased = run.client.forget(key)
        run.show(erased, _forgotten(key, erased))
    else:
        outcome = ask_to_forget(run.client, key, about, yes=yes)
        run.show(outcome, outcome["text"])


@commands.command()
def restore(run: Run, key: Key) -> None:
    """Bring a note back from the bin."""
    note = run.client.restore(key)
    _changed(run, "Restored", note, _replacing(note))


@commands.command()
def history(run: Run, key: Key) -> None:
    """Show the values that a key has had."""
    run.show(run.client.history(key), notes.write_history)


@commands.command()
def compact(
    run: Run,
    preview: Annotated[bool, flag("Show the plan and change nothing.", "--preview")] = False,
    everything: Annotated[bool, flag("List every kept note too.", "--all", "-a")] = False,
    max_memories: Annotated[str | None, option("N", "The most notes to keep, or none.")] = None,
    min_score_to_keep: Annotated[str | None, option("N", "From 0 to 1.")] = None,
    stale_after_days: Annotated[str | None, option("N", "When minor notes go stale, or none.")] = None,
    merge_duplicates: Annotated[bool | None, flag("Whether near-duplicates merge.")] = None,
    preserve_memory_types: Annotated[str | None, option("A,B", "Types never discarded, or none.")] = None,
    preserve_tags: Annotated[str | None, option("A,B", "Tags never discarded, or none.")] = None,
    yes: Yes = False,
) -> None:
    """Merge duplicates and drop stale notes, with reasons.

    The policy's options hold for this run alone; `bide prefs` changes the policy itself.
    """
    given: dict[str, tuple[str | None, object]] = {
        "max_memories": (max_memories, 0),
        "min_score_to_keep": (min_score_to_keep, 0),
        "stale_after_days": (stale_after_days, 0),
        "preserve_memory_types": (preserve_memory_types, []),
        "preserve_tags": (preserve_tags, []),
    }
    policy = {name: parse_value(name, text, like) for name, (text, like) in given.items() if text is not None}
    if merge_duplicates is not None:
        policy["merge_duplicates"] = merge_duplicates
    if not preview:
        _confirm_without_bin(run, yes=yes)
    diff = run.client.compact(preview=preview, policy=policy or None)
    if page := run.page(diff):
        _write_diff(page, diff, everything=everything)


@commands.command()
def apply(
    run: Run,
    id: Annotated[str, argument("ID", "From `compact --preview`.")],
    yes: Yes = False,
) -> None:
    """Carry out a preview, unless memory has changed since."""
    _confirm_without_bin(run, yes=yes)
    run.show(run.client.apply(id), _write_outcome)


@commands.command()
def undo(
    run: Run,
    id: Annotated[str | None, argument("ID", "Without it, the latest.")] = None,
    yes: Yes = False,
) -> None:
    """Reverse a compaction or an import."""
    planned = run.client.undo(id, preview=True)
    if planned["erases"]:
        warning = (
            f"This erases what the import {planned['id']} brought (notes and turns: {planned['erases']:,})."
        )
        confirm(warning, "Undo it?", yes=yes)
    undone = run.client.undo(planned["id"])
    run.show(undone, f"Undid the {undone['kind']} {undone['id']}. {undone.get('summary', '')}".strip())


commands.command("import")(transfer.import_)
commands.command()(transfer.imports)
commands.command()(transfer.export)


@commands.command()
def wipe(run: Run, yes: Yes = False) -> None:
    """Erase all notes, and keep the thread."""
    name = run.client.me()["name"]
    confirm(f"This erases all of {name}'s notes, and cannot be undone.", "Wipe them?", yes=yes)
    run.client.wipe_memory()
    run.show({"wiped": True}, "The notes are erased. The thread, backups and exports are untouched.")


def _forgotten(key: str, erased: shapes.Erased) -> str:
    extent = f"{counted(erased['notes'], 'note')} and words from {counted(erased['turns'], 'turn')}"
    others = ", ".join(erased["also_in"])
    kept = f"\nKept, since they say something else, though they share the value: {others}" if others else ""
    return f"Forgot {key}: erased {extent}. Backups and exports are untouched.{kept}"


def _changed(run: Run, verb: str, note: shapes.NoteInfo, more: str = "") -> None:
    tier = "" if verb.lower() == note["tier"] else f" ({note['tier']})"
    run.show(note, f"{verb} {note['key']}{tier}: {note['note']}{more}")


def _confirm_without_bin(run: Run, *, yes: bool) -> None:
    if run.client.outlook(days=1)["bin_days"] == 0:
        confirm("bin_days is 0, so what a compaction discards is erased for good.", "Compact?", yes=yes)


def _write_diff(page: Page, diff: shapes.Compaction, *, everything: bool) -> None:
    if kept := diff["kept"]:
        listed = everything or len(kept) <= _KEPT_SHOWN
        page.heading(f"Kept ({len(kept):,})", "" if listed else "--all lists them, with reasons")
        for decision in kept if listed else ():
            _write_decision(page, "=", "", decision)
    if diff["merged"]:
        page.heading(f"Merged ({len(diff['merged']):,})")
        _write_merges(page, diff)
    if diff["discarded"]:
        page.heading(f"Discarded ({len(diff['discarded']):,})", "to the bin")
        for decision in diff["discarded"]:
            _write_decision(page, "-", "red", decision)
    _write_outcome(page, diff)


def _write_outcome(page: Page, diff: shapes.Compaction) -> None:
    page.heading(diff["summary"])
    if not (diff["merged"] or diff["discarded"]):
        page.text("There is nothing to merge or discard.")
    elif diff["applied"]:
        page.offer("To take it back:", f"bide memory undo {diff['id']}")
    else:
        page.offer("Nothing has changed yet. To go ahead:", f"bide memory apply {diff['id']}")


def _write_merges(page: Page, diff: shapes.Compaction) -> None:
    results = {decision["memory_id"]: decision["note"] for decision in diff["kept"]}
    results |= {note["id"]: note["note"] for note in diff["created"]}
    groups: dict[str | None, list[shapes.DecisionInfo]] = {}
    for decision in diff["merged"]:
        groups.setdefault(decision["resulting_memory_id"], []).append(decision)
    for result, decisions in groups.items():
        for decision in decisions:
            _write_decision(page, "~", "yellow", decision)
        if result in results:
            page.rows([(("+", "green"), (results[result], "green"))], indent=2)


def _write_decision(page: Page, sign: str, style: Style, decision: shapes.DecisionInfo) -> None:
    page.rows([((sign, style), (decision["note"], style), (decision["key"], "cyan"))], indent=2)
    page.rows([(" ", (decision["reason"], "dim"))], indent=2, label_width=1)
