"""A block that the chain drops, after a payment in it was reported."""

from dataclasses import replace

import pytest

from bide.chain.networks import DEVNET, NETWORKS
from bide.errors import ChainFailed, Conflict
from support.daemon import eventually
from support.wallet import USDC

pytestmark = pytest.mark.database("sqlite")
SEND = "eth_sendRawTransaction"
FIVE = "send 5 USDC to my safe"


@pytest.fixture
def fork(devnet):
    """Marks the chain as it stands. The function that it returns drops every block made since."""

    def mark():
        snapshot = devnet.rpc("evm_snapshot")
        return lambda: devnet.rpc("evm_revert", snapshot) and devnet.mine(5)

    return mark


@pytest.fixture
def later(clock, follow):
    return lambda **delta: clock.advance(**delta or {"minutes": 1}) or follow()


@pytest.fixture
def like_base(monkeypatch):
    monkeypatch.setitem(NETWORKS, "devnet", replace(DEVNET, real=True, mines_on_demand=False))


def said(funded):
    return [turn["text"] for turn in funded.thread()]


@pytest.mark.database("sqlite", "postgresql")
def test_dropped_payments_are_sent_again_once_and_the_owner_is_told(funded, devnet, fork, clock, follow):
    drop = fork()
    ids = [funded.wallet.do(words)["id"] for words in (FIVE, "swap 30 USDC to ETH")]
    ids.append(funded.wallet.withdraw("7 USDC", "my safe")["id"])
    drop()
    assert funded.paid() == 0

    clock.advance(seconds=5)
    eventually(lambda: follow() or len(said(funded)) == 6)

    assert [funded.ended(id)["status"] for id in ids] == ["done"] * 3
    assert (funded.paid(), devnet.balance(funded.address, "USDC")) == (12 * USDC, 9958 * USDC)
    assert (funded.nonce(), funded.spent()) == (4, "35 USDC")
    assert sorted(text.split()[0] for text in said(funded)) == [
        "Sent",
        "Sent",
        "Swapped",
        "The",
        "The",
        "The",
    ]
    assert "dropped the block" in said(funded)[0]


def test_a_new_payment_does_not_take_the_place_of_a_dropped_one(funded, devnet, follow, impatient):
    first = funded.ended(funded.wallet.do(FIVE)["id"])
    devnet.rpc("anvil_reorg", 1, [])
    assert funded.paid() == 0

    second = funded.wallet.do("send 6 USDC to my safe")

    eventually(lambda: follow() or funded.wallet.status()["pending"] == 0)
    assert [funded.wallet.payment(each["id"])["status"] for each in (first, second)] == ["done", "done"]
    assert funded.paid() == 11 * USDC


def test_one_that_cannot_be_made_again_has_failed_also_in_memory(funded, devnet, fork, later):
    drop = fork()
    id = funded.wallet.do(FIVE)["id"]
    drop()
    devnet.block("USDC", funded.safe)

    later()

    eventually(lambda: said(funded) and said(funded)[-1].startswith("Failed: send 5 USDC"))
    assert (funded.wallet.payment(id)["status"], funded.spent(), funded.paid()) == ("failed", "0 USDC", 0)
    recalled = funded.recall("wallet sent 5 USDC to my safe")["text"]
    assert ("wallet failed to send" in recalled, "wallet sent" in recalled) == (True, False)


@pytest.mark.parametrize(("words", "skip"), [(FIVE, 0), ("swap 30 USDC to ETH", 1)])
def test_one_that_had_failed_is_not_paid_after_all(proxied, flaky, devnet, fork, later, follow, words, skip):
    drop, obstacles = fork(), iter([None] * skip + [proxied.address])
    flaky.before[SEND] = lambda: (address := next(obstacles, None)) and devnet.block("USDC", address)
    with pytest.raises(ChainFailed, match="reverted"):
        proxied.wallet.do(words)
    drop()

    later()

    eventually(lambda: follow() or len(said(proxied)) == 2)
    assert [text.split()[0] for text in said(proxied)] == ["The", "Failed:"]
    assert proxied.wallet.do("send 6 USDC to my safe")["status"] == "done"
    assert (devnet.balance(proxied.address, "USDC"), proxied.wallet.approvals()) == (9994 * USDC, [])


def test_one_that_only_moved_to_another_block_troubles_nobody(funded, devnet, fork, later):
    drop = fork()
    first = funded.wallet.do(FIVE)
    raw = devnet.rpc("eth_getRawTransactionByHash", first["tx"])
    drop()
    devnet.rpc(SEND, raw)
    eventually(funded.paid)

    later()

    payment = funded.ended(first["id"])
    assert (payment["status"], payment["block"]) == ("done", first["block"] + 5)
    assert (said(funded), funded.paid()) == ([], 5 * USDC)


def test_it_is_watched_until_the_node_calls_its_block_final(
    like_base, proxied, flaky, devnet, later, quick_scrypt
):
    result = proxied.wallet.withdraw("everything", "my safe")
    flaky.answers["eth_getBlockByNumber"] = lambda params: (
        params[0] != "finalized" and (200, {"result": None})
    )
    later(hours=2)
    flaky.answers.clear()
    later()
    assert (proxied.wallet.payment(result["id"])["status"], said(proxied)) == ("done", [])
    with pytest.raises(Conflict, match="not final"):
        proxied.delete_presence("Ada")

    devnet.mine(64)
    later()

    with pytest.raises(Conflict, match="has no copy"):
        proxied.delete_presence("Ada")
    proxied.wallet.export("correct horse")
    proxied.delete_presence("Ada")


def test_a_fresh_devnet_leaves_the_ledger_as_it_was(funded, devnet, fork, later):
    drop = fork()
    id = funded.wallet.do(FIVE)["id"]
    drop()
    devnet.rpc("anvil_setBalance", funded.address, "0x0")

    later()
    devnet.fund(funded.address, "1 ETH")

    assert funded.wallet.do("send 6 USDC to my safe")["status"] == "done"
    assert (funded.wallet.payment(id)["status"], funded.paid()) == ("done", 6 * USDC)
