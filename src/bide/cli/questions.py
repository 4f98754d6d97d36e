"""Asking the person at the terminal. Questions go to standard error, so a pipe gets only results."""

import getpass
import os
import sys
from collections.abc import Sequence
from itertools import zip_longest

import typer

from bide.cli.terminal import Page, inert, remark
from bide.errors import InvalidRequest
from bide.text.decode import decode

_LONGEST_SECRET = 10_000


def can_ask() -> bool:
    return sys.stdin.isatty()


def was_typed() -> bool:
    """Says whether a person typed this command. One in a script runs in the script's process group."""
    try:
        return sys.stdout.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpid()
    except OSError:
        return False


def ask(question: str, default: str = "") -> str:
    label = inert(f"{question.removesuffix(':')} [{default}]:" if default else question) + " "
    try:
        if sys.stdout.isatty():
            from prompt_toolkit import prompt

            return prompt(label).strip() or default
        print(label, end="", file=sys.stderr, flush=True)
        return input().strip() or default
    except EOFError:
        raise typer.Abort from None


def ask_secret(question: str) -> str:
    try:
        return getpass.getpass(f"{inert(question)} ").strip()
    except EOFError:
        raise typer.Abort from None


def read_secret(question: str) -> str:
    """Asks for it on a terminal, and otherwise takes what is piped in."""
    return ask_secret(question) if can_ask() else decode(sys.stdin.buffer.read(_LONGEST_SECRET)).strip("\r\n")


def agree(question: str) -> bool:
    """Anything but a plain yes is a no."""
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def choose(question: str, choices: Sequence[str], *, default: str = "") -> str:
    """One of the choices, picked by its name or number."""
    list_choices(choices)
    while (answer := chosen(ask(question, default), choices)) not in choices:
        remark(f"Type a name or a number from 1 to {len(choices)}.")
    return answer


def list_choices(choices: Sequence[str], remarks: Sequence[str] = ()) -> None:
    labels = [f"{number}. {name}" for number, name in enumerate(choices, 1)]
    rows = zip_longest(labels, remarks, fillvalue="")
    Page(sys.stderr).rows(
        (((label, "cyan"), (note, "dim")) for label, note in rows),
        indent=2,
        label_width=max(map(len, labels)),
    )


def chosen(answer: str, choices: Sequence[str]) -> str:
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    return answer if answer in choices else numbered.get(answer, answer)


def require_terminal(warning: str, *, yes: bool) -> None:
    """A script may destroy or pay only with --yes. What is piped in is never read as an answer."""
    if not (yes or can_ask()):
        raise InvalidRequest(f"{warning} There is no terminal to ask on.", "Add --yes to go ahead.")


def confirm(warning: str, question: str, *, yes: bool) -> None:
    """Returns only if the owner wants something destroyed or paid."""
    require_terminal(warning, yes=yes)
    if yes:
        return
    remark(warning, "")
    if not agree(question):
        remark("Nothing was changed.")
        raise typer.Exit(1)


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
