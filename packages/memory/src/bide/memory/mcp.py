"""A memory as an MCP server, with no daemon."""

import shlex
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from bide.errors import InvalidRequest, needs
from bide.mcp_server import (
    About,
    Budget,
    Faded,
    Importance,
    Key,
    MostNotes,
    NewKey,
    Query,
    Sentence,
    Tags,
    WithKept,
    explained,
    server_of,
)
from bide.memory import ForgetPreview, Memory, Note, Tier
from bide.memory.lifecycle.forget import as_lines
from bide.memory.notes import AGENT

with needs("The MCP server", "mcp", "mcp"):
    from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve

# The server cannot describe a dataclass that has slots.
Json = dict[str, Any]
Messages = Annotated[
    list[dict[str, Any]],
    Field(description='Such as [{"role": "user", "content": "..."}]. Give the user\'s own words, unchanged.'),
]
Listed = Annotated[
    Literal["standing", "pinned", "steady", "fading", "faded"] | None,
    Field(description="Only this tier. Without one, all but the faded."),
]


class Answer(BaseModel):
    erase: bool = Field(default=False, title="Erase this for good")


class Page(BaseModel):
    notes: list[Note]
    total: int


class Outcome(BaseModel):
    erased: bool
    text: str


def build_server(memory: Memory, version: str, command: str) -> MCPServer:
    """`command` is how the user forgets in a terminal, where their client cannot ask them."""

    def recall(query: Query, budget: Budget = 2000, faded: Faded = False) -> Json:
        return to_jsonable_python(memory.recall(query, budget, faded))

    def remember(
        note: Sentence, key: NewKey = None, tags: Tags = None, importance: Importance = None
    ) -> Json:
        weight = 0.5 if importance is None else importance
        added = memory.add(note, importance=weight, tags=tags, key=key, origin=AGENT, resolve=True)
        return to_jsonable_python(added)

    def preview(max_memories: MostNotes = None, include_kept: WithKept = False) -> Json:
        policy = None if max_memories is None else replace(memory.settings.policy, max_memories=max_memories)
        diff = memory.preview_compaction(policy)
        return to_jsonable_python(diff if include_kept else replace(diff, kept=[]))

    def observe(messages: Messages, metadata: dict[str, Any] | None = None) -> list[str]:
        ids = memory.observe(messages, metadata=metadata)
        memory.settle_soon()
        return ids

    def page(
        tier: Listed = None,
        limit: Annotated[int, Field(ge=1)] = 50,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> Page:
        # What was just observed is listed too.
        memory.settle()
        notes = sorted(memory.notes(tier), key=lambda note: note.updated_at)[::-1]
        return Page(notes=notes[offset : offset + limit], total=len(notes))

    def edit(key: Annotated[str, Field(description="A note's key or id.")], note: Sentence) -> Json:
        if memory.get(key).tier == Tier.STANDING:
            raise InvalidRequest(f"{key!r} is a standing instruction.", "Only the user can change it.")
        return to_jsonable_python(memory.edit(key, note))

    return server_of(
        version,
        recall=recall,
        remember=remember,
        forget=_forgetting(memory, command),
        preview=preview,
        observe=observe,
        list=page,
        edit=edit,
    )


def _forgetting(memory: Memory, command: str) -> Any:
    def listed(key: str | None = None, about: str | None = None) -> ForgetPreview:
        memory.settle()
        return memory.preview_forget(key or (), subject=about)

    found = Resolve(explained(listed))

    def ask(preview: Annotated[ForgetPreview, found], call: Context) -> Elicit[Answer] | None:
        can_ask = call.client_capabilities and call.client_capabilities.elicitation
        return (
            Elicit(f"Erase this for good?\n{as_lines(preview)}", Answer)
            if can_ask and preview.erased
            else None
        )

    def forget(
        preview: Annotated[ForgetPreview, found],
        answer: Annotated[Answer | None, Resolve(ask)],
        key: Key = None,
        about: About = None,
    ) -> Outcome:
        """Erase a note, a turn or a subject, when the user asks for that. The user is shown the list and
        asked first. Pass on `text` to them."""
        if not preview.erased:
            return Outcome(erased=False, text="Nothing that is stored holds that.")
        if answer is None:
            how = shlex.join(filter(None, [about and f"--about={about}", key and "--", key]))
            return Outcome(
                erased=False, text=f"{as_lines(preview)}\nTo erase this, the user runs: {command} {how}"
            )
        if answer.erase:
            memory.apply_forget(preview.ticket)
        return Outcome(erased=answer.erase, text=as_lines(preview) if answer.erase else "The user said no.")

    return forget
