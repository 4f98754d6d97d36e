"""The networks that bide knows, and addresses on them, always in their checksummed spelling (EIP-55)."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from bide.errors import InvalidRequest

MULTICALL = "0xcA11bde05977b3631167028862bE2a173976CA11"
GAS_ORACLE = "0x420000000000000000000000000000000000000F"
L1_BLOCK = "0x4200000000000000000000000000000000000015"
WETH = "0x4200000000000000000000000000000000000006"

ZERO = "0x" + "0" * 40
_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{40}")


@dataclass(frozen=True)
class Token:
    """Two tokens are the same if their chain and address are, whatever they call themselves."""

    chain_id: int
    address: str | None
    """Checksummed. None for ETH itself."""
    symbol: str = field(compare=False)
    decimals: int = field(compare=False)

    @property
    def is_ether(self) -> bool:
        return self.address is None

    @property
    def contract(self) -> str:
        """Where a pool keeps it: ETH is traded as WETH."""
        return self.address or WETH


@dataclass(frozen=True, kw_only=True)
class Network:
    name: str
    chain_id: int
    real: bool
    """Its tokens are worth money."""
    public_url: str | None
    usdc_address: str
    factory: str
    quoter: str
    router: str
    position_manager: str
    price_feed: str
    sequencer_feed: str | None
    mines_on_demand: bool = False
    """It makes a block only for a transaction, so an old latest block is no sign of a stalled node."""

    @property
    def eth(self) -> Token:
        return Token(self.chain_id, None, "ETH", 18)

    @property
    def weth(self) -> Token:
        return Token(self.chain_id, WETH, "WETH", 18)

    @property
    def usdc(self) -> Token:
        return Token(self.chain_id, self.usdc_address, "USDC", 6)


BASE = Network(
    name="base",
    chain_id=8453,
    real=True,
    public_url="https://mainnet.base.org",
    usdc_address="0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
    factory="0x33128a8fC17869897dcE68Ed026d694621f6FDfD",
    quoter="0x3d4e44Eb1374240CE5F1B871ab261CD16335B76a",
    router="0x2626664c2603336E57B271c5C0b26F421741e481",
    position_manager="0x03a520b32C04BF3bEEf7BEb72E919cf822Ed34f1",
    price_feed="0x71041dddad3595F9CEd3DcCFBe3D1F4b0a16Bb70",
    sequencer_feed="0xBCF85224fc0756B9Fa45aA7892530B47e10b6433",
)
BASE_SEPOLIA = Network(
    name="base-sepolia",
    chain_id=84532,
    real=False,
    public_url="https://sepolia.base.org",
    usdc_address="0x036CbD53842c5426634e7929541eC2318f3dCF7e",
    factory="0x4752ba5DBc23f44D87826276BF6Fd6b1C372aD24",
    quoter="0xC5290058841028F1614F3A6F0F5816cAd0df5E27",
    router="0x94cC0AaC535CCDB3C01d6787D6413C739ae12bc4",
    position_manager="0x27F971cb582BF9E50F397e4d29a5C7A34f11faA2",
    price_feed="0x4aDC67696bA383F43DD60A9e78F2C97Fbbfc7cb1",
    sequencer_feed=None,
)
# Base's addresses under another chain id, so that nothing signed here is valid there.
DEVNET = replace(BASE, name="devnet", chain_id=845_313_370, real=False, public_url=None, mines_on_demand=True)

NETWORKS = {network.name: network for network in (BASE, BASE_SEPOLIA, DEVNET)}


def network_named(name: str) -> Network:
    if network := NETWORKS.get(name.strip().lower()):
        return network
    raise InvalidRequest(
        f"There is no network {name[:60]!r}.", f"Use one of {', '.join(NETWORKS)}.", value=name[:60]
    )


@lru_cache(maxsize=4096)
def checksummed(address: str) -> str:
    """Spells an address that is known to be well formed, such as one from the node."""
    from eth_utils.address import to_checksum_address

    return to_checksum_address(address)


def looks_like_address(text: str) -> bool:
    """Says whether the text is meant as an address rather than a name. It may still be malformed."""
    return text.strip()[:2] in ("0x", "0X")


def parse_address(text: str) -> str:
    """Digits in one case carry no checksum, and are taken as they are. Mixed case has to match."""
    text = text.strip()
    if not _ADDRESS.fullmatch(text):
        # Only the start is repeated, in case a private key was pasted by mistake.
        shown = text if len(text) <= 50 else f"{text[:8]}…"
        fix = "An address is 0x and 40 hexadecimal digits."
        if text.lower().endswith(".eth"):
            fix = "ENS names are not resolved: give the address itself."
        elif looks_like_address(text) and len(text) != 42:
            fix = f"An address has 40 digits after 0x, and this has {len(text) - 2}."
        raise InvalidRequest(f"{shown!r} is not an address.", fix, value=shown)
    digits = text[2:]
    address = checksummed(f"0x{digits.lower()}")
    if digits not in (address[2:], digits.lower(), digits.upper()):
        raise InvalidRequest(
            f"The checksum of {text} is wrong, so it probably has a typing error.",
            "Copy it again from its source.",
            value=text,
        )
    return address
