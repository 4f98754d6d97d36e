"""The presence, for code in its space.

    recall(query)                   notes that bear on the query, as text
    note(key)                       the text of one note
    remember(text, keyword=None)    keeps a note; one with the same keyword is overwritten
    chain.read(view, **params)      a view of the chain, as a dict
    notify(text)                    tells the owner
    think(text)                     wakes the model (an intent's script only)
    spend(text)                     asks the wallet (the script of an intent that may act only)
    state                           a dict of JSON values, which an intent's script keeps between runs

A call that is turned down raises `Refused`.
"""

# This runs on the host's own Python, which may be older than the daemon's and has none of its packages.
from __future__ import annotations

import atexit
import json
import os
import socket
import sys

TYPE_CHECKING = False  # Importing `typing` would add a tenth to a short script's time.
if TYPE_CHECKING:
    from typing import Any

__all__ = ["Refused", "chain", "note", "notify", "recall", "remember", "spend", "state", "think"]


class Refused(Exception):
    """Its text gives the reason."""


with open("/run/bide/state.json") as _file:  # noqa: PTH123
    state: dict[str, Any] = json.load(_file)
_saved = json.dumps(state)


def recall(query: str) -> str:
    return _call("recall", query=query)


def note(key: str) -> str:
    return _call("note", key=key)


def remember(text: str, keyword: str | None = None) -> str:
    """Returns the note's key."""
    return _call("remember", text=text, keyword=keyword)


def notify(text: object) -> Any:
    return _call("notify", text=str(text))


def think(text: str) -> Any:
    return _call("think", text=text)


def spend(text: str) -> Any:
    return _call("spend", text=text)


class chain:
    @staticmethod
    def read(view: str, **params: object) -> Any:
        given = {name: str(value) for name, value in params.items() if value is not None}
        return _call("chain", view=view, params=given)


def _call(name: str | None, **arguments: object) -> Any:
    """A changed state goes along, so that a script which is ended after a call does not repeat it."""
    global _saved
    try:
        current = json.dumps(state, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Refused(f"The state can hold only JSON values: {error}.") from None
    changed = current != _saved
    if name is None and not changed:
        return None
    request = json.dumps({"call": name, "arguments": arguments, "state": state if changed else None})
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
        connection.connect("/run/bide/presence.sock")
        try:  # noqa: SIM105
            connection.sendall(request.encode() + b"\n")
        except ConnectionError:  # A call that is too long is answered before it is all read.
            pass
        answer = json.loads(answers.readline() or '{"error": "The presence did not answer."}')
    if "error" in answer:
        raise Refused(answer["error"])
    _saved = current
    return answer["result"]


def _save() -> None:
    try:
        _call(None)
    except Refused as refusal:
        # An exception here would leave the exit status at 0, and the loss unnoticed.
        print(f"presence.Refused: {refusal}", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(1)


atexit.register(_save)
