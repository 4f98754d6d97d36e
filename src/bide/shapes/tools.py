"""The JSON of what the owner adds to the model's tools: MCP servers, skills and the web."""

from typing import Literal

from typing_extensions import TypedDict


class OutsideTool(TypedDict):
    name: str
    description: str
    """The server's own words."""
    allowed: bool
    """It is called without a hold, unless outside text could be steering the call."""


class ToolServer(TypedDict):
    """A command's arguments, a URL's path and the values of variables and headers are never shown again."""

    name: str
    where: str
    """The program, or the URL's host."""
    variables: list[str]
    """The names of its variables or headers."""
    trusted: bool
    tools: list[OutsideTool]
    error: str | None
    """Set while it is failing."""


class SkillInfo(TypedDict):
    name: str
    description: str
    files: list[str]
    written: bool
    """The presence wrote it, and the owner approved it."""


class SkillText(SkillInfo):
    text: str
    """Its SKILL.md."""


SearchProvider = Literal["ddgs", "searxng", "brave"]


class WebInfo(TypedDict):
    on: bool
    search: SearchProvider
    search_url: str | None
    """Where the owner's SearXNG is, or a gateway to Brave. A key is never shown again."""
    hosts: list[str]
    """The model may fetch any address on these. A private address is reached only if it is among them."""


class SearchResult(TypedDict):
    title: str
    url: str
    snippet: str
