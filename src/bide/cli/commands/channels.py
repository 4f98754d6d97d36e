"""`bide channels`."""

import sys
from typing import Annotated

import typer

from bide.cli.questions import ask, ask_secret, can_ask, confirm
from bide.cli.run import Run, Yes, group
from bide.cli.terminal import Page, local_time
from bide.client import Client
from bide.errors import InvalidRequest, NotFound
from bide.shapes.channels import App, ChannelInfo, NewChannel
from bide.text.decode import decode

Which = Annotated[str, typer.Argument(metavar="ID", help="Its id or app, as `bide channels ls` shows it.")]


def ls(run: Run) -> None:
    """List the chat apps, with their rights and any problem."""
    run.show(run.client.channels.all(), _write)


commands = group("Talk to your presence in Telegram or Matrix.", alone=ls)


@commands.command()
def add(
    run: Run,
    app: Annotated[App, typer.Argument(metavar="APP", help="telegram or matrix.")],
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="The homeserver, or another Telegram Bot API server.")
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="The bot's Matrix user.")] = None,
    may_act: Annotated[
        bool, typer.Option("--allow-act", help="Let its messages pay, within the policy.")
    ] = False,
    may_confirm: Annotated[
        bool, typer.Option("--allow-confirm", help="Let it approve held payments.")
    ] = False,
) -> None:
    """Add a bot, and show the code that pairs it with you.

    The Telegram bot's token, or the Matrix user's password, is asked for or read from standard input.
    Adding a bot again renews its token and sets its rights anew, and it stays paired.
    """
    added = add_bot(run.client, app, server, user, may_act=may_act, may_confirm=may_confirm)
    run.show(added, write_added)


@commands.command()
def resume(run: Run, id: Which) -> None:
    """Start a chat app that was restored from a backup. Stop the original first."""
    channel = run.client.channels.resume(_find(run, id)["id"])
    run.show(channel, f"Resumed {label(channel)}.")


@commands.command()
def rm(run: Run, id: Which, yes: Yes = False) -> None:
    """Remove a chat app."""
    channel = _find(run, id)
    confirm(f"{label(channel)} stops answering, and its token is erased.", "Remove it?", yes=yes)
    run.client.channels.remove(channel["id"])
    run.show({"removed": channel["id"]}, f"Removed {label(channel)}.")


def _find(run: Run, which: str) -> ChannelInfo:
    found = [each for each in run.client.channels.all() if which.lower() in (each["id"], each["app"])]
    if len(found) > 1:
        raise InvalidRequest(f"There are several bots in {which}.", "Give the id from `bide channels ls`.")
    if not found:
        raise NotFound(f"There is no chat app {which!r}.", "`bide channels ls` lists them.")
    return found[0]


def _write(page: Page, channels: list[ChannelInfo]) -> None:
    for channel in channels:
        owner = f"paired with {channel['owner']}" if channel["owner"] else "not paired yet"
        page.heading(label(channel), f"{owner}, {rights_of(channel)}")
        for problem in channel["problems"]:
            page.text(f"{problem['detail']} {problem['fix']}", "yellow", indent=2)
    if not channels:
        page.text("No chat app is set. Add one with `bide channels add telegram` or `matrix`.")


def add_bot(
    client: Client, app: App, server: str | None = None, user: str | None = None, **rights: bool
) -> NewChannel:
    """Asks for what is missing. `rights` are `may_act` and `may_confirm`."""
    if app == "matrix" and not (server and user):
        if not can_ask():
            raise InvalidRequest(
                "Matrix needs the homeserver and the bot's user.", "Add --server and --user."
            )
        server = server or ask("The homeserver's address:")
        user = user or ask("The bot's own user there:")
    question = "The bot's password:" if app == "matrix" else "The bot's token, from @BotFather:"
    secret = ask_secret(question) if can_ask() else decode(sys.stdin.buffer.read(10_000)).strip("\r\n")
    return client.channels.add(app, secret, server=server, user=user, **rights)


def write_added(page: Page, channel: NewChannel) -> None:
    page.text(f"Added {label(channel)}. It {rights_of(channel)}.")
    if pairing := channel.get("pairing"):
        page.text(f"Send it this code in a private chat, by {local_time(pairing['expires_at'])}:")
        page.text(pairing["code"], "bold", indent=2)
        page.text(pairing["link"], "cyan", indent=2)
    else:
        page.text(f"It is still paired with {channel['owner']}.")


def label(channel: ChannelInfo) -> str:
    return f"{channel['account']} on {channel['app'].title()} ({channel['id']})"


def rights_of(channel: ChannelInfo) -> str:
    if channel["may_act"]:
        return (
            "may pay and approve payments" if channel["may_confirm"] else "may pay, but not approve payments"
        )
    return "may approve payments, but not start them" if channel["may_confirm"] else "may not pay"
