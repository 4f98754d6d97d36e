"""`bide skills`."""

import io
import os
import zipfile
from pathlib import Path
from typing import Annotated

import typer

from bide.cli.files import expanded, read_start
from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, group
from bide.cli.terminal import Page, complain
from bide.errors import Conflict, InvalidRequest, TooLarge
from bide.shapes.tools import SkillInfo

LARGEST = 2 * 2**20
Name = Annotated[str, argument("NAME", "The skill, as `bide skills ls` shows it.")]


def ls(run: Run) -> None:
    """List the skills."""
    run.show(
        run.client.skills.all(), _write, empty="There is no skill. Add one with `bide skills add FOLDER`."
    )


commands = group("Give the presence skills in the Agent Skills format.", alone=ls)


@commands.command()
def add(
    run: Run,
    folders: Annotated[list[str], argument("FOLDER...", "A skill's folder, its zip, or a SKILL.md.")],
    yes: Yes = False,
) -> None:
    """Add skills. The presence gets a copy, so add one again after you have changed it."""
    added: list[SkillInfo] = []
    for folder in folders:
        try:
            content = _packed(folder)
            try:
                added.append(run.client.skills.add(content, replace=yes))
            except Conflict as taken:
                confirm(taken.cause, "Replace it?", yes=False)
                added.append(run.client.skills.add(content, replace=True))
        except InvalidRequest as error:
            complain(InvalidRequest(f"{folder} was not added. {error.cause}", error.fix))
    if added:
        run.show(added, _write)
    raise typer.Exit(0 if len(added) == len(folders) else 1)


@commands.command()
def show(run: Run, name: Name) -> None:
    """Print a skill's SKILL.md."""
    skill = run.client.skills.get(name)
    run.show(skill, skill["text"].rstrip())


@commands.command()
def rm(run: Run, name: Name, yes: Yes = False) -> None:
    """Remove a skill."""
    if any(skill["name"] == name and skill["written"] for skill in run.client.skills.all()):
        confirm(f"The presence wrote {name}, so there may be no other copy.", "Remove it?", yes=yes)
    run.client.skills.remove(name)
    run.show({"removed": name}, f"Removed {name}.")


def _packed(path: str) -> bytes:
    packed, folder = io.BytesIO(), expanded(path)
    if not folder.is_dir():
        packed.write(read_start(path, LARGEST + 1))
    elif not any(file.name.casefold() == "skill.md" for file in folder.glob("*")):
        raise InvalidRequest("It has no SKILL.md.", "For a folder of several skills, write FOLDER/*.")
    else:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in _files(folder):
                archive.writestr(file.relative_to(folder).as_posix(), read_start(str(file), 6 * LARGEST))
                if packed.tell() > LARGEST:
                    break
    if packed.tell() > LARGEST:
        raise TooLarge("It is over 2 MB when packed.", "Take out what it does not need.")
    return packed.getvalue()


def _files(folder: Path) -> list[Path]:
    """A link in a stranger's skill could name one of the owner's keys, which the model would then read."""
    files: list[Path] = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        files += [Path(place, name) for name in names if not name.startswith(".")]
    for file in files:
        if not (file.is_file() and file.resolve().is_relative_to(folder.resolve())):
            raise InvalidRequest(f"{file} is no plain file of this folder.", "Put a copy in its place.")
    return files


def _write(page: Page, skills: list[SkillInfo]) -> None:
    page.rows(
        [(skill["name"], "cyan"), skill["description"], ("written by the presence" * skill["written"], "dim")]
        for skill in skills
    )
