"""A node that is down, stale or slow to mine, and a chain that moves under a payment."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bide.chain import node as nodes
from bide.errors import ChainFailed, Conflict, PolicyBlock
from bide.wallet import receipts, status
from support.daemon import eventually
from support.scripted import Call, Reply
from support.wallet import USDC

pytestmark = pytest.mark.database("sqlite")
on_both = pytest.mark.database("sqlite", "postgresql")
SEND = "eth_sendRawTransaction"
FIVE = "send 5 USDC to my safe"


def once(flaky, method, act, *, skip=0):
    """Has something happen just before one call of the method reaches the node."""
    calls = iter([None] * skip + [act])
    flaky.before[method] = lambda: (due := next(calls, None)) and due()


def nonce_of(devnet, result):
    return int(devnet.rpc("eth_getTransactionByHash", result["tx"])["nonce"], 16)


def test_a_failing_node_leaves_nothing_signed_or_reserved(proxied, flaky, monkeypatch):
    held = proxied.wallet.do("send 60 USDC to my safe")["confirm_id"]
    for trouble, value, cause in [
        ("down", True, "does not answer"),
        ("chain_id", 8453, "is on chain 8453"),
        ("rate_limit", 1000, "limiting the rate"),
        ("delay", 30, "took over"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(flaky, trouble, value)
            if trouble == "delay":
                patch.setattr(nodes, "TIMEOUT_SECONDS", 0.05)
                nodes.node_at.cache_clear()
            with pytest.raises(ChainFailed, match=cause):
                proxied.wallet.do(FIVE)
            with pytest.raises(ChainFailed, match=cause):
                proxied.wallet.confirm(held, approve=True)
            assert proxied.wallet.status()["balances"] is None
    nodes.node_at.cache_clear()

    assert SEND not in flaky.calls
    assert [payment["id"] for payment in proxied.wallet.ledger(all=True)] == [held]
    assert proxied.wallet.confirm(held, approve=True)["status"] == "done"


@on_both
def test_nonces_are_consecutive_whatever_the_node_reports(proxied, flaky, devnet):
    flaky.stale_nonce = 0
    with ThreadPoolExecutor() as pool:
        chat = pool.submit(proxied.say, FIVE, allow_act=True)
        results = [proxied.wallet.do("send 6 USDC to my safe"), chat.result()]
    with pytest.raises(PolicyBlock):
        proxied.wallet.do("send 500 USDC to my safe")
    results.append(proxied.wallet.do("send 7 USDC to my safe"))

    assert sorted(nonce_of(devnet, result) for result in results) == [0, 1, 2]
    assert proxied.paid() == 18 * USDC


def test_a_lost_reply_a_restart_and_the_model_asking_again_pay_once(proxied, flaky, daemon, model):
    def transfer(id):
        return Reply(calls=[Call("transfer", {"amount": "5 USDC", "to": "my safe"}, id)])

    flaky.drop_replies, flaky.swallow = {SEND}, {"eth_getTransactionReceipt"}
    model.script(transfer("first"), Reply("Let me see", gate=threading.Event()), transfer("second"), "Done.")
    id = next(proxied.stream("Pay the rent.", allow_act=True)).data["id"]
    model.wait_for_requests(2)
    assert "Not mined yet" in model.requests[-1].last
    daemon.stop()
    flaky.drop_replies = flaky.swallow = set()
    daemon.start()

    assert proxied.message(id, wait=True)["acted"]
    assert [payment["status"] for payment in proxied.wallet.ledger()] == ["done"]
    assert (proxied.paid(), flaky.calls.count(SEND)) == (5 * USDC, 1)


def test_what_never_reached_the_node_is_sent_again_as_it_was_and_its_twin_is_held(proxied, flaky):
    flaky.swallow = {SEND}
    first = proxied.wallet.do(FIVE)
    twin = proxied.wallet.do("send $5.01 to my safe")
    assert (first["status"], proxied.wallet.payment(twin["confirm_id"])["rule"]) == ("pending", "look_alike")

    flaky.swallow = set()
    assert (proxied.ended(first["id"])["tx"], proxied.paid()) == (first["tx"], 5 * USDC)
    assert first["tx"] in proxied.thread()[-1]["text"]


def test_a_revert_is_a_failure_that_costs_only_its_fee(proxied, flaky, devnet):
    once(flaky, SEND, lambda: devnet.block("USDC", proxied.safe))
    with pytest.raises(ChainFailed, match="reverted"):
        proxied.wallet.do(FIVE)

    (payment,) = proxied.wallet.ledger()
    spending = proxied.wallet.status()["spending"]
    assert (payment["status"], spending["spent"], spending["fees"]) == ("failed", "0 USDC", payment["fee"])
    assert proxied.logged("tx")[0]["status"] == "failed"
    assert "USDC" not in proxied.recall("wallet sent paid USDC safe")["text"]


@pytest.mark.parametrize(
    ("request_", "skip"),
    [(("0.01 ETH", "USDC", 2910), 0), (("30 USDC", "ETH", 3090), 0), (("30 USDC", "ETH", 3090), 1)],
)
def test_the_model_cannot_widen_the_slippage(proxied, flaky, devnet, model, request_, skip):
    amount, token, price = request_
    once(flaky, SEND, lambda: devnet.set_price(price), skip=skip)
    model.script(Reply(calls=[Call("swap", {"amount": amount, "to_token": token, "max_slippage": "40%"})]))

    result = proxied.say("Rebalance.", allow_act=True)

    assert (result["acted"], proxied.wallet.ledger()[0]["status"]) == (False, "failed")
    assert devnet.balance(proxied.address, "USDC") == 10_000 * USDC
    assert (proxied.wallet.approvals(), proxied.spent()) == ([], "0 USDC")


def test_a_stuck_transaction_is_replaced_at_its_nonce_within_the_fee_cap(
    funded, devnet, clock, follow, impatient
):
    devnet.mining(False)
    first = funded.wallet.do(FIVE)
    clock.advance(minutes=1)
    funded.set_policy(daily_fee_cap=funded.wallet.status()["spending"]["fees"])
    clock.advance(minutes=2)
    follow()
    assert funded.wallet.payment(first["id"])["tx"] == first["tx"]

    funded.set_policy()
    follow()
    eventually(lambda: devnet.rpc("eth_getTransactionByHash", first["tx"]) is None)
    devnet.mine()
    follow()
    payment = funded.ended(first["id"])
    assert (payment["status"], nonce_of(devnet, payment), funded.paid()) == ("done", 0, 5 * USDC)


@pytest.mark.parametrize("repeat", ["already known", "hash"])
def test_a_payment_that_is_stuck_in_a_private_pool_is_repriced(
    proxied, flaky, devnet, clock, follow, impatient, repeat
):
    flaky.private_pool = repeat
    devnet.mining(False)
    first, second = proxied.wallet.do(FIVE), proxied.wallet.do("send 7 USDC to my safe")
    follow()
    assert proxied.wallet.payment(first["id"])["tx"] == first["tx"]

    clock.advance(minutes=2)
    follow()
    eventually(lambda: devnet.rpc("eth_getTransactionByHash", first["tx"]) is None)
    devnet.mine()
    follow()

    ended = [proxied.ended(each["id"]) for each in (first, second)]
    assert [(each["status"], nonce_of(devnet, each)) for each in ended] == [("done", 0), ("done", 1)]
    assert (ended[0]["tx"] != first["tx"], proxied.paid()) == (True, 12 * USDC)


@pytest.mark.parametrize("then", ["catches up", "stays behind", "freeze"])
def test_a_swap_waits_for_a_node_that_estimates_from_before_its_allowance(
    proxied, flaky, devnet, clock, follow, impatient, then
):
    flaky.behind["eth_estimateGas"] = devnet.node.block_number()
    id = proxied.wallet.do("swap 30 USDC to ETH")["id"]
    eventually(lambda: follow() or flaky.calls.count("eth_estimateGas") >= 4)
    assert (proxied.wallet.payment(id)["status"], proxied.nonce()) == ("pending", 1)

    if then == "catches up":
        flaky.behind.clear()
    elif then == "freeze":
        proxied.wallet.freeze()
    else:
        clock.advance(minutes=1)
    eventually(lambda: follow() or proxied.wallet.payment(id)["status"] != "pending")

    payment, made = proxied.wallet.payment(id), then == "catches up"
    assert (payment["status"], "It would fail" in payment["text"]) == ("done" if made else "failed", not made)
    assert devnet.balance(proxied.address, "USDC") == (9970 if made else 10_000) * USDC
    assert (proxied.nonce(), proxied.wallet.approvals()) == (2, [])


def test_a_sweep_waits_for_a_node_that_does_not_show_its_gas_yet(proxied, flaky, devnet):
    old = proxied.address
    new = proxied.wallet.rotate()["address"]
    devnet.rpc("anvil_setBalance", old, "0x0")
    devnet.fund(old, "3 USDC")
    before_the_gas = devnet.node.block_number()
    once(flaky, SEND, lambda: flaky.behind.update(eth_call=before_the_gas))
    flaky.before["eth_estimateGas"] = flaky.behind.clear

    assert {payment["status"] for payment in proxied.wallet.sweep()["payments"]} == {"done"}
    assert (devnet.balance(old, "USDC"), devnet.balance(new, "USDC")) == (0, 10_003 * USDC)


def test_a_hanging_node_holds_up_neither_a_freeze_nor_the_status(proxied, flaky, monkeypatch):
    proxied.set_policy(daily_cap="1 ETH", confirm_over=None)
    proxied.wallet.do(FIVE)
    monkeypatch.setattr(status, "PATIENCE_SECONDS", 0.05)
    flaky.delay = 600
    flaky.calls.clear()

    proxied.wallet.freeze()
    assert (proxied.wallet.status(balances=False)["frozen"], flaky.calls) == (True, [])

    info = proxied.wallet.status()
    assert (info["frozen"], info["balances"], len(flaky.calls)) == (True, None, 1)
    assert "took over 0.05 seconds" in info["notices"][-1]


def test_a_freeze_cancels_what_is_not_mined_and_stops_a_swap_half_way(funded, devnet, follow, impatient):
    devnet.mining(False)
    swap = funded.wallet.do("swap 30 USDC to ETH")
    with pytest.raises(Conflict, match="needs its allowance"):
        funded.wallet.do("swap 20 USDC to ETH")
    transfer = funded.wallet.do(FIVE)
    funded.wallet.freeze()
    follow()
    eventually(
        lambda: not any(devnet.rpc("eth_getTransactionByHash", each["tx"]) for each in (swap, transfer))
    )
    devnet.mine()
    follow()

    assert [funded.ended(each["id"])["status"] for each in (swap, transfer)] == ["failed", "failed"]
    assert (devnet.balance(funded.address, "USDC"), funded.nonce()) == (10_000 * USDC, 2)


def test_a_freeze_between_the_allowance_and_the_swap_takes_the_allowance_back(proxied, flaky, devnet):
    once(flaky, "eth_estimateGas", proxied.wallet.freeze, skip=1)
    with pytest.raises(ChainFailed, match="frozen"):
        proxied.wallet.do("swap 30 USDC to ETH")

    assert (devnet.balance(proxied.address, "USDC"), proxied.wallet.approvals()) == (10_000 * USDC, [])


def test_a_nonce_that_another_transaction_took_fails_late_and_still_counts(
    proxied, flaky, devnet, clock, follow
):
    flaky.swallow = {SEND}
    id = proxied.wallet.do(FIVE)["id"]
    devnet.rpc("anvil_setNonce", proxied.address, "0x1")
    follow()
    assert proxied.wallet.payment(id)["status"] == "pending"

    clock.advance(minutes=10)
    follow()
    assert "block explorer" in proxied.ended(id)["text"]
    assert proxied.spent() == "5 USDC"


def test_a_devnet_that_was_reset_leaves_no_gap_and_nothing_pending(
    proxied, flaky, devnet, daemon, monkeypatch
):
    advance_all = receipts.advance_all
    monkeypatch.setattr(receipts, "advance_all", lambda _: None)
    snapshot = devnet.rpc("evm_snapshot")
    token = devnet.deploy_token("GONE")
    devnet.add_pool(token, 1)
    proxied.wallet.confirm(proxied.wallet.do(f"approve 5 {token.address} for my safe")["id"], approve=True)
    wallet = daemon.runtime.payments.wallet(daemon.runtime.named("Ada"))
    daemon.clock.advance(hours=1)
    advance_all(wallet)
    flaky.swallow = {SEND}
    stranded = proxied.wallet.do(FIVE)["id"]
    flaky.swallow = set()
    devnet.rpc("evm_revert", snapshot)
    with pytest.raises(Conflict, match="devnet was reset"):
        proxied.wallet.do("send 6 USDC to my safe")
    advance_all(wallet)

    assert "devnet was reset" in proxied.ended(stranded)["text"]
    assert nonce_of(devnet, proxied.wallet.do("send 6 USDC to my safe")) == 0
    assert (proxied.paid(), proxied.wallet.approvals()) == (6 * USDC, [])


def test_a_swap_waits_for_its_allowance_to_show_and_counts_if_another_used_it(
    proxied, flaky, devnet, clock, follow, impatient
):
    def hide_allowances():
        nothing = 200, {"result": f"0x{bytes(32).hex()}"}
        flaky.answers["eth_call"] = lambda params: params[0]["data"].startswith("0xdd62ed3e") and nothing

    def swap():
        hide_allowances()
        payment = proxied.wallet.do("swap 30 USDC to ETH")
        eventually(lambda: devnet.rpc("eth_getTransactionReceipt", payment["tx"]))
        follow()
        return payment["id"]

    lagging = swap()
    assert proxied.nonce() == 1
    flaky.answers.clear()
    eventually(lambda: follow() or proxied.wallet.payment(lagging)["status"] == "done")

    used = swap()
    clock.advance(minutes=11)
    follow()
    text = proxied.ended(used)["text"]
    assert ("block explorer" in text, "Only a fee" in text) == (True, False)
    assert (proxied.nonce(), proxied.spent()) == (3, "60 USDC")


@on_both
def test_a_worker_that_was_paused_signs_nothing_when_it_returns(funded, devnet, daemon, monkeypatch):
    """It has seen the allowance mined, and is about to sign the swap, when another worker does."""
    paused, resumed, allowed_swap = threading.Event(), threading.Event(), receipts.allowed_swap

    def slowly(*arguments):
        draft = allowed_swap(*arguments)
        if not paused.is_set():
            paused.set()
            resumed.wait(60)
        return draft

    monkeypatch.setattr(receipts, "allowed_swap", slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(funded.wallet.do, "swap 30 USDC to ETH")
        paused.wait(60)
        id = daemon.runtime.named("Ada").id
        eventually(
            lambda: daemon.runtime.payments.follow(id) or funded.wallet.ledger()[0]["status"] == "done"
        )
        resumed.set()

    assert first.result()["status"] == "done"
    assert (funded.nonce(), devnet.balance(funded.address, "USDC")) == (2, 9970 * USDC)
    assert len(funded.logged("tx")) == 1
