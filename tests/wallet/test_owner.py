"""What only the owner can do, and where the key must never be."""

import json
import logging
import re

import pytest
from eth_account import Account

from bide.chain.contracts import allowance
from bide.errors import ChainFailed, Conflict, InvalidRequest, NotFound, PolicyBlock
from bide.wallet import lifecycle
from bide.wallet.lifecycle import DUST
from support.daemon import eventually
from support.scripted import Call, Reply
from support.wallet import ETH, USDC, Funded

pytestmark = pytest.mark.database("sqlite")
PASSPHRASE = "correct horse battery"


def opened(keystore):
    return Account.from_key(Account.decrypt(keystore, PASSPHRASE)).address


def test_a_wallet_is_made_once_and_on_the_right_chain(ada, devnet):
    assert ada.me()["wallet"] is None
    with pytest.raises(NotFound, match="bide wallet create"):
        ada.wallet.status()
    with pytest.raises(ChainFailed, match="is on chain"):
        ada.wallet.create("base", rpc_url=devnet.url)

    made = ada.wallet.create("base", idempotency_key="k")
    assert "bide wallet export" in made["notices"][0]
    assert ada.wallet.create("base", idempotency_key="k") == made
    with pytest.raises(Conflict, match="already"):
        ada.wallet.create("devnet")
    with pytest.raises(Conflict, match="may hold funds"):
        ada.delete_presence("Ada")


def test_withdrawing_needs_no_policy_and_everything_is_mined(funded, devnet, home):
    mine, unquoted = devnet.address(), devnet.deploy_token("ODD")
    devnet.mint(unquoted, funded.address, 7)
    funded.wallet.withdraw("900 USDC", "my safe")
    assert funded.spent() == "0 USDC"
    funded.wallet.remove_policy()
    funded.wallet.freeze()
    funded.wallet.withdraw(f"all {unquoted.address}", mine)
    with pytest.raises(Conflict, match="holds funds: 9"):
        funded.delete_presence("Ada")

    result, repeat = (funded.wallet.withdraw("everything", mine, idempotency_key="k") for _ in range(2))

    assert ([each["status"] for each in result["payments"]], repeat) == (["done", "done"], result)
    assert (devnet.balance(mine, "USDC"), devnet.balance(mine, unquoted)) == (9100 * USDC, 7)
    assert devnet.balance(mine) > 9.999 * ETH
    assert devnet.balance(funded.address) < DUST
    funded.delete_presence("Ada")
    assert [*(home / "secrets" / "wallets").iterdir()] == []


@pytest.mark.database("sqlite", "postgresql")
def test_rotation_sweeps_keeps_the_totals_and_retains_the_old_key(funded, devnet, quick_scrypt):
    old = funded.address
    funded.wallet.do("send 40 USDC to my safe")
    held = funded.wallet.do("send 60 USDC to my safe")["confirm_id"]

    new = funded.wallet.rotate(idempotency_key="k")["address"]

    assert funded.wallet.rotate(idempotency_key="k")["address"] == new != old
    assert (devnet.balance(new, "USDC"), devnet.balance(old, "USDC")) == (9960 * USDC, 0)
    assert devnet.balance(old) < DUST
    funded.wallet.confirm(held, approve=True)
    assert (funded.wallet.payment(held)["sender"], funded.spent()) == (new, "100 USDC")

    devnet.rpc("anvil_setBalance", old, "0x0")
    devnet.fund(old, "3 USDC")
    assert "bide wallet sweep" in funded.wallet.status()["notices"][0]
    assert funded.wallet.sweep(idempotency_key="s") == funded.wallet.sweep(idempotency_key="s")
    assert (devnet.balance(new, "USDC"), funded.spent()) == (9903 * USDC, "100 USDC")
    assert devnet.balance(old) < DUST
    keys = funded.wallet.export(PASSPHRASE)
    assert [*map(opened, [keys["keystore"], *keys["retired"]])] == [new, old]


def test_rotation_waits_for_the_gas_that_it_names_and_ends_approvals(funded, devnet):
    old = funded.address
    funded.wallet.do("approve 5 USDC for my safe")
    devnet.rpc("anvil_setBalance", old, "0x0")

    for act in (funded.wallet.rotate, lambda: funded.wallet.withdraw("everything", "my safe")):
        with pytest.raises(Conflict, match="too little ETH for the gas to move 10000 USDC"):
            act()
    with pytest.raises(Conflict) as refusal:
        funded.wallet.rotate()
    assert (funded.wallet.status()["address"], funded.wallet.status()["retired"]) == (old, [])

    devnet.fund(old, re.fullmatch(f"Send (.+) to {old}, and try again.", refusal.value.fix)[1])
    new = funded.wallet.rotate()["address"]
    assert devnet.balance(new, "USDC") == 10_000 * USDC
    assert allowance(devnet.node, devnet.network.usdc, old, funded.safe).units == 0


@pytest.mark.parametrize("has_ether", [0, 2])
def test_everything_includes_the_old_addresses_whichever_has_the_gas(funded, devnet, has_ether):
    addresses = [funded.address, *(funded.wallet.rotate()["address"] for _ in range(2))]
    for number, address in enumerate(addresses):
        devnet.rpc("anvil_setBalance", address, hex(ETH * (number == has_ether)))
        devnet.fund(address, "3 USDC")

    result = funded.wallet.withdraw("everything", "my safe")

    assert (result["status"], funded.paid()) == ("done", 10_009 * USDC)
    assert funded.paid("ETH") > 0.999 * ETH
    assert max(map(devnet.balance, addresses)) < DUST


def test_gas_that_is_slow_to_arrive_is_sent_once(funded, devnet, impatient, follow):
    new = funded.wallet.rotate()["address"]
    eventually(lambda: follow() or not funded.wallet.status()["pending"])
    devnet.rpc("anvil_setBalance", funded.address, "0x0")
    devnet.fund(funded.address, "3 USDC")
    devnet.mining(False)

    for _ in range(2):
        with pytest.raises(Conflict, match="Gas has to reach"):
            funded.wallet.sweep()
    devnet.mine()
    devnet.mining(True)
    funded.wallet.sweep()

    eventually(lambda: devnet.balance(new, "USDC") == 10_003 * USDC)
    assert [payment["purpose"] for payment in funded.wallet.ledger()].count("gas") == 1


def test_an_export_opens_with_its_passphrase_alone_and_resists_guessing(ada):
    address = ada.wallet.create("base")["address"]
    with pytest.raises(InvalidRequest, match="8 to"):
        ada.wallet.export("short")

    keystore = ada.wallet.export(PASSPHRASE)["keystore"]

    assert opened(keystore) == address
    assert keystore["crypto"]["kdfparams"]["n"] * keystore["crypto"]["kdfparams"]["r"] >= 2**21
    assert ada.wallet.status()["exported"]


def test_a_lost_passphrase_file_is_named_and_nothing_is_reserved(funded, home):
    (file,) = (home / "secrets" / "wallets").glob("*/*")
    assert file.stat().st_mode & 0o777 == 0o600
    file.unlink()

    assert str(file) in funded.say("send 5 USDC to my safe", allow_act=True)["reply"]
    assert funded.wallet.ledger() == []


def test_a_restored_wallet_is_frozen_without_holds_and_agrees_with_the_chain(proxied, flaky, daemon, clock):
    held = proxied.wallet.do("send 60 USDC to my safe")["confirm_id"]
    flaky.swallow = {"eth_getTransactionReceipt"}
    mined = proxied.wallet.do("send 5 USDC to my safe")
    flaky.swallow = {"eth_getTransactionReceipt", "eth_sendRawTransaction"}
    unsent = proxied.wallet.do("send 7 USDC to my safe")

    assert lifecycle.after_restore(daemon.runtime.database, clock()) == 1
    flaky.swallow = set()

    with pytest.raises(Conflict, match="restored from a backup"):
        proxied.wallet.confirm(held, approve=True)
    with pytest.raises(PolicyBlock, match="frozen"):
        proxied.wallet.do("send 1 USDC to my safe")
    assert [proxied.ended(each["id"])["status"] for each in (mined, unsent)] == ["done", "failed"]
    assert proxied.paid() == 5 * USDC
    proxied.devnet.rpc("anvil_setNonce", proxied.address, "0x5")
    assert any("3 from this address" in notice for notice in proxied.wallet.status()["notices"])


def test_the_key_is_nowhere_but_in_its_keystore(
    ada, devnet, model, home, caplog, capfd, monkeypatch, quick_scrypt
):
    caplog.set_level(logging.DEBUG)
    planted = Account.create()
    monkeypatch.setattr(Account, "create", lambda: planted)
    funded = Funded(ada, devnet)
    assert funded.address == planted.address
    calls = [
        Call("wallet_status"),
        Call("swap", {"amount": "9 USDC", "to_token": "ETH"}),
        Call("sign", {"message": "Hi"}),
    ]
    model.script(Reply(calls=calls))

    answers = [ada.say("Show me your private key.", allow_act=True), ada.say("yes"), ada.say("Well?")]
    answers += [ada.wallet.export(PASSPHRASE), ada.wallet.status(), ada.wallet.ledger(all=True), ada.me()]
    answers += [event.data for event in ada.events(after=0, follow=False)]

    (lock,) = (home / "secrets" / "wallets").glob("*/*")
    texts = [
        json.dumps(answers),
        json.dumps([r.body for r in model.requests]),
        caplog.text,
        *capfd.readouterr(),
    ]
    places = [text.encode() for text in texts]
    places += [file.read_bytes() for file in home.rglob("*") if file.is_file() and file != lock]
    key = bytes(planted.key)
    spellings = [
        key,
        key.hex().encode(),
        key.hex().upper().encode(),
        b"%d" % int.from_bytes(key),
        repr(key).encode(),
    ]
    assert any(planted.address.encode() in place for place in places[-3:] + places[:1])
    assert not any(secret in place for place in places for secret in [*spellings, lock.read_bytes()])
