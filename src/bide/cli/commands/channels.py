"""`bide channels`."""

from typing import Annotated

from bide.cli.questions import ask, can_ask, confirm, read_secret
from bide.cli.run import Run, Yes, argument, flag, group, option, the_one
from bide.cli.terminal import Page, local_time
from bide.client import Client
from bide.errors import InvalidRequest
from bide.shapes.channels import App, ChannelInfo, NewChannel

Which = Annotated[str, argument("ID", "Its id or app, as `bide channels ls` shows it.")]


def ls(run: Run) -> None:
    """List the chat apps, with their rights and any problem."""
    channels = run.client.channels.all()
    if page := run.page(
        channels, empty="No chat app is set. Add one with `bide channels add telegram` or `matrix`."
    ):
        for channel in channels:
            owner = f"paired with {channel['owner']}" if channel["owner"] else "not paired yet"
            page.heading(label(channel), f"{owner}, {rights_of(channel)}")
            for problem in channel["problems"]:
                page.text(f"{problem['detail']} {problem['fix']}", "yellow", indent=2)


commands = group("Talk to your presence in Telegram or Matrix.", alone=ls)


@commands.command()
def add(
    run: Run,
    app: Annotated[App, argument("APP", "telegram or matrix.")],
    server: Annotated[
        str | None, option("URL", "The homeserver, or another Telegram Bot API server.")
    ] = None,
    user: Annotated[str | None, option("NAME", "The bot's Matrix user.")] = None,
    may_act: Annotated[bool, flag("Let its messages pay, within the policy.", "--allow-act")] = False,
    may_confirm: Annotated[bool, flag("Let it approve held payments.", "--allow-confirm")] = False,
) -> None:
    """Add a bot, and show the code that pairs it with you.

    The Telegram bot's token, or the Matrix user's password, is asked for or read from standard input.
    Adding a bot again renews its token and sets its rights anew, and it stays paired.
    """
    run.show(add_bot(run.client, app, server, user, may_act=may_act, may_confirm=may_confirm), write_added)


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
    return the_one(found, "chat app", which, "channels")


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
    return client.channels.add(app, read_secret(question), server=server, user=user, **rights)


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
