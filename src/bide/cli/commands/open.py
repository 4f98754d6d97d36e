"""`bide open`."""

import os
import sys
from typing import Annotated
from urllib.parse import quote

import typer

from bide.cli.run import Run
from bide.cli.terminal import remark


def open_page(
    run: Run,
    link: Annotated[bool, typer.Option("--link", help="Print the link, and open no browser.")] = False,
    sign_out: Annotated[bool, typer.Option("--sign-out", help="Sign every browser out instead.")] = False,
) -> None:
    """Show the web page, already signed in.

    The link works once, within five minutes. The browser then stays signed in for 30 days.
    """
    client = run.client
    if sign_out:
        client.page.sign_out_everywhere()
        run.show({"signed_out": True}, "Every browser is signed out.")
        return
    chosen = f"&presence={quote(client.me()['name'], safe='')}" if run.connection.presence else ""
    invitation = client.page.invite()
    url = f"{client.url}{invitation['path']}{chosen}"
    if run.json:
        run.show({"url": url, "expires_at": invitation["expires_at"]}, "")
    elif not link and _browse(url):
        remark(f"Opened {client.url}. If no page appears, run `bide open --link`.", "")
    else:
        remark("Open this link in a browser. It works once, within five minutes.", "")
        # Unwrapped and alone on standard output, for copying.
        print(url)
        if "SSH_CONNECTION" in os.environ and not run.connection.remote:
            address = client.url.removeprefix("http://")
            remark(f"From your own machine, first: ssh -L {address.rpartition(':')[2]}:{address} THIS_HOST")


def _browse(url: str) -> bool:
    import webbrowser

    # With no display, the choice would fall on a text browser, which cannot run the page.
    has_screen = sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
    return (has_screen or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))) and (
        webbrowser.open(url)
    )
