"""A policy-checked transfer beside a bare web3.py send-and-wait, with an empty ledger and with a long one."""

import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from statistics import median

import sqlalchemy as sa
from eth_account import Account
from web3 import HTTPProvider, Web3
from web3.middleware import SignAndSendRawMiddlewareBuilder

from benchmarks.replay import report
from bide.clock import utc_now
from bide.database import Database
from bide.wallet.tables import payments
from support.daemon import DaemonProcess
from support.devnet import Devnet, started
from support.scripted import ScriptedRoute
from support.wallet import Funded

PAIRS = 30
ROWS = 100_000
WEI = 10**14
POLL_SECONDS = 0.005
"""web3.py's own 0.1 would flatter us whenever its first look misses the receipt."""


def bare_sender(devnet: Devnet, to: str) -> Callable[[], object]:
    web3, account = Web3(HTTPProvider(devnet.url)), Account.create()
    web3.middleware_onion.inject(SignAndSendRawMiddlewareBuilder.build(account), layer=0)
    devnet.fund(account.address, "10 ETH")

    def send() -> object:
        hash = web3.eth.send_transaction({"from": account.address, "to": to, "value": WEI})
        return web3.eth.wait_for_transaction_receipt(hash, poll_latency=POLL_SECONDS)

    return send


def compare(label: str, bare: Callable[[], object], ours: Callable[[], object]) -> bool:
    """In turns, so that both meet the same load."""
    times: dict[Callable[[], object], list[float]] = {bare: [], ours: []}
    for _ in range(PAIRS + 1):
        for send, taken in times.items():
            start = time.perf_counter()
            send()
            taken.append(1000 * (time.perf_counter() - start))
    floor, checked = (median(taken[1:]) for taken in times.values())
    figures = {
        "policy-checked, median ms": checked,
        "bare web3.py, median ms": floor,
        "ratio": checked / floor,
    }
    return report(label, figures, {"ratio": (0, 3)})


def lengthen_ledger(database: Database) -> None:
    """Copies of a real row, one every 15 minutes until yesterday."""
    with database.write() as connection:
        real = dict(connection.execute(sa.select(payments).limit(1)).mappings().one())
        del real["position"]
        times = (utc_now() - timedelta(days=1, minutes=15 * age) for age in range(ROWS, 0, -1))
        rows = [{**real, "id": f"old_{n}", "created_at": at, "settled_at": at} for n, at in enumerate(times)]
        connection.execute(payments.insert(), rows)
    database.close()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        started() as devnet,
        ScriptedRoute() as model,
        DaemonProcess(Path(folder, "home"), cold=True) as daemon,
    ):
        funded = Funded(daemon.raise_presence(model), devnet, devnet.url)
        funded.set_policy(per_tx_cap="0.05 ETH", daily_cap="0.25 ETH", confirm_over="0.02 ETH")
        bare = bare_sender(devnet, funded.safe)

        def ours() -> object:
            return funded.wallet.do("send 0.0001 ETH to my safe")

        met = [compare("Transfer through the API", bare, ours)]
        lengthen_ledger(Database(daemon.home.database))
        met.append(compare(f"The same with {ROWS:,} ledger rows", bare, ours))
        assert funded.paid("ETH") == 4 * (PAIRS + 1) * WEI
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
