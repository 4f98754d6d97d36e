from fastapi import APIRouter

from bide.faculties.skills import MAIN, unpack
from bide.server.access import Admin, Daemon
from bide.server.bodies import FILE, Content
from bide.shapes.tools import SkillInfo, SkillText

router = APIRouter(tags=["skills"])


@router.get("/skills")
def list_skills(presence: Admin, daemon: Daemon) -> list[SkillInfo]:
    """The skills that the owner has added or approved."""
    return [*daemon.runtime.skills.store.all(presence.id).values()]


@router.post("/skills", status_code=201, openapi_extra={"requestBody": FILE})
def add_skill(presence: Admin, daemon: Daemon, content: Content, replace: bool = False) -> SkillInfo:
    """The body, of at most 2 MB, is a zip of the skill's folder, or its SKILL.md alone."""
    return daemon.runtime.skills.store.add(presence.id, unpack(content), replace=replace)


@router.get("/skills/{name}")
def show_skill(name: str, presence: Admin, daemon: Daemon) -> SkillText:
    """One skill, with its SKILL.md."""
    store = daemon.runtime.skills.store
    return {**store.named(presence.id, name), "text": store.files(presence.id, name)[MAIN].decode()}


@router.delete("/skills/{name}", status_code=204)
def remove_skill(name: str, presence: Admin, daemon: Daemon) -> None:
    """Erases the presence's copy."""
    daemon.runtime.skills.store.remove(presence.id, name)
