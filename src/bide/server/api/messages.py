import base64
import hashlib
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any, cast

from fastapi import Query, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from bide.attachments import File
from bide.clock import stamp
from bide.errors import Conflict, InvalidRequest, NotFound, error_from_problem
from bide.loop.attachments import attachments_of, paths
from bide.loop.remember import tools_used
from bide.memory import Turn
from bide.presence import Presence, noting
from bide.presence.presence import MAX_MESSAGE
from bide.server import streams
from bide.server.access import Admin, Daemon, Once, ReadMemory, Talk, Who, WriteMemory
from bide.server.api import FILE, Body, subject
from bide.server.idempotency import Ticket, atomic
from bide.server.keys import Caller
from bide.server.problems import MAX_BODY_BYTES
from bide.shapes import MOST_BYTES, MessageResult, Noted, Problem, TakenBack, TurnInfo
from bide.work.inbox import Stimulus
from bide.work.worker import orders

router = subject("messages")
MESSAGE_BYTES = MAX_BODY_BYTES + MOST_BYTES * 4 // 3
Events = AsyncGenerator[tuple[str, dict[str, Any]]]


class SentFile(Body):
    name: str = Field(max_length=1000)
    data: str = Field(description="The file's bytes, in base64")
    forwarded: bool = Field(default=False, description="It is someone else's message or voice note")

    def file(self) -> File:
        try:
            content = base64.b64decode("".join(self.data.split()), validate=True)
        except ValueError:
            raise InvalidRequest(
                "An attachment's `data` is not base64.", "Encode the file's bytes."
            ) from None
        return File(self.name, content, self.forwarded)


class MessageRequest(Body):
    text: str = Field(default="", description=f"At most {MAX_MESSAGE:,} characters")
    attachments: list[SentFile] = Field(default=[], description="With them, `text` may be left out")
    retry: str | None = Field(
        default=None, description="In place of `text`: the turn of a message that failed or was stopped"
    )
    stream: bool = False
    allow_act: bool = Field(default=False, description="Lets it spend, if the key has `wallet:act`")
    private: bool = Field(default=False, description="It and its reply leave nothing in memory")


class UndoTurnRequest(Body):
    turn_id: str | None = Field(default=None, description="By default, your latest that still stands")


@router.post(
    "/messages",
    response_model=MessageResult,
    responses=streams.described("reply"),
    max_body_size=MESSAGE_BYTES,
)
async def send_message(
    body: MessageRequest, presence: Talk, caller: Who, ticket: Once
) -> Response | dict[str, Any]:
    """One message. Once accepted it is answered once, even if the client leaves or the daemon is killed.

    Streamed, it gives `accepted` first, and last `done` or `error`. Its idempotency key lasts a week.
    """
    return await (_streamed if body.stream else _result)(converse(presence, body, caller, ticket))


@router.get("/messages/{id}", response_model=MessageResult, responses=streams.described("reply"))
async def get_message(
    id: str, presence: Talk, wait: bool = False, stream: bool = False
) -> Response | MessageResult:
    """What became of a message of the last week. With `wait`, answers once it is no longer waiting.

    With `stream`, it follows the reply from where that stands, and a `reset` gives what has been said so far.
    """

    async def rejoin() -> Events:
        with streams.subscribed(presence.bus, id) as mailbox:
            known = await run_in_threadpool(presence.result, id)
            await run_in_threadpool(presence.bus.publish, orders(id), "recap")
            yield "accepted", {"id": id, "turn_id": known["turn_id"], "masked": known["masked"]}
            async for type, data in _until_closed(presence, id, mailbox, look_first=True):
                yield "reset" if type == "recap" else type, data

    if stream:
        return await _streamed(rejoin())
    return await (_ended(presence, id) if wait else run_in_threadpool(presence.result, id))


@router.post("/messages/{id}/stop")
async def stop_message(id: str, presence: Talk, caller: Who) -> MessageResult:
    """Ends the reply where it stands. What was said of it stays in the thread."""
    await run_in_threadpool(presence.stop, id, caller.origin)
    return await _ended(presence, id)


@router.get("/thread")
def get_thread(
    presence: Talk, caller: Who, limit: Annotated[int, Query(ge=1, le=1000)] = 50, before: str | None = None
) -> list[TurnInfo]:
    """The latest turns, or those before a turn, oldest first. Condensed ones show while in the bin."""
    # In this order, a message that is answered meanwhile shows its reply or still its mark.
    unanswered = presence.inbox.unanswered(presence.id)
    turns = presence.memory.thread.page(before=before, limit=limit)
    messages = [turn.id for turn in turns if turn.role == "user"]
    noted = noting.noted(presence, messages) if caller.may("memory:read") else {}
    return [_turn_info(turn, unanswered.get(turn.id), noted.get(turn.id)) for turn in turns]


@router.get("/thread/{turn_id}/noted")
def get_noted(turn_id: str, presence: Talk, _: ReadMemory) -> Noted:
    """What a message did to memory, in plain words."""
    return noting.noted(presence, [noting.message(presence, turn_id).id])[turn_id]


@router.get("/thread/{turn_id}/attachments/{number}", response_class=Response, responses={200: FILE})
def get_attachment(turn_id: str, number: int, presence: Talk) -> Response:
    """A message's file as it is stored, counting from 1. Of a PDF that held a secret, that is its text."""
    listed = dict(enumerate(paths(noting.message(presence, turn_id)), 1))
    file, path = listed.get(number, (None, ""))
    read = presence.attachments.read
    original = file and file["kind"] == "pdf" and read(path.removesuffix(".txt"), MOST_BYTES)
    if not (content := original or (file and read(path, MOST_BYTES))):
        raise NotFound("The message has no such file, or it has been deleted.", "Send it again.")
    return Response(
        content, headers={"X-Content-Type-Options": "nosniff"}, media_type="application/octet-stream"
    )


@router.post("/thread/undo")
@atomic
def undo_turn(body: UndoTurnRequest, presence: Talk, _reads: ReadMemory, _writes: WriteMemory) -> TakenBack:
    """Takes back what a message did to memory, also if the compactor has yet to read it."""
    return noting.take_back(presence, body.turn_id)


@router.delete("/thread", status_code=204)
@atomic
def clear_thread(presence: Admin, daemon: Daemon) -> None:
    """Deletes the turns, once the compactor has read them. Notes stay."""
    with presence.locked():
        presence.clear_thread()
        daemon.runtime.forgetting.withdraw(presence)
    daemon.results.erase(presence.id)


async def converse(presence: Presence, body: MessageRequest, caller: Caller, ticket: Ticket | None) -> Events:
    """Accepts a message, and gives the events of its reply."""
    id = presence.message_id(ticket and ticket.id)
    with streams.subscribed(presence.bus, id) as mailbox:
        stimulus, fresh = await run_in_threadpool(_accept, presence, id, body, caller, ticket)
        yield "accepted", {"id": id, "turn_id": stimulus.turn_id, "masked": stimulus.masked}
        # A repeat has missed the start of the reply, so it gets only the result.
        async for type, data in _until_closed(presence, id, mailbox, look_first=not fresh):
            if type == "done" and "error" in data:
                raise error_from_problem(data["error"])
            if (fresh and type != "recap") or type in ("done", "quiet"):
                yield type, data


def _turn_info(turn: Turn, attempt: Stimulus | None, noted: Noted | None) -> TurnInfo:
    info = TurnInfo(
        id=turn.id,
        role=turn.role,
        text=turn.text,
        at=stamp(turn.at),
        used=tools_used(turn),
        origin=turn.origin,
    )
    if files := attachments_of(turn):
        info["attachments"] = files
    if noted:
        info["noted"] = noted
    if attempt and attempt.status != "answered":
        info["unanswered"] = {"id": attempt.id, "status": attempt.status}
        if attempt.error:
            info["unanswered"]["error"] = cast(Problem, attempt.error)
    return info


def _accept(
    presence: Presence, id: str, body: MessageRequest, caller: Caller, ticket: Ticket | None
) -> tuple[Stimulus, bool]:
    if ("text" in body.model_fields_set or bool(body.attachments)) == (body.retry is not None):
        raise InvalidRequest("A message has either `text` or `retry`.", "Give one of them.")
    retried = None if body.retry is None else presence.memory.thread.get(body.retry)
    if body.private and retried and not retried.private:
        raise InvalidRequest("That message was not private when it was sent.", "Undo it, and write it anew.")
    # A turn outlasts the record of its message, and has the same id.
    if ticket and presence.memory.thread.get(id) and not presence.inbox.get(presence.id, id):
        raise Conflict("This Idempotency-Key was used over a week ago.", "Give each message its own.")
    files = [sent.file() for sent in body.attachments]
    hashed = [(name, hashlib.sha256(content).hexdigest(), forwarded) for name, content, forwarded in files]
    further = filter(None, [body.retry, body.private, hashed])
    digest = ticket and ticket.digest(body.text, body.allow_act, *further)
    return presence.accept(
        id,
        body.text,
        scopes=caller.scopes,
        allow_act=body.allow_act,
        origin=caller.origin,
        retry=body.retry,
        digest=digest,
        key_id=caller.key_id,
        private=body.private,
        files=files,
    )


async def _until_closed(presence: Presence, id: str, mailbox: streams.Mailbox, *, look_first: bool) -> Events:
    type, data = ("closed", {}) if look_first else await mailbox.next()
    while True:
        if type == "error":
            raise error_from_problem(data)
        if type in ("closed", "quiet"):
            result = await run_in_threadpool(presence.result, id)
            if result["status"] != "waiting":
                yield "done", dict(result)
                return
        if type != "closed":
            yield type, data
        type, data = await mailbox.next()


async def _ended(presence: Presence, id: str) -> MessageResult:
    with streams.subscribed(presence.bus, id) as mailbox:
        return cast(MessageResult, await _result(_until_closed(presence, id, mailbox, look_first=True)))


async def _streamed(events: Events) -> Response:
    # Awaited here, so that a refusal gets its own status code.
    accepted = await anext(events)

    async def encoded() -> AsyncGenerator[bytes]:
        async with aclosing(events):
            yield streams.event(*accepted)
            async for type, data in events:
                yield streams.event(type, data)

    return streams.event_stream(encoded())


async def _result(events: Events) -> dict[str, Any]:
    (result,) = [data async for type, data in events if type == "done"]
    return result
