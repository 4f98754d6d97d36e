"""`bide devnet`. It needs no daemon, and loads `bide.chain` only once it runs."""

import signal
from typing import TYPE_CHECKING, Annotated

import typer

from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, flag, option
from bide.cli.terminal import Page, print_json, remark
from bide.errors import InvalidRequest
from bide.settings import Home

if TYPE_CHECKING:
    from bide.chain.node import Node

USUAL_GIFT = ("1 ETH", "1000 USDC")

Port = Annotated[
    int | None, option("N", "The devnet's port, if another BIDE_HOME runs it.", min=1, max=65535)
]

commands = typer.Typer(subcommand_metavar="[COMMAND]")


@commands.callback(invoke_without_command=True)
def devnet(
    run: Run,
    port: Annotated[
        int | None, option("N", "Without it: the last one, 8545, or a free one.", min=0, max=65535)
    ] = None,
    reset: Annotated[bool, flag("Discard the saved chain first.", "--reset")] = False,
    yes: Yes = False,
) -> None:
    """Run a private copy of Base, to try the wallet without money.

    It runs until Ctrl-C, and goes on with the same chain next time. The first run needs npm.
    """
    if run.invoked_subcommand is not None:
        run.meta["port"] = port
        return
    from bide.chain.devnet.anvil import serve
    from bide.chain.devnet.genesis import prepared

    if reset:
        confirm("This discards every balance and transaction on the devnet.", "Reset it?", yes=yes)
    files, caught = prepared(announce=remark), list[int]()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, lambda number, _frame: caught.append(number))
    home = Home.from_environment()
    serve(home, files, lambda: bool(caught), lambda url: _announce(run, url), port=port, reset=reset)


@commands.command()
def fund(
    run: Run,
    amounts: Annotated[list[str] | None, argument("AMOUNT...", f"Default: {' '.join(USUAL_GIFT)}.")] = None,
    to: Annotated[str | None, option("ADDRESS", "Default: the presence's wallet.")] = None,
    port: Port = None,
) -> None:
    """Give ETH, WETH or USDC from the faucet."""
    from bide.chain.devnet import controls
    from bide.chain.networks import looks_like_address, parse_address
    from bide.chain.tokens import Tokens, parse_amount

    node, words = _node(run, port), " ".join(amounts or ()).split()
    if to is None and words and looks_like_address(words[0]):
        to = words.pop(0)
    gifts = [parse_amount(text, Tokens(node.network)) for text in _paired(words) or USUAL_GIFT]
    address = _wallet(run) if to is None else parse_address(to)
    sent = controls.fund(node, address, *gifts)
    result = {"address": address, "amounts": [*map(str, gifts)], "txs": sent}
    run.show(result, f"Gave {' and '.join(map(str, gifts))} to {address}.")


@commands.command()
def price(
    run: Run,
    usd: Annotated[str, argument("USD", "The price of one ETH.")],
    only: Annotated[str | None, option("pool|feed", "Leave the other as it is.")] = None,
    port: Port = None,
) -> None:
    """Move the price of ETH, in the pools and the feed."""
    from bide.chain.amounts import parse_units
    from bide.chain.devnet import controls

    moves = {"pool": controls.set_pools, "feed": controls.set_feed}
    if only is not None and only not in moves:
        raise InvalidRequest(f"--only takes pool or feed, not {only!r}.", value=only)
    node, moved = _node(run, port), [only] if only else [*moves]
    amount = parse_units(usd.removeprefix("$"), node.network.usdc)
    for name in moved:
        moves[name](node, amount.decimal)
    run.show({"price": amount.number, "moved": moved}, f"ETH is {amount} in the {' and the '.join(moved)}.")


def _announce(run: Run, url: str) -> None:
    from bide.chain.networks import DEVNET

    if run.json:
        print_json({"url": url, "chain_id": DEVNET.chain_id}, indent=None)
        return
    page = Page()
    page.text(f"The devnet is listening on {url} (chain {DEVNET.chain_id}). Ctrl-C saves and stops it.")
    page.heading("In another terminal")
    page.offer("Make a wallet:", "bide wallet create --network devnet")
    page.offer("Fill it:      ", "bide devnet fund")
    page.offer("Move ETH:     ", "bide devnet price 2500")


def _node(run: Run, port: int | None) -> "Node":
    from bide.chain.networks import DEVNET
    from bide.chain.node import Node, default_rpc_url

    port = port or run.meta.get("port")
    return Node(
        DEVNET, f"http://127.0.0.1:{port}" if port else default_rpc_url(DEVNET, Home.from_environment())
    )


def _wallet(run: Run) -> str:
    wallet = run.client.me().get("wallet")
    if not wallet or wallet["chain"] != "devnet":
        raise InvalidRequest(
            "The presence has no wallet on the devnet.",
            "Make one with `bide wallet create --network devnet`, or give --to ADDRESS.",
        )
    return wallet["address"]


def _paired(words: list[str]) -> list[str]:
    """Joins each bare number to the unit after it."""
    amounts: list[str] = []
    for word in words:
        if amounts and amounts[-1][-1].isdigit() and word[0].isalpha():
            amounts[-1] += f" {word}"
        else:
            amounts.append(word)
    return amounts
