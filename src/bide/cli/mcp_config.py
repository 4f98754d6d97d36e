"""Reads the JSON in which other programs keep their MCP servers."""

import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from bide.cli.files import expanded, read_json
from bide.errors import InvalidRequest

_FORM = 'It should look like {"mcpServers": {"NAME": {"command": "npx", "args": ["…"]}}}.'
_URLS = ("url", "serverUrl", "httpUrl")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}")


class _Entry(BaseModel):
    """Other programs' lists of approved tools are passed over, like all other fields."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str | list[str] | None = None
    args: list[str] | None = None
    env: dict[str, str | bool] | None = Field(None, validation_alias=AliasChoices("env", "environment"))
    env_file: str | None = Field(None, alias="envFile")
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices(*_URLS))
    headers: dict[str, str] | None = None
    type: str | None = Field(None, validation_alias=AliasChoices("type", "transport", "transportType"))


def entries(path: str, only: str | None) -> dict[str, Any]:
    """Returns the servers that are turned on, or `only` that one, by names that bide takes."""
    found: Any = read_json(path, _FORM)
    for key in ("mcp", "mcpServers", "servers"):
        if _is_table(inner := found.get(key)) and not _is_server(inner):
            found = inner
    if _is_server(found):
        if only is None:
            raise InvalidRequest(f"{path} has one server, without a name.", "Give it one before --from.")
        found = {only: found}
    servers = [(plain_name(name), entry) for name, entry in found.items() if _is_table(entry)]
    if not any(_is_server(entry) for _, entry in servers):
        raise InvalidRequest(f"{path} names no server with a command or a URL.", _FORM)
    if len(named := dict(servers)) < len(servers):
        raise InvalidRequest(f"Two servers in {path} have names that differ only in signs.", "Rename one.")
    if only is None:
        return {n: e for n, e in servers if e.get("disabled") is not True and e.get("enabled") is not False}
    if (name := plain_name(only)) not in named:
        raise InvalidRequest(f"{path} has no server {only}.", f"It has {', '.join(named)}.")
    return {name: named[name]}


def plain_name(name: str) -> str:
    plain = "-".join(re.findall("[a-z0-9]+", name.lower()))[-28:].lstrip("-")
    return plain if plain[:1].isalpha() else f"mcp-{plain}".rstrip("-")


def launch(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns one entry as arguments for `client.tools.add`."""
    try:
        entry = _Entry.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidRequest(f"`{fault['loc'][0]}` of {name} is wrong: {fault['msg']}.", _FORM) from None
    if entry.env_file:
        raise InvalidRequest(
            f"{name} has an envFile, which bide does not read.", "Name its variables in env."
        )
    if entry.url:
        headers = {key: _filled(value) for key, value in (entry.headers or {}).items()}
        return {"url": _filled(entry.url), "headers": headers, "sse": entry.type == "sse"}
    if not (command := entry.command):
        raise InvalidRequest(f"{name} has neither a command nor a URL.", _FORM)
    if isinstance(command, str):
        whole = entry.args or expanded(command).exists()
        try:
            command = [command] if whole else shlex.split(command)
        except ValueError:
            raise InvalidRequest(f"The command of {name} has an open quote.", _FORM) from None
    env = {k: _filled(v) if isinstance(v, str) else str(v).lower() for k, v in (entry.env or {}).items()}
    words = [os.path.expanduser(_filled(word)) for word in (*command, *(entry.args or ()))]  # noqa: PTH111
    folder = {"cwd": str(expanded(_filled(entry.cwd)).absolute())} if entry.cwd else {}
    return {"command": words, "env": env, **folder}


def _is_table(value: Any) -> bool:
    return isinstance(value, dict)


def _is_server(entry: Any) -> bool:
    return _is_table(entry) and any(isinstance(entry.get(key), str | list) for key in ("command", *_URLS))


def _filled(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1] not in os.environ and ":-" not in found[0]:
            raise InvalidRequest(
                f"{found[0]} has no value here.", "Set that variable, or write its value in."
            )
        return os.environ.get(found[1], found[2])

    return _VARIABLE.sub(value, text)
