"""The chain that every devnet starts from. It is built once for a machine, and kept in the user's cache."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from bide.chain.amounts import Amount
from bide.chain.contracts import encode, packed
from bide.chain.devnet import packages
from bide.chain.devnet.anvil import running
from bide.chain.devnet.controls import FAUCET, add_liquidity, transact
from bide.chain.networks import DEVNET, GAS_ORACLE, L1_BLOCK, MULTICALL, WETH
from bide.chain.node import Node
from bide.chain.transactions import Call, approve_call
from bide.errors import StorageFailed

EDITION = 1
"""Raise it with any change to what `_furnish` builds."""
ETH_PRICE = 3000
POOLS = {500: 10_000, 3000: 500}
"""For each fee tier, the ETH in its pool."""

_L1_BASE_FEE, _L1_BLOB_FEE = 10**9, 10**7
_L1_SCALARS = 2269 << 96 | 1_055_762 << 64


@dataclass(frozen=True)
class Kit:
    folder: Path

    @property
    def anvil(self) -> Path:
        return self.folder / "anvil"

    @property
    def genesis(self) -> Path:
        return self.folder / "genesis.json"

    @property
    def code_file(self) -> Path:
        """Each contract's init code, by its name."""
        return self.folder / "code.json"

    @property
    def is_whole(self) -> bool:
        """Whatever cleans a cache may have taken only some of it."""
        return all(file.exists() for file in (self.anvil, self.genesis, self.code_file))


def prepared(
    environment: Mapping[str, str] = os.environ, announce: Callable[[str], object] = lambda _: None
) -> Kit:
    """Fetches and builds it on first use. Of several processes one does the work, and the others wait."""
    chosen = environment.get("BIDE_CACHE") or platformdirs.user_cache_dir("bide", appauthor=False)
    cache = Path(chosen).expanduser().absolute()
    recipe = json.dumps([EDITION, packages.ANVIL_VERSION, packages.ARTIFACTS, packages.SOURCE.read_text()])
    kit = Kit(cache / f"devnet-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}")
    if kit.is_whole:
        return kit
    announce("Fetching anvil and the contracts through npm: about 40 MB, this once.")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "devnet.lock"), tempfile.TemporaryDirectory(dir=cache) as scratch:
            if not kit.is_whole:
                shutil.rmtree(kit.folder, ignore_errors=True)
                _build(Kit(Path(scratch, "draft")), environment).rename(kit.folder)
    except OSError as error:
        raise StorageFailed(
            f"The devnet cannot be unpacked in {cache}: {error.strerror}.",
            "Free some space, or set BIDE_CACHE to another folder.",
        ) from error
    return kit


def place(node: Node, address: str, code: str, types: str = "", *arguments: object) -> None:
    """Runs a constructor at a chosen address: once for the code that it returns, once for what it stores."""
    node.request("anvil_setCode", address, f"0x{code}{packed(types, *arguments).hex()}")
    runtime = node.request("eth_call", {"from": FAUCET, "to": address}, "latest")
    transact(node, Call(address))
    node.request("anvil_setCode", address, runtime)


def _build(kit: Kit, environment: Mapping[str, str]) -> Path:
    kit.folder.mkdir()
    code = packages.fetch(kit.folder, environment)
    kit.code_file.write_text(json.dumps(code))
    with running(kit.anvil) as anvil:
        _furnish(anvil.node, code)
        kit.genesis.write_text(anvil.state())
    return kit.folder


def _furnish(node: Node, code: Mapping[str, str]) -> None:
    net, nowhere, feed = DEVNET, bytes(20), "string,uint8,int256,uint256"
    place(node, MULTICALL, code["Multicall3"])
    place(node, WETH, code["WETH9"])
    place(node, net.usdc_address, code["Token"], "string,string,uint8", "USD Coin", "USDC", 6)
    place(node, net.price_feed, code["Feed"], feed, "ETH / USD", 8, ETH_PRICE * 10**8, 0)
    place(node, str(net.sequencer_feed), code["Feed"], feed, "L2 Sequencer Uptime Status Feed", 0, 0, 10**6)
    place(node, net.factory, code["UniswapV3Factory"])
    place(node, net.quoter, code["QuoterV2"], "address,address", net.factory, WETH)
    manager = (net.factory, WETH, nowhere)
    place(node, net.position_manager, code["NonfungiblePositionManager"], "address,address,address", *manager)
    router = (nowhere, net.factory, net.position_manager, WETH)
    place(node, net.router, code["SwapRouter02"], "address,address,address,address", *router)

    place(node, GAS_ORACLE, code["GasPriceOracle"])
    place(node, L1_BLOCK, code["L1Block"])
    # The oracle's two flags choose the fee formula of Base's Fjord upgrade.
    slots = {(GAS_ORACLE, 0): 0x0101, (L1_BLOCK, 1): _L1_BASE_FEE, (L1_BLOCK, 3): _L1_SCALARS}
    for (address, slot), value in (slots | {(L1_BLOCK, 7): _L1_BLOB_FEE}).items():
        node.request("anvil_setStorageAt", address, hex(slot), f"0x{value:064x}")

    transact(node, Call(WETH, encode("deposit()"), 10**8 * 10**18))
    transact(node, Call(net.usdc_address, encode("mint(address,uint256)", FAUCET, 10**15 * 10**6)))
    for token in (net.weth, net.usdc):
        transact(node, approve_call(Amount(2**255, token), net.router))
    for fee, ether in POOLS.items():
        add_liquidity(
            node, Amount(ether * 10**18, net.weth), Amount(ether * ETH_PRICE * 10**6, net.usdc), fee
        )
