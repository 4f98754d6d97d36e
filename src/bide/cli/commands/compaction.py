"""`bide memory compact`, `apply` and `undo`."""

from typing import Annotated, Any

import typer

from bide import shapes
from bide.cli.commands.prefs import parse_value
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes
from bide.cli.terminal import Page, Style

_KEPT_SHOWN = 10


def _setting(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def compact(
    run: Run,
    preview: Annotated[bool, typer.Option("--preview", help="Show the plan and change nothing.")] = False,
    everything: Annotated[bool, typer.Option("--all", "-a", help="List every kept note too.")] = False,
    max_memories: Annotated[str | None, _setting("N", "The most notes to keep, or none.")] = None,
    min_score_to_keep: Annotated[str | None, _setting("N", "From 0 to 1.")] = None,
    stale_after_days: Annotated[str | None, _setting("N", "When minor notes go stale, or none.")] = None,
    merge_duplicates: Annotated[bool | None, typer.Option(help="Whether near-duplicates merge.")] = None,
    preserve_memory_types: Annotated[str | None, _setting("A,B", "Types never discarded, or none.")] = None,
    preserve_tags: Annotated[str | None, _setting("A,B", "Tags never discarded, or none.")] = None,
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
    run.show(diff, lambda page, _: _write_diff(page, diff, everything=everything))


def apply(
    run: Run,
    id: Annotated[str, typer.Argument(metavar="ID", help="From `compact --preview`.")],
    yes: Yes = False,
) -> None:
    """Carry out a preview, unless memory has changed since."""
    _confirm_without_bin(run, yes=yes)
    run.show(run.client.apply(id), _write_outcome)


def undo(
    run: Run,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="Without it, the latest.")] = None,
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
