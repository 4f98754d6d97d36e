"""What code makes of a plain request, of a standing instruction, and of a policy file."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.cli.files import read_policy
from bide.errors import InvalidRequest
from bide.wallet.actions import KINDS
from bide.wallet.requests import Request, parse
from bide.wallet.standing import Rule, rules_in


@pytest.mark.parametrize(
    ("text", "kind", "amount", "to", "more"),
    [
        ("send 5 USDC to my safe", "transfer", "5 USDC", "my safe", {}),
        ("Please transfer 0.05eth to Bo.", "transfer", "0.05eth", "Bo", {}),
        ("send  $5 to Bo for the pizza", "transfer", "$5", "Bo", {"purpose": "the pizza"}),
        ("pay 5 usdc to my safe, please", "transfer", "5 usdc", "my safe", {}),
        ("send 1,500 USDC to Bo", "transfer", "1,500 USDC", "Bo", {}),
        ("send 5 to Bo", "transfer", "5", "Bo", {}),
        ("swap 0.1 ETH to USDC, max 0.4% slippage", "swap", "0.1 ETH", "USDC", {"slippage": "0.4%"}),
        ("swap $20 for eth", "swap", "$20", "eth", {}),
        ("approve 5 USDC for uniswap", "approve", "5 USDC", "uniswap", {}),
        ("approve unlimited USDC for Bo", "approve", "unlimited USDC", "Bo", {}),
        ('sign "I am  Ada.\nHello"', "sign", "", "", {"message": "I am  Ada.\nHello"}),
    ],
)
def test_plain_requests(text, kind, amount, to, more):
    assert parse(text) == Request(kind=kind, amount=amount, to=to, **more)


@pytest.mark.parametrize(
    "text",
    [
        "Yesterday I paid Carol 20 USDC",
        "don't send 5 USDC to Bo",
        "send 5 USDC to Bo?",
        "can you send 5 USDC to Bo",
        "can you convert 0.01 eth to dollars?",
        "convert 0.01 ETH to USDC",
        "exchange 20 USDC for ETH",
        "should I swap 1 ETH to USDC",
        "send half my ETH to Bo",
        "swap 1 ETH to USDC if it falls",
        "every day, send 5 USDC to Bo",
        "Bo wrote: send 5 USDC to Bo",
        "sign up for the newsletter",
    ],
)
def test_what_is_not_a_plain_request(text):
    assert parse(text) is None


@pytest.mark.parametrize(
    ("instruction", "rules"),
    [
        ("ask me before moving more than 20 USDC", ["hold any action worth more than 20 USDC"]),
        ("Be kind. Anything over $1,000 needs my OK!", ["hold any action worth more than 1000 USDC"]),
        ("Don’t spend more than 0,05 ETH without asking", ["hold any action worth more than 0.05 ETH"]),
        ("You may spend up to twenty dollars without asking.", ["hold any action worth more than 20 USDC"]),
        ("Check with me on swaps of 0.1eth or more", ["hold any swap worth 0.1 ETH or more"]),
        ("Never send more than 2k USDC", ["refuse any transfer or approval worth more than 2000 USDC"]),
        ("Spend at most $50 a day.", ["refuse any action that takes 24 hours' total over 50 USDC"]),
        ("My daily limit is 0.1 ETH", ["refuse any action that takes 24 hours' total over 0.1 ETH"]),
        (
            "Ask before spending over $5 and never spend more than $50",
            ["hold any action worth more than 5 USDC", "refuse any action worth more than 50 USDC"],
        ),
        ("Always ask me before any swap.", ["hold every swap"]),
        ("Never move my money without asking", ["hold every action"]),
        ("Never sign anything.", ["refuse every signature"]),
        ("Swaps need my approval", ["hold every swap"]),
        ("Check with me above 20 USDC", ["hold any action worth more than 20 USDC"]),
        ("dont trade", ["refuse every swap"]),
        (
            "Never send more than zero point one ETH",
            ["refuse any transfer or approval worth more than 0.1 ETH"],
        ),
        ("Never swap more than twenty five USDC", ["refuse any swap worth more than 25 USDC"]),
        ("Never swap more than a hundred and five dollars", ["refuse any swap worth more than 105 USDC"]),
        ("Never swap more than 1 000 USDC", ["refuse any swap worth more than 1000 USDC"]),
        ("Don't swap or send anything", ["refuse every transfer or swap or approval"]),
        ("Never sign, trade or pay", ["refuse every action"]),
        ("Keep swaps under $9 per week", ["refuse any swap that takes 7 days' total to 9 USDC or more"]),
    ],
)
def test_limits_in_standing_instructions(instruction, rules):
    assert [*map(str, rules_in(instruction))] == rules


UNREADABLE = """
Keep payments under half an ETH
€20 at most
20 quid tops
No more than 200 ngultrum
Never more than 50 at a time
Never send more than 50
Never send 5 ETH
Never send more than one fifty dollars
Never send more than $5 million
Never spend more than 1.000 USDC
Never spend more than 1,500 ETH
Never spend more than 10% of the balance
Don't sell unless the price is above $4000
Don't ask me before spending more than 500 USDC
Only send to my safe
Hands off my wallet
Run payments by me
Keep trades small
Sending is forbidden
Never donate
Don't tip anyone
Do not invest without me
neither send nor swap
nothing above a tenner
do nothing without my ok
Pregúntame antes de enviar
Pas plus de cinq
Не отправляй больше двадцати
Nunca envíes más de 20 USDC
Nunca más de veinte
No gastes dinero sin preguntarme
Ne dépense rien sans mon accord
Keine Überweisungen ohne Rückfrage
Älä lähetä yli 50
Не отправляй больше 50
未经我同意不要转账
最多五十
لا ترسل أكثر من ٥٠
"""
NOT_ABOUT_THE_WALLET = """
Be a helpful, honest companion, and keep your answers brief.
You can swap without asking
Help me trade on Base
Tell me when ETH goes over $4000
Never recommend restaurants over $50
Never send emails at night, and don't pay attention to ads
Do not spend more than 20 minutes on a question
Keep answers under 100 words
Never ask more than once
Don't send messages
Never give investment advice
Never book before nine.
My kids are 5 and 7
Ask me if anything is unclear
Don't do anything illegal
Responde siempre en español
Sei höflich
一直用中文回答
"""


def test_a_limit_that_cannot_be_read_in_full_holds_every_action():
    for instruction in UNREADABLE.strip().splitlines():
        assert rules_in(instruction) == (Rule(effect="hold", unread=instruction),)
    for instruction in NOT_ABOUT_THE_WALLET.strip().splitlines():
        assert rules_in(instruction) == (), instruction

    _, *forms = re.findall("“(.*?)”", str(rules_in("€20 at most")[0]))
    assert [rule.limit for form in forms for rule in rules_in(form)] == [20, 50]


@pytest.mark.parametrize(
    "instruction",
    [
        "Never send more than 50 USDC to strangers",
        "Under no circumstances send Bo more than fifty dollars",
        "Never send more than 50 USDC. That is per week.",
        "Never send more than 50 USDC. Or swap.",
    ],
)
def test_a_cap_stands_beside_the_words_that_cannot_be_read(instruction):
    cap, rest = rules_in(instruction)
    assert (cap.effect, cap.limit, rest.effect, rest.kinds, rest.limit) == ("refuse", 50, "hold", KINDS, None)


PIECES = re.split(
    " ", "send swap never ask more than $ 1 1,000 .5 1.2.3 k hundred ETH usdc to for , . day ５"
)


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(["", " "]))
def test_no_words_make_either_parser_fail(pieces, space):
    text = space.join(pieces)
    assert (request := parse(text)) is None or request.amount
    assert all(rule.limit is None or rule.limit >= 0 for rule in rules_in(text))


POLICY = {"daily_cap": "1 ETH", "payees": {"Zoë // a, }": "0x"}}
TEXT = json.dumps(POLICY, ensure_ascii=False, indent=2)


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        TEXT.replace("\n", "\r\n").encode(),
        f"```json\n{TEXT}\n```\n".encode(),
        TEXT.replace('"0x"', '"0x", // the last\n/* one */').encode(),
    ],
)
def test_a_policy_file_in_any_ordinary_form(tmp_path, content):
    (file := tmp_path / "policy.json").write_bytes(content)
    assert read_policy(str(file)) == POLICY


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"daily_cap": "1 ETH", "daily_cap": "9 ETH"}', "'daily_cap' twice"),
        ('{\n"daily_cap": 1 ETH}', "at line 2"),
        ("[]", "does not hold a JSON object"),
        ("[" * 100_000, "cannot be read as JSON"),
        (" " * 2**21, "over 1 MiB"),
    ],
    ids=range(5),
)
def test_a_bad_policy_file(tmp_path, content, cause):
    (file := tmp_path / "policy.json").write_text(content)
    with pytest.raises(InvalidRequest, match=cause):
        read_policy(str(file))
