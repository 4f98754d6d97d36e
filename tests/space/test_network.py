"""The proxy, against servers that the test starts on loopback."""

import socket
import threading

import pytest

from bide.space import Host
from support.daemon import eventually


def hosts(*texts):
    return [Host.parse(text) for text in texts]


@pytest.mark.parametrize("how", ["", "--proxytunnel"])
def test_an_allowed_host_is_reached(run, site, how):
    command = f"seq 100000 > a; curl -sS {how} --data-binary @a 'http://{site.address}/p?q=1' | cmp - a"

    assert run(command, hosts=hosts(site.address)).ok
    assert site.seen == [("/p?q=1", site.address)]


def test_a_script_reaches_it_with_the_standard_library(run, site):
    script = f"import urllib.request as u; print(u.urlopen('http://{site.address}').read().decode())"

    assert run(script, python=True, hosts=hosts(site.address)).stdout == "hello\n"


@pytest.mark.parametrize("how", ["", "--proxytunnel"])
def test_another_port_is_refused_and_the_fix_is_named(run, site, how):
    outcome = run(f"curl -sSf {how} http://{site.address}", hosts=hosts("127.0.0.1"))

    assert "403" in outcome.failure
    assert f"`bide space allow {site.address}`" in outcome.failure
    assert site.seen == []


def test_the_proxy_is_the_only_way_out(run, site):
    assert not run(f"curl -s --noproxy '*' http://{site.address}", hosts=hosts(site.address)).ok
    assert not run(f"curl -s http://{site.address}").ok
    assert site.seen == []


def test_a_name_with_a_private_address_needs_that_address_allowed(run, site):
    name = f"localhost:{site.server_port}"

    assert "has the private address" in run(f"curl -s http://{name}", hosts=hosts(name)).stdout
    assert site.seen == []
    assert run(f"curl -s -H 'Host: other' http://{name}", hosts=hosts(name, site.address)).stdout == "hello"
    assert site.seen == [("/", name)]


def test_a_name_that_is_not_allowed_is_not_even_looked_up(run, site, monkeypatch):
    asked = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *_, **__: asked.append(name) or [])

    assert "not an allowed host" in run("curl -s http://words.invalid", hosts=hosts(site.address)).stdout
    assert asked == []


def test_a_host_that_is_down_and_a_request_that_is_no_http(run, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        nonsense = r"exec 3<>/dev/tcp/127.0.0.1/3128; printf 'hm\r\n\r\n' >&3; head -1 <&3"

        said = run(f"curl -s http://{down}; {nonsense}", hosts=hosts(down)).stdout

    assert "does not answer" in said
    assert "400 Bad Request" in said


def test_connections_end_with_the_command(run):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        run(f"curl -s -m 0.3 http://{host}", hosts=hosts(host))

        eventually(lambda: all(thread.name != "space" for thread in threading.enumerate()))
