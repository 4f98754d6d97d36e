"""Amounts, addresses and URLs as people write them."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.chain.amounts import MAX_UNITS, Amount, parse_percent
from bide.chain.networks import BASE, NETWORKS, Token, parse_address
from bide.chain.node import check_rpc_url
from bide.chain.tokens import Claims, Tokens, imitated, parse_amount
from bide.errors import InvalidRequest

INCH = Token(BASE.chain_id, "0x" + "11" * 20, "1INCH", 0)
TOKENS = Tokens(BASE, [INCH])


@pytest.mark.parametrize(
    ("text", "units", "symbol"),
    [
        ("8.2 USDC", 8_200_000, "USDC"),
        ("0.05eth", 5 * 10**16, "ETH"),
        ("5 usdc", 5_000_000, "USDC"),
        ("$5", 5_000_000, "USDC"),
        ("$ 5.50 USDC", 5_500_000, "USDC"),
        ("5$", 5_000_000, "USDC"),
        ("5 dollars", 5_000_000, "USDC"),
        (" .5\u00a0Ether\n", 5 * 10**17, "ETH"),
        ("1.5000000 USDC", 1_500_000, "USDC"),
        ("123456789012.123456789012345678 WETH", 123456789012123456789012345678, "WETH"),
        ("3 1inch", 3, "1INCH"),
        (f"2 {BASE.usdc_address.lower()}", 2_000_000, "USDC"),
    ],
)
def test_ordinary_spellings_are_exact(text, units, symbol):
    amount = parse_amount(text, TOKENS)
    assert (amount.units, amount.token.symbol) == (units, symbol)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.0000004 USDC", "7 decimal places"),
        ("-3 USDC", "negative"),
        ("-3", "negative"),
        ("-$3", "negative"),
        ("NaN USDC", "not a plain decimal"),
        ("Infinity ETH", "not a plain decimal"),
        ("1e3 USDC", "not a plain decimal"),
        ("1.2.3 ETH", "not a plain decimal"),
        ("٥ USDC", "not a plain decimal"),
        ("1,500 USDC", "ambiguous"),
        ("$1,5", "ambiguous"),
        ("1 500 USDC", "not an amount"),
        ("5k USDC", "not an amount"),
        ("$5 ETH", "not an amount"),
        ("", "not an amount"),
        ("5", "no unit"),
        ("0 ETH", "zero"),
        ("5 DAI", "not a listed token"),
        ("5 USDС", "not a listed token"),
        (f"5{BASE.usdc_address}", "not a listed token"),
        ("9" * 80 + " ETH", "more ETH than there can be"),
        ("9" * 5000 + " ETH", "at most 200"),
    ],
)
def test_the_rest_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidRequest, match=cause):
        parse_amount(text, TOKENS)


@given(st.integers(1, MAX_UNITS), st.sampled_from([*TOKENS]))
def test_what_is_printed_reads_back_the_same(units, token):
    assert parse_amount(str(Amount(units, token)), TOKENS) == Amount(units, token)


@given(st.text("0123456789.,$-e x\0\ud800ETHusdc%", max_size=12))
def test_any_text_is_an_amount_above_zero_or_a_refusal(text):
    try:
        amount = parse_amount(text, TOKENS)
    except InvalidRequest:
        return
    assert amount.units > 0
    assert not {",", "-"} & {*text}


def test_a_percentage_needs_its_sign():
    assert parse_percent("0.5 %") == Decimal("0.005")
    for text in ("0.5", "-1%", "101%", "1,5%", "NaN%"):
        with pytest.raises(InvalidRequest, match="not a percentage"):
            parse_percent(text)


def test_addresses_are_checksummed_and_a_typing_error_is_caught():
    address = BASE.usdc_address
    assert parse_address(f" {address.lower()}\n") == parse_address(address.upper()) == address
    for text, cause in [(address[:-1] + "4", "checksum"), (address[:-1], "has 39"), ("ada.eth", "ENS")]:
        with pytest.raises(InvalidRequest, match=cause):
            parse_address(text)


def test_a_key_pasted_for_an_address_is_not_repeated():
    with pytest.raises(InvalidRequest) as refusal:
        parse_address("0x" + "ab" * 32)
    assert "ab" * 5 not in f"{refusal.value} {refusal.value.value}"


def test_every_built_in_address_passes_its_checksum():
    values = [value for network in NETWORKS.values() for value in vars(network).values()]
    addresses = [value for value in values if str(value).startswith("0x")]
    assert len(addresses) > 15
    assert [*map(parse_address, addresses)] == addresses


@pytest.mark.parametrize(
    "url", ["", "node.example", "ws://h/KEY", "http://h:99999/KEY", "http://[/KEY", "http://a..b"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InvalidRequest, match="not the URL of a node") as refusal:
        check_rpc_url(url)
    assert "KEY" not in str(refusal.value)


@pytest.mark.parametrize(
    ("symbol", "name", "verdict"),
    [
        *(
            (text, None, "USDC")
            for text in ("usdc", "USDС", "U5DC", "ＵＳＤＣ", "US\ufffdDC", "$USDC", "USDC.e", "ⵡSDC")
        ),
        ("ЕТН", None, "ETH"),
        ("X", "USD Coin", "USDC"),
        ("lINCH", None, "1INCH"),
        *((text, None, None) for text in ("USDT", "cbETH", "ETHFI", "比特币", "", None)),
    ],
)
def test_imitations_are_told_from_other_tokens(symbol, name, verdict):
    assert imitated("0x" + "22" * 20, Claims(symbol, name, 18), TOKENS) == verdict
