"""Repairs the replies of servers that speak Chat Completions loosely.

`repaired_events` works on the bytes, before OpenAI's library reads them. `Markup` works on the reply's text.
"""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from bide.routes.messages import Prompt

_DONE = b"data: [DONE]\n\n"
_CUT_OFF = ("max_tokens", "model_length", "max_output_tokens")
_REASONING_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning")},
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
}
_CALL_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in ("tool_call", "tool_calls", "function_call")},
    "<function=": "</function>",
    "[TOOL_CALLS]": "</s>",
}
_CALL_START = re.compile(r"\s*[{\[<]|\w+[{\[>]")
_BARE_CALL = re.compile(
    r'\s*\{\s*"name"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters)"\s*:.*\}\s*', re.DOTALL
)
# What is not a chunk at all goes on unchanged, and is reported by the code that reads it.
_WRONG_SHAPE = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


async def repaired_events(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Yields a well-formed event stream, also when the server answered with one JSON document."""
    stream, unread, is_json = _Stream(), b"", None
    async for data in body:
        unread += data
        if is_json is None and unread.strip():
            is_json = unread.lstrip().startswith(b"{")
        if is_json is False:
            *lines, unread = unread.split(b"\n")
            yield b"".join(map(stream.repaired, lines))
    yield (stream.whole(unread) if is_json else stream.repaired(unread)) + b"\n"


@dataclass
class _Call:
    number: int
    id: str | None
    name: str = ""
    arguments: str = ""


class _Stream:
    def __init__(self) -> None:
        self._last: dict[str, Any] = {}
        self._finished = False
        self._calls: dict[int | None, _Call] = {}
        """The latest call under each of the server's indexes."""
        self._count = 0

    def repaired(self, line: bytes) -> bytes:
        field, _, data = line.partition(b":")
        if field == b"data" and data.strip() == b"[DONE]" and self._last and not self._finished:
            # The server has said that the stream is whole, which is all that the reason is needed for.
            choice: dict[str, Any] = {"index": 0, "delta": {}, "finish_reason": "stop"}
            return _data({**self._last, "choices": [choice], "usage": None}) + b"\n" + _DONE
        try:
            if field == b"data" and self._repair(chunk := json.loads(data)):
                return _data(chunk)
        except _WRONG_SHAPE:
            pass
        return line + b"\n"

    def whole(self, document: bytes) -> bytes:
        try:
            chunk = json.loads(document)
            chunk["object"] = "chat.completion.chunk"
            for choice in chunk.get("choices") or ():
                choice["delta"] = choice.pop("message")
                for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
                    call["index"] = index
            self._repair(chunk)
        except _WRONG_SHAPE:
            return b""
        return _data(chunk) + b"\n" + self.repaired(_DONE.strip())

    def _repair(self, chunk: dict[str, Any]) -> bool:
        """Returns whether the chunk may have changed."""
        if not chunk.get("choices"):
            return False
        choice, self._last = chunk["choices"][0], chunk
        if reason := choice.get("finish_reason"):
            self._finished = True
            choice["finish_reason"] = "length" if reason.lower() in _CUT_OFF else reason
        pieces: list[dict[str, Any]] = choice["delta"].get("tool_calls") or []
        for piece in pieces:
            self._renumber(piece)
        return bool(pieces or reason)

    def _renumber(self, piece: dict[str, Any]) -> None:
        """Some servers give every call the index 0, or none, and some repeat the name in every piece."""
        function: dict[str, Any] = piece.get("function") or {}
        id, name, arguments = piece.get("id"), function.get("name"), function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = function["arguments"] = json.dumps(arguments)
        call = self._calls.get(piece.get("index"))
        if call is None or (name and call.name and _starts_another(call, id, arguments)):
            call = self._calls[piece.get("index")] = _Call(self._count, id)
            self._count += 1
        elif name == call.name:
            name = function["name"] = None
        call.name += name or ""
        call.arguments += arguments
        piece["index"] = call.number


def _starts_another(call: _Call, id: str | None, arguments: str) -> bool:
    if id and call.id and id != call.id:
        return True
    try:
        return bool(arguments.strip()) and isinstance(json.loads(call.arguments), dict)
    except _WRONG_SHAPE:
        return False


def _data(chunk: dict[str, Any]) -> bytes:
    return b"data: " + json.dumps(chunk).encode() + b"\n"


class Markup:
    """Takes reasoning and tool calls that are written as text out of a reply, as its pieces arrive.

    A tag between backticks is text. So is a call that stands in the prompt: the model is quoting a file or a
    message, and must not run it by that. If the prompt offers no tools, every call is text.
    """

    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self._tags = _REASONING_TAGS | (_CALL_TAGS if prompt.tools else {})
        self._opening = re.compile("|".join(map(re.escape, self._tags)))
        self._shown: list[str] = []
        self._calls: list[tuple[int, str]] = []
        """What stood inside each pair of call tags, after how many characters of the text."""
        self._held = ""
        self._inside: str | None = None
        self._in_code = self._begun = self._trimming = False

    def feed(self, piece: str) -> str:
        """Returns the text that can be shown now."""
        self._held += piece
        shown = ""
        while True:
            if self._inside:
                closing = self._tags[self._inside]
                if (end := self._held.find(closing, max(0, len(self._held) - len(piece) - len(closing)))) < 0:
                    return shown
                content, self._held = self._held[:end], self._held[end + len(closing) :]
                shown += self._close(self._inside, content, closing)
            elif tag := self._opening.search(self._held):
                shown += self._show(self._held[: tag.start()])
                self._held = self._held[tag.end() :]
                if self._in_code:
                    shown += self._show(tag.group())
                else:
                    self._inside = tag.group()
            else:
                start = max(map(self._held.rfind, "<["))
                if start < 0 or not any(tag.startswith(self._held[start:]) for tag in self._tags):
                    start = len(self._held)
                text, self._held = self._held[:start], self._held[start:]
                return shown + self._show(text)

    def finish(self) -> tuple[str, list[str]]:
        """Returns the whole text and the calls. Only now can some of what was shown be told to be neither."""
        if self._inside in _CALL_TAGS and _CALL_START.match(self._held):
            self._close(self._inside, self._held, "")
        elif self._begun or not self._inside:
            # A tag that is never closed was only mentioned, unless it opens the reply.
            self._show((self._inside or "") + self._held)
        text, calls = "".join(self._shown), self._calls
        # Some chat templates write the opening tag themselves, so the reply has only the closing one.
        thoughts, closing, rest = text.partition("</think>\n")
        if closing and thoughts.count("`") % 2 == 0:
            text, calls = rest.lstrip(), [call for call in calls if call[0] > len(thoughts)]
        bare = _BARE_CALL.fullmatch(text)
        if bare and any(tool.name == bare[1] for tool in self._prompt.tools) and not self._quotes(text):
            text, calls = "", [*calls, (0, text)]
        return text, [call for _, call in calls]

    def _close(self, tag: str, content: str, closing: str) -> str:
        self._inside = None
        if tag in _CALL_TAGS:
            if self._quotes(content):
                return self._show(tag + content + closing)
            self._calls.append((sum(map(len, self._shown)), content))
        self._trimming = not self._begun
        return ""

    def _quotes(self, text: str) -> bool:
        return _squashed(text) in _squashed(self._prompt.text)

    def _show(self, text: str) -> str:
        text = text.lstrip() if self._trimming and not self._begun else text
        self._begun = self._begun or bool(text.strip())
        self._in_code ^= text.count("`") % 2 == 1
        self._shown.append(text)
        return text


def _squashed(text: str) -> str:
    return "".join(text.split())
