"""What `bide doctor` reports, and what it asks the daemon about a presence's space, wallet and intents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bide import shapes
from bide.cli.connection import Connection
from bide.cli.terminal import counted
from bide.service import starts_at_boot
from bide.shapes.wallet import LostKey


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "note", "warning", "broken"]
    detail: str
    fix: str = ""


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
    active = intents["active"] if (intents := presence.get("intents")) else 0
    if active and not connection.remote and not starts_at_boot(connection.home):
        detail = f"{name} has {counted(active, 'intent')}, and nothing starts the daemon after a reboot."
        yield Finding("service", "warning", detail, "Run `bide service install`.")
