"""What does code act on, of the requests that people make of an assistant?

The requests are CLINC150's, as `requests/clinc.json.gz` in the data folder. Each goes through the readers
of chat, for a presence that has a wallet. None asks for a payment on a chain, so code must make none, and
it may set or cancel a reminder only for a request with such a label. All that it acts on is printed.
"""

import gzip
import json
from collections import Counter
from datetime import UTC

from benchmarks.replay import arguments, report, utc
from bide.chain.networks import BASE
from bide.chain.tokens import Tokens
from bide.errors import InvalidRequest
from bide.intents.requests import Order, understand
from bide.wallet.requests import means_one_thing, parse

SPLITS = ("train", "val", "oos_train", "oos_val")
NOW = utc("2026-03-02 10", "%Y-%m-%d %H")
PAYEES = ("mom", "dad", "john", "my landlord")
LABELS = {"reminder_update", "reminder", "timer", "alarm", "todo_list_update", "calendar_update"}
TARGETS = {"payments": (0, 0), "acted on under another label": (0, 0)}


def is_payment(text: str) -> bool:
    return bool((request := parse(text)) and means_one_thing(request, Tokens(BASE), PAYEES))


def reading(text: str) -> tuple[str, object]:
    if is_payment(text):
        return "payments", parse(text)
    try:
        found = understand(text, "Ada", NOW, UTC, is_payment)
    except InvalidRequest as error:
        return "asked back or refused", error.cause
    if isinstance(found, Order):
        return "listings and cancellations", found
    return (
        ("intents set up", f"{found.schedule}: {found.notify or found.watch or found.spend}")
        if found
        else ("", None)
    )


def main() -> int:
    folder = arguments(__doc__).parse_args().data
    splits = json.loads(gzip.decompress((folder / "requests" / "clinc.json.gz").read_bytes()))
    requests = [request for name in SPLITS for request in splits[name]]
    counts = Counter(dict.fromkeys(TARGETS, 0))
    for text, label in requests:
        kind, meaning = reading(text)
        counts[kind or "left to the model"] += 1
        if kind:
            print(f"{label}: {text!r} -> {kind}: {meaning}")
            counts["acted on under another label"] += label not in LABELS
    return 0 if report(f"{len(requests):,} requests", counts, TARGETS) else 1


if __name__ == "__main__":
    raise SystemExit(main())
