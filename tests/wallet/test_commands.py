"""The commands, as docs/wallet.md has a new user type them."""

import json
import re
import shlex
from pathlib import Path

import pytest
from eth_account import Account

from bide.wallet.standing import rules_in
from support.commands import Commands
from support.manual import snippets
from support.wallet import ETH, USDC

pytestmark = pytest.mark.database("sqlite")
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def bide(devnet, daemon, ada, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Commands(home, BIDE_URL=daemon.url, BIDE_TOKEN=daemon.operator_key)


def test_the_walk_through(bide, ada, devnet):
    page = (DOCS / "wallet.md").read_text()
    policy = snippets("docs/wallet.md", "json")[0]
    Path("policy.json").write_text(policy)
    steps = re.findall(r"^\$ bide (.*)\n((?:[^$`\n].*\n)*)", page, re.M)
    assert len(steps) > 10

    for command, shown in steps:
        result = bide.run(*shlex.split(command))
        assert shown.strip() in result.out + result.err, command
        assert (result.status != 0) == shown.startswith("Error"), result.err

    safe = json.loads(policy)["payees"]["my safe"]
    assert devnet.balance(safe, "USDC") > 1029 * USDC
    assert devnet.balance(ada.wallet.status()["address"]) < ETH // 10_000


def test_the_rules_that_the_docs_promise():
    table = (DOCS / "policy.md").read_text().partition("| Instruction | Rule |")[2]
    rows = re.findall(r"^\| (.+) \| (.+) \|$", table, re.M)
    assert rows
    assert [[*map(str, rules_in(instruction))] for instruction, _ in rows] == [[rule] for _, rule in rows]


def test_confirm_answers_only_what_was_named_or_seen(bide, funded):
    id = funded.wallet.do("send 60 USDC to my safe")["confirm_id"]
    assert id in bide("confirm", input="yes\n")
    assert funded.paid() == 0

    with bide.on_terminal("confirm") as terminal:
        terminal.expect(funded.safe)
        terminal.answer("later?", "yes")
        terminal.expect("Sent 60 USDC")
    assert funded.paid() == 60 * USDC


def test_an_export_is_private_and_overwrites_nothing(bide, funded, quick_scrypt):
    bide("wallet", "export", "key.json", input="correct horse\n")

    key = Account.decrypt(Path("key.json").read_text(), "correct horse")
    assert (Account.from_key(key).address, Path("key.json").stat().st_mode & 0o777) == (funded.address, 0o600)
    assert "exists" in bide.refused("wallet", "export", "key.json", input="correct horse\n")


def test_a_lost_key_fails_aloud_and_the_others_can_still_be_saved(bide, funded, daemon, home, quick_scrypt):
    new = funded.wallet.rotate()["address"]
    (file,) = home.glob(f"secrets/wallets/*/{funded.address}")
    file.unlink()

    assert str(file) in bide.refused("backup", "ada.backup", input="correct horse\n")
    results = [bide.run("wallet"), bide.run("wallet", "export", "key.json", input="correct horse\n")]
    results.append(bide.run("doctor", "--json"))
    assert funded.address in funded.wallet.withdraw("everything", "my safe")["text"]
    daemon.stop()
    results.append(Commands(home).run("doctor", "--json"))
    daemon.start()

    assert [(each.status > 0, str(file) in each.out + each.err) for each in results] == [(True, True)] * 4
    assert (Path("ada.backup").exists(), funded.paid()) == (False, 10_000 * USDC)
    assert Account.from_key(Account.decrypt(Path("key.json").read_text(), "correct horse")).address == new


def test_a_script_pays_only_with_yes(bide, ada, funded):
    ada.intents.add(name="rent", schedule="daily 09:00", spend="send 5 USDC to my safe")
    for command in (
        "wallet withdraw 5 USDC --to 'my safe'",
        "wallet do 'send 5 USDC to my safe'",
        "wallet rotate",
        "wallet sweep",
        "wallet node",
        "wallet revoke USDC 'my safe'",
        "intents run rent",
    ):
        assert "--yes" in bide.refused(*shlex.split(command), input="y\n"), command

    assert (funded.wallet.ledger(), funded.wallet.status()["address"]) == ([], funded.address)
