"""A presence as a model of OpenAI's Chat Completions protocol."""

import base64
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import Response
from fastapi.sse import format_sse_event
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from bide.errors import BideError, InvalidRequest
from bide.presence import Presence
from bide.server import streams
from bide.server.access import Daemon, Once, Talker, chosen
from bide.server.api import subject
from bide.server.api.messages import MESSAGE_BYTES, Events, MessageRequest, SentFile, converse
from bide.server.front_ends import Chore, Defuser, chore_in, defused, without_documents
from bide.server.problems import openai_error


class ListedModel(TypedDict):
    id: str
    """A presence's name."""
    object: Literal["model"]
    created: int
    owned_by: str


class ModelList(TypedDict):
    object: Literal["list"]
    data: list[ListedModel]


class CompletionMessage(TypedDict):
    role: Literal["assistant"]
    content: str


class CompletionChoice(TypedDict):
    index: int
    message: CompletionMessage
    finish_reason: Literal["stop", "length"]


class ChatCompletion(TypedDict):
    id: str
    """The message's id, for `/v1/messages/{id}`."""
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[CompletionChoice]


router = subject("front ends")

BROKE_OFF = "\n\n[That answer broke off.]\n\n"
_CHUNKS = {"text/event-stream": {"schema": {"type": "object", "properties": {"data": {"type": "string"}}}}}


class ContentPart(BaseModel):
    type: str
    text: str = ""
    image_url: dict[str, str | None] = {}
    file: dict[str, str | None] = {}
    input_audio: dict[str, str | None] = {}

    def sent(self) -> SentFile:
        url = self.image_url.get("url") or self.file.get("file_data") or ""
        head, _, data = url.partition(",")
        if not (head.startswith("data:") and head.endswith(";base64")):
            data = self.input_audio.get("data")
        if not data:
            fix = "Send an image or a file itself, as a data: URL in base64. bide fetches none."
            raise InvalidRequest(
                f"A part of the type {self.type[:40]!r} holds nothing that can be read.", fix
            )
        name = self.file.get("filename") or ("image" if self.image_url else "file")
        return SentFile(name=name[-1000:], data=data)


class ChatMessage(BaseModel):
    role: str
    content: str | list[ContentPart] | None = None

    @property
    def parts(self) -> list[ContentPart]:
        content = self.content or ""
        return [ContentPart(type="text", text=content)] if isinstance(content, str) else content


class CompletionRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored."""

    model: str = Field(default="", description="With the operator's key, the presence's name")
    messages: Annotated[list[ChatMessage], Field(min_length=1, description="Only the last one is read")]
    stream: bool | None = False
    allow_act: bool = Field(default=False, description="Lets it spend, if the key has `wallet:act`")
    private: bool = Field(default=False, description="It and its reply leave nothing in memory")


@router.get("/models")
def list_models(daemon: Daemon, caller: Talker) -> ModelList:
    """The presences that this key can talk to, as OpenAI lists models."""
    profiles = daemon.runtime.profiles
    return {
        "object": "list",
        "data": [
            {
                "id": one.name,
                "object": "model",
                "created": int(one.created_at.timestamp()),
                "owned_by": "bide",
            }
            for one in ([profiles.get(caller.presence_id)] if caller.presence_id else profiles.all())
        ],
    }


@router.post(
    "/chat/completions",
    response_model=ChatCompletion,
    responses={200: {"content": _CHUNKS}},
    max_body_size=MESSAGE_BYTES,
)
async def complete_chat(
    body: CompletionRequest, daemon: Daemon, caller: Talker, ticket: Once
) -> Response | dict[str, Any]:
    """OpenAI's Chat Completions. The last message enters the thread, and the presence answers it.

    A front end's request for a title, tags or follow-ups is answered without being stored.
    """
    presence = await run_in_threadpool(
        chosen, daemon.runtime, caller, None if caller.presence_id else body.model
    )
    text = "\n".join(part.text for part in body.messages[-1].parts if part.type == "text")
    if chore := chore_in(text):
        events = _done(chore, presence)
    else:
        events = converse(presence, _message(body, text), caller, ticket)
    # Awaited here, so that a refusal gets its own status code.
    _, accepted = await anext(events)
    head = {
        "id": accepted["id"],
        "created": int(presence.clock().timestamp()),
        "model": presence.profile.name,
    }
    if body.stream:
        return streams.event_stream(_chunks(head, events))
    (result,) = [data async for type, data in events if type == "done"]
    message = {"role": "assistant", "content": defused(result["reply"])}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(result)}
    return {**head, "object": "chat.completion", "choices": [choice]}


def _message(body: CompletionRequest, text: str) -> MessageRequest:
    if (last := body.messages[-1]).role != "user":
        raise InvalidRequest("The last message is not the user's.", "Write a new message.")
    text, passages = without_documents(text)
    files = [part.sent() for part in last.parts if part.type != "text"]
    if passages.strip():
        files.append(SentFile(name="passages.txt", data=base64.b64encode(passages.encode()).decode()))
    return MessageRequest(text=text, attachments=files, allow_act=body.allow_act, private=body.private)


async def _done(chore: Chore, presence: Presence) -> Events:
    reply = await run_in_threadpool(chore.answer, presence)
    yield "accepted", {"id": presence.message_id(None)}
    yield "done", {"reply": reply}


async def _chunks(head: dict[str, Any], events: Events) -> AsyncGenerator[bytes]:
    def chunk(content: str, finish: str | None = None, **more: str) -> bytes:
        choice = {"index": 0, "delta": {**more, "content": content}, "finish_reason": finish}
        return format_sse_event(
            data_str=json.dumps({**head, "object": "chat.completion.chunk", "choices": [choice]})
        )

    defuser, said = Defuser(), ""
    try:
        async with aclosing(events):
            yield chunk("", role="assistant")
            async for type, data in events:
                if type == "quiet":
                    yield streams.event(type, data)
                elif type in ("token", "reset"):
                    whole = said + data["text"] if type == "token" else data["text"]
                    # The protocol cannot take words back.
                    more = whole[len(said) :] if whole.startswith(said) else BROKE_OFF + whole
                    said = whole
                    if safe := defuser.add(more):
                        yield chunk(safe)
                elif type == "done":
                    # A chore or a repeated request has no tokens.
                    unsaid = data["reply"][len(said) :] if data["reply"].startswith(said) else ""
                    yield chunk(defuser.add(unsaid) + defuser.rest())
                    yield chunk("", _finish_reason(data))
    except BideError as error:
        yield format_sse_event(data_str=json.dumps({"error": openai_error(error)}))
    yield format_sse_event(data_str="[DONE]")


def _finish_reason(result: dict[str, Any]) -> str:
    return "length" if result.get("truncated") else "stop"
