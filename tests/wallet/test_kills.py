"""A real daemon, killed at each point where a payment commits or leaves for the node."""

import pytest

from bide.errors import Unavailable
from support.daemon import DaemonProcess
from support.scripted import Call, Reply
from support.wallet import USDC, Funded

pytestmark = pytest.mark.usefixtures("prepared_home")

# Each write that changes a payment has a point before and after its commit, and so has each broadcast.
PRELUDE = """
import os, pathlib
from bide.wallet import receipts, ledger

fuse = pathlib.Path(os.environ["BIDE_HOME"]).with_name("fuse")

def point(name):
    names = fuse.read_text().split() if fuse.exists() else []
    if names[:1] == [name]:
        fuse.write_text(" ".join(names[1:]))
        if len(names) == 1:
            os.kill(os.getpid(), 9)

def committing(write):
    def wrapped(self, payment, **changes):
        result = write(self, payment, **changes)
        point("uncommitted")
        self._database.after_commit(lambda: point("committed"))
        return result
    return wrapped

def broadcast(node, raw, send=receipts.broadcast):
    send(node, raw)
    point("broadcast")

ledger.Ledger.add, ledger.Ledger.change = committing(ledger.Ledger.add), committing(ledger.Ledger.change)
receipts.broadcast = broadcast
"""
TRANSFER = ["uncommitted", "committed", "broadcast", "broadcast uncommitted", "broadcast committed"]


@pytest.fixture
def process(devnet, home, model):
    with DaemonProcess(home, prelude=PRELUDE) as started:
        yield started


@pytest.fixture
def dying(process, home):
    """Has the daemon die at the last of these points while it does something, and starts it again."""

    def die(points, act):
        home.with_name("fuse").write_text(points)
        with pytest.raises(Unavailable):
            act()
        assert process.process.wait(60) == -9
        process.start()

    return die


def agrees_with_the_chain(funded, transactions):
    ledger = funded.wallet.ledger()
    assert {payment["status"] for payment in ledger} == {"done"}
    assert all(
        funded.devnet.rpc("eth_getTransactionReceipt", each["tx"])["status"] == "0x1" for each in ledger
    )
    assert sorted(event["hash"] for event in funded.logged("tx")) == sorted(each["tx"] for each in ledger)
    assert funded.nonce() == transactions


@pytest.mark.database("sqlite")
def test_a_transfer_that_the_model_makes_is_paid_once(process, dying, model, devnet):
    funded = Funded(process.raise_presence(model), devnet)
    for number, points in enumerate(TRANSFER, 1):
        model.script(Reply(calls=[Call("transfer", {"amount": "5 USDC", "to": "my safe"})]))

        def say(key=points):
            return funded.say("Pay the rent.", allow_act=True, idempotency_key=key.replace(" ", "-"))

        dying(points, say)

        assert say()["acted"], points
        assert funded.paid() == number * 5 * USDC, points
    agrees_with_the_chain(funded, len(TRANSFER))


@pytest.mark.database("postgresql")
def test_a_held_swap_is_cut_off_at_its_answer_and_between_its_transactions(process, dying, model, devnet):
    funded = Funded(process.raise_presence(model), devnet)
    id = funded.wallet.do("swap 60 USDC to ETH")["confirm_id"]

    def approve():
        return funded.wallet.confirm(id, approve=True, idempotency_key="yes")

    dying("uncommitted", approve)
    assert ([hold["id"] for hold in funded.wallet.holds()], funded.nonce()) == ([id], 0)
    dying("broadcast committed", approve)

    assert funded.ended(id)["status"] == approve()["status"] == "done"
    assert (devnet.balance(funded.address, "USDC"), funded.spent()) == (9940 * USDC, "60 USDC")
    agrees_with_the_chain(funded, 2)
