"""`bide doctor`, and each thing that it looks at."""

import os
import platform
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import typer
from rich.filesize import decimal

from bide import shapes
from bide.cli.commands.daemon import WORDS_ALONE
from bide.cli.commands.route import keyed_provider, located, verdict
from bide.cli.commands.web import searching
from bide.cli.connection import Connection, is_locked
from bide.cli.run import Run
from bide.cli.terminal import Cell, Style, counted
from bide.downloads import cached, cached_files
from bide.errors import BideError, Conflict, InvalidRequest, NotFound
from bide.service import starts_at_boot
from bide.settings import Home
from bide.shapes.wallet import LostKey

_MARKS: dict[str, tuple[str, Style]] = {
    "ok": ("✓", "green"),
    "note": ("·", "dim"),
    "warning": ("!", "yellow"),
    "broken": ("✗", "red"),
}


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "note", "warning", "broken"]
    detail: str
    fix: str = ""


def doctor(run: Run) -> None:
    """Check the installation, and say how to mend it.

    Starts nothing and changes nothing. Exits with status 1 if something is broken.
    """
    findings = list(examine(run.connection))
    sound = all(finding.status != "broken" for finding in findings)
    if page := run.page({"ok": sound, "checks": [asdict(finding) for finding in findings]}):
        page.rows(row for finding in findings for row in _rows(finding))
    raise typer.Exit(0 if sound else 1)


def _rows(finding: Finding) -> Iterator[list[Cell]]:
    mark, style = _MARKS[finding.status]
    yield [(f"{mark} {finding.name}", style), finding.detail]
    if finding.fix:
        yield ["", (f"→ {finding.fix}", style)]


# Named again here, since a front end imports neither memory nor routes. A test keeps them in step.
EMBEDDER = ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
LOCAL_MODELS = ("Qwen/Qwen3-4B-GGUF", "HuggingFaceTB/SmolLM2-1.7B-Instruct")

_FULL_DISK, _LOW_DISK = 50_000_000, 1_000_000_000
_LONG_BACKLOG = 100


def examine(connection: Connection) -> Iterator[Finding]:
    yield _python()
    store = None
    if not connection.remote:
        store = _database(connection.home)
        yield from (_home(connection.home), _disk(connection.home), store)
    try:
        yield from _daemon(connection, store_is_sound=store is not None and store.status == "ok")
    except BideError as error:
        yield Finding("daemon", "broken", error.cause, error.fix)


def _python() -> Finding:
    detail = f"{platform.python_version()}, SQLite {sqlite3.sqlite_version}, bide {version('bide')}"
    # RETURNING came with this release.
    if sqlite3.sqlite_version_info < (3, 35):
        return Finding("python", "broken", detail, "Use a Python whose SQLite is 3.35 or newer.")
    return Finding("python", "ok", detail)


def _home(home: Home) -> Finding:
    path, other = home.path, "Set BIDE_HOME to a folder of your own."
    if not (nearest := _nearest(path)).is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        return Finding("home", "broken", f"{nearest} is not a folder that you can write to.", other)
    if nearest != path:
        return Finding("home", "note", f"{path} does not exist yet.", "`bide` makes it.")
    if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
        return Finding("home", "broken", f"{path} is open to others (mode {mode:o}).", f"chmod 700 {path}")
    return Finding("home", "ok", f"{path}, private")


def _disk(home: Home) -> Finding:
    free = shutil.disk_usage(_nearest(home.path)).free
    if free >= _LOW_DISK:
        return Finding("disk", "ok", f"{decimal(free)} free")
    status = "broken" if free < _FULL_DISK else "warning"
    return Finding("disk", status, f"Only {decimal(free)} is free.", "Free some space, or move BIDE_HOME.")


def _nearest(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))  # noqa: PTH110


def _database(home: Home) -> Finding:
    scheme, is_url, rest = home.database.partition("://")
    if is_url and scheme.startswith("postgres"):
        return _postgres(f"postgresql://{rest}")
    if is_url and not scheme.startswith("sqlite"):
        return Finding("database", "broken", f"{scheme} is not supported.", "Correct BIDE_DATABASE_URL.")
    path = Path(rest[1:] if is_url else home.database).expanduser().absolute()
    if _nearest(path) != path:
        return Finding("database", "note", "None yet.")
    for file in (path, home.engine_file):
        if file.exists() and (damage := _damage(file)):
            fix = (
                "Run `bide stop`, keep a copy of the file, and put back a backup (or try sqlite3's .recover)."
            )
            return Finding("database", "broken", f"{file} is damaged: {damage}", fix)
    return Finding("database", "ok", f"SQLite, {decimal(path.stat().st_size)}, passed its integrity check")


def _damage(file: Path) -> str | None:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=30)) as database:
            verdict: str = database.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        return str(error)
    return None if verdict == "ok" else verdict


def _postgres(url: str) -> Finding:
    import psycopg

    fix = "Check BIDE_DATABASE_URL, and that the server runs."
    try:
        with psycopg.connect(url, connect_timeout=10) as database:
            if database.execute("SHOW transaction_read_only").fetchone() != ("off",):
                return Finding("database", "broken", "PostgreSQL takes no writes.", "Point at the primary.")
            release = database.info.server_version // 10000
    except psycopg.OperationalError as error:
        return Finding("database", "broken", str(error).partition("\n")[0], fix)
    except psycopg.ProgrammingError:
        # The message would repeat the URL, password and all.
        return Finding("database", "broken", "The PostgreSQL URL cannot be read.", fix)
    return Finding("database", "ok", f"PostgreSQL {release} answers and takes writes")


def _daemon(connection: Connection, *, store_is_sound: bool) -> Iterator[Finding]:
    client = connection.running()
    if client is None:
        if is_locked(connection.home):
            fix = f"If that lasts, look in {connection.home.log_file}."
            yield Finding("daemon", "warning", "It is starting or stopping.", fix)
        else:
            yield Finding(
                "daemon", "note", "Not running, so routes and memory were not checked.", "Run `bide`."
            )
        if store_is_sound:
            yield from _stored_keys(connection.home)
        yield _embedder(None)
        return
    if connection.remote:
        presence = client.me()
        yield Finding("daemon", "ok", f"{client.url} answers, and takes the key")
    else:
        status = client.status()
        if status["version"] == version("bide"):
            yield Finding("daemon", "ok", f"{status['url']}, pid {status['pid']}")
        else:
            fix = "Run `bide stop`; the next command starts the new one."
            yield Finding("daemon", "warning", f"It still runs version {status['version']}.", fix)
        presence = None
    yield from _presences(connection, presence)


def _stored_keys(home: Home) -> list[Finding]:
    """A running daemon is asked instead, since it may have been given another database or folder."""
    from bide.database import Database
    from bide.wallet.lifecycle import prove_keys

    with closing(Database(home.database)) as database:
        return key_findings(prove_keys(database, home.secrets), "No stored key fails to open")


def _presences(connection: Connection, known: shapes.PresenceInfo | None) -> Iterator[Finding]:
    named = known["name"] if known else connection.presence
    names = [named] if named else [presence["name"] for presence in connection.client().presences()]
    if not names:
        yield Finding("presence", "note", "None yet.", "`bide` raises one.")
        yield _embedder(None)
    for number, name in enumerate(names):
        connection.presence = name
        try:
            presence = connection.client().me()
        except (NotFound, InvalidRequest) as error:
            yield Finding("presence", "broken", error.cause, error.fix)
            continue
        if number == 0:
            yield _embedder(presence["memory"])
        routes = connection.client().routes()
        yield from _routes(connection, presence, routes)
        if "speech" not in routes:
            detail = f"{presence['name']} takes images, PDFs and text, and has no model for voice notes."
            yield Finding("attachments", "note", detail, "`bide route set MODEL --for speech` sets one.")
        yield _compactor(presence, has_route=routes["compactor"] is not None)
        yield from examine_faculties(connection, presence, first=number == 0)


def _embedder(memory: shapes.MemoryStatus | None) -> Finding:
    """Only a daemon's `memory` shows whether the model loads."""
    if memory and not memory["embeddings"]:
        # A daemon that still runs the last version gives no cause.
        detail = f"{WORDS_ALONE} {memory.get('embeddings_error') or ''}".strip()
        return Finding("embeddings", "warning", detail, "Once that is mended, run `bide stop` and `bide`.")
    if memory or cached(*EMBEDDER):
        return Finding("embeddings", "ok", "MiniLM is downloaded")
    return Finding("embeddings", "note", "MiniLM (21 MB) is downloaded when it is first needed.")


def _routes(
    connection: Connection, presence: shapes.PresenceInfo, choices: shapes.RouteChoices
) -> Iterator[Finding]:
    for purpose in ("chat", "automations", "compactor", "speech"):
        if (route := choices.get(purpose)) is None:
            continue
        model, url = route["model"], route["base_url"]
        whose = f"{presence['name']}'s {purpose}: "
        detail = whose + located(route)
        if (provider := keyed_provider(model, url)) and not route["has_key"]:
            fix = f"bide route set {model} --for {purpose} --key-env {provider.key_variables[0]}"
            yield Finding("route", "broken", f"{detail} has no key.", fix)
        else:
            for status, words, fix in map(verdict, connection.client().check_route(purpose)):
                yield Finding("route", status, whose + words, fix)
        if not url and model.partition(":")[0] == "local":
            yield Finding("route", "ok", detail)
            if not connection.remote:
                yield _local_model(connection.home, model.partition(":")[2])
        if route["notice"]:
            yield Finding("model", "warning", route["notice"])


def _local_model(home: Home, source: str) -> Finding:
    if source.startswith("/"):
        files = [Path(source)]
    else:
        repos = [source.partition(":")[0]] if source else LOCAL_MODELS
        files = [file for repo in repos for file in _downloaded(home, repo)]
    if not files:
        return Finding("model", "note", "The local model is not downloaded yet.", "`bide` downloads it.")
    try:
        with files[0].open("rb") as file:
            problem = None if file.read(4) == b"GGUF" else "It is not a GGUF file"
    except OSError as error:
        problem = error.strerror
    if problem:
        fix = "Put a sound model there, or choose another with `bide route set`."
        return Finding("model", "broken", f"{files[0]}: {problem}.", fix)
    return Finding("model", "ok", f"{files[0].name}, {decimal(files[0].stat().st_size)}")


def _downloaded(home: Home, repo: str) -> list[Path]:
    published = (cached(repo, name) for name in cached_files(repo) if name.endswith(".gguf"))
    return [*filter(None, published), *(home.models / "bide").glob(f"{repo.partition('/')[2]}-*.gguf")]


def _compactor(presence: shapes.PresenceInfo, *, has_route: bool) -> Finding:
    memory = presence["memory"]
    detail = f"{presence['name']} has {counted(memory['backlog'], 'turn')} waiting to be read"
    if error := memory["compactor_error"]:
        fix = "No turn is lost." + " `bide route unset compactor` returns to the embedded one." * has_route
        return Finding("compactor", "broken", f"{detail}. Last error: {error}", fix)
    if memory["backlog"] > _LONG_BACKLOG:
        return Finding("compactor", "warning", f"{detail}.", "Leave the daemon running until it catches up.")
    return Finding("compactor", "ok", detail)


def key_findings(lost: list[LostKey], if_none: str) -> list[Finding]:
    broken = [Finding("wallet key", "broken", key["detail"], key["fix"]) for key in lost]
    return broken or [Finding("wallet key", "ok", if_none)]


def examine_faculties(
    connection: Connection, presence: shapes.PresenceInfo, *, first: bool
) -> Iterator[Finding]:
    """What all presences share is reported with the `first` only."""
    name = presence["name"]
    if first and (space := presence.get("space")):
        if space["available"]:
            yield Finding("sandbox", "ok", "bubblewrap works")
        else:
            yield Finding("sandbox", "warning", f"The shell is off. {space['problem']}", space["fix"] or "")
    if presence.get("wallet"):
        lost = connection.client().wallet.status()["lost_keys"]
        yield from key_findings(lost, f"Every key of {name}'s wallet opens")
        yield from (Finding(**finding) for finding in connection.client().chain.check())
    if push := presence.get("push"):
        yield from (
            Finding("push", "warning", problem, "`bide push test` tries again.")
            for problem in push["failing"]
        )
    if web := presence.get("web"):
        state = f"on, and is searched by {searching(web)}" if web["on"] else "off"
        yield Finding("web", "ok" if web["on"] else "note", f"For {name} it is {state}.")
    yield from _tools_and_skills(connection, name)
    yield from chat_app_findings(presence)
    active = intents["active"] if (intents := presence.get("intents")) else 0
    if active and not connection.remote and not starts_at_boot(connection.home):
        detail = f"{name} has {counted(active, 'intent')}, and nothing starts the daemon after a reboot."
        yield Finding("service", "warning", detail, "Run `bide service install`.")


def chat_app_findings(presence: shapes.PresenceInfo) -> Iterator[Finding]:
    if apps := presence.get("channels"):
        yield from (Finding("chat app", "warning", **problem) for problem in apps["problems"])
        if not apps["problems"] and (paired := ", ".join(map(str.title, apps["paired"]))):
            yield Finding("chat app", "ok", f"{presence['name']} is paired in {paired}")


def _tools_and_skills(connection: Connection, name: str) -> Iterator[Finding]:
    """It starts no server, so it reports how each did when it was last needed."""
    try:
        servers, skills = connection.client().tools.all(), connection.client().skills.all()
    except Conflict as error:
        yield Finding("tools", "broken", error.cause, error.fix)
        return
    for server in servers:
        if error := server["error"]:
            fix = f"`bide tools test {server['name']}` tries again."
            yield Finding("tools", "warning", f"{server['name']} is failing: {error}", fix)
        else:
            yield Finding(
                "tools", "ok", f"{server['name']} gives {name} {counted(len(server['tools']), 'tool')}"
            )
    if skills:
        yield Finding("skills", "ok", f"{name} has {counted(len(skills), 'skill')}")
