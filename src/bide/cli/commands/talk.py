"""`bide` by itself, and `bide say`. In a script, lines go in and whole replies come out."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, cast

import typer

from bide import shapes
from bide.cli.chat.exchange import Draft, Exchange, check_message, failure, masked_notice
from bide.cli.commands.presences import raise_by_asking, raise_by_default
from bide.cli.connection import Connection
from bide.cli.notes import once_read, write_noted
from bide.cli.questions import can_ask, choose
from bide.cli.run import Run, argument, flag, option
from bide.cli.terminal import Meter, Page, complain, inert, print_json, remark
from bide.client.transport import read_file
from bide.errors import (
    BideError,
    DownloadFailed,
    InvalidRequest,
    NotFound,
    RouteFailed,
    ScopeMissing,
    TooLarge,
    Unavailable,
)
from bide.text.decode import UTF8, encoding_of

# Far above what the daemon takes. It only keeps a file with no line ends from filling this process.
_LONGEST = 4_000_000


def chat(run: Run) -> None:
    connection = run.connection
    presence = _presence(connection)
    # From here on it is named, in case another is raised while this chat is open.
    connection.presence = presence["name"]
    if not (can_ask() and sys.stdout.isatty()) or run.json:
        _prepare(connection)
        raise typer.Exit(0 if _send_lines(connection, as_json=run.json) else 1)
    try:
        _prepare(connection)
    except (DownloadFailed, RouteFailed) as error:
        complain(error)
    from bide.cli.chat.interactive import converse

    converse(connection, presence)


def say(
    run: Run,
    text: Annotated[list[str] | None, argument("TEXT", "The message, or - to read it from a pipe.")] = None,
    attach: Annotated[
        list[str] | None, option("FILE", "Send an image, a PDF, text or audio with it. It can be repeated.")
    ] = None,
    allow_act: Annotated[bool, flag("Let it use tools that act.", "--allow-act")] = False,
    private: Annotated[bool, flag("Keep it and its reply out of memory.", "--private")] = False,
    retry: Annotated[
        str | None, option("ID", "In place of TEXT: a failed message, from `bide thread`.")
    ] = None,
) -> None:
    """Send one message, and print the reply."""
    message = _whole_input() if text == ["-"] else " ".join(text) if text else None
    files = [*map(read_file, attach or ())]
    if retry is None and not files:
        check_message(message or "")
    message = None if files and not (message or "").strip() else message
    draft = Draft(text=message, allow_act=allow_act, retry=retry, private=private, attachments=files)
    if run.json or not sys.stdout.isatty():
        _say_plainly(run.connection, draft, as_json=run.json)
        return
    from bide.cli.chat.reply import stream_reply

    result = stream_reply(run.connection, draft)
    if result is None or result["status"] == "stopped":
        raise typer.Abort
    # A key that may only talk is not shown the notes.
    with suppress(ScopeMissing):
        write_noted(Page(sys.stderr), once_read(run.client, result["turn_id"]), undo="`bide thread undo`")


def _presence(connection: Connection) -> shapes.PresenceInfo:
    try:
        return connection.client().me()
    except NotFound:
        if connection.client().presences():
            raise
    except InvalidRequest as error:
        if not (can_ask() and isinstance(names := error.value, list)):
            raise
        connection.presence = choose("Talk with whom?", cast(list[str], names), default=cast(str, names[0]))
        return connection.client().me()
    return raise_by_asking(connection) if can_ask() else raise_by_default(connection)


def _prepare(connection: Connection) -> None:
    with Meter() as meter:
        meter.follow(connection.client().prepare_route())
    if notice := connection.client().me()["route"]["notice"]:
        remark(notice, "yellow")


def _say_plainly(connection: Connection, draft: Draft, *, as_json: bool) -> None:
    """The reply is printed once it is whole, since a retry cannot take back what a pipe was given."""
    meter = Meter()
    exchange = Exchange(connection, meter.watch)
    try:
        with meter:
            result = exchange.send(draft)
    except KeyboardInterrupt:
        exchange.stop()
        raise
    if result["masked"]:
        remark(masked_notice(result["masked"]), "yellow")
    if as_json:
        print_json(result, indent=None)
    elif result["reply"]:
        print(inert(result["reply"]), flush=True)
    if error := failure(result):
        raise error


def _send_lines(connection: Connection, *, as_json: bool) -> bool:
    """Sends each line of standard input, skipping blank ones. False if any line got no reply."""
    lines = sent = failed = 0
    for lines, line in enumerate(_lines(), 1):
        if not line.strip():
            continue
        sent += 1
        try:
            _say_plainly(connection, Draft(text=_bounded(line)), as_json=as_json)
        except Unavailable:
            raise
        except BideError as error:
            complain(BideError(f"Line {lines}: {error.cause}", error.fix))
            failed += 1
    if lines and not sent:
        check_message("")
    return not failed


def _whole_input() -> str:
    return _bounded(_decoded_input().read(_LONGEST + 1)).rstrip("\n")


def _lines() -> Iterator[str]:
    stream = _decoded_input()
    while line := stream.readline(_LONGEST + 1):
        yield line.removesuffix("\n")
        while line and not line.endswith("\n"):
            line = stream.readline(_LONGEST)


def _bounded(text: str) -> str:
    if len(text) > _LONGEST:
        raise TooLarge("The message is far too long.", "Send less, or use `bide memory import` for a file.")
    return text


def _decoded_input() -> io.TextIOWrapper:
    """A message may be a payment, so no code page is guessed. `check_message` finds the bad bytes."""
    stream = cast(io.TextIOWrapper, sys.stdin)
    start = cast(io.BufferedReader, stream.buffer).peek()
    encoding = encoding_of(start, code_pages=False)
    errors = "surrogateescape" if encoding == UTF8 else "replace"
    stream.reconfigure(encoding=encoding, errors=errors, newline=None)
    return stream
