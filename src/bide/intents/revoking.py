"""What becomes of intents when an API key that they came from is revoked."""

from bide.intents.host import Host
from bide.intents.store import Store
from bide.intents.wording import clipped

REASON = "A key that set it up or edited it was revoked."
_NAMES_TOLD = 20


def pause_for_key(store: Store, host: Host, key_id: str, label: str) -> None:
    """Tells the owner in one message. Whoever resumes an intent takes the revoked key's place in it."""
    paused: list[str] = []
    with host.write():
        for seen in store.all(host.id):
            if key_id not in seen.key_ids.values():
                continue
            with store.changing(seen.id) as intent:
                intent.key_ids = {role: None if id == key_id else id for role, id in intent.key_ids.items()}
                # A new edition also ends a run that the key has asked for.
                intent.edition += 1
                if intent.status == "active":
                    paused.append(f"“{intent.name}”")
                if intent.status != "done":
                    intent.status, intent.reason = "paused", REASON
                    host.announce(intent.id, "paused")
        if paused:
            more = f" and {len(paused) - _NAMES_TOLD} more" if paused[_NAMES_TOLD:] else ""
            host.tell(
                f"The key {clipped(label, 80)} was revoked, so the intents that it set up or edited are "
                f"paused: {', '.join(paused[:_NAMES_TOLD])}{more}. "
                "Read each with `bide intents show`, and `bide intents resume` starts it again.",
                "intent",
            )
