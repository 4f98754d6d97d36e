"""What the owner adds to the model's tools: MCP servers, skills and the web."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints

from bide.errors import InvalidRequest
from bide.faculties.outside_tools.servers import Launch
from bide.faculties.skills import MAIN, unpack
from bide.faculties.web.search import LONGEST_QUERY, search
from bide.server.access import Admin, AnyScope, Daemon, Operator
from bide.server.api import FILE, ApiKey, Body, Content, HostName, subject
from bide.shapes.tools import SearchProvider, SearchResult, SkillInfo, SkillText, ToolServer, WebInfo
from bide.space import Host

router = subject("tools")

_Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]{0,31}$")]
_Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Header = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]


class NewServer(Body):
    name: _Name
    command: list[str] = Field(default=[], description="The program and its arguments. No shell reads them")
    env: dict[_Variable, str] = Field(default={}, description="Secrets, which are never shown again")
    cwd: str | None = None
    url: str | None = Field(default=None, description="In place of a command")
    headers: dict[_Header, str] = Field(default={}, description="Secrets too")
    sse: bool = Field(default=False, description="The URL speaks the older transport, HTTP with SSE")
    trust: bool = Field(default=False, description="Allow all the tools that it offers now")
    replace: bool = False

    def launch(self) -> Launch:
        if bool(self.command) == bool(self.url):
            raise InvalidRequest("A server has either a command or a URL.", "Give one of them.")
        if (self.url and self.env) or (self.command and self.headers):
            raise InvalidRequest(
                "Variables go with a command, and headers with a URL.", "Leave the others out."
            )
        if self.url and not _is_http(self.url):
            raise InvalidRequest("That is not a server's URL.", "Write it like https://example.com/mcp.")
        for name, value in self.headers.items():
            if not (value.isascii() and value.isprintable() and value and value == value.strip()):
                raise InvalidRequest(f"The header {name} is not one line of ASCII.", "Correct its value.")
        return Launch(**self.model_dump(exclude={"name", "trust", "replace"}))


class Allowed(Body):
    allowed: list[str] = Field(description="The names of the tools to call without a hold")


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@router.get("/tools")
def list_servers(presence: Admin, daemon: Daemon) -> list[ToolServer]:
    """The MCP servers, with the tools that each last offered. It starts none."""
    return [server.shown() for server in daemon.runtime.outside_tools.servers.all(presence.id).values()]


@router.post("/tools", status_code=201)
def add_server(body: NewServer, daemon: Operator, presence: AnyScope) -> ToolServer:
    """Starts or reaches the server, and stores it if it answers. A command runs outside the sandbox."""
    tools = daemon.runtime.outside_tools
    return tools.add(presence, body.name, body.launch(), trust=body.trust, replacing=body.replace).shown()


@router.post("/tools/{name}/test")
def test_server(name: str, presence: Admin, daemon: Daemon) -> ToolServer:
    """Asks the server for its tools now. If that fails, `error` says why."""
    return daemon.runtime.outside_tools.try_out(presence, name).shown()


@router.patch("/tools/{name}")
def set_allowed_tools(name: str, body: Allowed, presence: Admin, daemon: Daemon) -> ToolServer:
    """Each call of the server's other tools is held from now on."""
    return daemon.runtime.outside_tools.set_allowed(presence, name, body.allowed).shown()


@router.delete("/tools/{name}", status_code=204)
def remove_server(name: str, presence: Admin, daemon: Daemon) -> None:
    """Stops the server, and erases its variables."""
    daemon.runtime.outside_tools.remove(presence, name)


skills = subject("skills")


@skills.get("/skills")
def list_skills(presence: Admin, daemon: Daemon) -> list[SkillInfo]:
    """The skills that the owner has added or approved."""
    return [*daemon.runtime.skills.store.all(presence.id).values()]


@skills.post("/skills", status_code=201, openapi_extra={"requestBody": FILE})
def add_skill(presence: Admin, daemon: Daemon, content: Content, replace: bool = False) -> SkillInfo:
    """The body, of at most 2 MB, is a zip of the skill's folder, or its SKILL.md alone."""
    return daemon.runtime.skills.store.add(presence.id, unpack(content), replace=replace)


@skills.get("/skills/{name}")
def show_skill(name: str, presence: Admin, daemon: Daemon) -> SkillText:
    """One skill, with its SKILL.md."""
    store = daemon.runtime.skills.store
    return {**store.named(presence.id, name), "text": store.files(presence.id, name)[MAIN].decode()}


@skills.delete("/skills/{name}", status_code=204)
def remove_skill(name: str, presence: Admin, daemon: Daemon) -> None:
    """Erases the presence's copy."""
    daemon.runtime.skills.store.remove(presence.id, name)


web = subject("web")


class WebSwitch(Body):
    on: bool


class SearchChoice(Body):
    provider: SearchProvider
    url: str | None = Field(default=None, description="SearXNG's address. For Brave, only a gateway's")
    api_key: ApiKey | None = None


class SearchTrial(Body):
    query: str = Field(min_length=1, max_length=LONGEST_QUERY)


@web.get("/web")
def get_web(presence: Admin, daemon: Daemon) -> WebInfo:
    """Whether the presence may use the web, how it searches, and the hosts that are allowed."""
    return daemon.runtime.web.settings(presence.id).shown()


@web.patch("/web")
def switch_web(body: WebSwitch, presence: Admin, daemon: Daemon) -> WebInfo:
    """Turns the web on or off. The other settings stay."""
    with daemon.runtime.web.changing(presence.id) as settings:
        settings.on = body.on
    return settings.shown()


@web.put("/web/provider")
def set_search_provider(body: SearchChoice, presence: Admin, daemon: Daemon) -> WebInfo:
    """Chooses the search service, and erases the key of the earlier one. It sends nothing yet."""
    with daemon.runtime.web.changing(presence.id) as settings:
        settings.set_search(body.provider, body.url, body.api_key)
    return settings.shown()


@web.post("/web/search")
def try_search(body: SearchTrial, presence: Admin, daemon: Daemon) -> list[SearchResult]:
    """Tries the search service, also while the web is off. The presence sees nothing of it."""
    return search(daemon.runtime.web.settings(presence.id), body.query)


@web.post("/web/hosts")
def allow_web_host(body: HostName, presence: Admin, daemon: Daemon) -> WebInfo:
    """Lets the model fetch any address on a host. A private address can be reached only once it is listed."""
    with daemon.runtime.web.changing(presence.id) as settings:
        settings.allow(Host.parse(body.host))
    return settings.shown()


@web.delete("/web/hosts/{host:path}")
def deny_web_host(host: str, presence: Admin, daemon: Daemon) -> WebInfo:
    """Takes a host off the list."""
    with daemon.runtime.web.changing(presence.id) as settings:
        settings.deny(Host.parse(host))
    return settings.shown()
