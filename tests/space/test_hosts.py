"""The rules on hosts and addresses, as pure functions. Nothing here opens a connection."""

from ipaddress import IPv4Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import InvalidRequest
from bide.space.rules import Host, is_allowed, is_public, reachable


def rules(*texts):
    return [Host.parse(text) for text in texts]


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        (" API.Example.com. ", "api.example.com"),
        ("https://user:pass@api.example.com/v1?q=1", "api.example.com"),
        ("*.example.com:8443", "*.example.com:8443"),
        ("Straße.example", "xn--strae-oqa.example"),
        ("192.168.1.5:8123", "192.168.1.5:8123"),
        ("FD00:0::1", "fd00::1"),
        ("[::1]:80", "[::1]:80"),
    ],
)
def test_a_host_has_one_spelling(text, spelled):
    assert str(Host.parse(text)) == spelled


@pytest.mark.parametrize(
    "text",
    [
        "",
        "*",
        "*.com",
        "a.*.com",
        "a b",
        "10.0.0.0/8",
        "2130706433",
        "0x7f.1",
        "a:0",
        "a:99999",
        "[::1",
        "a\0",
    ],
)
def test_what_is_not_a_host_is_refused(text):
    with pytest.raises(InvalidRequest, match="is not a host"):
        Host.parse(text)


@given(st.text() | st.text("ab1.:*[]/%@-é"))
def test_any_text_is_refused_or_reads_back_the_same(text):
    try:
        host = Host.parse(text)
    except InvalidRequest:
        return
    assert Host.parse(str(host)) == host


@pytest.mark.parametrize(
    ("name", "port", "allowed"),
    [
        ("example.com", 443, True),
        ("example.com", 22, False),
        ("www.example.com", 443, False),
        ("notexample.com", 443, False),
        ("a.b.example.org", 80, True),
        ("example.org", 80, False),
        ("notexample.org", 80, False),
        ("example.net", 8443, True),
        ("example.net", 443, False),
    ],
)
def test_a_rule_covers_what_it_names(name, port, allowed):
    assert is_allowed(name, port, rules("example.com", "*.example.org", "example.net:8443")) == allowed


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 127.8.9.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.169.254 100.100.100.200
    192.0.0.192 168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1
    ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1""".split(),  # noqa: SIM905
)
def test_private_addresses(address):
    assert not is_public(ip_address(address))


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_never_makes_it_public(address):
    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}", 0x2002 << 112 | int(address) << 80):
        assert is_public(ip_address(wrapped)) <= is_public(IPv4Address(address))


def test_a_private_address_is_reached_only_if_it_is_allowed_itself():
    found = ["10.0.0.5", "93.184.215.14", "2606:2800:21f::1", "10.0.0.6"]

    assert reachable(found, 443, rules("example.com")) == found[1:3]
    assert reachable(found, 443, rules("example.com", "10.0.0.5", "10.0.0.6:8080")) == found[:3]
