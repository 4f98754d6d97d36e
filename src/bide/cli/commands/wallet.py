"""`bide wallet`."""

import json
import sys
from typing import Annotated

from bide.cli.files import check_writable, expanded, fail_on_lost, read_policy, save
from bide.cli.questions import ask_passphrase, confirm, require_terminal
from bide.cli.run import Run, Yes, argument, flag, group, option
from bide.cli.terminal import Cell, Page, Style, counted, local_time, print_json, remark
from bide.shapes import wallet as shapes

EXAMPLE = {
    "per_tx_cap": "0.05 ETH",
    "daily_cap": "0.25 ETH",
    "confirm_over": "0.02 ETH",
    "allow": ["transfer", "swap"],
    "allowlist": ["uniswap"],
    "deny": ["approve:unlimited"],
    "payees": dict[str, str](),
}
_STYLES: dict[str, Style] = {
    "done": "green",
    "allow": "green",
    "failed": "red",
    "refuse": "red",
    "refused": "red",
}


def status(run: Run) -> None:
    """Show the address, the balances and the last 24 hours' spending."""
    _show_status(run, run.client.wallet.status())


def show(run: Run) -> None:
    """Print the policy, and the rules that standing instructions add."""
    _show_policy(run, run.client.wallet.policy())


commands = group("The presence's wallet on Base.", alone=status)
policy = group("What the presence may spend.", alone=show)


@commands.command()
def create(
    run: Run,
    network: Annotated[str, option("NAME", "base, base-sepolia or devnet.")],
    rpc_url: Annotated[str | None, option("URL", "A node of that network.")] = None,
) -> None:
    """Make the wallet. It cannot spend until it has a policy."""
    run.show(run.client.wallet.create(network.strip().lower(), rpc_url=rpc_url), _write_status)


commands.add_typer(policy, name="policy")


@policy.command("set")
def set_policy(run: Run, file: Annotated[str, argument("FILE", "JSON. - is standard input.")]) -> None:
    """Replace the policy."""
    document = read_policy(file)
    _show_policy(run, run.client.wallet.set_policy(document))


@policy.command()
def example() -> None:
    """Print a policy to start from."""
    print_json(EXAMPLE)


@policy.command("rm")
def remove_policy(run: Run, yes: Yes = False) -> None:
    """Remove the policy, after which the presence cannot spend."""
    confirm("This removes the policy with its payees.", "Remove it?", yes=yes)
    run.client.wallet.remove_policy()
    run.show({"policy": None}, "Removed. The presence cannot spend.")


@commands.command(context_settings={"allow_extra_args": True})
def do(
    run: Run,
    text: Annotated[str, argument("TEXT", 'Such as "send 5 USDC to my safe".')],
    dry_run: Annotated[bool, flag("Show the verdict, and send nothing.", "--dry-run")] = False,
    draft: Annotated[str | None, option("FILE", "A dry run under this draft.", "--policy")] = None,
    yes: Annotated[bool, flag("Needed where there is no terminal.", "--yes", "-y")] = False,
) -> None:
    """Send, swap, approve or sign, within the policy."""
    request = " ".join([text, *run.args])
    if dry_run or draft is not None:
        document = None if draft is None else read_policy(draft)
        run.show(run.client.wallet.dry_run(request, policy=document), _write_dry_run)
    else:
        require_terminal(f"This would {request.rstrip('.')}, for good.", yes=yes)
        _show_outcome(run, run.client.wallet.do(request))


@commands.command()
def ledger(
    run: Run,
    limit: Annotated[int, option("N", "How many of the latest.")] = 20,
    all: Annotated[bool, flag("Also what was refused, denied or expired.", "--all")] = False,
    csv: Annotated[bool, flag("Print the whole ledger as CSV.", "--csv")] = False,
) -> None:
    """List the payments, newest first."""
    if csv:
        sys.stdout.buffer.writelines(run.client.wallet.ledger_csv(all=all))
        return
    payments = run.client.wallet.ledger(limit=limit, all=all)
    if page := run.page(payments, empty="No payments yet."):
        page.rows(map(_ledger_row, payments))


@commands.command()
def approvals(run: Run) -> None:
    """List who may take tokens from the wallet."""
    given = run.client.wallet.approvals()
    if page := run.page(given):
        page.rows((each["amount"], (each["spender"], "cyan")) for each in given)
        page.text(
            "End one with `bide wallet revoke TOKEN SPENDER`." if given else "No approval stands.", "dim"
        )


@commands.command()
def revoke(
    run: Run,
    token: Annotated[str, argument("TOKEN", "Its symbol or address.")],
    spender: Annotated[str, argument("SPENDER", "An address or a payee.")],
    yes: Yes = False,
) -> None:
    """End an approval."""
    confirm(f"This pays a fee to end the approval of {token} for {spender}.", "Revoke it?", yes=yes)
    _show_outcome(run, run.client.wallet.revoke(token, spender))


@commands.command()
def freeze(run: Run) -> None:
    """Stop all spending at once. You can still withdraw."""
    run.client.wallet.freeze()
    run.show({"frozen": True}, "Frozen. The presence cannot spend until `bide wallet unfreeze`.")


@commands.command()
def unfreeze(run: Run) -> None:
    """Let the presence spend within its policy again."""
    run.client.wallet.unfreeze()
    run.show({"frozen": False}, "Unfrozen. The policy applies again.")


@commands.command()
def withdraw(
    run: Run,
    amount: Annotated[str, argument("AMOUNT", "A number, all, or everything.")],
    to: Annotated[str, option("ADDRESS", "Any address, or a payee.")],
    unit: Annotated[str, argument("UNIT", "ETH, or a token's symbol or address.")] = "",
    yes: Yes = False,
) -> None:
    """Take funds out, whatever the policy says."""
    amount = f"{amount} {unit}".strip()
    found = run.client.wallet.recipient(to)
    whom = f"{found['name']} ({found['address']})" if found["name"] else found["address"]
    confirm(f"This sends {amount} to {whom} on {found['network']}, for good.", "Send it?", yes=yes)
    _show_outcome(run, run.client.wallet.withdraw(amount, found["address"]))


@commands.command()
def rotate(run: Run, yes: Yes = False) -> None:
    """Make a new key, and move the balances to it."""
    effect = "The balances move to a new address and approvals end, for a fee."
    confirm(f"{effect} The old key is kept for late deposits.", "Rotate?", yes=yes)
    run.show(run.client.wallet.rotate(), _write_sweep)


@commands.command()
def sweep(run: Run, yes: Yes = False) -> None:
    """Bring in what has reached an address from before a rotation."""
    confirm("This pays the fees to move what the old addresses hold.", "Sweep them?", yes=yes)
    run.show(run.client.wallet.sweep(), _write_sweep)


@commands.command()
def export(
    run: Run,
    file: Annotated[str | None, argument("FILE", "Default: wallet-ADDRESS.json.")] = None,
) -> None:
    """Write the key as a keystore, under a passphrase that you choose.

    With no terminal, the passphrase is BIDE_PASSPHRASE or the first line of standard input.
    """
    info = run.client.wallet.status(balances=False)
    first = expanded(file or f"wallet-{info['address']}.json")
    retired = [old for old in info["retired"] if all(old != key["address"] for key in info["lost_keys"])]
    paths = [first, *(first.with_name(f"{first.stem}-retired-{old}.json") for old in retired)]
    for path in paths:
        check_writable(path)
    keys = run.client.wallet.export(ask_passphrase(new=True))
    for path, keystore in zip(paths, [keys["keystore"], *keys["retired"]], strict=False):
        # Never over another file, which may be the only copy of another key.
        save(path, [json.dumps(keystore).encode()], replace=False)
    files = [str(path) for path in paths]
    run.show(
        {"address": info["address"], "files": files},
        f"Wrote {', '.join(files)}. With the passphrase it opens in any wallet. Keep both elsewhere.",
    )
    fail_on_lost(info["lost_keys"])


@commands.command()
def node(
    run: Run,
    url: Annotated[str | None, argument("URL", "Without one, the default.")] = None,
    yes: Yes = False,
) -> None:
    """Use another node of the same network."""
    if not url:
        confirm("This erases your node's URL, and goes back to the default node.", "Go back?", yes=yes)
    _show_status(run, run.client.wallet.set_node(url))


def _show_status(run: Run, info: shapes.WalletInfo) -> None:
    run.show(info, _write_status)
    fail_on_lost(info["lost_keys"])


def _show_outcome(run: Run, outcome: shapes.Outcome) -> None:
    run.show(outcome, outcome["text"])


def _show_policy(run: Run, info: shapes.PolicyInfo) -> None:
    """Standard output is what `policy set` reads, so that it can be edited and set again."""
    if not run.page(info):
        return
    if info["policy"]:
        print_json(info["policy"])
    else:
        remark(
            "There is no policy, so the presence cannot spend. Start from `bide wallet policy example`.", ""
        )
    for each in info["standing"]:
        remark(f"A standing instruction adds: {each['rule']}.")


def _write_status(page: Page, info: shapes.WalletInfo) -> None:
    network = f"{info['network']}, through {info['node']}" if info["node"] else info["network"]
    rows: list[tuple[Cell, ...]] = [("Address", (info["address"], "cyan")), ("Network", network)]
    if info["balances"]:
        rows.append(("Balances", ", ".join(each["amount"] for each in info["balances"])))
    if spending := info["spending"]:
        rows.append(("24 hours", f"{spending['spent'] or 'An unknown amount'} of {spending['cap']}"))
        rows.append(("Fees", f"{spending['fees']} of {spending['fee_cap']}"))
    rows += [("Standing", each["rule"]) for each in info["standing"]]
    if info["holds"]:
        rows.append(("Held", (f"{counted(info['holds'], 'hold')}: answer with `bide confirm`", "yellow")))
    if info["pending"]:
        rows.append(("Pending", (f"{counted(info['pending'], 'payment')}, not mined yet", "yellow")))
    page.rows([*rows, *(("Retired", (address, "dim")) for address in info["retired"])])
    # The notices of lost keys come first, and those are the command's error.
    page.warn(info["notices"][len(info["lost_keys"]) :])


def _write_dry_run(page: Page, run: shapes.DryRun) -> None:
    verdict = run["verdict"] + (f", by the rule {run['rule']}" if run["rule"] else "")
    facts: dict[str, Cell | None] = {
        "Action": run["summary"],
        "Verdict": (verdict, _STYLES.get(run["verdict"], "yellow")),
        "Why": run["reason"],
        "Quote": run["expected"],
        "Fee": run["fee"] and f"at most {run['fee']}",
    }
    page.facts(facts, "")


def _ledger_row(each: shapes.PaymentInfo) -> list[Cell]:
    details = [
        each["received"] and f"got {each['received']}",
        each["purpose"] and f"for {each['purpose']}",
        each["reason"] if each["status"] not in ("done", "pending") else None,
        each["fee"] and f"fee {each['fee']}",
        each["tx"],
    ]
    when, mark = local_time(each["created_at"]), _STYLES.get(each["status"], "yellow")
    return [(when, "dim"), (each["status"], mark), each["summary"], *((d, "dim") for d in details if d)]


def _write_sweep(page: Page, swept: shapes.Sweep) -> None:
    for payment in swept["payments"]:
        page.text(payment["text"])
    if not swept["payments"]:
        page.text("There was nothing to move.")
    page.offer("The wallet's address is", swept["address"])
    page.warn(swept["notices"])
