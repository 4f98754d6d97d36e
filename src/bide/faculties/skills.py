"""Skills: instructions with files and scripts, which the model reads, runs in the space, or proposes."""

import io
import json
import re
import zipfile
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, cast

from pydantic import Field

from bide.errors import Conflict, InvalidRequest, NotFound, TooLarge
from bide.faculties.register import Register
from bide.faculties.space import Spaces, report
from bide.loop.outside import visible
from bide.loop.tools import Arguments, Need, Occasion, Output, Tool
from bide.memory import ForgetPreview, Forgotten
from bide.presence.faculty import Faculty
from bide.presence.presence import Presence
from bide.settings import Home, write_private
from bide.shapes.holds import Item
from bide.shapes.tools import SkillInfo
from bide.space import Job
from bide.space.layout import SKILLS
from bide.text.decode import decode
from bide.tokens import count_tokens

MAIN = "SKILL.md"
MOST_FILES = 200
MOST_BYTES = 10 * 2**20
LONGEST_MAIN = 100_000
LONGEST_DESCRIPTION = 1024

_PARTS = re.compile(r"(\s*---[ \t]*\n.*?)^(?:---|\.\.\.)[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_UNPACK = "Unpack it, and add its folder."
_FORM = "It starts with a line ---, then `name: …` and `description: …`, and another line ---."


@dataclass(frozen=True)
class Package:
    """A skill in the Agent Skills format: a folder with a SKILL.md, which starts with fields in YAML."""

    name: str
    description: str
    body: str
    files: Mapping[str, bytes]
    """By their paths. SKILL.md is among them, in UTF-8."""


def unpack(content: bytes) -> Package:
    """Reads a zip of a skill's folder, or a SKILL.md by itself."""
    files = _unzipped(content) if content.startswith(b"PK") else {MAIN: content}
    text = re.sub(r"\r\n?", "\n", decode(files[MAIN]))
    if len(text) > LONGEST_MAIN:
        fix = "Move the details to other files, which are read when they are needed."
        raise TooLarge(f"{MAIN} has {len(text):,} characters, and the limit is {LONGEST_MAIN:,}.", fix)
    if (parts := _PARTS.match(text)) is None:
        raise InvalidRequest(f"{MAIN} does not start with its fields between two lines of ---.", _FORM)
    fields = _fields(parts[1].replace("\xa0", " "))
    name, description = (_text(fields, key) for key in ("name", "description"))
    if not _NAME.fullmatch(name):
        fix = "Use up to 64 lower-case letters and digits, with single hyphens between them."
        raise InvalidRequest(f"{MAIN} has the name {name[:80]!r}, which the format does not allow.", fix)
    if len(description) > LONGEST_DESCRIPTION:
        fix = f"The format allows {LONGEST_DESCRIPTION:,}."
        raise TooLarge(f"{MAIN} has a description of {len(description):,} characters.", fix)
    return Package(name, description, parts[2].strip(), {**files, MAIN: text.encode()})


def compose(name: str, description: str, body: str) -> Package:
    quoted = (json.dumps(visible(text), ensure_ascii=False) for text in (name, description))
    return unpack("---\nname: {}\ndescription: {}\n---\n\n{}\n".format(*quoted, visible(body)).encode())


def _fields(head: str) -> Mapping[str, Any]:
    import yaml

    try:
        # This loader makes only strings, lists and dictionaries, so a name like "no" or "1e3" stays text.
        fields = yaml.load(head, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        fix = "A value with a colon in it, or with a sign at its start, needs quotes around it."
        raise InvalidRequest(f"{MAIN} is not valid YAML{where}: {error.problem}.", fix) from None
    except (yaml.YAMLError, RecursionError):
        raise InvalidRequest(f"The fields of {MAIN} are not plain text.", _FORM) from None
    return cast(dict[str, Any], fields) if isinstance(fields, dict) else {}


def _text(fields: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := fields.get(key, ""), str):
        raise InvalidRequest(f"The {key} in {MAIN} is a list or a table, not text.", "Put quotes around it.")
    if not (text := " ".join(visible(value).split())):
        raise InvalidRequest(f"{MAIN} has no {key}.", _FORM)
    return text


def _unzipped(content: bytes) -> dict[str, bytes]:
    """Returns the files of the folder that holds the uppermost SKILL.md, without the hidden ones."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {PurePosixPath(one.filename): one for one in archive.infolist() if not one.is_dir()}
            members = {path: one for path, one in members.items() if _is_wanted(path)}
            main = _main([path for path in members if path.name.casefold() == MAIN.casefold()])
            own = {path: one for path, one in members.items() if main.parent in path.parents}
            if len(own) > MOST_FILES or sum(one.file_size for one in own.values()) > MOST_BYTES:
                limits = f"A skill has at most {MOST_FILES} files and {MOST_BYTES // 2**20} MB."
                raise TooLarge(limits, "Take out what it does not need.")
            files: dict[str, bytes] = {}
            for path, one in own.items():
                # The other methods unpack without a bound, whatever size the zip states.
                if one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InvalidRequest("The zip is packed in an unusual way.", _UNPACK)
                if not own.keys().isdisjoint(path.parents):
                    raise zipfile.BadZipFile
                with archive.open(one) as file:
                    files[MAIN if path == main else str(path.relative_to(main.parent))] = file.read(
                        MOST_BYTES
                    )
            return files
    except InvalidRequest:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError):
        raise InvalidRequest("The zip is damaged or encrypted.", _UNPACK) from None


def _is_wanted(path: PurePosixPath) -> bool:
    unwanted = (part.startswith((".", "/", "__MACOSX", "__pycache__")) for part in path.parts)
    return str(path).isprintable() and len(str(path).encode()) < 256 and not any(unwanted)


def _main(found: list[PurePosixPath]) -> PurePosixPath:
    if not found:
        raise InvalidRequest(f"There is no {MAIN} in it.", "Name the folder of one skill.")
    first, *others = sorted(found, key=lambda path: len(path.parts))
    if not all(first.parent in other.parents for other in others):
        raise InvalidRequest("It holds several skills.", "Name the folder of each.")
    return first


MOST_SKILLS = 100
LIST_TOKENS = 1300
PART = 20_000
"""The characters of a file that are read at once. Other scripts take more tokens, and get a third."""
LONGEST_WRITTEN = 6000
"""Characters. The owner has to read them all."""


class SkillStore(Register[dict[str, SkillInfo]]):
    """The copies of the skills that the owner has approved lie where nothing in a space can reach them."""

    def add(self, presence_id: str, package: Package, *, replace: bool, written: bool = False) -> SkillInfo:
        name, files = package.name, {path: b64encode(data).decode() for path, data in package.files.items()}
        with self.changing(presence_id) as skills:
            if name in skills and not replace:
                raise Conflict(f"There is a skill {name} already.", "Remove it first, or replace it.")
            if name not in skills and len(skills) >= MOST_SKILLS:
                raise TooLarge(f"A presence has at most {MOST_SKILLS} skills.", "Remove one first.")
            write_private(self._copy(presence_id, name), json.dumps(files))
            skills[name] = SkillInfo(
                name=name, description=package.description, files=sorted(files), written=written
            )
        return skills[name]

    def remove(self, presence_id: str, name: str) -> None:
        with self.changing(presence_id) as skills:
            del skills[self.named(presence_id, name)["name"]]
        self._copy(presence_id, name).unlink(missing_ok=True)

    def named(self, presence_id: str, name: str) -> SkillInfo:
        if skill := self.all(presence_id).get(name):
            return skill
        raise NotFound("There is no skill of that name.", "`bide skills ls` lists them.", value=name)

    def files(self, presence_id: str, name: str) -> dict[str, bytes]:
        copy = self._copy(presence_id, self.named(presence_id, name)["name"])
        try:
            return {path: b64decode(data) for path, data in json.loads(copy.read_bytes()).items()}
        except (OSError, ValueError):
            raise Conflict(f"The copy of the skill {name} is lost or damaged.", "Add it again.") from None

    def _copy(self, presence_id: str, name: str) -> Path:
        return self.folder(presence_id) / f"{name}.skill"


class Read(Arguments):
    name: str
    file: str = MAIN
    part: int = Field(default=1, ge=1)


class Run(Arguments):
    name: str
    command: str = Field(min_length=1, description="For bash")
    network: bool = Field(default=False, description="Ask the owner for the space's hosts")


class Write(Arguments):
    name: str = Field(description="like-this")
    description: str = Field(description="What it does, and when to use it")
    instructions: str = Field(min_length=1, max_length=LONGEST_WRITTEN)


@dataclass(kw_only=True, eq=False)
class Skills(Faculty):
    home: Home
    spaces: Spaces

    def __post_init__(self) -> None:
        self.store = SkillStore(self.home.secrets / "skills", dict[str, SkillInfo])

    def tools(self, presence: Presence, occasion: Occasion) -> Sequence[Tool]:
        """The list of skills is in a tool's description, and so in the cached start of the window."""
        skills, tools = self.store.readable(presence.id), list[Tool]()

        def names_one(message: str) -> bool:
            return any(name in message.casefold().replace(" ", "-") for name in skills)

        if skills:
            about = (
                "Read a skill before a task that it fits, and then any file of it that you need. The skills:"
            )
            tools.append(
                Tool(
                    name="read_skill",
                    description=f"{about}\n{_listed(skills.values())}",
                    arguments=Read,
                    run=partial(self._read, presence),
                    scope="memory:read",
                    repeatable=True,
                    called_for=names_one,
                )
            )
        if occasion.may("memory:read") and any(len(skill["files"]) > 1 for skill in skills.values()):
            tools.append(
                Tool(
                    name="run_skill",
                    description=f"Run a command in your home, with one skill's files in {SKILLS}/NAME.",
                    arguments=Run,
                    run=partial(self._run, presence),
                    needs_yes=partial(self._run_needs, presence),
                    scope="space",
                    called_for=names_one,
                )
            )
        if occasion.for_owner:
            tools.append(
                Tool(
                    name="write_skill",
                    description="Propose to the owner a skill: how to repeat a task that went well.",
                    arguments=Write,
                    run=partial(self._write, presence),
                    needs_yes=partial(self._write_needs, presence),
                    scope="memory:write",
                    repeatable=True,
                )
            )
        return tools

    def quoting(self, presence: Presence, preview: ForgetPreview) -> Sequence[Item]:
        return [
            Item(label=f"Words in a skill{'' if left else ', which is removed'}", text=name)
            for name, left in self._scrubbed(presence, preview)
        ]

    def forgotten(self, presence: Presence, forgotten: Forgotten) -> None:
        for name, left in [*self._scrubbed(presence, forgotten)]:
            if left:
                self.store.add(presence.id, left, replace=True, written=True)
            else:
                self.store.remove(presence.id, name)

    def deleted(self, presence_id: str) -> None:
        self.store.delete(presence_id)

    def _read(self, presence: Presence, read: Read, _: Occasion) -> Output:
        files, source = self.store.files(presence.id, read.name), f"the skill {read.name}"
        path = read.file.removeprefix(f"{SKILLS}/{read.name}/").removeprefix("./")
        if path not in files:
            raise NotFound("The skill has no such file.", f"Reading its {MAIN} lists them.")
        if b"\0" in files[path] and not files[path].startswith((b"\xff\xfe", b"\xfe\xff")):
            raise InvalidRequest("That file is not text.", "A command of run_skill can use it.")
        text = visible(decode(files[path]))
        if path == MAIN and len(files) > 1:
            text += f"\n\n[Its files, for read_skill and run_skill: {', '.join(sorted(files))}]"
        size = PART if text.isascii() else PART // 3
        more = f"\n[It goes on in part {read.part + 1}.]" * (len(text) > read.part * size)
        return Output(text[(read.part - 1) * size : read.part * size] + more, source=source)

    def _run_needs(self, presence: Presence, run: Run, _: Occasion) -> Need | None:
        self.store.named(presence.id, run.name)
        if not (run.network and (hosts := self.spaces.rules(presence.id).get()[0])):
            return None
        named = ", ".join(map(str, hosts[:5])) + " and more" * (len(hosts) > 5)
        reason = f"It could send the space's files to {named}."
        return Need(f"run a command of the skill {run.name} with the network", reason)

    def _run(self, presence: Presence, run: Run, occasion: Occasion) -> Output:
        own = self.store.files(presence.id, run.name)
        files = {f"{SKILLS}/{run.name}/{path}": content for path, content in own.items()}
        # A skill's scripts are a stranger's code, so they can ask nothing of the presence.
        job = Job(source=run.command, files=files, check=presence.check_turn)
        outcome = self.spaces.run(presence, job, offline=occasion.approved is None)
        return Output(report(outcome, occasion), source=f"the skill {run.name}")

    def _write_needs(self, presence: Presence, write: Write, occasion: Occasion) -> Need:
        verb = "replace" if self._composed(presence, write).name in self.store.all(presence.id) else "keep"
        read = f" {occasion.outside.reason()}" if occasion.outside.sources else ""
        return Need(f"{verb} a skill", f"The presence will follow these words from now on.{read}")

    def _write(self, presence: Presence, write: Write, _: Occasion) -> Output:
        self.store.add(presence.id, self._composed(presence, write), replace=True, written=True)
        return Output("The skill is kept.")

    def _composed(self, presence: Presence, write: Write) -> Package:
        package = compose(write.name, write.description, write.instructions)
        if (old := self.store.all(presence.id).get(package.name)) and not old["written"]:
            raise Conflict("The owner added a skill of that name.", "Choose another name.")
        return package

    def _scrubbed(
        self, presence: Presence, forgotten: Forgotten | ForgetPreview
    ) -> Iterator[tuple[str, Package | None]]:
        """Yields each skill of the presence's own writing that holds the words, with what is left of it."""
        for name in (name for name, skill in self.store.all(presence.id).items() if skill["written"]):
            whole, left = unpack(self.store.files(presence.id, name)[MAIN]), None
            before = [name.replace("-", " "), whole.description, whole.body]
            title, description, body = after = [*map(forgotten.scrub, before)]
            if after != before:
                with suppress(InvalidRequest):
                    left = compose(name, description, body) if title == before[0] and body.strip() else None
                yield name, left


def _listed(skills: Collection[SkillInfo]) -> str:
    """Cuts the longest descriptions until the list fits. The names always stay."""
    width = max(len(skill["description"]) for skill in skills)
    while True:
        text = "\n".join(f"{skill['name']}: {skill['description'][:width]}" for skill in skills)
        if not width or count_tokens(text) <= LIST_TOKENS:
            return text
        width = width * 7 // 8
