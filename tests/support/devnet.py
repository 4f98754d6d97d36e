"""A real anvil node for each test process, put back as it was after every test."""

import json
import os
import secrets
import socket
from contextlib import contextmanager
from decimal import Decimal

import platformdirs
import pytest

from bide.chain import node as nodes
from bide.chain.amounts import Amount
from bide.chain.contracts import balances, encode
from bide.chain.devnet import controls
from bide.chain.devnet.anvil import running
from bide.chain.devnet.genesis import place, prepared
from bide.chain.networks import BASE, BASE_SEPOLIA, DEVNET, Token, checksummed
from bide.chain.node import url_variable
from bide.chain.tokens import Tokens, parse_amount
from bide.chain.transactions import Call
from bide.wallet.keystore import load_library
from support.flaky import FlakyNode

# Taken before the tests clean the environment: npm needs the user's own settings, and the cache has to last.
CACHE = os.environ.get("BIDE_CACHE") or platformdirs.user_cache_dir("bide", appauthor=False)
_FOR_NPM = {**os.environ, "BIDE_CACHE": CACHE}

# Some test modules import eth_account themselves, which would raise the recursion limit.
load_library()


class Devnet:
    network = DEVNET
    tokens = Tokens(DEVNET)

    def __init__(self, anvil, kit):
        self.url, self.node, self.kit = anvil.url, anvil.node, kit

    def rpc(self, method, *params):
        return self.node.request(method, *params)

    def call(self, to, signature, *arguments):
        """A transaction from the faucet."""
        return controls.transact(self.node, Call(to, encode(signature, *arguments)))

    def address(self):
        return checksummed(f"0x{secrets.token_hex(20)}")

    def fund(self, address, *amounts):
        for amount in amounts:
            controls.fund(self.node, address, parse_amount(amount, self.tokens))

    def balance(self, address, token="ETH"):
        """In base units."""
        token = self.tokens.named(token) if isinstance(token, str) else token
        return balances(self.node, address, [token])[0].units

    def set_price(self, usd, *, pool=True, feed=True):
        if pool:
            controls.set_pools(self.node, Decimal(str(usd)))
        if feed:
            controls.set_feed(self.node, Decimal(str(usd)))

    def age_feed(self, seconds):
        self.call(DEVNET.price_feed, "setAge(uint256)", seconds)

    def set_sequencer(self, up, *, since_seconds=10**6):
        self.call(DEVNET.sequencer_feed, "setAnswer(int256)", int(not up))
        self.call(DEVNET.sequencer_feed, "setAge(uint256)", since_seconds)

    def deploy_token(self, symbol, decimals=18, name=None):
        address, code = self.address(), json.loads(self.kit.code_file.read_text())["Token"]
        place(self.node, address, code, "string,string,uint8", name or symbol, symbol, decimals)
        return Token(DEVNET.chain_id, address, symbol, decimals)

    def mint(self, token, to, units):
        self.call(token.address, "mint(address,uint256)", to, units)

    def add_pool(self, token, usd_price, *, ether=100, fee=3000):
        """Against WETH, at 3000 dollars for one ETH."""
        ether = Decimal(str(ether))
        units = int(ether * 3000 / Decimal(str(usd_price)) * 10**token.decimals)
        self.mint(token, controls.FAUCET, units)
        controls.add_liquidity(self.node, Amount(units, token), Amount(int(ether * 10**18), DEVNET.weth), fee)

    def block(self, token, address):
        """Makes its transfers to and from the address revert."""
        token = self.tokens.named(token) if isinstance(token, str) else token
        self.call(token.address, "setBlocked(address,bool)", address, True)

    def mining(self, on):
        """While it is off, transactions wait for `mine`, and nothing else here may send one."""
        self.rpc("evm_setAutomine", on)

    def mine(self, blocks=1):
        self.rpc("anvil_mine", hex(blocks))

    def set_base_fee(self, wei):
        self.rpc("anvil_setNextBlockBaseFeePerGas", hex(wei))


@contextmanager
def started():
    kit = prepared(_FOR_NPM)
    with running(kit.anvil, state=kit.genesis) as anvil:
        yield Devnet(anvil, kit)


@pytest.fixture(scope="session", autouse=True)
def no_real_node(clean_environment):
    """Base's default URLs lead to a port of ours that takes no connection."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for network in (BASE, BASE_SEPOLIA):
            patch.setenv(url_variable(network), f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("BIDE_CACHE", CACHE)
        yield


@pytest.fixture(scope="session")
def lasting_devnet():
    with started() as devnet:
        yield devnet


@pytest.fixture
def devnet(lasting_devnet, monkeypatch):
    monkeypatch.setenv(url_variable(DEVNET), lasting_devnet.url)
    snapshot = lasting_devnet.rpc("evm_snapshot")
    yield lasting_devnet
    lasting_devnet.rpc("anvil_dropAllTransactions")
    lasting_devnet.mining(True)
    assert lasting_devnet.rpc("evm_revert", snapshot)


@pytest.fixture
def flaky(devnet, monkeypatch):
    monkeypatch.setattr(nodes, "BACK_OFF_SECONDS", 0.005)
    with FlakyNode(devnet.url) as proxy:
        yield proxy
    # A later proxy may get the same port.
    nodes.node_at.cache_clear()
