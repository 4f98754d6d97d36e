"""What the intents have done, in a few lines for a window."""

from collections import Counter
from datetime import datetime

from bide.intents.desk import Desk
from bide.intents.records import OPEN, quiet_runs
from bide.intents.wording import run_line, when

_READ = 500


def briefing(desk: Desk, since: datetime, *, whole: bool, lines: int, length: int) -> list[str]:
    """The latest runs, oldest first. Only the `whole` account has quiet runs, and is never empty."""
    runs = desk.store.runs_since(desk.host.id, since, _READ)
    if not (runs or whole):
        return []
    intents, now = {intent.id: intent for intent in desk.all()}, desk.clock()
    runs = [run for run in runs if run.intent_id in intents and run.status not in OPEN]
    eventful = [run for run in runs if run.status != "quiet"]
    # Each intent's latest comes first, so that a busy one does not crowd out the rest.
    latest = {run.intent_id: run.id for run in reversed(eventful)}
    chosen = sorted(eventful, key=lambda run: latest[run.intent_id] != run.id)
    if whole:
        chosen += [run for run in map(quiet_runs, intents.values()) if run and run.at >= since]
    shown = sorted(chosen[:lines], key=lambda run: (run.at, run.number))
    told = [run_line(run, intents[run.intent_id], now, length) for run in shown]
    if rest := Counter(run.status for run in chosen[lines:]):
        told.append(
            f"Other entries in the run log: {', '.join(f'{n} {status}' for status, n in rest.items())}."
        )
    if whole and not told and intents:
        zone = next(iter(intents.values())).zone
        return [f"No intent has run since {when(since, zone, now)}."]
    return told or (["No intents are set up, so nothing ran in the background."] if whole else [])
