"""`bide doctor`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from bide.cli.run import Run
from bide.cli.terminal import Cell, Page, Style

if TYPE_CHECKING:
    from bide.cli.findings import Finding

_MARKS: dict[str, tuple[str, Style]] = {
    "ok": ("✓", "green"),
    "note": ("·", "dim"),
    "warning": ("!", "yellow"),
    "broken": ("✗", "red"),
}


def doctor(run: Run) -> None:
    """Check the installation, and say how to mend it.

    Starts nothing and changes nothing. Exits with status 1 if something is broken.
    """
    from bide.cli.checks import examine

    findings = list(examine(run.connection))
    sound = all(finding.status != "broken" for finding in findings)
    report = {"ok": sound, "checks": [asdict(finding) for finding in findings]}
    run.show(report, lambda page, _: _write(page, findings))
    raise typer.Exit(0 if sound else 1)


def _write(page: Page, findings: "list[Finding]") -> None:
    rows: list[tuple[Cell, ...]] = []
    for finding in findings:
        mark, style = _MARKS[finding.status]
        rows.append(((f"{mark} {finding.name}", style), finding.detail))
        if finding.fix:
            rows.append(("", (f"→ {finding.fix}", style)))
    page.rows(rows)
