"""`bide chain`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from bide.cli.run import Run, argument, group, option
from bide.cli.terminal import Cell, Page, Style, local_time
from bide.shapes import chain as shapes
from bide.shapes.chain import UNKNOWN

Network = Annotated[str | None, option("NAME", "base, base-sepolia or devnet. Default: the wallet's.")]
Address = Annotated[str | None, argument("ADDRESS", "Default: the wallet's.")]
TOKEN = "A token's address, or a listed symbol."

_ANSWERS: dict[object, str] = {True: "yes", False: "no"}
_RANGE: dict[object, str] = {True: "in range", False: "out of range"}
_STATUS: dict[str, Style] = {"ok": "green", "warning": "yellow", "broken": "red"}


commands = group("Read the chain: balances, prices, positions and history.")


@commands.command()
def tokens(
    run: Run,
    address: Address = None,
    token: Annotated[str | None, option("TOKEN", f"Only this. {TOKEN}", "--token")] = None,
    network: Network = None,
) -> None:
    """Show balances, and their values in dollars."""
    view = run.client.chain.tokens(address, token=token, network=network)
    if page := run.page(view):
        _title(page, view["address"], view)
        page.rows([*_holdings(view["tokens"]), (("Total", "bold"), _dollars(view["total_usd"]))])
        page.warn(view["notes"])


@commands.command()
def pools(
    run: Run,
    pair: Annotated[str, argument("PAIR", "Default: ETH-USDC.")] = "ETH-USDC",
    amount: Annotated[
        str | None, option("AMOUNT", 'Quote selling this, such as "2 ETH".', "--amount")
    ] = None,
    network: Network = None,
) -> None:
    """Show a pair's price and depth on Uniswap v3."""
    run.show(run.client.chain.pools(pair, amount=amount, network=network), _write_pools)


@commands.command()
def positions(run: Run, address: Address = None, network: Network = None) -> None:
    """Show holdings, liquidity positions, and what has changed."""
    run.show(run.client.chain.positions(address, network=network), _write_positions)


@commands.command()
def safety(run: Run, token: Annotated[str, argument("TOKEN", TOKEN)], network: Network = None) -> None:
    """Look for warning signs in a token's contract."""
    run.show(run.client.chain.safety(token, network=network), _write_safety)


@commands.command()
def history(
    run: Run,
    address: Address = None,
    hours: Annotated[float | None, option("N", "How far back. Default: 24.")] = None,
    blocks: Annotated[int | None, option("N", "Search at most so many blocks.")] = None,
    before: Annotated[int | None, option("BLOCK", "Search only earlier blocks.")] = None,
    limit: Annotated[int | None, option("N", "How many of each. Default: 20.")] = None,
    network: Network = None,
) -> None:
    """Show the wallet's payments, and incoming token transfers."""
    view = run.client.chain.history(
        address, hours=hours, blocks=blocks, before=before, limit=limit, network=network
    )
    run.show(view, _write_history)


@commands.command()
def ls(run: Run, network: Network = None) -> None:
    """List the tokens that a symbol can name."""
    listed = run.client.chain.listed(network=network)
    if page := run.page(listed):
        page.rows(
            (
                (token["symbol"], "cyan"),
                token["address"] or "",
                ("built in" if token["built_in"] else "", "dim"),
            )
            for token in listed
        )


@commands.command()
def add(
    run: Run,
    address: Annotated[str, argument("ADDRESS", "The token's contract.")],
    symbol: Annotated[str | None, option("NAME", "Default: the one it claims.")] = None,
    network: Network = None,
) -> None:
    """List a token, so that its symbol names it and its balance is shown."""
    token = run.client.chain.add_token(address, symbol=symbol, network=network)
    run.show(token, f"On {token['network']}, {token['symbol']} now means {token['address']}.")


@commands.command()
def rm(run: Run, token: Annotated[str, argument("TOKEN", TOKEN)], network: Network = None) -> None:
    """Take a token off the list. Its balance is untouched."""
    removed = run.client.chain.remove_token(token, network=network)
    run.show(removed, f"{removed['symbol']} ({removed['address']}) is no longer listed.")


@commands.command()
def check(run: Run, network: Network = None) -> None:
    """Check the node, and the contract addresses that bide uses.

    Exits with status 1 if something is broken.
    """
    findings = run.client.chain.check(network=network)
    if page := run.page(findings, empty="There is no wallet. Name a network with --network."):
        page.rows(
            ((f["status"], _STATUS.get(f["status"], "")), f"{f['name']}:", f["detail"], f["fix"])
            for f in findings
        )
    if any(finding["status"] == "broken" for finding in findings):
        raise typer.Exit(1)


def _write_pools(page: Page, view: shapes.PoolsView) -> None:
    _title(page, view["pair"], view)
    page.rows(
        ((f"{pool['fee_tier']} fee", "cyan"), pool["price"], (f"{pool['depth']} moves it 2%", "dim"))
        for pool in view["pools"]
    )
    if not view["pools"]:
        page.text("No Uniswap v3 pool trades this pair directly.")
    if quote := view.get("quote"):
        fees = " and ".join(quote["fee_tiers"])
        brings = f"brings {quote['amount_out']} (fee {fees}, price impact {quote['price_impact']})"
        page.text(f"{quote['amount_in']} {brings if fees else 'has no quote: no pool can take it'}.")


def _write_positions(page: Page, view: shapes.PositionsView) -> None:
    _title(page, view["address"], view)
    rows = [*_holdings(view["holdings"])]
    for held in view["liquidity"]:
        details = f"{held['pair']} {held['fee_tier']}, {_RANGE.get(held['in_range'], 'range unknown')}"
        owed = f"uncollected: {' + '.join(held['uncollected'])}"
        amounts, worth = " + ".join(held["amounts"]), _dollars(held["usd"])
        rows.append(((f"#{held['id']}", "cyan"), amounts, (worth, "dim"), details, (owed, "dim")))
    page.rows([*rows, (("Total", "bold"), _dollars(view["total_usd"]))])
    if change := view["change"]:
        parts = [f"{number} {symbol}" for symbol, number in change["balances"].items()]
        parts += [f"opened #{id}" for id in change["opened"]] + [f"closed #{id}" for id in change["closed"]]
        parts += [] if change["total_usd"] in ("0", UNKNOWN) else [f"{change['total_usd']} dollars in value"]
        page.text(f"Since {local_time(change['since'])}: {', '.join(parts) or 'no change in holdings'}.")
    page.warn(view["notes"])


def _write_safety(page: Page, view: shapes.SafetyView) -> None:
    _title(page, view["token"], view)
    if view["has_code"]:
        facts = {
            "Calls itself": f"“{view['symbol']}”, “{view['name']}”",
            "Listed as": view["listed_as"] or "not listed",
            "Decimals": str(view["decimals"]),
            "Proxy": f"yes, for {view['implementation']}" if view["implementation"] else view["is_proxy"],
            "Owner": view["owner"] or "none",
            "Can mint": view["can_mint"],
            "In pools": _dollars(view["depth_usd"]),
        }
        page.facts({label: _ANSWERS.get(fact, str(fact)) for label, fact in facts.items()}, "cyan")
    page.warn(view["warnings"])
    page.text("A node shows only so much. No warning does not mean safe.", "dim")


def _write_history(page: Page, view: shapes.HistoryView) -> None:
    _title(page, view["address"], view)
    if view["ledger"]:
        page.heading("Payments")
        page.rows((local_time(row["created_at"]), row["status"], row["summary"]) for row in view["ledger"])
    if view["incoming"] == "unknown":
        page.heading("Tokens received", UNKNOWN)
        page.warn(view["notes"])
        return
    page.heading("Tokens received", f"from {local_time(view['since'])} to {local_time(view['until'])}")
    page.rows(
        (f"block {got['block']}", got["amount"], (f"from {got['sender']}", "dim"), (_doubt(got), "yellow"))
        for got in view["incoming"]
    )
    if not view["incoming"]:
        page.text("None. Incoming ETH leaves no log, and shows only in the balance.")
    page.warn(view["notes"])
    if view["from_block"]:
        page.text(f"For earlier ones, add --before {view['from_block']}.", "dim")


def _title(page: Page, subject: str, view: shapes.View) -> None:
    page.heading(subject, f"on {view['network']}, at block {view['as_of_block']}")


def _holdings(holdings: list[shapes.Holding]) -> Iterable[tuple[Cell, ...]]:
    return (((held["symbol"], "cyan"), held["balance"], (_dollars(held["usd"]), "dim")) for held in holdings)


def _dollars(number: str) -> str:
    whole, _, cents = number.partition(".")
    return "value unknown" if number == UNKNOWN else f"${int(whole):,}.{cents:0<2}"


def _doubt(arrival: shapes.Incoming) -> str:
    if arrival["imitates"]:
        return f"imitates {arrival['imitates']}"
    return "" if arrival["listed"] else "unlisted"
