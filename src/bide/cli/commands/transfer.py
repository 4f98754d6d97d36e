"""`bide memory import`, `imports` and `export`."""

import os
import stat
import sys
import tempfile
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Annotated, Any, cast

from rich.filesize import decimal

from bide.cli import notes
from bide.cli.files import blocks_of, may_replace, save
from bide.cli.questions import agree, can_ask, choose
from bide.cli.run import Run, Yes, argument, flag, option
from bide.cli.terminal import Cell, Meter, Page, counted, inert, local_time, remark
from bide.errors import InvalidRequest, NotFound, TooLarge
from bide.shapes import NoteInfo
from bide.shapes.page import ImportInfo

MAX_ENTRIES = 200_000
MAX_BYTES = 4 << 30

# An export's pictures and recordings can run to gigabytes, and an import never opens them.
_WORTH_SENDING = (".json", ".jsonl", ".ndjson", ".md", ".markdown", ".txt", ".text", ".zip")
_NARROW_IT = "Name the file or the folder that holds the chats or notes."


def import_(
    run: Run,
    path: Annotated[Path, argument("PATH", "A file, a folder or a zip.")],
    preview: Annotated[bool, flag("Show what is there and change nothing.", "--preview")] = False,
    user: Annotated[str | None, option("ID", "Whose memories, in a mem0 dump.")] = None,
    use_model: Annotated[
        bool | None, flag("Whether the compactor's route may spend tokens on it. Asks if not said.")
    ] = None,
    standing: Annotated[
        bool, flag("Obey a bide export's standing instructions again.", "--standing")
    ] = False,
) -> None:
    """Bring in chats or notes from elsewhere.

    Reads exports from ChatGPT, Claude, mem0, Mneno and bide, chat messages as JSON, and Markdown. Importing
    the same thing twice adds nothing.
    """
    with Meter() as meter, packed(path, meter) as (name, file):

        def send(*, preview: bool, use_model: bool = False) -> dict[str, Any]:
            nonlocal user
            blocks = blocks_of(file, meter)
            events = run.client.import_memory(
                blocks, name, preview=preview, user=user, use_model=use_model, standing=standing
            )
            try:
                with meter:
                    return meter.follow(events, in_bytes=False)
            except InvalidRequest as error:
                user = _which_user(error, user)
            except KeyboardInterrupt:
                if not preview:
                    remark(
                        "Stopped. Run it again to finish; what came in so far can be undone like any import."
                    )
                raise
            return send(preview=preview, use_model=use_model)

        route = None if preview or use_model is not None else run.client.routes()["compactor"]
        if route and not can_ask():
            remark(f"The embedded compactor reads this. Add --use-model to spend tokens of {route['model']}.")
        elif route and (tokens := send(preview=True)["compactor_tokens"]):
            remark(
                f"{route['model']} would have {tokens:,} tokens to read. The embedded compactor is free.", ""
            )
            use_model = agree(f"Spend them on {route['model']}?")
        report = send(preview=preview, use_model=bool(use_model))
    run.show(report, _write_report)


def imports(
    run: Run,
    id: Annotated[str | None, argument("ID", "Lists this import's notes.")] = None,
) -> None:
    """List past imports, or the notes that one of them brought."""
    if id is None:
        if page := run.page(past := run.client.imports(), empty="No imports."):
            page.rows(map(_row, past))
        return
    found: list[NoteInfo] = []
    while more := run.client.imported_notes(id, offset=len(found), limit=1000)["notes"]:
        found += more
    run.show(found, notes.write_by_file, empty="This import has no notes.")


def export(
    run: Run,
    file: Annotated[Path | None, argument("FILE", "Without it, standard output.")] = None,
    format: Annotated[
        str | None,
        option("F", "bide (everything), markdown, mem0, mneno (notes), messages, chatgpt or claude (turns)."),
    ] = None,
    yes: Yes = False,
) -> None:
    """Write the whole memory to a file that only you can read.

    Without --format, a .md file gets markdown and any other gets bide.
    """
    format = format or ("markdown" if file and file.suffix.lower() in (".md", ".markdown") else "bide")
    blocks = run.client.export_memory(format)
    if file is not None and str(file) != "-":
        size = save(file, blocks, replace=may_replace(file, run.connection.home.path, yes=yes))
        run.show({"path": str(file), "format": format, "bytes": size}, f"Wrote {file} ({decimal(size)}).")
    elif sys.stdout.isatty():
        print(inert(b"".join(blocks).decode(errors="replace")).rstrip("\n"))
    else:
        sys.stdout.buffer.writelines(blocks)


def _which_user(error: InvalidRequest, named: str | None) -> str:
    """Asks, if the refusal is that a dump holds several users. Otherwise raises."""
    if named is not None or not isinstance(value := error.value, list):
        raise error
    if not can_ask():
        raise InvalidRequest(str(error), "Give one with --user.") from error
    remark(error.cause, "")
    return choose("Whose memories?", [str(user) for user in cast(list[object], value)])


def _row(past: ImportInfo) -> list[Cell]:
    brought = f"{counted(past['notes'], 'note')}, {counted(past['turns'], 'turn')}"
    return [(past["id"], "cyan"), (local_time(past["at"]), "dim"), past["file"], brought]


def _write_report(page: Page, report: dict[str, Any]) -> None:
    page.text(report["summary"], "bold")
    page.rows(((("+", "green"), sample) for sample in report["samples"]), indent=2)
    if report["skipped"]:
        page.heading("Skipped")
        page.rows(((f"{count:,}", cause) for cause, count in report["skipped"].items()), indent=2)
    if report["left"]:
        left = ", ".join(counted(count, kind.removesuffix("s")) for kind, count in report["left"].items())
        page.text(
            f"No room for {left}. Raise memory.budget_tokens with `bide prefs`, and import again.", "yellow"
        )
    page.warn(report["warnings"])
    if report["preview"]:
        page.text("Nothing has changed yet. Run it again without --preview to import.")
    elif report["id"]:
        page.offer("To see its notes:", f"bide memory imports {report['id']}")
        page.offer("To take it back:", f"bide memory undo {report['id']}")


# Turning the path that the owner names into one file to upload


@contextmanager
def packed(path: Path, meter: Meter) -> Generator[tuple[str, IO[bytes]]]:
    """A name and a seekable file: the file itself, or a temporary one that no other program can find."""
    with ExitStack() as stack:
        try:
            name = _readable(path.resolve().name if path.is_dir() else path.name) or "import"
            if path.is_file():
                file = stack.enter_context(path.open("rb"))
            elif path.is_dir():
                file = stack.enter_context(tempfile.TemporaryFile())
                _zip(path, name, file, meter)
                name += ".zip"
            elif path.is_fifo():
                file = stack.enter_context(tempfile.TemporaryFile())
                copyfileobj(stack.enter_context(path.open("rb")), file)
            else:
                raise NotFound(f"There is no file or folder at {path}.", "Check the path.")
        except OSError as error:
            raise InvalidRequest(
                f"{error.filename or path} cannot be packed for import: {error.strerror}.",
                "Check its permissions, and the free space for temporary files.",
            ) from error
        yield name, file


def _zip(folder: Path, name: str, target: IO[bytes], meter: Meter) -> None:
    found = list(_entries(folder))
    files = {
        p: s.st_size
        for p, s in found
        if stat.S_ISREG(s.st_mode) and p.suffix.lower() in _WORTH_SENDING and not _hidden(p)
    }
    total, done = sum(files.values()), 0
    if not files:
        raise InvalidRequest(f"{folder} holds no JSON, Markdown, text or zip file.", _NARROW_IT)
    if total > MAX_BYTES:
        raise TooLarge(f"{folder} holds more than {MAX_BYTES >> 30} GB to import.", "Import it in parts.")
    with zipfile.ZipFile(
        target, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for path, size in sorted(files.items()):
            if total > 1 << 20:
                meter.update("Packing", done, total)
            archive.write(path, _readable(f"{name}/{path.relative_to(folder).as_posix()}"))
            done += size
    meter.clear()
    if others := len(found) - len(files):
        remark(f"Left out {counted(others, 'file')}: links, hidden files, and files of other kinds.")


def _entries(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """All but the folders that it goes into. Links and hidden folders are listed, and not followed."""
    waiting, seen = [folder], 0
    while waiting:
        for path in waiting.pop().iterdir():
            if (seen := seen + 1) > MAX_ENTRIES:
                raise TooLarge(f"{folder} holds more than {MAX_ENTRIES:,} files and folders.", _NARROW_IT)
            if stat.S_ISDIR((status := path.lstat()).st_mode) and not _hidden(path):
                waiting.append(path)
            else:
                yield path, status


def _hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "node_modules"


def _readable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace").replace("\\x", "%")
