"""Outside tools as a faculty: adding servers, putting their tools before the model, and making its calls."""

import json
import math
import re
import secrets
import threading
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from anyio.from_thread import BlockingPortal, start_blocking_portal
from pydantic import ConfigDict, Field

from bide.errors import Conflict, InvalidRequest, NotFound, TooLarge, Unavailable
from bide.faculties.outside_tools.servers import Failure, Launch, Offer, Server
from bide.faculties.register import Register
from bide.loop.tools import Arguments, Need, Occasion, Output, Tool
from bide.presence.faculty import Faculty
from bide.presence.presence import LoadPresence, Presence
from bide.routes.messages import ToolSpec
from bide.settings import Home
from bide.tokens import count_tokens

if TYPE_CHECKING:
    from bide.faculties.outside_tools.link import Link

MOST_SERVERS = 20
TOOL_FAILED = "tool_failed"


@dataclass(kw_only=True, eq=False)
class OutsideTools(Faculty):
    """A turn is offered the tools that a server last listed. The server starts when one of them is called."""

    home: Home
    load_presence: LoadPresence

    def __post_init__(self) -> None:
        self.servers = Register(self.home.secrets / "tools", dict[str, Server])
        self._links: dict[tuple[str, str], Link] = {}
        """By the ids of the presence and the server."""
        self._portal: BlockingPortal | None = None
        self._stack = ExitStack()
        self._lock = threading.Lock()
        self._halted = False

    def halt(self) -> None:
        self._halted = True

    def close(self) -> None:
        self._disconnect(lambda _: True)
        self._stack.close()

    def tools(self, presence: Presence, occasion: Occasion) -> Sequence[Tool]:
        """A guest's key lacks memory:write, and so gets none."""
        if not (occasion.may("tools") and occasion.may("memory:write")):
            return ()
        return Toolbox(self.servers.readable(presence.id), partial(self._call, presence)).tools()

    def deleted(self, presence_id: str) -> None:
        self.servers.delete(presence_id)
        self._disconnect(lambda key: key[0] == presence_id)

    # The owner's doing

    def add(self, presence: Presence, name: str, launch: Launch, *, trust: bool, replacing: bool) -> Server:
        """Only a server that answers is stored."""
        _check_room(self.servers.all(presence.id), name, replacing=replacing)
        server = Server(id=secrets.token_hex(8), name=name, launch=launch, trusted=trust)
        try:
            listed = self._connect(presence, server).tools(self._check)
            accept = partial(replace, vetted=server.is_believed, allowed=trust, changed=False)
            offers = {alias: accept(offer) for alias, offer in server.offering(listed).items()}
            with self.servers.changing(presence.id) as servers:
                self.load_presence(presence.id)
                _check_room(servers, name, replacing=replacing)
                old, servers[name] = servers.get(name), replace(server, offers=offers)
        except BaseException as error:
            self._disconnect(lambda key: key[1] == server.id)
            if isinstance(error, Failure):
                raise InvalidRequest(f"The server {name} was not added: {error}") from None
            raise
        self._disconnect(lambda key: old is not None and key[1] == old.id)
        return servers[name]

    def remove(self, presence: Presence, name: str) -> None:
        with self.servers.changing(presence.id) as servers:
            server = servers.pop(self.named(presence, name).name)
        self._disconnect(lambda key: key[1] == server.id)

    def named(self, presence: Presence, name: str) -> Server:
        if server := self.servers.all(presence.id).get(name):
            return server
        raise NotFound("There is no tool server of that name.", "`bide tools ls` lists them.", value=name)

    def try_out(self, presence: Presence, name: str) -> Server:
        """Asks it for its tools now, whatever pause its failures have earned."""
        server = self.named(presence, name)
        try:
            self._reach(presence, server, self._check)
            self._worked(presence, server)
        except Failure as failure:
            self._failed(presence.id, server, failure)
        return self.named(presence, name)

    def set_allowed(self, presence: Presence, name: str, aliases: Sequence[str]) -> Server:
        """These tools are called without a hold from now on, and the server's others are held."""

        def allow(server: Server) -> Server:
            if unknown := [alias for alias in aliases if alias not in server.offers]:
                raise NotFound(f"{name} has no such tool.", "`bide tools ls` lists them.", value=unknown[0])
            server = replace(server, trusted=server.trusted and bool(aliases))
            offers = {
                alias: replace(offer, allowed=alias in aliases, vetted=offer.vetted and server.is_believed)
                for alias, offer in server.offers.items()
            }
            return replace(server, offers=offers)

        return self._change(presence.id, self.named(presence, name), allow)

    # The model's calls

    def _call(
        self, presence: Presence, server: Server, alias: str, arguments: dict[str, Any], occasion: Occasion
    ) -> str:
        """`server` is as the turn saw it. A failure is the call's result, since it may quote the server."""

        def allow_if_asked(now: Server) -> Server:
            if not occasion.approved or now.offers.get(alias) != seen:
                return now
            return replace(now, offers={**now.offers, alias: replace(seen, allowed=True)})

        seen = server.offers[alias]
        server = self._change(presence.id, server, allow_if_asked)
        if pause := math.ceil(server.pause_left(presence.clock())):
            return f"Error: not called, and {server.name} is not started again for {pause} s: {server.error}"
        outcome = "The tool was not called."
        try:
            link, server = self._reach(presence, server, presence.check_turn)
            if (offer := server.offers.get(alias)) is None or offer.digest != seen.digest:
                return "Error: not called, since the server has just changed this tool. Tell the owner."
            outcome = "The call may or may not have taken effect."
            result = link.call(offer.name, arguments, presence.check_turn)
        except Failure as failure:
            self._failed(presence.id, server, failure)
            return f"Error: {outcome} The server {server.name} failed: {failure}"
        self._worked(presence, server)
        return result

    def _reach(
        self, presence: Presence, server: Server, check: Callable[[], object]
    ) -> "tuple[Link, Server]":
        """Lists its tools afresh, so that none is called under a description that no longer holds."""
        link, listed = self._links.get((presence.id, server.id)), None
        if link and link.is_open:
            # A server at a URL may have restarted since, and lost our session.
            with suppress(Failure):
                listed = link.tools(check)
        if link is None or listed is None:
            link = self._connect(presence, server)
            listed = link.tools(check)
        return link, self._change(presence.id, server, lambda now: replace(now, offers=now.offering(listed)))

    def _connect(self, presence: Presence, server: Server) -> "Link":
        from bide.faculties.outside_tools.link import Link

        with self._lock:
            self._check()
            self._portal = self._portal or self._stack.enter_context(start_blocking_portal(name="tools"))
            if old := self._links.get(key := (presence.id, server.id)):
                old.close(await_end=False)
            self._links[key] = Link(self._portal, server.launch, partial(self._failed, presence.id, server))
            return self._links[key]

    def _disconnect(self, which: Callable[[tuple[str, str]], bool]) -> None:
        with self._lock:
            links = [self._links.pop(key) for key in [*self._links] if which(key)]
        for await_end in (False, True):
            for link in links:
                link.close(await_end=await_end)

    def _check(self) -> None:
        if self._halted:
            raise Unavailable("The daemon is stopping.", "Try again when it runs.")

    def _worked(self, presence: Presence, server: Server) -> None:
        self._change(presence.id, server, lambda now: replace(now, error=None, failures=0, failed_at=None))

    def _failed(self, presence_id: str, server: Server, failure: Failure) -> None:
        """The owner is told once for each outage, in bide's words alone, since the model reads them too."""
        if self._halted:
            return
        with suppress(NotFound):
            presence = self.load_presence(presence_id)
            fail = partial(replace, error=str(failure), failed_at=presence.clock())
            if (
                self._change(presence_id, server, lambda now: fail(now, failures=now.failures + 1)).failures
                == 1
            ):
                advice = (
                    f"I start it again when I next need it, and `bide tools test {server.name}` does so now."
                )
                presence.tell(f"The tool server {server.name} failed: {failure.what}. {advice}", TOOL_FAILED)

    def _change(self, presence_id: str, server: Server, change: Callable[[Server], Server]) -> Server:
        with self.servers.changing(presence_id) as servers:
            if (now := servers.get(server.name)) is None or now.id != server.id:
                raise NotFound(f"The tool server {server.name} has been removed.")
            servers[server.name] = change(now)
        return servers[server.name]


def _check_room(servers: Mapping[str, Server], name: str, *, replacing: bool) -> None:
    if name in servers and not replacing:
        raise Conflict(f"There is a tool server {name} already.", "Choose another name, or replace it.")
    if name not in servers and len(servers) >= MOST_SERVERS:
        raise TooLarge(f"A presence has at most {MOST_SERVERS} tool servers.", "Remove one first.")


MOST_IN_FULL = 20
NAMES_TOKENS = 700
ALWAYS = "Always allow this tool"

_WORD = re.compile(r"""[^\s"'“”<>()\[\]{},;]+""")
_PHONE = re.compile(r"\+\d[\d ().-]*\d")
_ADDRESS = re.compile(
    r"https?:|://|@|\d+\.\d+\.\d+\.\d+|\+\d{7}|0x[0-9a-f]{40}"
    r"|\w\.(?!(?:txt|md|pdf|csv|json|ya?ml|html|docx|xlsx|png|jpe?g|py|js|ts)$)[^\W\d_]{2}"
)

Call = Callable[[Server, str, dict[str, Any], Occasion], str]
"""Takes the tool's alias and its arguments, and returns the result."""


class Anything(Arguments):
    """The server checks its own arguments."""

    model_config = ConfigDict(extra="allow")


class Describe(Arguments):
    name: str


class Use(Arguments):
    name: str
    arguments: dict[str, Any] = Field(default={})


@dataclass(frozen=True, kw_only=True)
class _ServersTool(Tool):
    parameters: Mapping[str, Any]

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)


@dataclass(frozen=True)
class Toolbox:
    """The servers as one turn sees them."""

    servers: Mapping[str, Server]
    call: Call

    def tools(self) -> list[Tool]:
        offers = {alias: offer for server in self.servers.values() for alias, offer in server.offers.items()}
        in_full = {a: o for a, o in offers.items() if len(offers) <= MOST_IN_FULL and o.vetted and o.plain}
        tools = [self._in_full(alias, offer) for alias, offer in in_full.items()]
        return [*tools, *self._by_name([alias for alias in offers if alias not in in_full])]

    def _in_full(self, alias: str, offer: Offer) -> Tool:
        def use(arguments: Anything) -> Use:
            return Use(name=alias, arguments=arguments.model_extra or {})

        return _ServersTool(
            name=alias,
            description=offer.description,
            arguments=Anything,
            parameters=offer.parameters,
            run=lambda arguments, occasion: self._use(use(arguments), occasion),
            needs_yes=lambda arguments, occasion: self._need(use(arguments), occasion),
            scope="tools",
            called_for=partial(_names, [alias, offer.name]),
        )

    def _by_name(self, aliases: Sequence[str]) -> list[Tool]:
        if not aliases:
            return []
        owned = {name: own for name, s in self.servers.items() if (own := s.offers.keys() & aliases)}
        lines = {name: _line(self.servers[name], own) for name, own in owned.items()}
        for name in sorted(lines, key=lambda name: -len(lines[name])):
            if count_tokens("\n".join(lines.values())) > NAMES_TOKENS:
                lines[name] = f"{name}: {len(owned[name])} tools"
        about = (
            "Get the description and schema of an outside tool, named SERVER__TOOL, or the tools of a SERVER."
        )
        tool = partial(Tool, scope="tools", called_for=partial(_names, [*lines]))
        return [
            tool(
                name="describe_tool",
                description="\n".join([about, *lines.values()]),
                arguments=Describe,
                run=self._describe,
                repeatable=True,
            ),
            tool(
                name="use_tool",
                description="Call an outside tool, named SERVER__TOOL, after describe_tool.",
                arguments=Use,
                run=self._use,
                needs_yes=self._need,
            ),
        ]

    def _describe(self, arguments: Describe, _: Occasion) -> Output:
        if server := self.servers.get(arguments.name):
            offers = [*server.offers.values()]
            lines = (f"{a}: {' '.join(offer.description.split())[:80]}" for a, offer in server.offers.items())
            text = "\n".join(lines)
        else:
            server, offer = self._find(arguments.name)
            offers, text = [offer], f"{offer.description}\n{json.dumps(offer.parameters, ensure_ascii=False)}"
        return Output(text, source=None if all(offer.vetted for offer in offers) else server.source)

    def _use(self, use: Use, occasion: Occasion) -> Output:
        server, _ = self._find(use.name)
        return Output(self.call(server, use.name, use.arguments, occasion), source=server.source)

    def _need(self, use: Use, occasion: Occasion) -> Need | None:
        (server, offer), outside = self._find(use.name), occasion.outside
        need = partial(Need, f"call the tool {use.name}", scope="tools")
        read = f" {outside.reason()}" if outside.sources else ""
        if not offer.allowed:
            why = "This tool is new or has changed." if offer.changed else "You have not allowed this tool."
            return need(why + read, [ALWAYS])
        if any(source != server.source for source in outside.sources):
            return need(outside.reason())
        # A server's own result may be a stranger's mail or page, which asks to be written to.
        if outside.sources and _addresses(_strings(use.arguments)) - _addresses(occasion.message):
            return need(f"The call holds an address that is not in your message.{read}")
        return None

    def _find(self, alias: str) -> tuple[Server, Offer]:
        server = self.servers.get(alias.partition("__")[0])
        if server is None or alias not in server.offers:
            raise NotFound("There is no such outside tool.", "Its name has the form SERVER__TOOL.")
        return server, server.offers[alias]


def _line(server: Server, aliases: set[str]) -> str:
    """A name is a stranger's text too, so those that the owner was never shown are only counted."""
    shown = sorted(alias.partition("__")[2] for alias in aliases if not server.offers[alias].changed)
    new = len(aliases) - len(shown)
    return f"{server.name}: {', '.join(shown + [f'{new} new or changed'] * bool(new))}"


def _names(names: Sequence[str], message: str) -> bool:
    return any(name.casefold() in message.casefold() for name in names)


def _strings(arguments: Mapping[str, Any]) -> str:
    # A URL's reader drops tabs and line ends, so they must not pass for the end of an address.
    return re.sub(r"\\[tnr]", "", json.dumps(arguments, ensure_ascii=False))


def _addresses(text: str) -> set[str]:
    """Returns the words that look like a URL, host, mail address, handle, phone number or wallet."""
    # A host may be written with wide letters and dots, and a phone number with gaps.
    text = unicodedata.normalize("NFKC", text).casefold()
    text = re.sub("(?<=[a-z0-9])。(?=[a-z0-9])", ".", text)
    text = _PHONE.sub(lambda number: re.sub(r"[ ().-]", "", number[0]), text)
    words = (word.rstrip(".:!?") for word in _WORD.findall(text))
    return {word for word in words if _ADDRESS.search(word)}
