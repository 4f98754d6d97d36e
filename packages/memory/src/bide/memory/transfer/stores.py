"""Reads the notes of other stores: mem0's `get_all`, Mneno's `export_json` and Claude's memories."""

import re
from pathlib import PurePosixPath

from bide.memory.transfer import markdown
from bide.memory.transfer.cleaning import clean
from bide.memory.transfer.json_stream import Fields, as_list, as_object
from bide.memory.transfer.records import Entry, Findings, Spool, file_name
from bide.text.dates import read_time

MNENO = "mneno.memory_export"
MNENO_VERSION = 1
CLAUDE_KEYS = ("conversations_memory", "project_memories", "memory_files")
_STATED = re.compile(r"(?m)^(\s*[-*] )\[stated\] ")
_MEM0_PAGE = 20


def mem0_note(record: Fields, spool: Spool) -> Entry:
    expiry = read_time(record.get("expiration_date"), spool.zone)
    retired = record.word("lifecycle_state", "state")
    if retired not in ("superseded", "merged", "archived", "deleted", "expired"):
        expired = "expired" if expiry and expiry < spool.now else ""
        retired = "superseded" if record.get("replaced_by") else expired
    return Entry(
        format="mem0",
        content=record.text("memory"),
        source_id=record.text("id"),
        created_at=spool.time(record.get("created_at")),
        updated_at=spool.time(record.get("updated_at")),
        tags=record.get("categories"),
        metadata=record.get("metadata"),
        retired=retired,
        user=clean(record.text("user_id")),
    )


def mem0_warnings(page: Fields, results: int) -> list[str]:
    """`page` is the object around the results, if there was one."""
    total = page.text("count")
    if page.text("next") or (total.isdecimal() and float(total) > results):
        sign = "says that there are more results"
    elif results == _MEM0_PAGE and not total:
        sign = f"has exactly {_MEM0_PAGE} results, which is mem0's default limit"
    else:
        return []
    return [f"The mem0 dump {sign}, so it is probably cut short. Fetch the rest and import that too."]


def mneno_note(record: Fields, spool: Spool) -> Entry:
    status = "superseded" if record.text("superseded_by") else record.word("status")
    return Entry.model_validate(
        {
            "format": "mneno",
            "content": record.text("content"),
            "source_id": record.text("id"),
            "created_at": spool.time(record.get("created_at")),
            "updated_at": spool.time(record.get("updated_at")),
            "memory_type": record.word("memory_type"),
            "importance": str(record.get("importance")).replace(",", "."),
            "tags": record.get("tags"),
            "metadata": record.get("metadata"),
            "retired": status if status in ("superseded", "archived") else "",
        }
    )


def claude_notes(record: Fields, spool: Spool) -> Findings:
    """Claude keeps Markdown: a summary of its user, one of each project, and a file for each subject."""
    found, projects = Findings(), record.get("project_memories")
    for text in [record.get("conversations_memory"), *(as_object(projects).values() or as_list(projects))]:
        if isinstance(text, str):
            found.absorb(markdown.read("", _lines(text), spool))
        elif text:
            found.skipped["unknown part of an export"] += 1
    for file in map(Fields, as_list(record.get("memory_files"))):
        if not (content := file.text("content")):
            found.skipped["note without text"] += 1
            continue
        # Only its name says whom "people/pia.md" is about.
        path = PurePosixPath("/", file.text("path"))
        subject = "" if path.stem == "profile" else re.sub("[-_]", " ", path.stem).capitalize()
        notes = markdown.read("", _lines(_STATED.sub(r"\1", content)), spool, subject)
        # The time stays out of the notes' ids, since it changes with every edit of the file.
        at, name = spool.time(file.get("updated_at")), file_name(f"{spool.file}{path}")
        notes.entries = [item._replace(at=item.at or at, file=name) for item in notes.entries]
        found.absorb(notes)
    found.formats = {"claude"}
    return found


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.replace("\r\n", "\n").split("\n")]
