"""The passphrase of a backup or an exported key."""

import os
import sys

from bide.cli.questions import ask_secret, can_ask
from bide.cli.terminal import remark
from bide.errors import InvalidRequest


def ask_passphrase(*, new: bool) -> str:
    """BIDE_PASSPHRASE, or typed (a new one twice), or without a terminal a line of standard input."""
    if given := os.environ.get("BIDE_PASSPHRASE"):
        return given
    if not can_ask():
        if line := sys.stdin.readline().strip("\r\n"):
            return line
        raise InvalidRequest(
            "There is no terminal to ask for a passphrase on.", "Pipe one in, or set BIDE_PASSPHRASE."
        )
    if not new:
        return ask_secret("The passphrase:")
    while (passphrase := ask_secret("Choose a passphrase:")) != ask_secret("The same again:"):
        remark("They differ.")
    return passphrase
